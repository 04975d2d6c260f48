// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "model/record.hpp"

namespace ibpma::local {

/// Runs jobs that may never return, since a read that is stuck in firmware cannot be interrupted.
///
/// A few threads take the jobs in turn, which costs a host least. More join only while jobs are
/// kept waiting by threads that are asleep, since no thread can make up for a lack of CPU.
class Workers {
public:
    enum class Outcome : std::uint8_t { finished, abandoned, not_started };

    Workers();
    Workers(const Workers&) = delete;
    Workers& operator=(const Workers&) = delete;
    ~Workers();

    /// Returns by the deadline. An abandoned job runs on, so each must own all that it touches, and not
    /// throw.
    std::vector<Outcome> run(std::vector<std::function<void()>> jobs, Clock::time_point deadline);

private:
    struct Batch;
    struct Shared;
    static void work(const std::shared_ptr<Shared>& shared);
    bool add_thread();

    std::shared_ptr<Shared> shared_;
};

} // namespace ibpma::local
