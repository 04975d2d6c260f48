// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Which ports must be well, and at what rate. Only those can fail.
#pragma once

#include "health/check.hpp"
#include "health/histories.hpp"

namespace ibpma::health {

struct Demand {
    bool required = false;
    std::optional<std::uint64_t> rate{}; // The least that is expected of it.
};

struct Demands {
    std::vector<Demand> ports;     // One for each of the histories. The two ends of a cable have the same.
    std::vector<Finding> findings; // About expected ports that are not there to be blamed.
};

/// `faults` are those of the record that concern these ports.
Demands demands_on(const Histories& histories, const Scope& scope, const std::vector<Fault>& faults,
                   const Policy& policy);

} // namespace ibpma::health
