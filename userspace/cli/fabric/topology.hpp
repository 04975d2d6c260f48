// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <string>
#include <vector>

#include "fabric/session.hpp"
#include "fabric/subnet.hpp"

namespace ibpma::cli {

/// Nodes and cables, as discovered or as a cache remembers them.
struct Topology {
    struct End {
        size_t node;
        size_t port; // its place in that node's `ports`
    };

    struct Port {
        unsigned number = 0;
        std::uint64_t guid = 0;
        std::uint16_t lid = 0; // a switch's, for its ports
        PortInfo info;
        std::optional<bool> fdr10;
        std::optional<End> peer;
    };

    struct Node {
        NodeInfo info;
        std::string description;
        std::vector<Port> ports; // in order of number, with a switch's port 0
    };

    std::vector<Node> nodes;
    bool from_cache = false;
};

/// Walks the fabric with libibnetdisc. Throws Error.
Topology discover_topology(const LocalPort& local, const mad::Limits& limits);

/// Reads what `ibnetdiscover --cache` writes. Throws Error, naming what is wrong with the file.
Topology load_topology(const std::string& path);
Topology parse_topology(std::span<const std::uint8_t> cache, const std::string& name);

} // namespace ibpma::cli
