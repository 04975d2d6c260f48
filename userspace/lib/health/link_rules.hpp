// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The rules for one link, or one local port. check.cpp applies them to a whole host or fabric.
#pragma once

#include "health/check.hpp"

namespace ibpma::health {

bool is_active(const PortRecord& port);

/// One physical port through all of the readings.
struct End {
    const PortRecord* now = nullptr;       // Null if the port has gone.
    std::vector<const PortRecord*> past{}; // The newest comes first.
    End* far = nullptr;                    // The other end of its cable, if the readings have that port.

    std::string_view via{}; // As in the Record.

    const PortRecord& latest() const { return now ? *now : *past.front(); }
    /// Where the cable leads, or last led.
    const Peer* peer() const;
    /// The earlier reading in which the port was active at its highest rate, if it ever was active.
    const PortRecord* best_past() const;
    /// Ends a message with the command that says more about this port.
    std::string run_inquiry() const;
    bool is_down() const { return now && now->state && !is_active(*now); }
    bool answers() const { return now && !now->unreadable; }
};

/// A finding that names the port and its peer.
Finding about(const End& end, Kind kind, Severity severity, std::string message, std::string counter = {});

/// Each gives at most one finding for the link that `end` belongs to, and names both of its ends.
Finding down_finding(const End& end);
std::optional<Finding> slow_finding(const End& end, std::optional<std::uint64_t> expected_rate);
/// While `nodes_lost`, switches drop what is sent to those nodes, our own queries too, and that is no cable's
/// fault.
std::optional<Finding> errors_finding(const End& end, const Policy& policy, bool nodes_lost);
std::optional<Finding> congested_finding(const End& end);
std::optional<Finding> moved_finding(const End& end);
std::optional<Finding> blind_finding(const End& end, const Policy& policy);

/// Whether a counter that has a limit could not be compared with an earlier value at this end.
bool lacks_baseline(const End& end, const Policy& policy);

std::string rate_text(std::uint64_t bits_per_second);

} // namespace ibpma::health
