// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/naming.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/words.hpp"

namespace ibpma::fabric {
namespace {

std::string name_with_guid(std::string_view name, std::uint64_t guid) {
    return fmt::format("{}@{}", name, guid_text(guid));
}

/// The host of "node7 mlx5_0", or the name that a managed switch has in "MF0;leaf3:MQM8700/U1".
std::string_view short_name(std::string_view name) {
    if (const size_t start = name.find(';'); name.starts_with("MF") && start != name.npos)
        return split(name.substr(start + 1), ':').front();
    return split(name, ' ').front();
}

enum class Fit : std::uint8_t { none, short_name, any_case, exact };

Fit fit(std::string_view name, const std::string& typed) {
    name = trim(name);
    if (name == typed)
        return Fit::exact;
    if (lower_case(name) == lower_case(typed))
        return Fit::any_case;
    return lower_case(short_name(name)) == lower_case(typed) ? Fit::short_name : Fit::none;
}

} // namespace

void Naming::meet(std::uint64_t guid, const std::string& description) {
    std::optional<std::uint64_t>& owner = owners_.try_emplace(name(guid, description), guid).first->second;
    if (owner != guid)
        owner.reset();
}

const std::string& Naming::name(std::uint64_t guid, const std::string& description) const {
    const auto found = names_.find(guid);
    return found == names_.end() ? description : found->second;
}

std::string Naming::label(std::uint64_t guid, const std::string& description) const {
    const std::string& given = name(guid, description);
    const auto owner = owners_.find(given);
    return given.empty() || owner == owners_.end() || owner->second == guid ? ""
                                                                            : name_with_guid(given, guid);
}

Node Naming::node(const mad::NodeInfo& info, const std::string& description) const {
    const std::string& given = name(info.guid, description);
    return {given, label(info.guid, description),          info.guid, info.is_switch,
            {},    given == description ? "" : description};
}

PortId Naming::peer(const mad::FarEnd& end) const {
    return {node(end.node, end.description), end.node.port_guid, end.node.local_port, end.lid};
}

std::optional<std::uint64_t> Naming::guid_of(const std::string& name) const {
    const auto given = &NameMap::value_type::second;
    if (std::ranges::count(names_, name, given) != 1)
        return std::nullopt;
    return std::ranges::find(names_, name, given)->first;
}

const Topology::Node* Naming::find(const Topology& topology, const std::string& typed) const {
    constexpr size_t max_named = 4;
    Fit best = Fit::none;
    const Topology::Node* found = nullptr;
    std::vector<std::string> candidates;
    for (const Topology::Node& node : topology.nodes) {
        const std::string& given = name(node.info.guid, node.description);
        const Fit how = std::max(fit(given, typed), fit(node.description, typed));
        if (how == Fit::none || how < best)
            continue;
        if (how > best)
            candidates.clear();
        best = how;
        found = &node;
        candidates.push_back(name_with_guid(given, node.info.guid));
    }
    if (candidates.size() <= 1)
        return found;
    std::ranges::sort(candidates, natural_less);
    throw Error(std::errc::invalid_argument,
                fmt::format("{} nodes are called '{}'; give one of {}", candidates.size(), typed,
                            join_some(candidates, max_named)));
}

} // namespace ibpma::fabric
