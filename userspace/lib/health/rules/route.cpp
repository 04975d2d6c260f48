// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A switch whose table does not deliver what is sent to a host.
#include "health/rules.hpp"

namespace ibpma::health {

std::vector<Finding> route_rule(const FabricCase& fabric) {
    std::vector<Finding> findings;
    for (const Fault& fault : fabric.faults)
        if (fault.cause == Cause::route)
            findings.push_back({Kind::route, Severity::fail, fault.what, {}, {}, fault.message});
    return findings;
}

} // namespace ibpma::health
