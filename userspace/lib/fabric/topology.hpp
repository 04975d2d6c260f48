// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <string>
#include <vector>

#include "mad/link_state.hpp"

namespace ibpma::fabric {

/// Nodes and cables, as discovered or as a cache remembers them.
struct Topology {
    struct End {
        size_t node;
        size_t port; // The index in that node's `ports`.
    };

    struct Port {
        unsigned number = 0;
        std::uint64_t guid = 0;
        std::uint16_t lid = 0;                // A switch's ports all have the switch's LID.
        std::optional<mad::LinkState> link{}; // Empty if the port is known only as the end of a cable.
        std::optional<End> peer{};
    };

    struct Node {
        mad::NodeInfo info;
        std::string description;
        std::vector<Port> ports;  // In order of number. A switch has a port 0.
        bool is_described = true; // Whether `description` is known.

        const Port* port(unsigned number) const;
        /// What says which speeds the port can have: a switch's port 0, or else the port itself.
        std::optional<mad::PortInfo> management(const Port& port) const;
    };

    /// A second cable that leads to one port, and so to another node with its GUID.
    struct Twin {
        End port;
        End reached_from;
        std::string description;
    };

    std::vector<Node> nodes;
    bool from_cache = false;
    std::vector<Twin> twins;
};

/// Walks the fabric by directed routes. A node that does not answer is left out.
Topology walk_fabric(mad::Exchange& exchange, const std::function<bool()>& stop = {});
/// Like walk_fabric(), but throws Error if no node answers.
Topology discover_topology(mad::Exchange& exchange, const std::function<bool()>& stop = {});

/// Reads what `ibnetdiscover --cache` writes. Throws Error, naming what is wrong with the file.
Topology load_topology(const std::string& path);
Topology parse_topology(std::span<const std::uint8_t> cache, const std::string& name);

} // namespace ibpma::fabric
