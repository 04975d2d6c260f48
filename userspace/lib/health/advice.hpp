// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What keeps a port's counters from being trusted, and the commands that cure it.
#pragma once

#include <string>
#include <vector>

#include "model/host_setup.hpp"
#include "model/record.hpp"

namespace ibpma {

/// In each result, `what` is the fault and `message` is the command.
std::vector<Problem> fixes_for(const PortRecord& port, const HostSetup& setup);

/// Where the port's wait and errors come from and, on mlx5, why not from the adapter's 64-bit group.
/// It is empty for a port that has neither.
std::string wait_and_errors_origin(const PortRecord& port, const HostSetup& setup);

bool is_mlx5(const PortRecord& port, const HostSetup& setup);

} // namespace ibpma
