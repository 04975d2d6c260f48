// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Finds every node and cable by directed routes. libibnetdisc does the same, but it prints its complaints.
#include <infiniband/umad_sm.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include <ibpma/error.hpp>
#include "fabric/topology.hpp"

namespace ibpma::fabric {
namespace {

class Discovery {
public:
    explicit Discovery(mad::Exchange& exchange) : exchange_(exchange) {}

    Topology run(const std::function<bool()>& stop) && {
        exchange_.stage = {"Walking the fabric", "nodes"};
        visit(mad::DirectedPath(), std::nullopt);
        exchange_.run({.stop = stop});
        for (const auto& [at, guid] : arrivals_)
            if (!find_end(at))
                topology_.nodes[at.first].ports.push_back({at.second, guid});
        for (Topology::Node& node : topology_.nodes)
            order_ports(node);
        for (const auto& [near, far] : cables_) {
            const auto near_end = find_end(near);
            if (const auto far_end = find_end(far); near_end && far_end)
                topology_.nodes[near_end->node].ports[near_end->port].peer = far_end;
        }
        for (Twin& twin : twins_)
            if (const auto port = find_end(twin.port), from = find_end(twin.reached_from); port && from)
                topology_.twins.push_back({*port, *from, std::move(twin.description)});
        return std::move(topology_);
    }

private:
    using NodePort = std::pair<size_t, unsigned>; // A node's index and a port's number.

    struct Twin {
        NodePort port;
        NodePort reached_from;
        std::string description{};
    };

    /// Finds out which node is at the end of the path, whose last hop leaves by `from`.
    void visit(const mad::DirectedPath& path, std::optional<NodePort> from) {
        mad::ask(exchange_, mad::subnet_get(path, UMAD_SM_ATTR_NODE_INFO),
                 [=, this](const mad::SubnetData& data) {
                     const mad::NodeInfo info = mad::NodeInfo::decode(data);
                     const auto [known, is_new] = node_indexes_.emplace(info.guid, topology_.nodes.size());
                     const NodePort entry{known->second, info.local_port};
                     if (is_new)
                         add_node(path, info);
                     if (arrivals_.emplace(entry, info.port_guid).second && !info.is_switch)
                         read_port(path, entry, info.port_guid);
                     if (from)
                         add_cable(path, *from, entry);
                 });
    }

    void add_cable(const mad::DirectedPath& path, NodePort from, NodePort to) {
        cables_.emplace(from, to);
        if (cables_.emplace(to, from).first->second == from)
            return;
        twins_.push_back({to, from});
        mad::ask(exchange_, mad::subnet_get(path, UMAD_SM_ATTR_NODE_DESC),
                 [this, index = twins_.size() - 1](const mad::SubnetData& data) {
                     twins_[index].description = mad::decode_description(data);
                 });
    }

    void add_node(const mad::DirectedPath& path, const mad::NodeInfo& info) {
        const size_t node = topology_.nodes.size();
        topology_.nodes.push_back({.info = info, .is_described = false});
        ++exchange_.stage.done;
        mad::ask(exchange_, mad::subnet_get(path, UMAD_SM_ATTR_NODE_DESC),
                 [=, this](const mad::SubnetData& data) {
                     topology_.nodes[node].description = mad::decode_description(data);
                     topology_.nodes[node].is_described = true;
                 });
        for (unsigned port = 0; info.is_switch && port <= info.port_count; ++port)
            read_port(path, {node, port}, info.port_guid);
    }

    void read_port(const mad::DirectedPath& path, NodePort at, std::uint64_t guid) {
        const auto request = mad::subnet_get(path, UMAD_SM_ATTR_PORT_INFO, at.second);
        mad::ask(exchange_, request, [=, this](const mad::SubnetData& data) {
            const mad::PortInfo info = mad::PortInfo::decode(data);
            Topology::Node& node = topology_.nodes[at.first];
            node.ports.push_back({at.second, guid, info.lid, mad::LinkState{info}});
            if (at.second == 0 || !info.link_up())
                return;
            if (mad::may_be_fdr10(node.info, info))
                mad::ask_for_fdr10(exchange_, path, at.second,
                                   [=, this, index = node.ports.size() - 1](bool fdr10) {
                                       topology_.nodes[at.first].ports[index].link = {info, fdr10};
                                   });
            // A route passes through switches only, but it may start at this host's adapter.
            if ((node.info.is_switch || path.empty()) && !cables_.contains(at) &&
                path.size() < mad::kMaxHops) {
                mad::DirectedPath onward = path;
                onward.push_back(static_cast<std::uint8_t>(at.second));
                visit(onward, at);
            }
        });
    }

    static void order_ports(Topology::Node& node) {
        std::ranges::sort(node.ports, {}, &Topology::Port::number);
        if (!node.info.is_switch || node.ports.empty())
            return;
        // Only port 0 of a switch has a LID.
        const std::uint16_t lid = node.ports.front().number == 0 ? node.ports.front().lid : 0;
        for (Topology::Port& port : node.ports)
            port.lid = lid;
    }

    std::optional<Topology::End> find_end(NodePort at) const {
        const std::vector<Topology::Port>& ports = topology_.nodes[at.first].ports;
        const auto found = std::ranges::find(ports, at.second, &Topology::Port::number);
        if (found == ports.end())
            return std::nullopt;
        return Topology::End{at.first, static_cast<size_t>(found - ports.begin())};
    }

    mad::Exchange& exchange_;
    Topology topology_;
    std::vector<Twin> twins_;
    std::unordered_map<std::uint64_t, size_t> node_indexes_; // The index of each node, by its GUID.
    std::map<NodePort, NodePort> cables_;                    // Each cable stands here once from each end.
    std::map<NodePort, std::uint64_t> arrivals_; // The GUID of each port by which a request came in.
};

} // namespace

const Topology::Port* Topology::Node::port(unsigned number) const {
    const auto found = std::ranges::lower_bound(ports, number, {}, &Port::number);
    return found != ports.end() && found->number == number ? &*found : nullptr;
}

std::optional<mad::PortInfo> Topology::Node::management(const Port& of) const {
    const Port* holder = info.is_switch ? port(0) : &of;
    return holder && holder->link ? std::optional(holder->link->info) : std::nullopt;
}

Topology walk_fabric(mad::Exchange& exchange, const std::function<bool()>& stop) {
    return Discovery(exchange).run(stop);
}

Topology discover_topology(mad::Exchange& exchange, const std::function<bool()>& stop) {
    Topology topology = walk_fabric(exchange, stop);
    if (topology.nodes.empty() && !(stop && stop()))
        throw Error(
            std::errc::io_error,
            "cannot discover the fabric: subnet management does not answer. It may need an M_Key (-y), or "
            "the SMI device of a multi-plane adapter; 'ibpma query LID PORT' works without it");
    return topology;
}

} // namespace ibpma::fabric
