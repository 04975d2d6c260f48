// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A link's health as text for people.
#pragma once

#include "health/link_limits.hpp"

namespace ibpma::cli {

struct LinkLine {
    std::string label;
    std::string text; // It may hold bytes from a device.
};

inline constexpr std::string_view kWarnLabel = "WARN";
inline constexpr std::string_view kAbsentLabel = "absent";

/// What is known, then what is past a limit, and then what is absent. `earlier` has the oldest day first.
std::vector<LinkLine> link_lines(const LinkReport& health, std::span<const health::Day> earlier = {},
                                 std::int64_t today = 0);

/// The port's identity, and those lines under it.
std::string link_text(const PortRecord& port, const std::vector<LinkLine>& lines);

/// Puts the ports with the highest ratio of errors first.
void rank_by_signal(Report& report);
/// A row for each end of the first `maximum` links of such a report.
std::string signal_ranking_text(const Report& report, size_t maximum);

} // namespace ibpma::cli
