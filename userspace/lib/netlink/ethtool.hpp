// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What the kernel's ethtool says of a network interface.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace ibpma::netlink {

/// How often the driver saw the physical link go down. Linux has this from 6.2, for some drivers.
std::optional<std::uint32_t> physical_downs(const std::string& netdev);

using Statistics = std::map<std::string, std::uint64_t, std::less<>>;

/// What `ethtool -S` shows, which only an ioctl gives. It may wait for firmware. Throws std::system_error.
Statistics driver_statistics(const std::string& netdev);

} // namespace ibpma::netlink
