// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The flag --since.
#pragma once

#include <future>

#include "command.hpp"

namespace ibpma::cli {

Flag since_flag(std::string& path);

/// The file of --since. Failures are thrown as Error (invalid_argument), and name the file.
class Since {
public:
    /// A large file is parsed on another thread, while the caller takes its own reading.
    explicit Since(std::string path);

    /// Gives the record, and tells what cannot be known between it and `now`. Call one of these, once.
    Record whole(const Record& now);
    /// The same, with only the ports that `now` asked for.
    Record compared_with(const Record& now);

private:
    [[noreturn]] void refuse(const Error& error) const;

    std::string path_;
    std::future<Record> stored_;
};

/// Gives nothing for an empty path.
std::optional<Since> open_since(const std::string& path);

/// Throws Error (invalid_argument) if both -i and --since were given.
void check_one_earlier_reading(std::chrono::nanoseconds interval, const std::string& since);

} // namespace ibpma::cli
