// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace ibpma {

/// The names of states, indexed by their numbers in PortInfo and spelt as in sysfs.
inline constexpr std::array<std::string_view, 6> kStateNames{"NOP",   "DOWN",   "INIT",
                                                             "ARMED", "ACTIVE", "ACTIVE_DEFER"};
inline constexpr std::array<std::string_view, 8> kPhysicalStateNames{
    "",        "Sleep", "Polling", "Disabled", "PortConfigurationTraining", "LinkUp", "LinkErrorRecovery",
    "Phy Test"};
inline constexpr unsigned kStateActive = 4;

inline constexpr std::string_view kInfiniBand = "InfiniBand";
inline constexpr std::string_view kEthernet = "Ethernet";

/// A port that names no link layer, such as ibsim's, counts as InfiniBand, as it does in libibumad.
constexpr bool is_infiniband(std::string_view link_layer) {
    return link_layer == kInfiniBand || link_layer.empty();
}

constexpr std::string_view state_name(std::optional<unsigned> state) {
    return state && *state < kStateNames.size() ? kStateNames[*state] : "";
}

/// Converts an InfiniBand link's nominal rate to its data rate, given a speed such as "QDR".
/// From FDR10 and EDR up, the nominal rate is already the data rate.
constexpr std::uint64_t data_rate(std::uint64_t nominal, std::string_view speed) {
    if (speed == "SDR" || speed == "DDR" || speed == "QDR")
        return nominal / 10 * 8;
    if (speed == "FDR") // "14" stands for 14.0625 Gbaud in 64b/66b, or 150/11 Gb/s
        return nominal / 14 * 150 / 11;
    return nominal;
}

} // namespace ibpma
