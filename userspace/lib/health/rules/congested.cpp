// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A port that has spent much of its capacity waiting to send.
#include "health/rules.hpp"

namespace ibpma::health {
namespace {

std::optional<Finding> congested_at(const LinkCase& link, const PortHistory& end) {
    const Event* event = end.known->last(Event::Kind::congested, link.time - kWarningLife);
    if (!event)
        return std::nullopt;
    return finding_at(end, Kind::congested, Severity::warn, link.dated(*event), event->counter);
}

} // namespace

std::optional<Finding> congested_rule(const LinkCase& link) {
    return link.at_either_end(congested_at);
}

} // namespace ibpma::health
