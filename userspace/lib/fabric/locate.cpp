// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/locate.hpp"

#include <fmt/format.h>
#include <infiniband/umad_sa.h>

#include <algorithm>
#include <set>

#include "model/words.hpp"

namespace ibpma::fabric {
namespace {

constexpr mad::Bits in_path_record(unsigned offset, unsigned width) {
    return {56 * 8 + offset, width};
}

std::optional<mad::Address> ask_for_path(std::uint64_t guid, const LocalPort& local,
                                         mad::Exchange& exchange) {
    constexpr mad::Bits component_mask{48 * 8, 64};
    constexpr unsigned by_both_gids = 1U << 2 | 1U << 3;
    mad::Packet packet = mad::get_request(UMAD_CLASS_SUBN_ADM, UMAD_SA_ATTR_PATH_REC);
    packet.set(component_mask, by_both_gids);
    packet.set(in_path_record(64, 64), local.subnet_prefix);
    packet.set(in_path_record(128, 64), guid);
    packet.set(in_path_record(192, 64), local.subnet_prefix);
    packet.set(in_path_record(256, 64), local.guid);

    std::optional<mad::Address> found;
    const auto keep = [&](const mad::Reply& reply) {
        if (reply.ok())
            found = {static_cast<std::uint16_t>(reply.packet.get(in_path_record(320, 16))),
                     static_cast<std::uint8_t>(reply.packet.get(in_path_record(428, 4)))};
    };
    exchange.submit(local.administrator, {packet, keep});
    exchange.run();
    return found;
}

Location location_of(const Topology::Node& node, std::uint64_t guid, const PortList& ports,
                     const std::string& title) {
    const Topology::Port* best = nullptr;
    for (const Topology::Port& port : node.ports) {
        if (!mad::is_unicast(port.lid) || (guid != node.info.guid && guid != port.guid))
            continue;
        if (!best || (!ports.numbers.empty() && port.number == ports.numbers.front()))
            best = &port;
    }
    if (!best)
        throw Error(std::errc::no_such_device, title + " has no LID; is a subnet manager running?");
    return {{best->lid}, best->guid, ports};
}

std::vector<Location> locations_of(const std::vector<const Topology::Node*>& nodes, const PortList& ports,
                                   const Naming& naming, const std::string& title) {
    std::vector<Location> locations;
    for (const Topology::Node* node : nodes) {
        std::set<std::uint16_t> lids;
        for (const Topology::Port& port : node->ports)
            if (mad::is_unicast(port.lid) && lids.insert(port.lid).second &&
                (lids.size() == 1 || (!ports.all && ports.numbers.empty()))) {
                locations.push_back(
                    location_of(*node, ports.numbers.empty() ? port.guid : node->info.guid, ports, title));
                locations.back().port = {naming.node(node->info, node->description), port.guid, port.number,
                                         port.lid};
            }
    }
    // This throws if no port has a LID.
    return locations.empty() ? std::vector{location_of(*nodes.front(), 0, ports, title)} : locations;
}

} // namespace

std::vector<Location> locate(const Target& target, const PortList& ports, Naming& naming,
                             const LocalPort& local, mad::Exchange& exchange) {
    if (target.lid != 0)
        return {{{target.lid}, 0, ports_for(target, ports)}};
    const std::optional<std::uint64_t> mapped = naming.guid_of(target.whole);
    const std::uint64_t guid = mapped ? *mapped : naming.guid_of(target.name).value_or(target.guid);
    const auto wanted = [&] { return mapped ? ports : ports_for(target, ports); };
    if (guid != 0 && guid == local.guid)
        return {{{local.lid}, guid, wanted()}};
    if (const auto address = guid != 0 ? ask_for_path(guid, local, exchange) : std::nullopt)
        return {{*address, guid, wanted()}};

    // The administrator knows only the GUIDs of ports, and it may not be running.
    const Stage stage = exchange.stage;
    const Topology topology = discover_topology(exchange);
    exchange.stage = stage;
    const std::string title = target.name.empty() ? guid_text(guid) : "'" + target.name + "'";
    for (const Topology::Node& node : topology.nodes)
        naming.meet(node.info.guid, node.description);
    for (const Topology::Node& node : topology.nodes)
        for (const Topology::Port& port : node.ports)
            if (guid != 0 && (port.guid == guid || node.info.guid == guid))
                return {location_of(node, guid, wanted(), title)};
    if (const auto nodes = naming.find(topology, target.whole); !nodes.empty())
        return locations_of(nodes, ports, naming, title);
    if (const auto nodes = naming.find(topology, target.name); !nodes.empty())
        return locations_of(nodes, wanted(), naming, title);
    if (const auto silent = std::ranges::count(topology.nodes, false, &Topology::Node::is_described))
        throw Error(std::errc::timed_out, fmt::format("no port or node {} was found, but {} gave no name",
                                                      title, counted(silent, "node")));
    throw Error(std::errc::no_such_device, fmt::format("no port or node {} is on this fabric", title));
}

} // namespace ibpma::fabric
