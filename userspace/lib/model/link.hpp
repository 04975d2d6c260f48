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
inline constexpr unsigned kStateDown = 1;
inline constexpr unsigned kStateActive = 4;
inline constexpr unsigned kPhysicalLinkUp = 5;

/// InfiniBand's speeds, the slowest first.
enum class Speed : std::uint8_t { sdr, ddr, qdr, fdr10, fdr, edr, hdr, ndr, xdr };

struct SpeedFacts {
    std::string_view name;
    std::uint64_t megabits_per_lane; // The nominal rate, rounded as in sysfs.
};

/// Indexed by Speed.
inline constexpr std::array<SpeedFacts, 9> kSpeeds{{{"SDR", 2'500},
                                                    {"DDR", 5'000},
                                                    {"QDR", 10'000},
                                                    {"FDR10", 10'000},
                                                    {"FDR", 14'000},
                                                    {"EDR", 25'000},
                                                    {"HDR", 50'000},
                                                    {"NDR", 100'000},
                                                    {"XDR", 200'000}}};

constexpr std::string_view to_string(Speed speed) {
    return kSpeeds[static_cast<size_t>(speed)].name;
}

/// The speed whose name is exactly this, such as "HDR".
constexpr std::optional<Speed> speed_named(std::string_view name) {
    for (size_t speed = 0; speed < kSpeeds.size(); ++speed)
        if (kSpeeds[speed].name == name)
            return static_cast<Speed>(speed);
    return std::nullopt;
}

/// How an InfiniBand link runs. Both members are empty while it is down.
struct LinkMode {
    std::optional<unsigned> width; // In lanes.
    std::optional<Speed> speed;

    bool operator==(const LinkMode&) const = default;
};

/// Sets of widths and of speeds. A set is empty if it is unknown.
struct LinkModes {
    std::uint16_t widths = 0; // Bit N stands for N lanes.
    std::uint16_t speeds = 0; // Bit N stands for the Speed with number N.
};

inline constexpr std::string_view kInfiniBand = "InfiniBand";
inline constexpr std::string_view kEthernet = "Ethernet";

/// A port that names no link layer, such as ibsim's, counts as InfiniBand, as it does in libibumad.
constexpr bool is_infiniband(std::string_view link_layer) {
    return link_layer == kInfiniBand || link_layer.empty();
}

constexpr std::string_view physical_state_name(std::optional<unsigned> state) {
    return state && *state < kPhysicalStateNames.size() ? kPhysicalStateNames[*state] : "";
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
