// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "judging.hpp"

#include <algorithm>
#include <csignal>
#include <thread>
#include <utility>

#include "console.hpp"
#include "health/hosts.hpp"
#include "io/files.hpp"
#include "plan/formats.hpp"

namespace ibpma::cli {

using namespace std::chrono_literals;

std::vector<Flag> Judging::flags() {
    // The exporter's unit gives a state, which its settings may replace.
    Flag state = file_flag("--state", "Keep what is known here from one run to the next", state_path);
    state.takes = Flag::Takes::last_value;
    return {{"--expect", Flag::Takes::list, "RATE",
             "The least rate, such as 400G; 8x400G or ib:8x400G for 8 such ports",
             [this](const std::string& value) { policy.expect(value, "--expect"); }},
            {"--limit", Flag::Takes::list, "LIMIT", "COUNTER=N/TIME: fail at more than N within TIME",
             [this](const std::string& value) { policy.limit(value, "--limit"); }},
            std::move(state)};
}

Flag Judging::plan_flag() {
    return {"--plan", Flag::Takes::value, "FILE",
            "Hold the cables against this plan: CSV, .topo or ibnetdiscover's text",
            [this](const std::string& path) {
                try {
                    PlanFile file = parse_plan(io::read_file(path, kLargestPlanMib));
                    if (file.other_rows != 0)
                        tell("--plan " + path + ": left out " + counted(file.other_rows, "row") +
                             " of other cables, or of none");
                    plan_path = path;
                    policy.plan = std::move(file.plan);
                } catch (const Error& error) {
                    refuse("--plan " + path + ": " + error.what());
                }
            }};
}

void Judging::prepare(Request& request) {
    request.extras.health = true;
    request.names_must_fit = false;
    policy.ports_named = !request.options.ports.empty();
    exclude_ = request.options.exclude;
    exclusion(exclude_);
    // A limit on the size of files must cost the state, and not the verdict.
    std::signal(SIGXFSZ, SIG_IGN);
}

health::Verdict Judging::judge(const Record& now, const Record* earlier) {
    const bool is_first = !checker_;
    if (is_first)
        checker_.emplace(state_path);
    const std::array readings{earlier, &now};
    health::Verdict verdict =
        checker_->judge(std::span(readings).subspan(earlier ? 0 : 1), policy, std::exchange(accepted, {}));
    // The port that had the counter may be the one that has failed.
    if (is_first && verdict.severity != health::Severity::fail)
        policy.check_limits(now, "--limit");
    return verdict;
}

health::Verdict Judging::judge_host(Record& now, const std::function<Record()>& read) {
    if (health::Verdict verdict = judge(now); !verdict.wants_reading || now.cache_time() >= 1s)
        return verdict;
    std::this_thread::sleep_for(now.cache_time() + 1ms);
    return judge(now = read());
}

health::Verdict Judging::judge_sweep(Record& sweep, const fabric::NameMap& names, const Record* earlier) {
    policy.node_names = names;
    if (!exclude_.empty())
        sweep.scope.exclude = exclude_;
    sweep.scope.narrowed = sweep.scope.narrowed || !exclude_.empty() || !policy.hosts.empty();
    return judge(sweep, earlier);
}

std::vector<bool> Judging::ports_to_judge(Record sweep) const {
    sweep.scope.exclude = exclude_;
    return health::choose_ports(sweep, policy);
}

std::vector<health::Finding> congestion_between(const Record& before, const Record& now,
                                                const health::Policy& policy) {
    std::vector<health::Finding> findings =
        store::Checker().judge(std::array{&before, &now}, policy).findings;
    std::erase_if(findings,
                  [](const health::Finding& found) { return found.kind != health::Kind::congested; });
    return findings;
}

} // namespace ibpma::cli
