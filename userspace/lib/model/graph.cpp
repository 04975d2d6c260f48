// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/graph.hpp"

#include <algorithm>

namespace ibpma {
namespace {

std::vector<Graph::End> ends_of(const PortPointers& ports) {
    std::vector<Graph::End> ends;
    ends.reserve(ports.size());
    for (const PortRecord* port : ports)
        ends.push_back({port, port->peer ? &*port->peer : nullptr});
    return ends;
}

} // namespace

Graph::Graph(const std::vector<End>& ends) {
    std::unordered_map<std::uint64_t, size_t> by_guid;
    addresses_.reserve(ends.size());
    for (size_t index = 0; index < ends.size(); ++index) {
        const std::uint64_t guid = ends[index].port->guid.value_or(0);
        addresses_.push_back({guid, ends[index].port->number, static_cast<std::uint32_t>(index)});
        node_of_.push_back(by_guid.try_emplace(guid, nodes_.size()).first->second);
        nodes_.resize(by_guid.size());
        nodes_[node_of_.back()].push_back(index);
    }
    // They come in runs that are sorted already, which suits a merge.
    std::ranges::stable_sort(addresses_, {},
                             [](const Address& each) { return std::pair(each.guid, each.number); });
    for (const End& end : ends)
        peers_.push_back(end.peer ? find(*end.peer) : std::nullopt);
}

Graph::Graph(const PortPointers& ports) : Graph(ends_of(ports)) {}

std::optional<size_t> Graph::find(const PortId& port) const {
    const auto found = std::ranges::lower_bound(addresses_, Address{port.guid.value_or(0), port.number, 0});
    if (found == addresses_.end() || found->guid != port.guid || found->number != port.number)
        return std::nullopt;
    return found->port;
}

} // namespace ibpma
