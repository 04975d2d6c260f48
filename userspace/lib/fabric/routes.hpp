// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include "fabric/layout.hpp"
#include "fabric/local_port.hpp"

namespace ibpma::fabric {

/// Follows the linear forwarding tables from the switch of each chosen adapter to every other, and reads only
/// the blocks on the way. Gives the sweep its `routes`, and a fault for each switch that loses or loops one.
void walk_routes(mad::Exchange& exchange, const Layout& layout, const std::vector<bool>& chosen,
                 const LocalPort& local, Record& sweep);

} // namespace ibpma::fabric
