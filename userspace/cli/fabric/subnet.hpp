// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <array>
#include <string>
#include <vector>

#include "mad/packet.hpp"
#include "model/record.hpp"

namespace ibpma::cli {

// What subnet management says of nodes and ports.

using SubnetData = std::array<std::uint8_t, 64>;

SubnetData subnet_data(const mad::Packet& reply);

struct NodeInfo {
    std::uint64_t guid = 0;
    std::uint64_t port_guid = 0;
    bool is_switch = false;
    unsigned port_count = 0;
    unsigned local_port = 0; // where the request came in
    bool mellanox = false;

    static NodeInfo decode(SubnetData data);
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

    static PortInfo decode(SubnetData data);
    bool link_up() const;
};

/// Up to the first NUL. Untrusted text.
std::string decode_description(const SubnetData& data);

/// Fills in the state and the rate. `management` is a switch's port 0, or else the same port.
///
/// PortInfo shows FDR10 as QDR, so a Mellanox port at that speed gets no data rate unless `fdr10` is known.
void describe_link(PortRecord& port, const PortInfo& info, const PortInfo& management, bool mellanox,
                   std::optional<bool> fdr10 = {});

/// The ports to leave by, from this host on.
using DirectedPath = std::vector<std::uint8_t>;
inline constexpr size_t kMostHops = 63;

struct SubnetRequest {
    mad::Address to;
    mad::Packet packet;
};

SubnetRequest subnet_get(std::uint16_t lid, unsigned attribute, unsigned modifier = 0);
SubnetRequest subnet_get(const DirectedPath& path, unsigned attribute, unsigned modifier = 0);

} // namespace ibpma::cli
