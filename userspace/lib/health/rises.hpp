// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What can be proved of a port's counters since its last reading.
#pragma once

#include "health/congestion.hpp"

namespace ibpma::health {

/// The message of a rise that has Weight::at_start.
inline constexpr std::string_view kAtStart = "as the link came up";

/// A port's counters were read between these two times.
struct ReadTime {
    Time begin;
    Time end;
};

struct Counted {
    bool was_cleared = false; // The port's traffic has been.
    Load load{};              // Known only of a fabric's ports.
};

/// Adds an event for each rise and moves the baselines on, but leaves `seen` as it is.
Counted count_rises(KnownPort& known, const PortRecord& now, ReadTime time, const Policy& policy);

} // namespace ibpma::health
