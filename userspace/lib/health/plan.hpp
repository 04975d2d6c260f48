// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A cabling plan, and finding its ends on a fabric.
#pragma once

#include <unordered_map>

#include "model/match.hpp"

namespace ibpma::health {

/// As the plan spells it.
struct PlannedEnd {
    std::string node;
    std::string port;

    bool operator==(const PlannedEnd&) const = default;
};

struct PlannedCable {
    std::array<PlannedEnd, 2> ends;
    size_t line = 0;
    bool counts_adapters = false; // As in NVIDIA's sheets, where a host's port 1 is mlx5_0.
};

struct BadRow {
    size_t line;
    std::string why;
};

struct Plan {
    std::vector<PlannedCable> cables;
    std::vector<BadRow> bad_rows;
};

/// Where a planned end is.
struct LocatedEnd {
    std::string label;
    std::optional<size_t> port{};
    std::string why_not{};
    bool is_bad = false;    // The port is spelt wrongly, or in doubt.
    bool is_shared = false; // The name is not that of one node alone.
    /// If the plan only counts the host's adapters, the ports of them all.
    std::vector<size_t> counted_among{};
};

/// Pairs by name, never by GUID, in any case.
class PlanIndex {
public:
    /// A port is an index into these, some of which may be null. They must outlive this object.
    explicit PlanIndex(PortPointers ports);

    LocatedEnd locate(const PlannedEnd& end, bool counts_adapters = false) const;
    /// The shortest spelling that means this port alone, if it has one.
    std::optional<PlannedEnd> spell(size_t port) const;

private:
    struct NodePorts {
        const Node* node;
        std::vector<size_t> ports;

        bool is_adapter(std::string_view name) const;
    };
    using Nodes = std::vector<const NodePorts*>;

    Nodes called(const std::string& name) const;
    LocatedEnd on_switch(Nodes nodes, const PlannedEnd& end, LocatedEnd located) const;
    LocatedEnd on_host(const Nodes& exact, Nodes nodes, const PlannedEnd& end, bool counts,
                       LocatedEnd located) const;
    LocatedEnd at_port(const NodePorts& node, std::uint64_t number, LocatedEnd located) const;

    PortPointers ports_;
    std::unordered_map<std::uint64_t, NodePorts> nodes_; // By node GUID.
    std::unordered_map<std::string, Nodes> by_name_;
    std::unordered_map<std::string, Nodes> by_short_name_;
    std::unordered_map<std::string, Nodes> by_shorter_name_; // With less of its domain.
};

} // namespace ibpma::health
