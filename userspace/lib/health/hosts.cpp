// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The part of a fabric that some hosts use.
#include <algorithm>
#include <map>
#include <set>

#include "health/check.hpp"
#include "health/histories.hpp"
#include "model/words.hpp"

namespace ibpma::health {
namespace {

/// An adapter is described as "gpu001 mlx5_0" or "gpu001.example.org HCA-1".
std::string host_name(std::string_view description) {
    const std::string_view word = trim(description);
    return lower_case(word.substr(0, word.find_first_of(" \t.")));
}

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

} // namespace

void keep_hosts(std::span<Record> earlier, Record& now, const std::vector<std::string>& hosts) {
    // A cable that is dead now is known from an earlier record.
    const Histories histories(earlier, now);
    const Graph& graph = histories.graph;
    std::map<std::string, std::set<size_t>> adapters;
    for (const std::string& host : hosts)
        adapters[host_name(host)];
    std::vector<std::set<size_t>> neighbours(graph.nodes().size());
    for (size_t index = 0; index < histories.ports.size(); ++index) {
        const size_t node = graph.node_of(index);
        if (const auto peer = graph.peer(index)) {
            neighbours[node].insert(graph.node_of(*peer));
            neighbours[graph.node_of(*peer)].insert(node);
        }
        if (const auto host = adapters.find(host_name(histories.ports[index].latest().node->name));
            host != adapters.end())
            host->second.insert(node);
    }

    Cables cables;
    std::set<size_t> leaves;
    std::set<size_t> own;
    for (const auto& [host, nodes] : adapters) {
        if (nodes.empty())
            now.faults.push_back({Cause::not_found, host, "no adapter on the fabric has this name"});
        own.insert(nodes.begin(), nodes.end());
        for (const size_t node : nodes)
            leaves.insert(neighbours[node].begin(), neighbours[node].end());
    }
    for (const size_t leaf : leaves)
        add_shortest_paths(neighbours, leaf, leaves, cables);

    const auto is_unused = [&](const PortRecord& port) {
        const auto index = graph.find(port);
        const auto peer = index ? graph.peer(*index) : std::nullopt;
        return !index ||
               !(own.contains(graph.node_of(*index)) ||
                 (peer && (own.contains(graph.node_of(*peer)) ||
                           cables.contains(std::minmax({graph.node_of(*index), graph.node_of(*peer)})))));
    };
    for (Record& record : earlier)
        std::erase_if(record.ports, is_unused);
    std::erase_if(now.ports, is_unused);
    std::multimap<std::optional<std::uint64_t>, const PortRecord*> by_node;
    for (const PortRecord& port : now.ports)
        by_node.emplace(port.node->guid, &port);
    std::erase_if(now.faults, [&](const Fault& fault) { return !concerns(fault, by_node); });
}

} // namespace ibpma::health
