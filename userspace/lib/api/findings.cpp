// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The public handle on lib/health.
#include <algorithm>

#include <ibpma/check.hpp>

#include "api/access.hpp"
#include "model/words.hpp"
#include "store/checker.hpp"

namespace ibpma {
namespace {

/// Goes by the ports' monotonic times, since the wall clock may have been set back.
bool in_reverse(const Record& first, const Record& second) {
    return std::ranges::any_of(intervals(second, first), [](const Interval& backward) {
        return backward.before() && backward.before()->has_values() && backward.port().has_values();
    });
}

} // namespace

struct Check::State {
    health::Policy policy;
    std::string path;
};

Check::Check() : state_(std::make_unique<State>()) {}
Check::Check(Check&& other) noexcept = default;
Check& Check::operator=(Check&& other) noexcept = default;
Check::~Check() = default;

void Check::expect(std::string_view rate) {
    state_->policy.expect(rate);
}

void Check::limit(std::string_view limit) {
    state_->policy.limit(limit);
}

void Check::require_active() {
    state_->policy.ports_named = true;
}

void Check::state(const std::string& path) {
    if (path.empty())
        refuse("state: the file's name is empty");
    state_->path = path;
}

Check::Result Check::judge(const std::vector<Snapshot>& snapshots) const {
    if (snapshots.size() < (state_->path.empty() ? 2 : 1))
        refuse("a check needs two snapshots or more, to see what rose; or one, and a state");
    std::vector<const Record*> readings;
    readings.reserve(snapshots.size());
    for (const Snapshot& snapshot : snapshots) {
        const Record& reading = Access::reading(snapshot);
        if (!readings.empty() && readings.back()->scope.fabric != reading.scope.fabric)
            refuse("a check takes snapshots of a host or of a fabric, and not both");
        if (!readings.empty() && in_reverse(*readings.back(), reading))
            refuse("a check takes the oldest snapshot first");
        readings.push_back(&reading);
    }
    state_->policy.check_limits(*readings.back());

    const health::Verdict verdict = store::Checker(state_->path).judge(readings, state_->policy);
    Result result{
        std::string(to_string(verdict.severity)), {}, verdict.summary(), verdict.checked, verdict.active};
    if (verdict.covered)
        result.covered_seconds = in_seconds(*verdict.covered);
    result.findings.reserve(verdict.findings.size());
    for (const health::Finding& finding : verdict.findings)
        result.findings.push_back({std::string(to_string(finding.kind)),
                                   std::string(to_string(finding.severity)), finding.port, finding.peer,
                                   finding.counter, finding.message, std::string(finding.role_name()),
                                   finding.behind});
    return result;
}

} // namespace ibpma
