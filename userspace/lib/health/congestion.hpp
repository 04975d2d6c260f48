// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Follows waiting downstream to where it ends. Documentation/slow.rst has the reasoning.
#pragma once

#include "health/histories.hpp"

namespace ibpma::health {

/// What a port did between its last two readings.
struct Load {
    std::optional<double> bytes_per_second{}; // Sent.
    std::optional<double> ticks_per_second{}; // Of waiting.
    bool at_least = false;                    // The ticks are a lower bound.
    bool stuck = false;                       // Its wait counter is full.
};

/// `loads` has one for each of the histories' ports. Gives the index of each port that has a part in
/// congestion, and an event that lacks only its time.
std::vector<std::pair<size_t, Event>> trace_congestion(const Histories& histories,
                                                       const std::vector<Load>& loads);

/// Such as "32 links wait behind it".
std::string behind_text(size_t links);

/// Whether there is anything to trace.
bool waits(const Link& link, const Load& load);

} // namespace ibpma::health
