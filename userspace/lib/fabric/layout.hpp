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
        Shared<Node> record_node;

        std::span<PortRecord> ports_in(Record& record) const { return {&record.ports[first], count}; }
    };

    /// This is small, since it is held beside each sweep's record.
    struct Port {
        std::uint32_t endport;
        unsigned number;
        Shared<Link> link{};                // As the topology knew it.
        std::optional<std::uint32_t> far{}; // The other end, if the cable was live.
    };

    /// A port that is down keeps the peer that it had in `earlier`, so that a dead link keeps its name.
    Layout(const Topology& topology, NameMap names, const Layout* earlier);

    /// A port of this or a later topology, as the far end of a cable.
    PortId peer_for(const Topology& topology, Topology::End end);

    /// Gives the nodes of a later topology that lack a description the one that they had in this.
    void lend_descriptions(Topology& later) const;

    /// The ports as the topology knew them, without counters.
    std::vector<PortRecord> records() const;

    std::vector<Endport> endports;
    std::vector<Port> ports;
    std::vector<Fault> faults;       // The duplicates, as of the last walk.
    std::vector<size_t> undescribed; // The first port of each node whose description is unknown.
    bool from_cache;

private:
    using Peers = std::vector<std::optional<PortId>>; // One for each port.

    const Shared<Node>& node_for(const Topology::Node& node);
    PortId id_of(size_t port) const;
    std::optional<PortId> peer_of(size_t port) const;
    void add_node(const Topology& topology, const Topology::Node& node, Peers& peers);
    Graph join(const Peers& peers);
    void keep_peer(const Graph& graph, const PortId& port, const PortId& peer);

    Naming naming_;
    std::unordered_map<std::uint64_t, Shared<Node>> nodes_;
    std::unordered_map<size_t, PortId> other_peers_; // By port, those that `far` does not give.
    /// Earlier peers of ports whose far ends did not answer, as when a link dies during discovery.
    std::vector<std::pair<size_t, PortId>> unconfirmed_;
};

} // namespace ibpma::fabric
