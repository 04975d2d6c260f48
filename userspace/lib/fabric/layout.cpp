// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/layout.hpp"

#include <algorithm>
#include <unordered_map>

#include "model/words.hpp"

namespace ibpma::fabric {
namespace {

std::optional<std::uint16_t> known_lid(std::uint16_t lid) {
    return mad::is_unicast(lid) ? std::optional(lid) : std::nullopt;
}

/// Finds a port of a layout by its GUID and number.
class PortIndex {
public:
    explicit PortIndex(const Layout& layout) : layout_(layout) {
        for (const Layout::Station& station : layout.stations)
            stations_.emplace(station.port_guid, &station);
    }

    std::optional<size_t> find(std::optional<std::uint64_t> guid, unsigned number) const {
        for (auto [entry, end] = stations_.equal_range(guid.value_or(0)); entry != end; ++entry) {
            const Layout::Station& station = *entry->second;
            if (const size_t offset = number - layout_.ports[station.first].port; offset < station.count)
                return station.first + offset;
        }
        return std::nullopt;
    }

private:
    const Layout& layout_;
    std::unordered_multimap<std::uint64_t, const Layout::Station*> stations_;
};

} // namespace

Layout::Layout(const Topology& topology, NameMap names, const Layout* earlier)
    : doubts(topology.doubts), from_cache(topology.from_cache), naming_(std::move(names)) {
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
    join_cables(earlier);
}

Peer Layout::peer_for(const Topology& topology, Topology::End end) const {
    const Topology::Node& node = topology.nodes[end.node];
    const Topology::Port& port = node.ports[end.port];
    return {naming_.name(node.info.guid, node.description), port.guid, known_lid(port.lid), port.number,
            naming_.label(node.info.guid, node.description)};
}

void Layout::add_node(const Topology& topology, const Topology::Node& node) {
    const std::string& name = naming_.name(node.info.guid, node.description);
    const std::string label = naming_.label(node.info.guid, node.description);
    const auto add_station = [&](const Topology::Port& port) {
        stations.push_back(
            {{{port.lid}}, port.lid, ports.size(), 0, node.info, port.guid, node.management(port)});
    };
    const auto add_port = [&](unsigned number, const Topology::Port* known) {
        Station& station = stations.back();
        ++station.count;
        sockets.push_back({stations.size() - 1});
        PortRecord& record = ports.emplace_back();
        record.node = name;
        record.label = label;
        record.is_switch = node.info.is_switch;
        record.port = number;
        record.guid = station.port_guid;
        record.node_guid = node.info.guid;
        record.lid = known_lid(station.pma.address.lid);
        record.link_layer = kInfiniBand;
        record.series.remote_node = node.info.guid;
        if (known && known->link)
            describe_link(record, *known->link, node.info, station.management);
        if (known && known->peer)
            record.peer = peer_for(topology, *known->peer);
    };

    if (node.info.is_switch && node.info.port_count != 0) {
        // A port that is down is read too, since its errors may say why.
        add_station(node.ports.empty() ? Topology::Port{.guid = node.info.port_guid} : node.ports.front());
        for (unsigned number = 1; number <= node.info.port_count; ++number)
            add_port(number, node.port(number));
        return;
    }
    for (const Topology::Port& port : node.ports) {
        if (port.number != 0 && (port.peer || !port.link || port.link->info.link_up())) {
            add_station(port);
            add_port(port.number, &port);
        }
    }
}

void Layout::join_cables(const Layout* earlier) {
    const PortIndex index(*this);
    for (size_t place = 0; place < ports.size(); ++place)
        if (const std::optional<Peer>& peer = ports[place].peer)
            sockets[place].far = index.find(peer->guid, peer->port);
    if (!earlier)
        return;
    for (const PortRecord& old : earlier->ports) {
        const auto place = index.find(old.guid, old.port);
        if (!place || !old.peer || ports[*place].peer || ports[*place].state != kStateDown)
            continue;
        // A far end that has a new cable is no longer this port's.
        if (const auto far = index.find(old.peer->guid, old.peer->port); !far || !sockets[*far].far)
            ports[*place].peer = old.peer;
    }
}

} // namespace ibpma::fabric
