// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What nodes are called: by the site's name map, or else by their own descriptions.
#pragma once

#include "fabric/site_files.hpp"
#include "fabric/topology.hpp"

namespace ibpma::fabric {

class Naming {
public:
    explicit Naming(NameMap names = {}) : names_(std::move(names)) {}

    /// Makes a node known, so that label() can tell whether another has its name.
    void meet(std::uint64_t guid, const std::string& description);

    const std::string& name(std::uint64_t guid, const std::string& description) const;
    /// "NAME@GUID" if several known nodes have the name, and otherwise empty.
    std::string label(std::uint64_t guid, const std::string& description) const;

    Node node(const mad::NodeInfo& info, const std::string& description) const;
    PortId peer(const mad::FarEnd& end) const;

    /// The GUID that the map gives exactly this name, if there is one and no other.
    std::optional<std::uint64_t> guid_of(const std::string& name) const;

    /// The node that a user means by a name, or the adapters of a host. Throws Error if several other nodes
    /// fit equally well.
    std::vector<const Topology::Node*> find(const Topology& topology, const std::string& typed) const;

private:
    NameMap names_;
    std::unordered_map<std::string, std::optional<std::uint64_t>> owners_; // Empty for a shared name.
};

} // namespace ibpma::fabric
