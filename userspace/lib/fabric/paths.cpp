// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/paths.hpp"

#include <algorithm>

namespace ibpma::fabric {

std::vector<std::optional<mad::DirectedPath>> directed_paths(const Record& sweep, const Graph& graph,
                                                             const LocalPort& local) {
    std::vector<std::optional<mad::DirectedPath>> paths(graph.nodes().size());
    const auto own = std::ranges::find(sweep.ports, local.guid, &PortRecord::guid);
    if (own == sweep.ports.end())
        return paths;
    std::vector<size_t> queue{graph.node_of(static_cast<size_t>(own - sweep.ports.begin()))};
    paths[queue.front()].emplace();
    const unsigned own_number = local.endpoint.plane.value_or(local.endpoint.general).number;
    for (size_t next = 0; next < queue.size(); ++next) {
        const mad::DirectedPath& path = *paths[queue[next]];
        for (const size_t index : graph.nodes()[queue[next]]) {
            const PortRecord& port = sweep.ports[index];
            const std::optional<size_t> far = graph.peer(index);
            // A route passes through switches only, but it may start at this host's adapter.
            if (!far || !port.link.up() || paths[graph.node_of(*far)] || path.size() == mad::kMaxHops ||
                !(port.node->is_switch || (next == 0 && port.number == own_number)))
                continue;
            queue.push_back(graph.node_of(*far));
            paths[queue.back()].emplace(path).push_back(static_cast<std::uint8_t>(port.number));
        }
    }
    return paths;
}

} // namespace ibpma::fabric
