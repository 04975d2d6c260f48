// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What is known of a link's health beside its counters and gauges. Whatever is unknown stays empty.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <ibpma/error.hpp>

namespace ibpma {

/// A module's own alarm limits.
struct Bounds {
    std::optional<double> low{};
    std::optional<double> high{};

    bool operator==(const Bounds&) const = default;
};

/// Less than a microwatt, which is the least that firmware reports.
inline constexpr double kNoLight = -40;

/// The module at this end. Its texts come from the module, so they are not to be trusted.
struct CableModule {
    std::string kind{}; // "active", "optical", "copper" or "unplugged"
    std::string vendor{};
    std::string part{};
    std::string serial{};
    Bounds celsius{};
    Bounds rx_dbm{};
    Bounds tx_dbm{};
    bool whole_dbm = false; // Older firmware rounds the light and its limits.

    bool operator==(const CableModule&) const = default;
};

struct LastDown {
    std::string side{}; // "local" or "remote"
    std::string reason{};

    bool operator==(const LastDown&) const = default;
};

/// The link on the way to the root that falls furthest short, or else the adapter's own.
struct PcieLink {
    std::string address{}; // Of its lower end.
    unsigned lanes = 0;
    double gt_per_second = 0;
    // The most that both ends offer.
    std::optional<unsigned> best_lanes{};
    std::optional<double> best_gt_per_second{};
    bool one_of_several = false; // The adapter has another path. This is known only if the link is degraded.

    bool degraded() const { return lanes < best_lanes || gt_per_second < best_gt_per_second; }
    /// After line coding, and before the headers of packets.
    double bits_per_second() const {
        const double coding = gt_per_second <= 5 ? 0.8 : gt_per_second <= 32 ? 128.0 / 130 : 242.0 / 256;
        return lanes * gt_per_second * coding * 1e9;
    }
    bool operator==(const PcieLink&) const = default;
};

/// One way in which the registers were held against each other.
struct CrossCheck {
    std::string what{};
    std::string detail{};
    bool holds = false;

    bool operator==(const CrossCheck&) const = default;
};

inline constexpr std::string_view kModuleWouldAdd =
    "the ibpma module would add bit error rates, the cable's serial and light, and why the link last went "
    "down";

struct Physical {
    std::string fec{};
    std::optional<unsigned> lanes{};
    std::optional<unsigned> advice_code{};
    std::string advice{}; // In firmware's words.
    CableModule cable{};
    LastDown last_down{};
    std::optional<PcieLink> pcie{};
    bool periodic = false;        // The netdev's driver refreshes its statistics only once a second.
    std::string signal_failure{}; // Why there are no bit error rates, though firmware should have them.
    std::vector<CrossCheck> checks{};
    std::vector<Problem> absent{}; // What the port might have had, and why it has not.
    std::string firmware{};        // Of a remote node.

    bool operator==(const Physical&) const = default;
};

} // namespace ibpma
