// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <optional>
#include <vector>

#include "fabric/fabric.hpp"
#include "fabric/naming.hpp"
#include "mad/pma.hpp"

namespace ibpma::fabric {

/// Some ports of one node. Only their counters need performance management; names, states and peers come
/// from subnet management, and are left out where that does not answer.
class RemoteNode {
public:
    /// With no port given: every port of a switch, or the port of an adapter that has the LID.
    /// Subnet management goes by a directed route if `directed`, or if it does not answer by LID.
    /// Throws Error for a port that the node lacks, or if it is not `target`.
    RemoteNode(mad::Exchange& exchange, const mad::Address& address, const Target& target,
               const PortList& ports, Naming naming = Naming(), bool directed = false);

    /// Whether the node has said who it is.
    bool is_known() const { return info_.has_value(); }
    bool is_switch() const { return info_ && info_->is_switch; }
    /// That of its first port.
    std::string label() const { return port_label(ports_.front()); }

    /// Adds the far end of each port's cable.
    void find_peers();

    Record read(Wanted wanted);
    /// Gives one port, numbered kAllPorts, with the sums.
    Record read_sum(Wanted wanted);

    ResetReport reset(const Selection& selection);

private:
    void identify(bool directed);
    void ask_for_identity();
    std::vector<unsigned> choose_ports(const PortList& asked, bool enhanced_port0);
    void describe_ports();
    void confirm_identity(Record& record);
    Record read(std::vector<PortRecord> ports, Wanted wanted);

    mad::Exchange& exchange_;
    mad::Pma pma_;
    mad::SubnetRoute route_;
    Naming naming_;
    std::string description_;
    std::optional<mad::NodeInfo> info_;
    std::optional<Fault> silence_; // Set if the node answered nothing at all.
    PortRecord node_;              // What the node's ports have in common.
    std::vector<PortRecord> ports_;
    bool every_port_ = false;
    bool read_before_ = false;
    bool has_planes_ = false; // Several of the ports have one LID.
};

} // namespace ibpma::fabric
