// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "model/record.hpp"

namespace ibpma {

/// Wide enough for any sum of counters, scaled to bytes.
using Wide = __uint128_t;

enum class Traffic : std::uint8_t { rx_bytes, tx_bytes, rx_packets, tx_packets };

inline constexpr std::array kTraffic{Traffic::rx_bytes, Traffic::tx_bytes, Traffic::rx_packets,
                                     Traffic::tx_packets};

constexpr std::string_view to_string(Traffic traffic) {
    constexpr std::array<std::string_view, 4> names{"rx_bytes", "tx_bytes", "rx_packets", "tx_packets"};
    return names[static_cast<size_t>(traffic)];
}

constexpr bool counts_bytes(Traffic traffic) {
    return traffic == Traffic::rx_bytes || traffic == Traffic::tx_bytes;
}

/// The counters of one port that add up to one kind of traffic.
struct TrafficTerms {
    const Counter* first = nullptr;
    const Counter* second = nullptr; // only irdma has two
    unsigned scale = 1;

    Wide total() const { return (Wide{first->value} + (second ? second->value : 0)) * scale; }
    bool any(bool Counter::*mark) const { return first->*mark || (second && second->*mark); }
    /// Whether the total is what the port has counted up to now.
    bool current() const { return !any(&Counter::saturated) && !any(&Counter::stale); }
};

std::optional<TrafficTerms> traffic_terms(const PortRecord& port, Traffic traffic);

/// Empty unless it is current and fits.
std::optional<std::uint64_t> traffic_total(const PortRecord& port, Traffic traffic);

/// Names in `errors` each total that is left out for not fitting in 64 bits. Every source calls it last.
void report_traffic_overflow(PortRecord& port);

/// Every name that some driver or PMA counts this traffic under.
std::vector<std::string_view> traffic_counter_names(Traffic traffic);

} // namespace ibpma
