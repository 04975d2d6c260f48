// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A cable that leads somewhere else than it did, or to a new adapter.
#include "health/rules.hpp"

namespace ibpma::health {

std::optional<Finding> moved_rule(const LinkCase& link) {
    for (const Event::Kind kind : {Event::Kind::replaced, Event::Kind::moved})
        for (const PortHistory* end : {&link.end, link.end.far})
            if (const Event* event = end ? end->known->last(kind, link.time - kWarningLife) : nullptr;
                event && event->weight == Event::Weight::full)
                return finding_at(*end, Kind::moved, Severity::warn, dated(*event, link.time));
    return std::nullopt;
}

} // namespace ibpma::health
