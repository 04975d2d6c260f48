// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/graph.hpp"

namespace ibpma {
namespace {

std::vector<Graph::End> ends_of(const std::vector<PortRecord>& ports) {
    std::vector<Graph::End> ends;
    ends.reserve(ports.size());
    for (const PortRecord& port : ports)
        ends.push_back({&port, port.peer ? &*port.peer : nullptr});
    return ends;
}

} // namespace

Graph::Graph(const std::vector<End>& ends) {
    std::unordered_map<std::uint64_t, size_t> by_guid;
    for (size_t index = 0; index < ends.size(); ++index) {
        const std::uint64_t guid = ends[index].port->guid.value_or(0);
        by_address_.emplace(std::pair(guid, ends[index].port->number), index);
        node_of_.push_back(by_guid.try_emplace(guid, nodes_.size()).first->second);
        nodes_.resize(by_guid.size());
        nodes_[node_of_.back()].push_back(index);
    }
    for (const End& end : ends)
        peers_.push_back(end.peer ? find(*end.peer) : std::nullopt);
}

Graph::Graph(const std::vector<PortRecord>& ports) : Graph(ends_of(ports)) {}

std::optional<size_t> Graph::find(const PortId& port) const {
    const auto found = port.guid ? by_address_.find({*port.guid, port.number}) : by_address_.end();
    return found == by_address_.end() ? std::nullopt : std::optional(found->second);
}

} // namespace ibpma
