// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/interval.hpp"
#include "model/record.hpp"

namespace ibpma::cli {

/// Text from a device or a user as valid UTF-8 that cannot steer a terminal: control characters,
/// direction overrides and stray bytes become \xNN.
std::string printable(std::string_view text);

/// Valid UTF-8 and otherwise untouched, for a format with escapes of its own.
std::string valid_utf8(std::string_view text);

/// The columns that printable text takes on a terminal.
size_t display_width(std::string_view text);

/// As much of printable text as fits in that many columns.
std::string clip(std::string_view text, size_t width);

/// Three digits and a decimal prefix: "1.23 GB", or with no unit "1.23G".
std::string human(double amount, std::string_view unit = {});

/// These print "-" for what is unknown.
std::string human(std::optional<double> amount, std::string_view unit = {});
std::string percent(std::optional<double> share);
std::string link_rate_text(const PortRecord& port);
std::string new_errors_text(const std::optional<Interval::NewErrors>& errors);

std::string guid_text(std::uint64_t guid);
std::string utc_text(std::chrono::system_clock::time_point time);

/// "mlx5_0/1", or for a remote port "leaf3/25". Not yet printable.
std::string port_label(const PortRecord& port);
std::string peer_label(const Peer& peer);

struct Mark {
    std::string_view name;
    bool Counter::*flag;
};

inline constexpr std::array kMarks{Mark{"saturated", &Counter::saturated}, Mark{"stale", &Counter::stale},
                                   Mark{"lossy", &Counter::lossy}};

/// "saturated, lossy", or nothing.
std::string marks_text(const Counter& counter);

/// The names of the port's counters that have a mark.
std::vector<std::string_view> marked_counters(const PortRecord& port, const Mark& mark);

} // namespace ibpma::cli
