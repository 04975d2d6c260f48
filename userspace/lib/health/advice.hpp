// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What keeps a port's counters from being trusted, and the commands that cure it.
#pragma once

#include <string>
#include <vector>

#include "model/record.hpp"

namespace ibpma {

/// In each result, `what` is the fault and `message` is the command.
std::vector<Problem> fixes_for(const PortRecord& port, const Surroundings& around);

} // namespace ibpma
