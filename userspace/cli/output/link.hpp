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

/// What a state knows of the port, as of this time on its clock.
struct LinkPast {
    const health::KnownPort* known = nullptr;
    health::Time time{};

    std::int64_t days_ago(const health::Day& day) const {
        return floor<std::chrono::days>(time).count() - day.number;
    }
};

/// What is known, then what is past a limit, and then what is absent.
std::vector<LinkLine> link_lines(const LinkReport& health, LinkPast past = {});

/// The port's identity, and those lines under it.
std::string link_text(const PortRecord& port, const std::vector<LinkLine>& lines);

/// Puts the ports that are past a limit first, and then those with the highest ratio of errors.
void rank_by_signal(Report& report);
/// A row for each end of the first `maximum` links of such a report.
std::string signal_ranking_text(const Report& report, size_t maximum);

} // namespace ibpma::cli
