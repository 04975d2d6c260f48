// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include "fabric/local_port.hpp"
#include "fabric/naming.hpp"
#include "fabric/target.hpp"

namespace ibpma::fabric {

struct Location {
    mad::Address address;
    std::uint64_t guid = 0; // The port or node that must answer there; 0 if any may.
    PortList ports{};
    PortId port{}; // As the topology has it, for each of a host's.
};

/// Finds the LID of a GUID or a name by asking the subnet administrator, or else by discovery. Of an
/// adapter's ports, it prefers the first of `ports`. A host's name gives each port that the host has on the
/// fabric. Throws Error.
std::vector<Location> locate(const Target& target, const PortList& ports, Naming& naming,
                             const LocalPort& local, mad::Exchange& exchange);

} // namespace ibpma::fabric
