// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "ibpma_counters.h"

namespace ibpma {

/// A standard PMA counter; see IBPMA_COUNTERS for the columns.
struct PmaCounter {
    ibpma_counter_id id;
    std::string_view name;
    unsigned offset;
    unsigned width;
    unsigned select_bit;
    unsigned extended_offset;
    unsigned extended_select_bit;

    constexpr bool is_traffic() const { return id >= IBPMA_XMIT_DATA && id <= IBPMA_MULTICAST_RCV_PACKETS; }
    constexpr bool is_error() const { return !is_traffic() && id != IBPMA_XMIT_WAIT; }
};

#define IBPMA_TABLE_ROW(id, ...) PmaCounter{IBPMA_##id, __VA_ARGS__},
inline constexpr std::array<PmaCounter, IBPMA_NUM_COUNTERS> kPmaCounters{IBPMA_COUNTERS(IBPMA_TABLE_ROW)};
#undef IBPMA_TABLE_ROW

inline constexpr std::string_view kXmitWait = kPmaCounters[IBPMA_XMIT_WAIT].name;

const PmaCounter* find_pma_counter(std::string_view name);

constexpr std::uint64_t all_ones(unsigned width) {
    return width >= 64 ? UINT64_MAX : (std::uint64_t{1} << width) - 1;
}

/// A per-lane counter's name taken apart: "vl3_xmit_wait" is {"vl", 3, "xmit_wait"}.
struct Lane {
    std::string_view kind;
    unsigned number;
    std::string_view quantity;
};

std::optional<Lane> parse_lane(std::string_view name);

} // namespace ibpma
