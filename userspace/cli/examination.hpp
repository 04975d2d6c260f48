// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What check, report and metrics do alike: read a host or a fabric, once or twice, and judge it.
#pragma once

#include "console.hpp"
#include "judging.hpp"

namespace ibpma::cli {

struct Examination {
    /// Declares all of the flags that choose what is read and how it is judged.
    std::vector<Flag> flags();
    /// Declares only --fabric, and the flags that need it.
    std::vector<Flag> fabric_flags();
    /// Throws Error (invalid_argument) for flags that do not go together. A stored reading needs no --fabric.
    void check(bool reads_ports = true) const;
    /// Throws Error for a file that is also read.
    OutputFile open_output(const std::string& path, const std::string& other_input = {}) const;

    /// Runs the work, which for a host may be left behind if a device hangs. Returns its exit status.
    int run(const std::function<int()>& work) const;
    /// The verdict points into `now`.
    health::Verdict read_and_judge();

    Request request;
    Judging judging;
    std::chrono::nanoseconds interval{};
    std::string since_path;

    bool routes = false;

    bool keeps_before = false;
    std::optional<Record> before; // The reading before `now`, if it is kept.
    Record now;
    std::optional<fabric::Fabric> fabric;

private:
    Record read();
    health::Verdict judge(const Record* earlier = nullptr);
    void add_routes(Record& sweep);
    void try_since(const std::function<void()>& work);

    std::optional<local::Collector> collector_;
};

} // namespace ibpma::cli
