// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The one rule for what two values of a counter prove. A rate, a job's total, the live view, a verdict and
// the exporter's total all take their counts from it, and differ only in which values they dare to compare.
#pragma once

#include <cstdint>

namespace ibpma {

struct Rise {
    std::uint64_t count = 0;
    bool gap = false; // More may have been counted than is known.
    bool fell = false;
};

/// A counter that fell has been at 0 since, so all that it holds is new. `stuck` says that either value is at
/// the hardware's maximum.
constexpr Rise rise_between(std::uint64_t from, std::uint64_t to, bool stuck = false) {
    return to < from ? Rise{to, true, true} : Rise{to - from, stuck};
}

} // namespace ibpma
