// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Each physical port through all of the readings, and the cables between them.
#pragma once

#include <span>

#include "model/graph.hpp"

namespace ibpma::health {

struct PortHistory {
    const PortRecord* now = nullptr;       // Null if the port has gone.
    std::vector<const PortRecord*> past{}; // The newest comes first.
    const PortHistory* far = nullptr;      // The other end of its cable, if each leads to the other.

    const PortRecord& latest() const { return now ? *now : *past.front(); }
    /// Where the cable leads, or last led.
    const PortId* peer() const;
    /// The earlier reading in which the port was active at its highest rate, if it ever was active.
    const PortRecord* best_past() const;
    bool inactive() const { return now && now->link.state && !now->link.active(); }
    bool answers() const { return now && !now->unreadable(); }
};

/// Planes are left out, since their port stands for them.
struct Histories {
    /// The records must outlive this object. The oldest comes first.
    Histories(std::span<const Record> earlier, const Record& now);
    Histories(const Histories&) = delete;
    Histories& operator=(const Histories&) = delete;

    std::vector<PortHistory> ports;
    Graph graph; // Of `ports`, with each cable as it last was.
};

} // namespace ibpma::health
