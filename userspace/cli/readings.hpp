// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// One reading, or two for rates: by -i or by --since.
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
    [[noreturn]] void reject(const Error& error) const;

    std::string path_;
    std::future<Record> stored_;
};

/// Gives nothing for an empty path.
std::optional<Since> open_since(const std::string& path);

struct Readings {
    /// Declares -i and --since.
    std::vector<Flag> flags(std::string interval_help);
    bool with_rates() const { return interval.count() != 0 || !since_path.empty(); }

    /// Throws Error (invalid_argument) if both flags were given.
    void check() const;
    /// Checks that, and reads once or twice. There is no second reading of ports that all gave nothing.
    void take(const std::function<Record()>& read);
    /// It points into this object.
    Report report() const { return with_rates() ? Report(before, now) : Report(now); }

    std::chrono::nanoseconds interval{};
    std::string since_path;
    Record before;
    Record now;
};

} // namespace ibpma::cli
