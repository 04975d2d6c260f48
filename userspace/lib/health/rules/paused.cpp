// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// An Ethernet port that has been paused, or has paused its peer, for much of the time.
#include "health/rules.hpp"

namespace ibpma::health {

std::optional<Finding> paused_rule(const LinkCase& link) {
    return warning_of(link.end, Kind::paused, link.recent_complaints(link.end, Event::Kind::paused));
}

} // namespace ibpma::health
