// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "health/histories.hpp"

namespace ibpma::health {

Histories::Histories(const Memory& memory, const Sight& sight) {
    ports.reserve(sight.ports.size());
    for (const auto& [index, now] : sight.ports)
        ports.push_back({&memory.ports[index], now});
    graph = Graph(ports_of(ports, [](const PortHistory& each) { return &each.known->port; }));
    for (size_t index = 0; index < ports.size(); ++index)
        if (const auto far = graph.peer(index); far && graph.peer(*far) == index)
            ports[index].far = &ports[*far];
}

} // namespace ibpma::health
