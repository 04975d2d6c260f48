// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "health/hosts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "model/words.hpp"

namespace ibpma::health {
namespace {

using Cables = std::set<std::pair<size_t, size_t>>; // Each is two of the graph's nodes, the lower first.

/// Adds each cable that lies on a shortest path from `start` to one of the goals.
void add_shortest_paths(const std::vector<std::set<size_t>>& neighbours, size_t start,
                        const std::set<size_t>& goals, Cables& cables) {
    std::vector<size_t> distance(neighbours.size(), SIZE_MAX);
    std::vector<size_t> order{start};
    distance[start] = 0;
    for (size_t next = 0; next < order.size(); ++next) {
        for (const size_t neighbour : neighbours[order[next]]) {
            if (distance[neighbour] == SIZE_MAX) {
                distance[neighbour] = distance[order[next]] + 1;
                order.push_back(neighbour);
            }
        }
    }
    std::vector<bool> on_path(neighbours.size());
    for (const size_t goal : goals)
        on_path[goal] = true;
    for (auto node = order.rbegin(); node != order.rend(); ++node) {
        for (const size_t neighbour : neighbours[*node]) {
            if (on_path[*node] && distance[neighbour] + 1 == distance[*node]) {
                on_path[neighbour] = true;
                cables.insert(std::minmax(*node, neighbour));
            }
        }
    }
}

/// Whether a record's fault is about any of these ports. A hole only sums up the ports' own faults.
bool concerns(const Fault& fault,
              const std::multimap<std::optional<std::uint64_t>, const PortRecord*>& by_node) {
    const auto [first, last] = by_node.equal_range(fault.subject.node_guid);
    return !fault.subject.node_guid || std::any_of(first, last, [&](const auto& entry) {
        return fault.subject.port ? fault.subject.port == entry.second->number
                                  : fault.cause != Cause::hole || entry.second->has_read_errors();
    });
}

/// The graph's nodes that are adapters of these hosts.
std::set<size_t> adapters_of(const std::vector<std::string>& hosts, const Histories& histories,
                             std::vector<Fault>& faults) {
    const auto unnamed = static_cast<size_t>(std::ranges::count_if(histories.ports, is_unnamed_adapter));
    const bool all_empty = std::ranges::all_of(histories.ports, [](const PortHistory& port) {
        return !is_unnamed_adapter(port) || port.latest().node->name.empty();
    });
    const std::string doubt =
        unnamed == 0 ? ""
        : all_empty
            ? fmt::format(", but {} gave no name at all; run: sudo ibpma fabric", counted(unnamed, "adapter"))
            : fmt::format(
                  ", but no host's name is on {}; start rdma-ndd on the host, or give --node-name-map",
                  counted(unnamed, "adapter"));
    std::set<size_t> adapters;
    for (const auto& [host, ports] : ports_by_host(hosts, histories)) {
        for (const PortHistory* port : ports)
            adapters.insert(histories.graph.node_of(histories.index_of(*port)));
        // One that has been retired is still known for a while.
        if (std::ranges::none_of(
                ports, [](const PortHistory* port) { return port->answers() || port->known->was_up(); }))
            faults.push_back({unnamed == 0 ? Cause::not_found : Cause::unnamed, host,
                              "no adapter on the fabric has this name" + doubt});
    }
    return adapters;
}

std::vector<bool> ports_used_by(const std::set<size_t>& adapters, const Histories& histories) {
    const Graph& graph = histories.graph;
    const size_t ports = histories.ports.size();
    std::vector<std::set<size_t>> neighbours(graph.nodes().size());
    for (size_t port = 0; port < ports; ++port) {
        if (const auto peer = graph.peer(port)) {
            neighbours[graph.node_of(port)].insert(graph.node_of(*peer));
            neighbours[graph.node_of(*peer)].insert(graph.node_of(port));
        }
    }
    std::set<size_t> leaves;
    for (const size_t node : adapters)
        leaves.insert(neighbours[node].begin(), neighbours[node].end());
    Cables cables;
    const auto answers = [&](size_t node) {
        return std::ranges::any_of(graph.nodes()[node],
                                   [&](size_t port) { return histories.ports[port].answers(); });
    };
    for (const size_t leaf : leaves) {
        add_shortest_paths(neighbours, leaf, leaves, cables);
        // Only its neighbours can show what has become of a leaf that is silent.
        for (const size_t neighbour : answers(leaf) ? std::set<size_t>() : neighbours[leaf])
            if (answers(neighbour))
                cables.insert(std::minmax(leaf, neighbour));
    }

    std::vector<bool> used(ports);
    for (size_t port = 0; port < ports; ++port) {
        const size_t near = graph.node_of(port), far = graph.node_of(graph.peer(port).value_or(port));
        used[port] =
            adapters.contains(near) || adapters.contains(far) || cables.contains(std::minmax(near, far));
    }
    return used;
}

} // namespace

bool has_factory_name(const Node& node) {
    return is_factory_name(node.name);
}

bool is_unnamed_adapter(const PortHistory& port) {
    const Node& node = *port.latest().node;
    return port.now && !node.is_switch && has_factory_name(node) && !is_aggregation_node(node.name);
}

PortsByHost ports_by_host(const std::vector<std::string>& hosts, const Histories& histories) {
    PortsByHost found;
    for (const std::string& host : hosts)
        found[host_name(host)];
    for (const PortHistory& port : histories.ports) {
        const Node& node = *port.latest().node;
        for (const std::string* name : {&node.name, &node.description, &port.known->port.node->description})
            if (const auto host = found.find(host_name(*name));
                host != found.end() && (host->second.empty() || host->second.back() != &port))
                host->second.push_back(&port);
    }
    return found;
}

std::string host_of(const Node& node) {
    if (node.is_switch || node.adapter)
        return {};
    return !is_factory_name(node.description) ? host_name(node.description)
           : has_factory_name(node)           ? ""
                                              : host_name(node.name);
}

bool is_called(const PortId& port, const NamePattern& pattern) {
    const Node& node = *port.node;
    const std::string brief(node.is_switch ? short_name(node.name) : "");
    const std::array names{port_label(port),
                           brief,
                           brief.empty() ? "" : brief + "/" + std::to_string(port.number),
                           node_label(port),
                           node.name,
                           node.description,
                           host_of(node),
                           node.adapter->bus_address,
                           node.name + ":" + std::to_string(port.number),
                           guid_text(port.guid),
                           guid_text(node.guid)};
    // A table shortens the name before a GUID.
    const std::string by_guid = fmt::format("{}@{}", short_name(node.name), guid_text(node.guid.value_or(0)));
    return std::ranges::any_of(
               names, [&](const std::string& name) { return !name.empty() && pattern.fits(name); }) ||
           (!node.label.empty() &&
            (pattern.fits(by_guid) || pattern.fits(by_guid + "/" + std::to_string(port.number))));
}

std::vector<std::string> join_labels(std::vector<std::string> words, const PortPointers& ports) {
    std::set<std::string> labels;
    for (const PortRecord* port : words.size() > 1 ? ports : PortPointers())
        labels.insert({lower_case(port_label(*port)), lower_case(node_label(*port))});
    std::vector<std::string> joined;
    for (std::string& word : words)
        if (!joined.empty() && labels.contains(lower_case(joined.back() + " " + word)))
            joined.back().append(" ").append(word);
        else
            joined.push_back(std::move(word));
    return joined;
}

std::vector<Fault> narrow_fabric(Sight& sight, const Memory& memory, const Policy& policy) {
    const Record& now = *sight.record;
    std::vector<Fault> faults = now.faults;
    if ((policy.hosts.empty() && now.scope.exclude.empty()) || now.ports.empty())
        return faults;

    const Histories histories(memory, sight);
    const size_t count = histories.ports.size();
    const std::vector<bool> used =
        policy.hosts.empty() ? std::vector(count, true)
                             : ports_used_by(adapters_of(policy.hosts, histories, faults), histories);
    const auto excludes = exclusion(now.scope.exclude);
    std::multimap<std::optional<std::uint64_t>, const PortRecord*> by_node;
    const auto all = std::exchange(sight.ports, {});
    for (size_t index = 0; index < count; ++index) {
        const PortHistory& port = histories.ports[index];
        if (!used[index] || excludes(port.latest().node->name) ||
            (port.peer() && excludes(port.peer()->node->name)))
            continue;
        sight.ports.push_back(all[index]);
        if (port.now)
            by_node.emplace(port.now->node->guid, port.now);
    }
    std::erase_if(faults, [&](const Fault& fault) { return !concerns(fault, by_node); });
    return faults;
}

std::vector<bool> choose_ports(Record& sweep, const Policy& policy) {
    const bool whole = policy.hosts.empty() && sweep.scope.exclude.empty();
    std::vector<bool> chosen(sweep.ports.size(), whole);
    if (whole)
        return chosen;
    sweep.scope.narrowed = true;
    Memory memory;
    Sight sight = memory.advance(sweep, policy);
    sweep.faults = narrow_fabric(sight, memory, policy);
    sweep.failed = !sweep.faults.empty();
    for (const auto& [index, port] : sight.ports)
        if (port)
            chosen[static_cast<size_t>(port - sweep.ports.data())] = true;
    return chosen;
}

} // namespace ibpma::health
