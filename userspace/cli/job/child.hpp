// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "model/record.hpp"

namespace ibpma::cli {

/// The command that `stat` runs. It starts with no signal blocked and the limits that ibpma was given.
class Child {
public:
    /// One that cannot start is told of, and has ended with 126 or 127 as in a shell.
    explicit Child(const std::vector<std::string>& words);

    bool started() const { return pid_ != 0; }

    /// Its exit status, or nothing at the deadline. Meanwhile passes on requests to stop.
    /// SIGCHLD and the stop signals must be blocked.
    std::optional<int> wait_until(Clock::time_point deadline);

private:
    pid_t pid_ = 0;
    std::optional<int> status_;
};

} // namespace ibpma::cli
