// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Which known port each port of a reading is, or takes the place of.
#pragma once

#include "model/match.hpp"

namespace ibpma::health {

/// As match(), but a pair is Change::replaced only if a new adapter or switch has taken the old one's place:
/// its slot, its cable, or its name after a restart. There is a pair for each port of `now`, and no more.
/// `others` has the bus addresses of adapters that were there before, though no port of them is known.
std::vector<Pair> successors(const PortPointers& known, const PortPointers& now,
                             const std::vector<std::string>& others = {});

} // namespace ibpma::health
