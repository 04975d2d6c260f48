// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/layout.hpp"

#include <algorithm>

#include "fabric/duplicates.hpp"
#include "model/words.hpp"

namespace ibpma::fabric {

Layout::Layout(const Topology& topology, NameMap names, const Layout* earlier)
    : from_cache(topology.from_cache), naming_(std::move(names)) {
    struct Named {
        const std::string* name;
        const Topology::Node* node;
    };
    std::vector<Named> nodes;
    nodes.reserve(topology.nodes.size());
    size_t port_count = 0;
    for (const Topology::Node& node : topology.nodes) {
        naming_.meet(node.info.guid, node.description);
        nodes.push_back({&naming_.name(node.info.guid, node.description), &node});
        port_count += node.ports.size();
    }
    std::ranges::sort(nodes, [](const Named& a, const Named& b) {
        return *a.name == *b.name ? a.node->info.guid < b.node->info.guid : natural_less(*a.name, *b.name);
    });
    ports.reserve(port_count);
    for (const Named& named : nodes)
        add_node(topology, *named.node);
    graph = Graph(ports);
    if (!from_cache)
        faults = duplicates_in(topology, *this);
    if (!earlier)
        return;
    for (const PortRecord& old : earlier->ports)
        if (old.peer)
            keep_peer(old, *old.peer);
    for (const auto& [index, peer] : earlier->unconfirmed_)
        keep_peer(earlier->ports[index], peer);
}

void Layout::keep_peer(const PortId& port, const PortId& peer) {
    const auto same = graph.find(port);
    // A far end that has a new cable is no longer this port's.
    if (const auto far = graph.find(peer); !same || ports[*same].peer || (far && graph.peer(*far)))
        return;
    if (ports[*same].link.down())
        ports[*same].peer = peer;
    else
        unconfirmed_.emplace_back(*same, peer);
}

const Shared<Node>& Layout::node_for(const Topology::Node& node) {
    Shared<Node>& shared = nodes_[node.info.guid];
    if (!shared)
        shared = naming_.node(node.info, node.description);
    return shared;
}

PortId Layout::peer_for(const Topology& topology, Topology::End end) {
    const Topology::Node& node = topology.nodes[end.node];
    const Topology::Port& port = node.ports[end.port];
    return {node_for(node), port.guid, port.number, unicast_lid(port.lid)};
}

void Layout::add_node(const Topology& topology, const Topology::Node& node) {
    const auto add_endport = [&](const Topology::Port& port) {
        endports.push_back({{{port.lid}}, ports.size(), 0, node.info, port.guid, node.management(port)});
    };
    const auto add_port = [&](unsigned number, const Topology::Port* known) {
        Endport& endport = endports.back();
        ++endport.count;
        endport_of.push_back(endports.size() - 1);
        ports.push_back({{node_for(node), endport.port_guid, number, unicast_lid(endport.pma.address.lid)}});
        if (known && known->link)
            ports.back().link = describe_link(*known->link, node.info, endport.management);
        if (known && known->peer)
            ports.back().peer = peer_for(topology, *known->peer);
    };

    if (node.info.is_switch && node.info.port_count != 0) {
        // A port that is down is read too, since its errors may say why.
        add_endport(node.ports.empty() ? Topology::Port{.guid = node.info.port_guid} : node.ports.front());
        for (unsigned number = 1; number <= node.info.port_count; ++number)
            add_port(number, node.port(number));
        return;
    }
    for (const Topology::Port& port : node.ports) {
        if (port.number != 0 && (port.peer || !port.link || port.link->info.link_up())) {
            add_endport(port);
            add_port(port.number, &port);
        }
    }
}

} // namespace ibpma::fabric
