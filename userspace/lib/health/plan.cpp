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

Place shared(Place place) {
    place.is_shared = true;
    place.why_not = "this is not the name of one node alone; see --node-name-map";
    return place;
}

Place bad(Place place, const PlannedEnd& end, std::string_view why) {
    place.is_bad = true;
    place.why_not = fmt::format("'{}' on '{}' {}", end.port, end.node, why);
    return place;
}

} // namespace

bool PlanIndex::Box::is_adapter(std::string_view name) const {
    return tidied(past_first_word(node->name)) == name || tidied(past_first_word(node->description)) == name;
}

PlanIndex::PlanIndex(PortPointers ports) : ports_(std::move(ports)) {
    const auto note = [](Boxes& boxes, const Box& box) {
        if (boxes.empty() || boxes.back() != &box)
            boxes.push_back(&box);
    };
    for (size_t index = 0; index < ports_.size(); ++index) {
        if (!ports_[index])
            continue;
        const Node& node = *ports_[index]->node;
        const auto [entry, is_new] = boxes_.try_emplace(node.guid.value_or(0), Box{&node, {}});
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
PlanIndex::Boxes PlanIndex::called(const std::string& name) const {
    Boxes boxes;
    const auto add = [&boxes](const auto& index, const std::string& key) {
        if (const auto found = index.find(key); found != index.end())
            boxes.insert(boxes.end(), found->second.begin(), found->second.end());
    };
    add(by_short_name_, name);
    add(by_shorter_name_, name);
    for (const std::string& shorter : without_domains(name))
        add(by_short_name_, shorter);
    std::ranges::sort(boxes, {}, [](const Box* box) { return box->ports.front(); });
    boxes.erase(std::unique(boxes.begin(), boxes.end()), boxes.end());
    return boxes;
}

Place PlanIndex::locate(const PlannedEnd& end, bool counts_adapters) const {
    const std::string name = tidied(end.node);
    const auto number = plain_port(tidied(end.port));
    Place place{number                                     ? fmt::format("{}/{}", end.node, *number)
                : tidied(end.port).starts_with(name + " ") ? end.port
                                                           : end.node + " " + end.port};
    if (is_factory_name(name))
        return shared(std::move(place));

    const auto named = by_name_.find(name);
    Boxes exact = named == by_name_.end() ? Boxes() : named->second;
    if (const std::string_view adapter = past_first_word(name); exact.empty() && !adapter.empty()) {
        exact = called(name.substr(0, name.find(' ')));
        std::erase_if(exact, [&](const Box* box) { return !box->is_adapter(adapter); });
    }
    const Boxes alike = name.find(' ') == name.npos ? called(name) : exact;
    const Boxes& best = exact.empty() ? alike : exact;
    const auto switches = std::ranges::count(best, true, [](const Box* box) { return box->node->is_switch; });
    if (best.empty()) {
        place.why_not = "no node on the fabric has this name";
        return place;
    }
    if (switches == 0)
        return on_host(exact, alike, end, counts_adapters, std::move(place));
    return switches == std::ssize(best) ? on_switch(best, end, std::move(place)) : shared(std::move(place));
}

Place PlanIndex::on_switch(Boxes boxes, const PlannedEnd& end, Place place) const {
    const std::string label = tidied(end.port);
    const SwitchPort port = without_chip(label);
    std::erase_if(boxes,
                  [&](const Box* box) { return !lower_case(box->node->own_name()).ends_with(port.chip); });
    if (boxes.empty()) {
        place.why_not = fmt::format("it has no chip for '{}' on the fabric", end.port);
        return place;
    }
    if (boxes.size() > 1)
        return shared(std::move(place));
    unsigned count = 0;
    for (const size_t index : boxes[0]->ports)
        count = std::max(count, ports_[index]->number);
    const PortNumber found = switch_port_number(port.label, lower_case(boxes[0]->node->own_name()), count);
    if (!found.number)
        return bad(std::move(place), end, found.why_not);
    if (*found.number == 0 || *found.number > count)
        return bad(std::move(place), end, fmt::format("is none of its {}", counted(count, "port")));
    return at_port(*boxes[0], *found.number, std::move(place));
}

Place PlanIndex::on_host(const Boxes& exact, Boxes boxes, const PlannedEnd& end, bool counts,
                         Place place) const {
    std::string label = tidied(end.port);
    if (const std::string_view rest = past_first_word(label);
        !rest.empty() && host_name(label) == host_name(end.node))
        label = std::string(rest);
    std::erase_if(boxes, [](const Box* box) { return box->node->is_switch; });
    AdapterPort port = adapter_port(label);
    if (port.adapter.empty() && !exact.empty() && (!counts || exact.size() == boxes.size()))
        return exact.size() == 1 ? at_port(*exact[0], port.number.value_or(1), std::move(place))
                                 : shared(std::move(place));
    if (port.adapter.empty() && counts && port.number > 0U) {
        port = {fmt::format("mlx5_{}", *port.number - 1), 1};
        place.label = end.node + " " + port.adapter;
        for (const Box* box : boxes)
            place.counted_among.insert(place.counted_among.end(), box->ports.begin(), box->ports.end());
    }
    if (port.adapter.empty() && boxes.size() > 1)
        return bad(std::move(place), end,
                   fmt::format("does not say which of its {} is meant", counted(boxes.size(), "adapter")));

    std::erase_if(boxes,
                  [&](const Box* box) { return !port.adapter.empty() && !box->is_adapter(port.adapter); });
    if (boxes.empty()) {
        place.why_not = fmt::format("it has no adapter '{}' on the fabric", port.adapter);
        return place;
    }
    return boxes.size() == 1 ? at_port(*boxes[0], port.number.value_or(1), std::move(place))
                             : shared(std::move(place));
}

Place PlanIndex::at_port(const Box& box, std::uint64_t number, Place place) const {
    const auto found =
        std::ranges::find_if(box.ports, [&](size_t index) { return ports_[index]->number == number; });
    if (found == box.ports.end()) {
        place.why_not = fmt::format("its port {} is not on the fabric", number);
        return place;
    }
    place.port = *found;
    place.label = port_label(*ports_[*found]);
    return place;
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
