// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <optional>
#include <vector>

#include "fabric/session.hpp"
#include "fabric/subnet.hpp"
#include "fabric/target.hpp"
#include "mad/port_query.hpp"

namespace ibpma::cli {

/// Where a LID or GUID is. A GUID is put to the subnet administrator, and failing that sought by discovery.
/// Throws Error.
mad::Address locate(const Target& target, const LocalPort& local, const mad::Limits& limits);

/// Some ports of one node. Only their counters need performance management; names, states and peers come
/// from subnet management, and are left out where that does not answer.
class RemoteNode {
public:
    /// With no port given: every port of a switch, or the port of an adapter that has the LID.
    /// Throws Error for a port that the node lacks, or if it is not `target`.
    RemoteNode(mad::Exchange& exchange, const mad::Address& address, const Target& target,
               const PortList& ports);

    /// Adds the far end of each port's cable.
    void find_peers();

    Record read(mad::Wanted wanted);
    /// One port, numbered kAllPorts, with the sums.
    Record read_sum(mad::Wanted wanted);

    mad::Pma& pma() { return pma_; }
    std::vector<unsigned> port_numbers() const;

private:
    std::vector<unsigned> choose_ports(const PortList& asked, bool enhanced_port0);
    void describe_ports();
    Record read(std::vector<PortRecord> ports, mad::Wanted wanted);

    mad::Exchange& exchange_;
    mad::Pma pma_;
    std::optional<NodeInfo> info_;
    std::optional<Problem> silence_; // set if nothing at all answered
    PortRecord node_;                // what its ports have in common
    std::vector<PortRecord> ports_;
    bool every_port_ = false;
};

/// Whether anything went wrong, other than a total too large to give in bytes.
bool has_read_errors(const PortRecord& port);

} // namespace ibpma::cli
