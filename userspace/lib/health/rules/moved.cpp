// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A cable that leads somewhere else than it did.
#include "health/rules.hpp"
#include "model/words.hpp"

namespace ibpma::health {

std::optional<Finding> moved_rule(const LinkCase& link) {
    for (const PortHistory* end : {&link.end, link.end.far}) {
        if (link.end.inactive() || !end || !end->now || !end->now->peer)
            continue;
        const PortId& peer = *end->now->peer;
        for (const PortRecord* earlier : end->past)
            if (earlier->peer && (earlier->peer->guid != peer.guid || earlier->peer->number != peer.number))
                return finding_at(*end, Kind::moved, Severity::warn,
                                  port_label(*end->now) + " led to " + port_label(*earlier->peer));
    }
    return std::nullopt;
}

} // namespace ibpma::health
