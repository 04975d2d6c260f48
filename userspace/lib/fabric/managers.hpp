// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include "fabric/layout.hpp"
#include "fabric/local_port.hpp"

namespace ibpma::fabric {

/// Asks each port that was last seen to have a subnet manager, and the one that the local port now obeys.
std::vector<Manager> find_managers(mad::Exchange& exchange, const Layout& layout, const Record& sweep,
                                   const LocalPort& local);

} // namespace ibpma::fabric
