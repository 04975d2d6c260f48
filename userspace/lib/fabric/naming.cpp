// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/naming.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "model/names.hpp"
#include "model/words.hpp"

namespace ibpma::fabric {
namespace {

std::string name_with_guid(std::string_view name, std::uint64_t guid) {
    return fmt::format("{}@{}", name, guid_text(guid));
}

enum class Fit : std::uint8_t { none, short_name, any_case, exact };

Fit fit(std::string_view name, const std::string& typed) {
    name = trim(name);
    if (name == typed)
        return Fit::exact;
    if (lower_case(name) == lower_case(typed))
        return Fit::any_case;
    return lower_case(short_name(name)) == lower_case(typed) || host_name(name) == lower_case(typed)
               ? Fit::short_name
               : Fit::none;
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
    const std::string& site_name = name(guid, description);
    const auto owner = owners_.find(site_name);
    return site_name.empty() || owner == owners_.end() || owner->second == guid
               ? ""
               : name_with_guid(site_name, guid);
}

Node Naming::node(const mad::NodeInfo& info, const std::string& description) const {
    const std::string& site_name = name(info.guid, description);
    return {site_name, label(info.guid, description),
            info.guid, info.is_switch,
            {},        site_name == description ? "" : description};
}

PortId Naming::peer(const mad::FarEnd& end) const {
    return {node(end.node, end.description), end.node.port_guid, end.node.local_port, end.lid};
}

std::optional<std::uint64_t> Naming::guid_of(const std::string& name) const {
    const auto site_name = &NameMap::value_type::second;
    if (std::ranges::count(names_, name, site_name) != 1)
        return std::nullopt;
    return std::ranges::find(names_, name, site_name)->first;
}

std::vector<const Topology::Node*> Naming::find(const Topology& topology, const std::string& typed) const {
    constexpr size_t max_named = 4;
    Fit best = Fit::short_name;
    std::vector<const Topology::Node*> found;
    for (const Topology::Node& node : topology.nodes) {
        const Fit how =
            std::max(fit(name(node.info.guid, node.description), typed), fit(node.description, typed));
        if (typed.empty() || how < best)
            continue;
        if (how > std::exchange(best, how))
            found.clear();
        found.push_back(&node);
    }
    const auto full_name = [&](const Topology::Node* node) {
        return name_with_guid(name(node->info.guid, node->description), node->info.guid);
    };
    std::ranges::sort(found, natural_less, full_name);
    std::set<std::string> descriptions;
    const bool one_host = std::ranges::all_of(found, [&](const Topology::Node* node) {
        return !node->info.is_switch && !is_factory_name(node->description) &&
               descriptions.insert(node->description).second;
    });
    if (found.size() <= 1 || one_host)
        return found;
    std::vector<std::string> candidates;
    std::ranges::transform(found, std::back_inserter(candidates), full_name);
    refuse(fmt::format("{} nodes are called '{}'; give one of {}", candidates.size(), typed,
                       join_some(candidates, max_named)));
}

} // namespace ibpma::fabric
