// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Subnet management: what it says about nodes and ports, and how to ask it.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <variant>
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
    unsigned vendor = 0;
    unsigned device = 0;

    static NodeInfo decode(const SubnetData& data);
};

struct PortInfo {
    /// One of PortInfo's groups of width or speed codes.
    struct Codes {
        unsigned active = 0;
        unsigned offered = 0; // The codes that are both supported and enabled.
    };

    std::uint16_t lid = 0;
    unsigned state = 0;
    unsigned physical_state = 0;
    Codes width{};
    // Which of the three speeds apply depends on the capabilities of the node's management port.
    Codes speed{};
    Codes extended_speed{};
    Codes extended_speed2{};
    bool has_extended_speed = false;
    bool has_extended_speed2 = false;
    unsigned lid_mask_bits = 0;
    bool has_manager = false; // A subnet manager runs behind the port.
    unsigned vls_code = 0;
    unsigned mtu_code = 0;

    static PortInfo decode(const SubnetData& data);
    bool link_up() const;
    bool has_lid(std::uint16_t other) const { return lid >> lid_mask_bits == other >> lid_mask_bits; }
};

/// A NodeDescription up to its first NUL. The text comes from the node, so it is not to be trusted.
std::string decode_description(const SubnetData& data);

/// A directed route: the port by which to leave each node, starting at this host.
using DirectedPath = std::vector<std::uint8_t>;
inline constexpr size_t kMaxHops = 63;

struct SubnetRequest {
    Address to;
    Packet packet;
};

/// How a request reaches a node: by its LID, or by a directed route.
using SubnetRoute = std::variant<std::uint16_t, DirectedPath>;

SubnetRequest subnet_get(const SubnetRoute& route, unsigned attribute, unsigned modifier = 0);

/// Queues a request that fills `answer` if it succeeds.
void ask(Exchange& exchange, const SubnetRequest& request, std::optional<SubnetData>& answer);
/// Queues a request that calls `handle` if it succeeds.
void ask(Exchange& exchange, const SubnetRequest& request, std::function<void(const SubnetData&)> handle);

struct FarEnd {
    NodeInfo node;
    std::string description;
    std::optional<std::uint16_t> lid;
};

/// The port at which each path arrives, if it answers. This finds a cable's far end without a discovery.
std::vector<std::optional<FarEnd>> ports_at(Exchange& exchange, const std::vector<DirectedPath>& paths);

/// Follows the switches' forwarding tables to the port that has this LID.
std::optional<DirectedPath> trace_path(Exchange& exchange, std::uint16_t lid);

} // namespace ibpma::mad
