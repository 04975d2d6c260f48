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
inline constexpr unsigned kStateInit = 2;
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

constexpr std::string_view speed_name(std::optional<Speed> speed) {
    return speed ? to_string(*speed) : "";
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
    std::optional<unsigned> width; // In physical lanes.
    std::optional<Speed> speed;

    bool operator==(const LinkMode&) const = default;
};

/// Sets of widths and of speeds. A set is empty if it is unknown.
struct LinkModes {
    std::uint16_t widths = 0; // Bit N stands for N lanes.
    std::uint16_t speeds = 0; // Bit N stands for the Speed with number N.

    bool operator==(const LinkModes&) const = default;
};

/// A link as one of its ends sees it.
struct Link {
    std::optional<unsigned> state{};
    std::optional<unsigned> physical_state{};
    std::optional<std::uint64_t> rate{};      // In bits a second, as are all rates of links. It is nominal.
    std::optional<std::uint64_t> data_rate{}; // What is left after line coding.
    LinkMode mode{};
    LinkModes offered{}; // What this end supports and has enabled.
    /// What the whole link could have sent in a tick of port_xmit_wait.
    std::optional<unsigned> bytes_per_wait_tick{};
    std::optional<unsigned> vls{}; // The virtual lanes for data that are in use.
    std::optional<unsigned> mtu{};

    bool active() const { return state >= kStateActive; }
    bool down() const { return state == kStateDown; }
    /// Whether the cable carries a signal, with or without a subnet manager.
    bool up() const { return state > kStateDown; }

    bool operator==(const Link&) const = default;
};

/// The LID, if a port can have it.
constexpr std::optional<std::uint16_t> unicast_lid(std::uint64_t lid) {
    return lid >= 1 && lid < 0xc000 ? std::optional(static_cast<std::uint16_t>(lid)) : std::nullopt;
}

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

/// Converts an InfiniBand link's nominal rate to its data rate. At FDR10, and from EDR up, they are equal.
constexpr std::uint64_t data_rate(std::uint64_t nominal, std::optional<Speed> speed) {
    if (speed && *speed <= Speed::qdr)
        return nominal / 10 * 8;
    if (speed == Speed::fdr) // "14" stands for 14.0625 Gbaud in 64b/66b, or 150/11 Gb/s
        return nominal / 14 * 150 / 11;
    return nominal;
}

} // namespace ibpma
