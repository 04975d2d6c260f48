// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What subnet management says of a link: its state, its width and speed, and the length of its wait tick.
#pragma once

#include <functional>
#include <optional>

#include "mad/subnet.hpp"

namespace ibpma::mad {

struct LinkState {
    PortInfo info;
    std::optional<bool> fdr10{}; // PortInfo shows FDR10 as QDR, and only a vendor's attribute tells which.
};

bool may_be_fdr10(const NodeInfo& node, const PortInfo& info);

/// Queues a request that calls `handle` if the node says whether the port runs FDR10.
void ask_for_fdr10(Exchange& exchange, const SubnetRoute& route, unsigned port,
                   std::function<void(bool)> handle);

/// Queues the requests about a link. `handle` gets all that is known, after each answer. `then` is
/// called once the first request has ended, with or without one.
void ask_for_link(
    Exchange& exchange, const SubnetRoute& route, const NodeInfo& node, unsigned port,
    std::function<void(const LinkState&)> handle, std::function<void()> then = [] {});

/// `management` is a switch's port 0, or else the same port; without it, only the state is known.
Link describe_link(const LinkState& state, const NodeInfo& node, const std::optional<PortInfo>& management);

/// A link as a port of `node` sees it, from what the far end of its cable said.
Link link_from_far_end(const Link& far, const NodeInfo& node);

} // namespace ibpma::mad
