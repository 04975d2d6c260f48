// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Each port that a reading asked for, with its past, and the cables between them.
#pragma once

#include "health/memory.hpp"
#include "model/graph.hpp"

namespace ibpma::health {

struct PortHistory {
    const KnownPort* known;
    const PortRecord* now;            // Null if the port has gone.
    const PortHistory* far = nullptr; // The other end of its cable, if each leads to the other.

    const PortRecord& latest() const { return now ? *now : known->port; }
    /// Where the cable leads, or last led.
    const PortId* peer() const { return known->port.peer ? &*known->port.peer : nullptr; }
    /// The link at its best, if it has been active.
    const Link* best() const { return known->port.link.active() ? &known->port.link : nullptr; }

    bool active() const { return now && now->link.active(); }
    bool inactive() const { return now && now->link.state && !now->link.active(); }
    bool answers() const { return now && !now->unreadable(); }
};

struct Histories {
    /// The memory and the reading must outlive this object.
    Histories(const Memory& memory, const Sight& sight);
    Histories(const Histories&) = delete;
    Histories& operator=(const Histories&) = delete;

    size_t index_of(const PortHistory& port) const { return static_cast<size_t>(&port - ports.data()); }

    std::vector<PortHistory> ports; // In the order of the Sight.
    Graph graph;                    // Of `ports`, with each cable as it last was.
};

} // namespace ibpma::health
