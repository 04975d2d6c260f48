// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What the rules have in common. blame.cpp applies them.
#pragma once

#include "health/check.hpp"
#include "health/histories.hpp"
#include "health/link_limits.hpp"
#include "health/required.hpp"

namespace ibpma::health {

/// One link that is not down, to be judged from an end that is in the newest reading.
struct LinkCase {
    const PortHistory& end;
    const Policy& policy;
    const Scope& scope;
    Time time;
    Demand demand;

    /// Applies a rule to both ends. The worse end leads, and the other is added to its message.
    std::optional<Finding> at_either_end(std::optional<Finding> (*rule)(const LinkCase&,
                                                                        const PortHistory&)) const;
    /// An event of this kind at either end that is recent enough to warn of.
    const Event* recent(Event::Kind kind) const;
    /// What recent_events() gives for one end, in words.
    std::vector<Complaint> recent_complaints(const PortHistory& at, Event::Kind kind) const;
};

/// A fabric, of which only some links may be to judge.
struct FabricCase {
    const Histories& whole;
    std::vector<bool> judged; // One for each of those ports.
    const Record& record;
    const std::vector<Fault>& faults; // Those that concern the ports to judge.
    const Policy& policy;
    Time time;
    std::vector<Finding>& findings; // So far. A rule that knows better may take some back.
    PlannedCables& planned;

    bool judges(const PortHistory& port) const { return judged[whole.index_of(port)]; }
};

// Each gives at most one finding for the link.
#define IBPMA_DECLARE_RULE(name, advice) std::optional<Finding> name##_rule(const LinkCase& link);
IBPMA_RULES(IBPMA_DECLARE_RULE)

// Each gives its findings, the worst first.
#define IBPMA_DECLARE_FABRIC_RULE(name, advice) std::vector<Finding> name##_rule(const FabricCase& fabric);
IBPMA_FABRIC_RULES(IBPMA_DECLARE_FABRIC_RULE)

/// The event's text, with its age at that time unless it has only just happened.
std::string dated(const Event& event, Time time);

/// A finding that names the port and its peer.
Finding finding_at(const PortHistory& end, Kind kind, Severity severity, std::string message,
                   std::string counter = {});

/// One warning with all of the complaints, if there are any.
std::optional<Finding> warning_of(const PortHistory& end, Kind kind,
                                  const std::vector<Complaint>& complaints);

/// The time over which the port's error counters have been compared: 0 if they have not, and nothing if it
/// has none that is usable.
std::optional<Time> covered_time(const PortHistory& end, const Policy& policy);

/// False for an Ethernet port whose rate is the kernel's guess, or a bond's.
bool has_sure_rate(const PortRecord& port);
/// How many members are up, and their rates together.
std::pair<size_t, std::uint64_t> strength(const std::vector<BondMember>& members);

/// Such as "4X HDR".
std::string mode_text(const Link& link);

} // namespace ibpma::health
