// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Orders ports and links, the worst first.
#pragma once

#include <cstdint>
#include <vector>

#include "model/report.hpp"

namespace ibpma {

enum class RankBy : std::uint8_t { wait, utilization, errors };

/// What a port is ranked by. With two readings that is a rate or the new errors, and with one a total.
Amount<double> score(const Report::Row& row, RankBy key);
Amount<double> score(const Report::Row& row, Traffic traffic);

/// Sorts the rows by score. A port that is stuck, or whose cable is not active, comes before the idle ones.
/// Others without a score come last.
void rank(Report& report, RankBy key);

struct Cable {
    const Report::Row* near;
    const Report::Row* far; // Null if the report lacks the other end.
};

/// Each cable once, in the order of the rows. `near` is the end that comes first. A switch port that is down
/// counts only if it has had a cable, or errors.
std::vector<Cable> cables(const Report& report);

} // namespace ibpma
