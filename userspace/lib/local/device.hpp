// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/record.hpp"

namespace ibpma::local {

/// What is known of a device without opening any of its files.
struct Device {
    std::string name;
    std::string folder;
    std::string bus_address;
    std::vector<unsigned> ports;
    Instance instance{};

    // Where netlink lists it.
    std::optional<std::uint32_t> index;
    std::optional<std::uint64_t> node_guid;
    std::string protocol;

    bool operator==(const Device&) const = default;
};

/// The kernel's count of uevents: while it stands still, no device or module has come, gone or been renamed.
/// Empty for a tree that is not a live sysfs.
using EventCount = std::optional<std::uint64_t>;

} // namespace ibpma::local
