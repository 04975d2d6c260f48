// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A link that is active, though it has been down of late or a member of its bond is.
#include <algorithm>

#include "health/rules.hpp"
#include "model/words.hpp"

namespace ibpma::health {
namespace {

std::optional<Finding> member_down(const PortHistory& end) {
    const std::vector<BondMember>&members = end.now->host->members, &expected = end.known->port.host->members;
    const bool lost = !members.empty() && strength(members).first < expected.size();
    std::vector<std::string> names;
    for (const BondMember& member : lost ? expected : members) {
        const auto now = std::ranges::find(members, member.name, &BondMember::name);
        if (now == members.end() || !now->up)
            names.push_back(member.name);
    }
    if (names.empty())
        return std::nullopt;
    return finding_at(end, Kind::down, lost ? Severity::fail : Severity::warn,
                      "its bond has no link on " + join(names) + (lost ? ", which was up" : ""));
}

} // namespace

std::optional<Finding> down_rule(const LinkCase& link) {
    if (auto finding = member_down(link.end))
        return finding;
    // A flap that was counted is a finding of errors, and a node behind a dead switch was never down.
    const Event* event = link.recent(Event::Kind::down);
    event = event || link.scope.fabric ? event : link.recent(Event::Kind::missing);
    if (!event || link.recent(Event::Kind::errors) || link.recent(Event::Kind::replaced))
        return std::nullopt;
    return finding_at(link.end, Kind::down, Severity::warn, "is back; it " + dated(*event, link.time));
}

} // namespace ibpma::health
