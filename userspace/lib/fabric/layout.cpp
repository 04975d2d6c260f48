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
    Peers peers;
    peers.reserve(port_count);
    for (const Named& named : nodes)
        add_node(topology, *named.node, peers);
    endports.shrink_to_fit();
    const Graph graph = join(peers);
    if (!from_cache)
        faults = duplicates_in(topology, *this);
    if (!earlier)
        return;
    for (size_t index = 0; index < earlier->ports.size(); ++index)
        if (const auto peer = earlier->peer_of(index))
            keep_peer(graph, earlier->id_of(index), *peer);
    for (const auto& [index, peer] : earlier->unconfirmed_)
        keep_peer(graph, earlier->id_of(index), peer);
}

Graph Layout::join(const Peers& peers) {
    std::vector<PortId> ids(ports.size());
    std::vector<Graph::End> ends(ports.size());
    for (size_t index = 0; index < ports.size(); ++index)
        ends[index] = {&(ids[index] = id_of(index)), peers[index] ? &*peers[index] : nullptr};
    Graph graph(ends);
    for (size_t index = 0; index < ports.size(); ++index) {
        ports[index].far = graph.peer(index);
        if (const auto& peer = peers[index]; peer && peer != peer_of(index))
            other_peers_.emplace(index, *peer);
    }
    return graph;
}

void Layout::keep_peer(const Graph& graph, const PortId& port, const PortId& peer) {
    const auto same = graph.find(port);
    // A far end that has a new cable is no longer this port's.
    if (const auto far = graph.find(peer); !same || peer_of(*same) || (far && graph.peer(*far)))
        return;
    if (ports[*same].link->down())
        other_peers_.emplace(*same, peer);
    else
        unconfirmed_.emplace_back(*same, peer);
}

PortId Layout::id_of(size_t port) const {
    const Endport& endport = endports[ports[port].endport];
    return {endport.record_node, endport.port_guid, ports[port].number, unicast_lid(endport.pma.address.lid)};
}

std::optional<PortId> Layout::peer_of(size_t port) const {
    if (const auto other = other_peers_.find(port); other != other_peers_.end())
        return other->second;
    const auto& far = ports[port].far;
    return far ? std::optional(id_of(*far)) : std::nullopt;
}

void Layout::lend_descriptions(Topology& later) const {
    for (Topology::Node& node : later.nodes) {
        const auto known = node.is_described ? nodes_.end() : nodes_.find(node.info.guid);
        if (known == nodes_.end())
            continue;
        node.description = known->second->own_name();
        node.is_described = !node.description.empty();
    }
}

std::vector<PortRecord> Layout::records() const {
    std::vector<PortRecord> records;
    records.reserve(ports.size());
    for (size_t index = 0; index < ports.size(); ++index) {
        PortRecord& record = records.emplace_back(PortRecord{id_of(index)});
        record.link = *ports[index].link;
        record.peer = peer_of(index);
    }
    return records;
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

void Layout::add_node(const Topology& topology, const Topology::Node& node, Peers& peers) {
    const size_t first = ports.size();
    const auto add_endport = [&](const Topology::Port& port) {
        endports.push_back(
            {{{port.lid}}, ports.size(), 0, node.info, port.guid, node.management(port), node_for(node)});
    };
    const auto add_port = [&](unsigned number, const Topology::Port* known) {
        Endport& endport = endports.back();
        ++endport.count;
        if (!node.is_described && ports.size() == first)
            undescribed.push_back(first);
        const Link link =
            known && known->link ? describe_link(*known->link, node.info, endport.management) : Link();
        ports.push_back({static_cast<std::uint32_t>(endports.size() - 1), number,
                         !ports.empty() && *ports.back().link == link ? ports.back().link : link});
        peers.push_back(known && known->peer ? std::optional(peer_for(topology, *known->peer))
                                             : std::nullopt);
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
