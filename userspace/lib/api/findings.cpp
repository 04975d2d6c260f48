// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The public handle on lib/health.
#include <algorithm>

#include <ibpma/check.hpp>

#include "api/access.hpp"
#include "health/check.hpp"

namespace ibpma {
namespace {

/// Goes by the ports' monotonic times, since the wall clock may have been set back.
bool in_reverse(const Record& first, const Record& second) {
    return std::ranges::any_of(intervals(second, first), [](const Interval& backward) {
        return backward.before() && !backward.before()->counters.empty() && !backward.port().counters.empty();
    });
}

} // namespace

struct Check::State {
    health::Policy policy;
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

Check::Result Check::judge(const std::vector<Snapshot>& snapshots) const {
    if (snapshots.size() < 2)
        throw Error(std::errc::invalid_argument, "a check needs two snapshots or more, to see what rose");
    const Record& now = Access::record(snapshots.back());
    std::vector<Record> earlier;
    earlier.reserve(snapshots.size() - 1);
    for (size_t place = 0; place + 1 < snapshots.size(); ++place) {
        earlier.push_back(Access::record(snapshots[place]));
        if (in_reverse(earlier.back(), Access::record(snapshots[place + 1])))
            throw Error(std::errc::invalid_argument, "a check takes the oldest snapshot first");
    }
    state_->policy.check_limits(now);

    const health::Verdict verdict = health::judge(earlier, now, state_->policy);
    Result result{std::string(to_string(verdict.severity))};
    result.findings.reserve(verdict.findings.size());
    for (const health::Finding& finding : verdict.findings)
        result.findings.push_back({std::string(to_string(finding.kind)),
                                   std::string(to_string(finding.severity)), finding.port, finding.peer,
                                   finding.counter, finding.message});
    return result;
}

} // namespace ibpma
