// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The formats in which sites keep a cabling plan. Failures are thrown as Error (invalid_argument).
#pragma once

#include "health/plan.hpp"

namespace ibpma::cli {

inline constexpr size_t kLargestPlanMib = 64;
inline constexpr size_t kMaxPlanLines = 1'000'000;

struct PlanFile {
    health::Plan plan;
    size_t other_rows = 0; // Those of unused ports, or of cables that are not InfiniBand's or not meant.
};

/// Tells the format by the text.
PlanFile parse_plan(std::string text);

/// The lines, from line 1, without their ends.
using Lines = std::vector<std::string_view>;

// Each gives nothing for text that is not in its format.
std::optional<PlanFile> plan_from_csv(const Lines& lines);
std::optional<PlanFile> plan_from_topo(const Lines& lines);
std::optional<PlanFile> plan_from_ibnetdiscover(const Lines& lines);

} // namespace ibpma::cli
