// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "health/port_labels.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/words.hpp"

namespace ibpma::health {
namespace {

std::string_view past(std::string_view text, std::initializer_list<std::string_view> prefixes) {
    for (const std::string_view prefix : prefixes)
        if (text.starts_with(prefix))
            text = trim(text.substr(prefix.size()));
    return text;
}

/// A Quantum-2 has two ports in each cage.
std::optional<std::uint64_t> in_cage(std::uint64_t cage, std::uint64_t port) {
    return cage >= 1 && cage <= 32 && (port == 1 || port == 2) ? std::optional(2 * (cage - 1) + port)
                                                               : std::nullopt;
}

enum class Panel : std::uint8_t { unknown, plain, cages };

/// A switch whose ports are split has twice as many, numbered in a way that is not published.
Panel panel_of(std::string_view description, unsigned ports) {
    const auto is = [&](std::string_view model) { return description.find(model) != description.npos; };
    if (ports == 64 || ports == 65 || (ports < 64 && is("qm97")))
        return Panel::cages;
    const bool has_plain_count = ports == 36 || ports == 37 || ports == 40 || ports == 41;
    return has_plain_count || (ports < 40 && (is("qm87") || is("sb7") || is("sx6"))) ? Panel::plain
                                                                                     : Panel::unknown;
}

PortNumber of_two_parts(std::uint64_t first, std::uint64_t second, Panel panel) {
    if (panel == Panel::plain && first == 1)
        return {second};
    if (panel == Panel::cages && in_cage(first, second))
        return {in_cage(first, second)};
    const std::string as_slot = fmt::format("port {} of slot {}", second, first);
    const std::string as_part =
        panel == Panel::cages && first == 1
            ? fmt::format("cage {}, which has ports {} and {}", second, 2 * second - 1, 2 * second)
            : fmt::format("part {} of split port {}", second, first);
    return {{},
            fmt::format("may be {} or {}; write the port's number as iblinkinfo shows it", as_slot, as_part)};
}

} // namespace

std::optional<std::uint64_t> plain_port(std::string_view label) {
    label = past(label, {"ib port", "port", "p"});
    // A spreadsheet may have given a number a decimal.
    if (label.ends_with(".0") || label.ends_with(",0"))
        label.remove_suffix(2);
    return parse_digits(label);
}

SwitchPort without_chip(std::string_view label) {
    if (const size_t bar = label.find('_'); label.starts_with("blade") && bar != label.npos) {
        const auto blade = parse_digits(past(label.substr(0, bar), {"blade"}));
        const std::vector<std::string_view> parts = split(past(label.substr(bar + 1), {"port"}), '/');
        if (blade && parts.size() == 2)
            return {fmt::format("/l{:02}/u{}", *blade, parts[0]), parts[1]};
    }
    const size_t last = label.rfind('/');
    if (last != label.npos && label.substr(last).starts_with("/p"))
        return {"/" + std::string(label.substr(0, last)), label.substr(last + 1)};
    return {{}, label};
}

PortNumber switch_port_number(std::string_view label, std::string_view description, unsigned ports) {
    if (const auto number = plain_port(label))
        return {number};
    std::vector<std::uint64_t> parts;
    for (const std::string_view part : split(past(label, {"port", "ib"}), '/')) {
        const auto number = parse_digits(trim(part));
        if (!number || *number == 0 || *number > 255)
            return {{}, "is no port; write one such as 24, P24, Port 24 or 1/12/2, in a cell of text"};
        parts.push_back(*number);
    }
    const Panel panel = panel_of(description, ports);
    if (parts.size() == 2)
        return of_two_parts(parts[0], parts[1], panel);
    if (parts.size() == 3 && parts[0] == 1 && panel == Panel::cages && in_cage(parts[1], parts[2]))
        return {in_cage(parts[1], parts[2])};
    return {{},
            "is no port of a Quantum-2 that is not split; write the port's number as iblinkinfo shows it"};
}

AdapterPort adapter_port(std::string_view label) {
    if (const auto number = plain_port(label))
        return {{}, number};
    const size_t last = label.find_last_of("/:");
    const auto number = last == label.npos ? std::nullopt : plain_port(label.substr(last + 1));
    const std::string_view adapter = number ? trim(label.substr(0, last)) : label;
    // ibdiagnet writes U2 for the adapter that calls itself HCA-2.
    if (number && adapter.starts_with('u') && parse_digits(adapter.substr(1)))
        return {"hca-" + std::string(adapter.substr(1)), number};
    return {std::string(adapter), number};
}

} // namespace ibpma::health
