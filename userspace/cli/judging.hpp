// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What check, serve and metrics do alike to give a verdict.
#pragma once

#include "command.hpp"
#include "store/checker.hpp"

namespace ibpma::cli {

class Judging {
public:
    /// Declares --expect, --limit and --state.
    std::vector<Flag> flags();
    /// Declares --plan, which is read at once.
    Flag plan_flag();
    /// Prepares for these ports, and makes the request read all that a verdict needs.
    void prepare(Request& request);

    /// Judges `now`, to which the verdict points. Throws Error for a mistyped limit or name to accept.
    health::Verdict judge(const Record& now, const Record* earlier = nullptr);
    /// Judges a host's reading, and replaces it at once with a second one if it cannot be compared.
    health::Verdict judge_host(Record& now, const std::function<Record()>& read);
    /// Judges a sweep, but for the excluded nodes.
    health::Verdict judge_sweep(Record& sweep, const fabric::NameMap& names, const Record* earlier = nullptr);
    /// A flag for each port of a sweep.
    std::vector<bool> ports_to_judge(Record sweep) const;

    health::Policy policy;
    std::string state_path;
    std::string plan_path;
    std::vector<std::string> accepted;

private:
    std::optional<store::Checker> checker_;
    std::string exclude_;
};

/// The findings of congestion between two sweeps, in the words of `check`.
std::vector<health::Finding> congestion_between(const Record& before, const Record& now,
                                                const health::Policy& policy);

} // namespace ibpma::cli
