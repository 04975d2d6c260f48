// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include "fabric/local_port.hpp"
#include "mad/subnet.hpp"
#include "model/graph.hpp"

namespace ibpma::fabric {

/// For each of the graph's nodes, a shortest directed route over the links that were up in the sweep. It
/// works whatever the switches' tables hold.
std::vector<std::optional<mad::DirectedPath>> directed_paths(const Record& sweep, const Graph& graph,
                                                             const LocalPort& local);

} // namespace ibpma::fabric
