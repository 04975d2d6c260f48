// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// With no plan to go by: a host that has or may have too few adapters, and an adapter on the wrong leaf.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "health/hosts.hpp"
#include "health/rules.hpp"
#include "model/words.hpp"

namespace ibpma::health {
namespace {

using Leaf = std::optional<std::uint64_t>; // A switch's GUID.
using Adapters = std::vector<const PortHistory*>;

Leaf leaf_of(const PortHistory& adapter) {
    return adapter.peer() ? adapter.peer()->guid : std::nullopt;
}

/// The "mlx5_3" of "gpu07 mlx5_3". Only the adapter's own description is sure to have it.
std::string rail_of(const PortHistory& adapter) {
    const Node& node = *adapter.latest().node;
    const std::string& name = node.own_name();
    std::vector<std::string_view> words = split(name, ' ');
    std::erase(words, "");
    return node.is_switch || words.size() != 2 || is_factory_name(name) ? "" : std::string(words[1]);
}

/// HCA-4 and mlx5_3 cannot be converted, so only rails that are written alike are compared.
std::string style_of(std::string rail) {
    std::erase_if(rail, [](char letter) { return letter >= '0' && letter <= '9'; });
    return rail;
}

class ShortHosts {
public:
    explicit ShortHosts(const FabricCase& fabric) : hosts_(ports_by_host(fabric.policy.hosts, fabric.whole)) {
        // An adapter that was seen to go has its own finding, so it counts here.
        for (auto& [host, adapters] : hosts_)
            std::erase_if(adapters, [](const PortHistory* port) {
                return port->latest().node->is_switch || !port->known->was_up();
            });
        std::erase_if(hosts_, [](const auto& host) { return host.second.empty(); });
        for (const auto& [host, adapters] : hosts_) {
            counts_.push_back(adapters.size());
            for (const PortHistory* adapter : adapters) {
                ++hosts_with_rail_[rail_of(*adapter)];
                for (const PortHistory* other : adapters)
                    leaves_beside_[leaf_of(*adapter)].insert(leaf_of(*other));
            }
        }
        std::ranges::sort(counts_);
        for (const PortHistory& port : fabric.whole.ports)
            if (is_unnamed_adapter(port) && host_of(*port.known->port.node).empty())
                ++unnamed_[leaf_of(port)];
    }

    void add_findings(const FabricCase& fabric, std::vector<Finding>& findings) const {
        if (counts_.empty())
            return;
        const size_t usual = counts_[counts_.size() / 2];
        const auto others = counts_.end() - std::ranges::lower_bound(counts_, usual);
        for (const auto& [host, adapters] : hosts_) {
            const auto is_judged = [&](const PortHistory* port) { return fabric.judges(*port); };
            if (adapters.size() >= usual || adapters.size() + unnamed_near(adapters) >= usual ||
                std::ranges::none_of(adapters, is_judged))
                continue;
            findings.push_back({Kind::odd,
                                Severity::warn,
                                host,
                                {},
                                {},
                                fmt::format("has {} on the fabric, where {} of {} hosts {} {}{}",
                                            counted(adapters.size(), "adapter"), others, counts_.size(),
                                            others == 1 ? "has" : "have",
                                            counts_.back() > usual ? fmt::format("{} or more", usual)
                                                                   : std::to_string(usual),
                                            lacking(adapters, usual))});
        }
    }

private:
    /// An adapter with its factory name may be the one that is lacking, if it is on a leaf of the hosts that
    /// this one shares its own leaves with.
    size_t unnamed_near(const Adapters& adapters) const {
        std::set<Leaf> leaves;
        for (const PortHistory* adapter : adapters) {
            const std::set<Leaf>& beside = leaves_beside_.at(leaf_of(*adapter));
            leaves.insert(beside.begin(), beside.end());
        }
        // Its neighbours do not show where the rail would be, if they have no leaf that it lacks.
        const auto is_own = [&](const Leaf& leaf) {
            return std::ranges::any_of(adapters,
                                       [&](const PortHistory* port) { return leaf_of(*port) == leaf; });
        };
        const bool anywhere = std::ranges::all_of(leaves, is_own) && leaves.size() == adapters.size();
        size_t count = 0;
        for (const auto& [leaf, unnamed] : unnamed_)
            count += anywhere || leaves.contains(leaf) ? unnamed : 0;
        return count;
    }

    /// Names the rails only if they account for the difference.
    std::string lacking(const Adapters& adapters, size_t usual) const {
        std::set<std::string> own;
        for (const PortHistory* adapter : adapters)
            own.insert(rail_of(*adapter));
        std::vector<std::string> rails;
        for (const auto& [rail, hosts] : hosts_with_rail_)
            if (2 * hosts >= counts_.size() && !rail.empty() && !own.contains(rail))
                rails.push_back(rail);
        return adapters.size() + rails.size() == usual ? "; it lacks " + join_some(rails, 4) : "";
    }

    PortsByHost hosts_;
    std::vector<size_t> counts_;
    std::map<std::string, size_t> hosts_with_rail_;
    std::map<Leaf, std::set<Leaf>> leaves_beside_;
    std::map<Leaf, size_t> unnamed_;
};

/// What does not answer has no name. It may be an adapter of the chosen hosts, or a whole rail's switch.
std::optional<Finding> doubt_of_hosts(const FabricCase& fabric) {
    const auto excludes = exclusion(fabric.record.scope.exclude);
    std::vector<std::string> dead_ends;
    for (const PortHistory& port : fabric.whole.ports) {
        // A far end that the memory still has is known to be another host's, or is judged itself.
        if (port.now && port.now->link.up() && !port.now->peer && !port.far && !fabric.judges(port) &&
            !excludes(port.now->node->name) && !(port.peer() && excludes(port.peer()->node->name)))
            dead_ends.push_back(port_label(*port.now));
    }
    if (dead_ends.empty())
        return std::nullopt;
    return Finding{.kind = Kind::blind,
                   .severity = Severity::warn,
                   .port = dead_ends.front(),
                   .message = "nothing answers beyond " + join_some(dead_ends, 3) +
                              ", where these hosts may have adapters; run: sudo ibpma fabric"};
}

/// The rail that at least three of the adapters are on, and three quarters of them.
std::optional<std::pair<std::string, size_t>> common_rail(const Adapters& adapters) {
    std::map<std::string, size_t> counts;
    for (const PortHistory* adapter : adapters)
        ++counts[rail_of(*adapter)];
    for (const auto& [rail, count] : counts)
        if (count >= 3 && 4 * count >= 3 * adapters.size())
            return std::pair(rail, count);
    return std::nullopt;
}

class Strays {
public:
    explicit Strays(const FabricCase& fabric) {
        for (const PortHistory& port : fabric.whole.ports) {
            if (const std::string rail = port.active() && port.far ? rail_of(port) : ""; !rail.empty()) {
                by_leaf_and_style_[{leaf_of(port), style_of(rail)}].push_back(&port);
                by_host_[host_of(*port.now->node)].push_back(&port);
            }
        }
        for (const auto& [key, adapters] : by_leaf_and_style_)
            if (const auto common = common_rail(adapters))
                rails_with_a_leaf_.insert(common->first);
    }

    void add_findings(const FabricCase& fabric, std::vector<Finding>& findings) const {
        for (const auto& [key, adapters] : by_leaf_and_style_) {
            const auto common = common_rail(adapters);
            if (!common)
                continue;
            const auto& [rail, count] = *common;
            const PortHistory* usual = *std::ranges::find(
                adapters, rail, [](const PortHistory* adapter) { return rail_of(*adapter); });
            for (const PortHistory* adapter : adapters)
                if (rail_of(*adapter) != rail && fabric.judges(*adapter) && is_astray(*adapter, *usual))
                    findings.push_back(finding_at(
                        *adapter, Kind::odd, Severity::warn,
                        fmt::format("is on a leaf of another rail: {} adapters there are {}", count, rail)));
        }
    }

private:
    const Adapters& all_of_host(const PortHistory& adapter) const {
        return by_host_.at(host_of(*adapter.now->node));
    }

    /// Its place among its host's rails, and how many those are.
    std::pair<std::ptrdiff_t, size_t> rail_position(const PortHistory& adapter) const {
        std::set<std::string, decltype(&natural_less)> rails(natural_less);
        for (const PortHistory* each : all_of_host(adapter))
            rails.insert(rail_of(*each));
        return {std::distance(rails.begin(), rails.find(rail_of(adapter))), rails.size()};
    }

    /// A host may merely number its adapters otherwise, or have a single one that belongs to no rail.
    bool is_astray(const PortHistory& adapter, const PortHistory& usual) const {
        const Adapters& own = all_of_host(adapter);
        const bool among_rails = all_of_host(usual).size() > 1;
        if (among_rails && (own.size() == 1 || rail_position(adapter) == rail_position(usual)))
            return false;
        const auto is_elsewhere = [&](const PortHistory* other) {
            return leaf_of(*other) != leaf_of(adapter);
        };
        return rails_with_a_leaf_.contains(rail_of(adapter)) ||
               (among_rails && std::ranges::any_of(own, is_elsewhere));
    }

    std::map<std::pair<Leaf, std::string>, Adapters> by_leaf_and_style_;
    PortsByHost by_host_;
    std::set<std::string> rails_with_a_leaf_;
};

} // namespace

std::vector<Finding> odd_rule(const FabricCase& fabric) {
    std::vector<Finding> findings;
    if (!fabric.policy.hosts.empty()) {
        ShortHosts(fabric).add_findings(fabric, findings);
        if (auto doubt = doubt_of_hosts(fabric))
            findings.push_back(std::move(*doubt));
    }
    Strays(fabric).add_findings(fabric, findings);
    return findings;
}

} // namespace ibpma::health
