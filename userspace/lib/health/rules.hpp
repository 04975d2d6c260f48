// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What the rules for one link, or one local port, have in common. blame.cpp applies them.
#pragma once

#include <map>

#include "health/check.hpp"
#include "health/histories.hpp"

namespace ibpma::health {

/// One link to be judged, from an end that is in the newest reading.
struct LinkCase {
    const PortHistory& end;
    const Policy& policy;
    std::string_view via; // As in the record's Scope.
    std::optional<std::uint64_t> expected_rate;
    /// Switches drop what is sent to a lost node, our own queries too, and that is no cable's fault.
    bool nodes_lost;
    mutable std::map<std::pair<const PortRecord*, const PortRecord*>, Interval> intervals{};

    const Interval& between(const PortRecord& before, const PortRecord& after) const {
        return intervals.try_emplace({&before, &after}, &before, after).first->second;
    }

    /// Applies a rule to both ends. The worse end leads, and the other is added to its message.
    std::optional<Finding> at_either_end(std::optional<Finding> (*rule)(const LinkCase&,
                                                                        const PortHistory&)) const;
};

// Each gives at most one finding for the link.
#define IBPMA_DECLARE_RULE(name) std::optional<Finding> name##_rule(const LinkCase& link);
IBPMA_RULES(IBPMA_DECLARE_RULE)

/// A finding that names the port and its peer.
Finding finding_at(const PortHistory& end, Kind kind, Severity severity, std::string message,
                   std::string counter = {});

/// Such as "4X HDR".
std::string mode_text(const Link& link);

} // namespace ibpma::health
