// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <ibpma/error.hpp>

namespace ibpma {

/// Where a value came from. A counter of the port's performance management agent (PMA) comes from the first
/// source that has it, in this order. Values from different sources cannot be subtracted.
enum class Source : std::uint8_t {
    module_netlink, ///< The ibpma module's 64-bit total, by RDMA netlink.
    module_sysfs,   ///< The same total, from `hw_counters/`.
    counters_ext,   ///< The `counters_ext/` folder of a vendor kernel.
    counters,       ///< The kernel's own `counters/` folder.
    mad,            ///< A management datagram (MAD) to the PMA.
    driver_netlink, ///< A counter that the driver defines, by RDMA netlink.
    driver_sysfs,   ///< The same, from `hw_counters/`.
    netdev,         ///< The network interface under an Ethernet port.
    registers,      ///< The registers of a link, through the module or by NVIDIA's vendor MADs.
    ethtool,        ///< The statistics of that network interface's driver, under names of our own.
};

/// The name that JSON and metrics use, such as "module-netlink". The text lasts as long as the program.
IBPMA_API std::string_view to_string(Source source) noexcept;

/// One counter at one moment. Check the three marks before trusting the value.
struct Counter {
    /// The name in `counters/`, or the driver's own name. If both exist, the driver's gets `driver_` first.
    std::string name;
    /// The value in the counter's own unit. Data counters count words of 4 bytes, or 8 on Omni-Path.
    std::uint64_t value = 0;
    Source source = Source::counters;
    /// The counter is stuck at its hardware maximum now, so the true count may be any amount higher.
    bool saturated = false;
    /// The last query failed, so this is the last value known.
    bool stale = false;
    /// The counter has lost counts at some time, so the value is a lower bound. Only the module can tell.
    bool lossy = false;

    bool operator==(const Counter&) const = default;
};

} // namespace ibpma
