// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A topology, laid out in the order of a sweep's record.
#pragma once

#include <span>
#include <vector>

#include "fabric/naming.hpp"
#include "mad/pma.hpp"

namespace ibpma::fabric {

struct Layout {
    /// Whatever has one LID: a switch, or one port of an adapter.
    struct Station {
        mad::Pma pma;
        mad::SubnetRoute route;
        size_t first = 0; // Where the station's ports start in `ports`.
        size_t count = 0;
        mad::NodeInfo node;
        std::uint64_t port_guid = 0;
        std::optional<mad::PortInfo> management; // Empty if the topology has a hole here.

        std::span<PortRecord> ports_in(Record& record) const { return {&record.ports[first], count}; }
    };

    struct Socket {
        size_t station = 0;
        std::optional<size_t> far{}; // The place in `ports` of the cable's other end.
    };

    /// A port that is down keeps the peer that it had in `earlier`, so that a dead link keeps its name.
    Layout(const Topology& topology, NameMap names, const Layout* earlier);

    /// A port of this or a later topology, as the far end of a cable.
    Peer peer_for(const Topology& topology, Topology::End end) const;

    std::vector<Station> stations;
    std::vector<PortRecord> ports; // As the topology knew them, without counters.
    std::vector<Socket> sockets;   // One for each port.
    std::vector<Problem> doubts;
    bool from_cache;

private:
    void add_node(const Topology& topology, const Topology::Node& node);
    void join_cables(const Layout* earlier);

    Naming naming_;
};

} // namespace ibpma::fabric
