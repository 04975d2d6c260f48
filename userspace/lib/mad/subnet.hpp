// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Subnet management: what it says about nodes and ports, and how to ask it.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "mad/exchange.hpp"

namespace ibpma::mad {

using SubnetData = std::array<std::uint8_t, 64>;

SubnetData subnet_data(const Packet& reply);

struct NodeInfo {
    std::uint64_t guid = 0;
    std::uint64_t port_guid = 0;
    bool is_switch = false;
    unsigned port_count = 0;
    unsigned local_port = 0; // The port by which the request came in.
    bool may_run_fdr10 = false;

    static NodeInfo decode(const SubnetData& data);
};

struct PortInfo {
    std::uint16_t lid = 0;
    unsigned state = 0;
    unsigned physical_state = 0;
    unsigned width = 0;
    // Which of the three speeds applies depends on the capabilities of the node's management port.
    unsigned speed = 0;
    unsigned extended_speed = 0;
    unsigned extended_speed2 = 0;
    bool has_extended_speed = false;
    bool has_extended_speed2 = false;

    static PortInfo decode(const SubnetData& data);
    bool link_up() const;
    /// Whether the active speed reads as QDR, which may stand for FDR10.
    bool shows_qdr() const;
};

/// A NodeDescription up to its first NUL. The text comes from the node, so it is not to be trusted.
std::string decode_description(const SubnetData& data);

/// Fills in the state and the rate. `management` is a switch's port 0, or else the same port.
///
/// PortInfo shows FDR10 as QDR. A port that may run either gets no data rate unless `fdr10` says which.
void describe_link(PortRecord& port, const PortInfo& info, const PortInfo& management, bool may_run_fdr10,
                   std::optional<bool> fdr10 = {});

/// A directed route: the port by which to leave each node, starting at this host.
using DirectedPath = std::vector<std::uint8_t>;
inline constexpr size_t kMostHops = 63;

struct SubnetRequest {
    Address to;
    Packet packet;
};

SubnetRequest subnet_get(std::uint16_t lid, unsigned attribute, unsigned modifier = 0);
SubnetRequest subnet_get(const DirectedPath& path, unsigned attribute, unsigned modifier = 0);

/// Queues a request that fills `answer` if it succeeds.
void ask(Exchange& exchange, const SubnetRequest& request, std::optional<SubnetData>& answer);
/// Queues a request that calls `handle` if it succeeds.
void ask(Exchange& exchange, const SubnetRequest& request, std::function<void(const SubnetData&)> handle);

/// The port at which each path arrives, if it answers. This finds a cable's far end without a discovery.
std::vector<std::optional<Peer>> ports_at(Exchange& exchange, const std::vector<DirectedPath>& paths);

/// Follows the switches' forwarding tables to the port with this LID and GUID.
std::optional<DirectedPath> trace_path(Exchange& exchange, std::uint16_t lid, std::uint64_t port_guid);

} // namespace ibpma::mad
