// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "health/plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "health/port_labels.hpp"
#include "model/names.hpp"
#include "model/words.hpp"

namespace ibpma::health {
namespace {

/// In lower case, with one space between words.
std::string tidied(std::string_view text) {
    std::string tidy = lower_case(trim(text));
    tidy.erase(std::unique(tidy.begin(), tidy.end(), [](char a, char b) { return a == ' ' && b == ' '; }),
               tidy.end());
    return tidy;
}

/// The "mlx5_3" of "gpu07 mlx5_3".
std::string_view past_first_word(std::string_view name) {
    name = trim(name);
    return trim(name.substr(std::min(name.find(' '), name.size())));
}

/// Such as "gpu07" and "gpu07.hpc" for "gpu07.hpc.org". An address has none.
std::vector<std::string> without_domains(const std::string& name) {
    std::vector<std::string> shorter;
    for (size_t dot = name.find('.'); dot != name.npos && host_name(name) != name;
         dot = name.find('.', dot + 1))
        shorter.push_back(name.substr(0, dot));
    return shorter;
}

LocatedEnd shared(LocatedEnd located) {
    located.is_shared = true;
    located.why_not = "this is not the name of one node alone; see --node-name-map";
    return located;
}

LocatedEnd bad(LocatedEnd located, const PlannedEnd& end, std::string_view why) {
    located.is_bad = true;
    located.why_not = fmt::format("'{}' on '{}' {}", end.port, end.node, why);
    return located;
}

} // namespace

bool PlanIndex::NodePorts::is_adapter(std::string_view name) const {
    return tidied(past_first_word(node->name)) == name || tidied(past_first_word(node->description)) == name;
}

PlanIndex::PlanIndex(PortPointers ports) : ports_(std::move(ports)) {
    const auto note = [](Nodes& nodes, const NodePorts& each) {
        if (nodes.empty() || nodes.back() != &each)
            nodes.push_back(&each);
    };
    for (size_t index = 0; index < ports_.size(); ++index) {
        if (!ports_[index])
            continue;
        const Node& node = *ports_[index]->node;
        const auto [entry, is_new] = nodes_.try_emplace(node.guid.value_or(0), NodePorts{&node, {}});
        entry->second.ports.push_back(index);
        for (const std::string* name : {&node.name, &node.description}) {
            if (!is_new || is_factory_name(*name))
                continue;
            note(by_name_[tidied(*name)], entry->second);
            const std::string brief = lower_case(short_name(trim(*name)));
            note(by_short_name_[brief], entry->second);
            for (const std::string& shorter : without_domains(brief))
                note(by_shorter_name_[shorter], entry->second);
        }
    }
}

/// Either side may leave out a domain, but two domains must agree.
PlanIndex::Nodes PlanIndex::called(const std::string& name) const {
    Nodes nodes;
    const auto add = [&nodes](const auto& index, const std::string& key) {
        if (const auto found = index.find(key); found != index.end())
            nodes.insert(nodes.end(), found->second.begin(), found->second.end());
    };
    add(by_short_name_, name);
    add(by_shorter_name_, name);
    for (const std::string& shorter : without_domains(name))
        add(by_short_name_, shorter);
    std::ranges::sort(nodes, {}, [](const NodePorts* each) { return each->ports.front(); });
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    return nodes;
}

LocatedEnd PlanIndex::locate(const PlannedEnd& end, bool counts_adapters) const {
    const std::string name = tidied(end.node);
    const auto number = plain_port(tidied(end.port));
    LocatedEnd located{number                                     ? fmt::format("{}/{}", end.node, *number)
                       : tidied(end.port).starts_with(name + " ") ? end.port
                                                                  : end.node + " " + end.port};
    if (is_factory_name(name))
        return shared(std::move(located));

    const auto named = by_name_.find(name);
    Nodes exact = named == by_name_.end() ? Nodes() : named->second;
    if (const std::string_view adapter = past_first_word(name); exact.empty() && !adapter.empty()) {
        exact = called(name.substr(0, name.find(' ')));
        std::erase_if(exact, [&](const NodePorts* each) { return !each->is_adapter(adapter); });
    }
    const Nodes same_host = name.find(' ') == name.npos ? called(name) : exact;
    const Nodes& best = exact.empty() ? same_host : exact;
    const auto switches =
        std::ranges::count(best, true, [](const NodePorts* each) { return each->node->is_switch; });
    if (best.empty()) {
        located.why_not = "no node on the fabric has this name";
        return located;
    }
    if (switches == 0)
        return on_host(exact, same_host, end, counts_adapters, std::move(located));
    return switches == std::ssize(best) ? on_switch(best, end, std::move(located))
                                        : shared(std::move(located));
}

LocatedEnd PlanIndex::on_switch(Nodes nodes, const PlannedEnd& end, LocatedEnd located) const {
    const std::string label = tidied(end.port);
    const SwitchPort port = without_chip(label);
    std::erase_if(nodes, [&](const NodePorts* each) {
        return !lower_case(each->node->own_name()).ends_with(port.chip);
    });
    if (nodes.empty()) {
        located.why_not = fmt::format("it has no chip for '{}' on the fabric", end.port);
        return located;
    }
    if (nodes.size() > 1)
        return shared(std::move(located));
    unsigned count = 0;
    for (const size_t index : nodes[0]->ports)
        count = std::max(count, ports_[index]->number);
    const PortNumber found = switch_port_number(port.label, lower_case(nodes[0]->node->own_name()), count);
    if (!found.number)
        return bad(std::move(located), end, found.why_not);
    if (*found.number == 0 || *found.number > count)
        return bad(std::move(located), end, fmt::format("is none of its {}", counted(count, "port")));
    return at_port(*nodes[0], *found.number, std::move(located));
}

LocatedEnd PlanIndex::on_host(const Nodes& exact, Nodes nodes, const PlannedEnd& end, bool counts,
                              LocatedEnd located) const {
    std::string label = tidied(end.port);
    if (const std::string_view rest = past_first_word(label);
        !rest.empty() && host_name(label) == host_name(end.node))
        label = std::string(rest);
    std::erase_if(nodes, [](const NodePorts* each) { return each->node->is_switch; });
    AdapterPort port = adapter_port(label);
    if (port.adapter.empty() && !exact.empty() && (!counts || exact.size() == nodes.size()))
        return exact.size() == 1 ? at_port(*exact[0], port.number.value_or(1), std::move(located))
                                 : shared(std::move(located));
    if (port.adapter.empty() && counts && port.number > 0U) {
        port = {fmt::format("mlx5_{}", *port.number - 1), 1};
        located.label = end.node + " " + port.adapter;
        for (const NodePorts* each : nodes)
            located.counted_among.insert(located.counted_among.end(), each->ports.begin(), each->ports.end());
    }
    if (port.adapter.empty() && nodes.size() > 1)
        return bad(std::move(located), end,
                   fmt::format("does not say which of its {} is meant", counted(nodes.size(), "adapter")));

    std::erase_if(nodes, [&](const NodePorts* each) {
        return !port.adapter.empty() && !each->is_adapter(port.adapter);
    });
    if (nodes.empty()) {
        located.why_not = fmt::format("it has no adapter '{}' on the fabric", port.adapter);
        return located;
    }
    return nodes.size() == 1 ? at_port(*nodes[0], port.number.value_or(1), std::move(located))
                             : shared(std::move(located));
}

LocatedEnd PlanIndex::at_port(const NodePorts& node, std::uint64_t number, LocatedEnd located) const {
    const auto found =
        std::ranges::find_if(node.ports, [&](size_t index) { return ports_[index]->number == number; });
    if (found == node.ports.end()) {
        located.why_not = fmt::format("its port {} is not on the fabric", number);
        return located;
    }
    located.port = *found;
    located.label = port_label(*ports_[*found]);
    return located;
}

std::optional<PlannedEnd> PlanIndex::spell(size_t port) const {
    const Node& node = *ports_[port]->node;
    const std::string number = std::to_string(ports_[port]->number);
    for (const std::string* name : {&node.name, &node.description}) {
        const std::string_view whole = trim(*name), adapter = past_first_word(whole);
        const PlannedEnd brief{std::string(short_name(whole)),
                               node.is_switch || adapter.empty()
                                   ? number
                                   : std::string(adapter) + (number == "1" ? "" : "/" + number)};
        const bool may_shorten = !node.is_switch || whole.starts_with("MF");
        if (may_shorten && !is_factory_name(whole) && locate(brief).port == port)
            return brief;
        if (const PlannedEnd full{std::string(whole), number}; locate(full).port == port)
            return full;
    }
    return std::nullopt;
}

} // namespace ibpma::health
