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

/// A flap that was counted is a finding of errors.
bool counted_a_flap(const PortHistory* end, Time since) {
    return end && std::ranges::any_of(end->known->events, [&](const Event& event) {
               return event.kind == Event::Kind::errors && event.weight != Event::Weight::forgiven &&
                      event.time >= since && counts_flaps(kind_of(event.counter));
           });
}

} // namespace

std::optional<Finding> down_rule(const LinkCase& link) {
    if (const KnownPort& known = *link.end.known;
        link.end.active() && (known.absent || known.state < kStateActive))
        return finding_at(link.end, Kind::down, Severity::fail,
                          "is not active in a later reading that the state has");
    if (auto finding = member_down(link.end))
        return finding;
    // A node behind a dead switch was never down.
    const Event* event = link.recent(Event::Kind::down);
    event = event || link.scope.fabric ? event : link.recent(Event::Kind::missing);
    const Event* replaced = link.recent(Event::Kind::replaced);
    // One end of a cable is read a little before the other.
    const Time since = event ? event->time - link.end.known->interval / 2 : Time();
    if (!event || counted_a_flap(&link.end, since) || counted_a_flap(link.end.far, since) ||
        (replaced && replaced->time >= event->time))
        return std::nullopt;
    return finding_at(link.end, Kind::down, Severity::warn, "is back; it " + dated(*event, link.time));
}

} // namespace ibpma::health
