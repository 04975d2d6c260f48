// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "health/successors.hpp"

#include <algorithm>
#include <set>

#include "health/hosts.hpp"
#include "model/graph.hpp"
#include "model/words.hpp"

namespace ibpma::health {
namespace {

/// An Ethernet port's own GUID follows its MAC address, which a user may set.
bool is_other_adapter(const PortRecord& before, const PortRecord& after) {
    if (before.node->guid && after.node->guid)
        return before.node->guid != after.node->guid;
    return before.guid && after.guid && before.guid != after.guid && is_infiniband(after.link_layer());
}

/// The kernel gives a lost adapter's number to whichever comes next, but a name from udev is given on
/// purpose.
bool has_kernels_name(const Node& node) {
    return parse_digits(std::string_view(node.name).substr(node.name.rfind('_') + 1)).has_value();
}

/// A fabric's nodes restart unseen, but one name there may be that of a model.
bool inherits_name(const PortRecord& before, const PortRecord& after,
                   const std::vector<std::string>& others) {
    if (after.remote())
        return !has_factory_name(*after.node);
    const bool same_kind = before.node->adapter->is_virtual == after.node->adapter->is_virtual &&
                           (before.link_layer() == after.link_layer() || before.link_layer().empty() ||
                            after.link_layer().empty());
    return same_kind && std::ranges::count(others, after.node->adapter->bus_address) == 0 &&
           (rebooted(*before.moment, *after.moment) || !has_kernels_name(*after.node));
}

/// Pairs the ports of each new node with those of a node that has gone from one of the same cables.
void pair_by_cable(const PortPointers& known, std::vector<Pair>& pairs) {
    const Graph graph(known);
    std::set<size_t> taken;
    for (const Pair& pair : pairs)
        if (pair.before)
            taken.insert(graph.node_of(pair.before_index));

    std::map<std::optional<std::uint64_t>, size_t> old_nodes; // By the new node's GUID.
    for (const Pair& pair : pairs) {
        const PortRecord& port = *pair.after;
        const auto far = !pair.before && port.peer ? graph.find(*port.peer) : std::nullopt;
        const auto old = far ? graph.peer(*far) : std::nullopt;
        if (old && known[*old]->node->is_switch == port.node->is_switch && !old_nodes.contains(port.guid) &&
            taken.insert(graph.node_of(*old)).second)
            old_nodes.emplace(port.guid, graph.node_of(*old));
    }
    for (Pair& pair : pairs)
        if (const auto node = old_nodes.find(pair.after->guid); !pair.before && node != old_nodes.end())
            for (const size_t old : graph.nodes()[node->second])
                if (!pair.after->node->is_switch || known[old]->number == pair.after->number)
                    pair = {known[old], pair.after, Change::replaced, old};
}

} // namespace

std::vector<Pair> successors(const PortPointers& known, const PortPointers& now,
                             const std::vector<std::string>& others) {
    std::vector<Pair> pairs = match(known, now);
    pairs.resize(now.size());
    for (Pair& pair : pairs) {
        if (!pair.before)
            continue;
        if (pair.change == Change::replaced && !inherits_name(*pair.before, *pair.after, others))
            pair = {nullptr, pair.after, Change::added, 0};
        else if (is_other_adapter(*pair.before, *pair.after) && !pair.after->remote())
            pair.change = Change::replaced;
    }
    if (!known.empty() &&
        std::ranges::any_of(pairs, [](const Pair& pair) { return !pair.before && pair.after->peer; }))
        pair_by_cable(known, pairs);
    return pairs;
}

} // namespace ibpma::health
