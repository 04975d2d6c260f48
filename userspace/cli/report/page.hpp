// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A verdict as one page of HTML that needs nothing else.
#pragma once

#include <span>

#include "health/check.hpp"
#include "output/short_names.hpp"
#include "report/pseudonyms.hpp"

namespace ibpma::cli::report {

/// What a page is made from.
struct Case {
    const Report& report;
    const health::Verdict& verdict;
    std::string summary;
    const health::Memory* past = nullptr;
    std::string interval{}; // That of the report's rates, which may be shorter than the verdict's.
    std::optional<Pseudonyms> pseudonyms{};
    ShortNames shorten{*report.record};

    std::span<const health::KnownPort> known_ports() const {
        return past ? past->ports : std::span<const health::KnownPort>();
    }
    /// Every name and message goes through this on its way to the page. It is still to be escaped.
    std::string shown(std::string_view text) {
        return pseudonyms ? (*pseudonyms)(shorten(text)) : shorten(text);
    }
};

std::string html_page(Case& page);

/// Past these, a finding has one row, so that the page stays small.
inline constexpr size_t kMaxInFull = 200;

// Its sections.
std::string findings_html(Case& page);
std::string plots_html(Case& page);
/// What the script draws the map and the inventory from.
Figures port_data(Case& page);

std::string firmware_of(const PortRecord& port);
/// Such as "2026-03-01 12:00:05".
std::string time_text(WallClock::time_point time);

} // namespace ibpma::cli::report
