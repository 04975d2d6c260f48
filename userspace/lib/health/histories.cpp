// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "health/histories.hpp"

namespace ibpma::health {

Histories::Histories(const Memory& memory, const Sight& sight) {
    std::vector<Graph::End> ends;
    ends.reserve(sight.ports.size());
    for (const auto& [index, now] : sight.ports) {
        const PortHistory& port = ports.emplace_back(PortHistory{&memory.ports[index], now});
        ends.push_back({&port.known->port, port.peer()});
    }
    graph = Graph(ends);
    for (size_t index = 0; index < ports.size(); ++index)
        if (const auto far = graph.peer(index); far && graph.peer(*far) == index)
            ports[index].far = &ports[*far];
}

Graph graph_of(const std::vector<KnownPort>& ports) {
    std::vector<Graph::End> ends;
    ends.reserve(ports.size());
    for (const KnownPort& known : ports)
        ends.push_back({&known.port, known.port.peer ? &*known.port.peer : nullptr});
    return Graph(ends);
}

} // namespace ibpma::health
