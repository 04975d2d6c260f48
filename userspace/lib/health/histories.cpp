// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "health/histories.hpp"

#include "model/match.hpp"

namespace ibpma::health {

const PortId* PortHistory::peer() const {
    if (now && now->peer)
        return &*now->peer;
    for (const PortRecord* port : past)
        if (port->peer)
            return &*port->peer;
    return nullptr;
}

const PortRecord* PortHistory::best_past() const {
    const PortRecord* best = nullptr;
    for (const PortRecord* port : past)
        if (port->link.active() && (!best || port->link.rate > best->link.rate))
            best = port;
    return best;
}

Histories::Histories(std::span<const Record> earlier, const Record& now) {
    PortPointers known = ports_of(now);
    for (const PortRecord* port : known)
        ports.push_back(port->gone() ? PortHistory{.past = {port}} : PortHistory{port});
    for (auto record = earlier.rbegin(); record != earlier.rend(); ++record) {
        const std::vector<Pair> pairs = match(ports_of(*record), known);
        for (size_t index = 0; index < pairs.size(); ++index) {
            if (pairs[index].change == Change::same || pairs[index].change == Change::restarted) {
                ports[index].past.push_back(pairs[index].before);
            } else if (pairs[index].before) {
                ports.push_back({.past = {pairs[index].before}});
                known.push_back(pairs[index].before);
            }
        }
    }
    std::erase_if(ports, [](const PortHistory& port) { return port.latest().plane_of().has_value(); });

    std::vector<Graph::End> ends;
    ends.reserve(ports.size());
    for (const PortHistory& port : ports)
        ends.push_back({&port.latest(), port.peer()});
    graph = Graph(ends);
    for (size_t index = 0; index < ports.size(); ++index)
        if (const auto far = graph.peer(index); far && graph.peer(*far) == index)
            ports[index].far = &ports[*far];
}

} // namespace ibpma::health
