// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Walks from port to node to cable. Ports and nodes are indexes.
#pragma once

#include <vector>

#include "model/record.hpp"

namespace ibpma {

class Graph {
public:
    struct End {
        const PortId* port;
        const PortId* peer; // Null if it has no cable.
    };

    Graph() = default;
    /// A port's index is that of its end. The graph keeps no pointer.
    explicit Graph(const std::vector<End>& ends);
    explicit Graph(const PortPointers& ports);
    explicit Graph(const std::vector<PortRecord>& ports) : Graph(ports_of(ports)) {}

    std::optional<size_t> find(const PortId& port) const;
    /// The port that this one's cable leads to, if the graph has it.
    std::optional<size_t> peer(size_t port) const { return peers_[port]; }

    /// The ports of each node. A node is whatever has one port GUID: a switch, or one port of an adapter.
    const std::vector<std::vector<size_t>>& nodes() const { return nodes_; }
    size_t node_of(size_t port) const { return node_of_[port]; }

private:
    struct Address {
        std::uint64_t guid;
        unsigned number;
        std::uint32_t port;

        auto operator<=>(const Address&) const = default; // NOLINT(modernize-use-nullptr): a hidden 0.
    };

    std::vector<Address> addresses_; // Sorted.
    std::vector<std::optional<std::uint32_t>> peers_;
    std::vector<std::vector<size_t>> nodes_;
    std::vector<std::uint32_t> node_of_;
};

} // namespace ibpma
