// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <optional>
#include <vector>

#include "fabric/subnet.hpp"
#include "mad/exchange.hpp"

namespace ibpma::cli {

// Finding what is at the end of a cable with a few directed-route MADs, where discovery would take thousands.

/// Queues a request that fills `answer` if it succeeds.
void ask(mad::Exchange& exchange, const SubnetRequest& request, std::optional<SubnetData>& answer);

/// The port that each path arrives at, where it answers.
std::vector<std::optional<Peer>> ports_at(mad::Exchange& exchange, const std::vector<DirectedPath>& paths);

/// Follows the switches' forwarding tables to the port with this LID and GUID.
std::optional<DirectedPath> trace_path(mad::Exchange& exchange, std::uint16_t lid, std::uint64_t port_guid);

} // namespace ibpma::cli
