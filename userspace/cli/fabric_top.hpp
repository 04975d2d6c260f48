// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The loop of `top --fabric`.
#pragma once

#include "fabric/fabric.hpp"
#include "health/policy.hpp"

namespace ibpma::cli {

/// Sweeps and draws until the user quits. Throws Error if the first sweep cannot be made.
void watch_fabric(fabric::Fabric& fabric, const health::Policy& policy, Clock::duration interval);

} // namespace ibpma::cli
