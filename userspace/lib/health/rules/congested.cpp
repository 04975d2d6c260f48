// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The causes of congestion, and the links that wait on none that is known.
#include <algorithm>
#include <set>

#include "health/commands.hpp"
#include "health/rules.hpp"
#include "model/words.hpp"

namespace ibpma::health {
namespace {

/// The newest of the port's recent events that has at least this part in congestion.
const Event* recent_part(const FabricCase& fabric, const PortHistory& port, Role least) {
    const std::vector<Event>& events = port.known->events;
    for (auto event = events.rbegin(); event != events.rend() && event->time > fabric.time - kWarningLife;
         ++event)
        if (event->kind == Event::Kind::congested && event->weight != Event::Weight::forgiven &&
            event->role >= least)
            return port.active() ? &*event : nullptr;
    return nullptr;
}

/// The ports on which a judged link waits, whether or not they are judged themselves.
std::set<const PortHistory*> waited_on(const FabricCase& fabric) {
    const Graph& graph = fabric.whole.graph;
    const auto leads_on = [&](const PortHistory& port) {
        const Event* event = recent_part(fabric, port, Role::victim);
        return event && event->role != Role::none && port.far && port.far->latest().node->is_switch;
    };
    std::vector<const PortHistory*> inputs;
    for (const PortHistory& port : fabric.whole.ports)
        if (fabric.judges(port) && leads_on(port))
            inputs.push_back(&port);
    std::set<const PortHistory*> outputs;
    for (size_t next = 0; next < inputs.size(); ++next) {
        const PortHistory& input = *inputs[next];
        for (const size_t index : graph.nodes()[graph.node_of(fabric.whole.index_of(*input.far))]) {
            const PortHistory& output = fabric.whole.ports[index];
            if (output.peer() && output.peer()->guid != input.latest().guid &&
                outputs.insert(&output).second && leads_on(output))
                inputs.push_back(&output);
        }
    }
    return outputs;
}

struct Part {
    const PortHistory* port;
    const Event* event;
};

std::vector<Part> parts_worst_first(const FabricCase& fabric) {
    const bool narrowed = std::ranges::count(fabric.judged, false) != 0 && !fabric.policy.hosts.empty();
    const std::set<const PortHistory*> beyond = narrowed ? waited_on(fabric) : std::set<const PortHistory*>();
    std::vector<Part> parts;
    for (const PortHistory& port : fabric.whole.ports)
        if (const Event* event = recent_part(fabric, port, Role::none);
            event && (fabric.judges(port) || (event->role > Role::none && beyond.contains(&port))))
            parts.push_back({&port, event});
    std::ranges::stable_sort(parts, std::greater(), [&](const Part& part) {
        const Event& event = *part.event;
        const bool is_measured = event.percent != 0;
        const bool to_host = part.port->peer() && !part.port->peer()->node->is_switch;
        return std::tuple(event.time >= fabric.time, event.role, event.count, is_measured, to_host,
                          event.percent);
    });
    return parts;
}

} // namespace

std::vector<Finding> congested_rule(const FabricCase& fabric) {
    std::vector<Finding> findings;
    std::map<const PortHistory*, size_t> finding_of;
    for (const auto& [port, event] : parts_worst_first(fabric)) {
        const Time age = std::max(fabric.time - event->time, Time());
        std::string message = event->text() + (age > Time() ? ", " + duration_text(age) + " ago" : "");
        if (const Value* wait = port->now->find(kXmitWait);
            wait && wait->saturated && event->role > Role::none)
            message += "; run: " + reset_command(*port->now, {kXmitWait}, fabric.record.scope.via);
        if (const auto other = finding_of.find(port->far); other != finding_of.end()) {
            findings[other->second]
                .message.append("; at ")
                .append(port_label(*port->now))
                .append(", ")
                .append(message);
            continue;
        }
        finding_of.emplace(port, findings.size());
        findings.push_back(
            finding_at(*port, Kind::congested, Severity::warn, std::move(message), event->counter));
        findings.back().role = event->role;
        findings.back().behind = event->count;
        findings.back().age = age;
    }
    return findings;
}

} // namespace ibpma::health
