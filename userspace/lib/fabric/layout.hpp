// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A topology, laid out in the order of a sweep's record.
#pragma once

#include <span>

#include "fabric/naming.hpp"
#include "mad/pma.hpp"
#include "model/graph.hpp"

namespace ibpma::fabric {

struct Layout {
    /// Whatever has one LID: a switch, or one port of an adapter.
    struct Endport {
        mad::Pma pma;

        size_t first = 0; // Where its ports start in `ports`.
        size_t count = 0;
        mad::NodeInfo node;
        std::uint64_t port_guid = 0;
        std::optional<mad::PortInfo> management; // Empty if the topology has a hole here.

        std::span<PortRecord> ports_in(Record& record) const { return {&record.ports[first], count}; }
    };

    /// A port that is down keeps the peer that it had in `earlier`, so that a dead link keeps its name.
    Layout(const Topology& topology, NameMap names, const Layout* earlier);

    /// A port of this or a later topology, as the far end of a cable.
    PortId peer_for(const Topology& topology, Topology::End end);

    std::vector<Endport> endports;
    std::vector<PortRecord> ports;  // As the topology knew them, without counters.
    std::vector<size_t> endport_of; // One for each port.
    Graph graph;                    // Of the cables that were live.
    std::vector<Fault> faults;      // The duplicates, as of the last walk.
    bool from_cache;

private:
    const Shared<Node>& node_for(const Topology::Node& node);
    void add_node(const Topology& topology, const Topology::Node& node);
    void keep_peer(const PortId& port, const PortId& peer);

    Naming naming_;
    std::unordered_map<std::uint64_t, Shared<Node>> nodes_;
    /// Earlier peers of ports whose far ends did not answer, as when a link dies during discovery.
    std::vector<std::pair<size_t, PortId>> unconfirmed_;
};

} // namespace ibpma::fabric
