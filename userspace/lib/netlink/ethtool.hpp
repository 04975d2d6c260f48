// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What ethtool's netlink says of a network interface.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace ibpma::netlink {

/// How often the driver saw the physical link go down. Linux has this from 6.2, for some drivers.
std::optional<std::uint32_t> physical_downs(const std::string& netdev);

} // namespace ibpma::netlink
