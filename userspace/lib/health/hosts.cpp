// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The part of a fabric that some hosts use.
#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "health/check.hpp"
#include "model/words.hpp"

namespace ibpma::health {
namespace {

/// An adapter is described as "gpu001 mlx5_0" or "gpu001.example.org HCA-1".
std::string host_name(std::string_view description) {
    const std::string_view word = trim(description);
    return lower_case(word.substr(0, word.find_first_of(" \t.")));
}

/// A vertex is whatever has one GUID: a switch, or one port of an adapter.
class Graph {
public:
    size_t vertex(std::uint64_t guid) {
        const size_t place = places_.try_emplace(guid, neighbours_.size()).first->second;
        neighbours_.resize(places_.size());
        return place;
    }

    void connect(size_t a, size_t b) {
        for (const auto& [from, to] : {std::pair(a, b), std::pair(b, a)})
            if (std::ranges::find(neighbours_[from], to) == neighbours_[from].end())
                neighbours_[from].push_back(to);
    }

    const std::vector<size_t>& neighbours(size_t vertex) const { return neighbours_[vertex]; }

    /// Adds to `edges` each edge that lies on a shortest path from `start` to one of the goals.
    void add_shortest_paths(size_t start, const std::set<size_t>& goals,
                            std::set<std::pair<size_t, size_t>>& edges) const {
        std::vector<size_t> distance(neighbours_.size(), SIZE_MAX);
        std::vector<size_t> order{start};
        distance[start] = 0;
        for (size_t next = 0; next < order.size(); ++next) {
            for (const size_t neighbour : neighbours_[order[next]]) {
                if (distance[neighbour] == SIZE_MAX) {
                    distance[neighbour] = distance[order[next]] + 1;
                    order.push_back(neighbour);
                }
            }
        }
        std::vector<bool> on_path(neighbours_.size());
        for (const size_t goal : goals)
            on_path[goal] = true;
        for (auto vertex = order.rbegin(); vertex != order.rend(); ++vertex) {
            if (!on_path[*vertex])
                continue;
            for (const size_t neighbour : neighbours_[*vertex]) {
                if (distance[neighbour] + 1 == distance[*vertex]) {
                    on_path[neighbour] = true;
                    edges.insert(std::minmax(*vertex, neighbour));
                }
            }
        }
    }

private:
    std::unordered_map<std::uint64_t, size_t> places_;
    std::vector<std::vector<size_t>> neighbours_;
};

} // namespace

std::vector<Problem> keep_hosts(std::span<Record> earlier, Record& now,
                                const std::vector<std::string>& hosts) {
    std::vector<Record*> records{&now};
    for (Record& record : earlier)
        records.push_back(&record);
    std::map<std::string, std::set<size_t>> adapters;
    for (const std::string& host : hosts)
        adapters[host_name(host)];

    // A cable that is dead now is known from an earlier record.
    Graph graph;
    const auto note_end = [&](std::uint64_t guid, const std::string& description) {
        const size_t vertex = graph.vertex(guid);
        if (const auto host = adapters.find(host_name(description)); host != adapters.end())
            host->second.insert(vertex);
        return vertex;
    };
    for (const Record* record : records)
        for (const PortRecord& port : record->ports)
            if (port.guid && port.peer && port.peer->guid)
                graph.connect(note_end(*port.guid, port.node), note_end(*port.peer->guid, port.peer->node));

    std::vector<Problem> absent;
    std::set<std::pair<size_t, size_t>> edges;
    std::set<size_t> leaves;
    for (const auto& [host, vertices] : adapters) {
        if (vertices.empty())
            absent.push_back({host, "no adapter on the fabric has this name"});
        for (const size_t vertex : vertices) {
            for (const size_t leaf : graph.neighbours(vertex)) {
                edges.insert(std::minmax(vertex, leaf));
                leaves.insert(leaf);
            }
        }
    }
    for (const size_t leaf : leaves)
        graph.add_shortest_paths(leaf, leaves, edges);

    using End = std::pair<std::optional<std::uint64_t>, unsigned>;
    std::set<End> ends;
    for (const Record* record : records)
        for (const PortRecord& port : record->ports)
            if (port.guid && port.peer && port.peer->guid &&
                edges.contains(std::minmax({graph.vertex(*port.guid), graph.vertex(*port.peer->guid)})))
                ends.emplace(port.guid, port.port);
    for (Record* record : records) {
        std::erase_if(record->ports, [&](const PortRecord& port) {
            return !ends.contains({port.guid, port.port});
        });
        record->errors.clear();
    }
    return absent;
}

} // namespace ibpma::health
