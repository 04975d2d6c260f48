// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <ibpma/error.hpp>

namespace ibpma {

/// Where a value came from. PMA counters come from the first of the first five that has them.
enum class Source : std::uint8_t {
    module_netlink,
    module_sysfs,
    counters_ext,
    counters,
    mad,
    driver_netlink,
    driver_sysfs,
};

/// "module-netlink" and so on.
IBPMA_API std::string_view to_string(Source source) noexcept;

struct Counter {
    std::string name;        ///< as in `counters/`, or the driver's own
    std::uint64_t value = 0; ///< raw, in the counter's own unit: data counts words, not bytes
    Source source = Source::counters;
    bool saturated = false; ///< pinned at its hardware maximum now
    bool stale = false;     ///< its last query failed, so this is the last value known
    bool lossy = false;     ///< was once pinned, so the value is a lower bound

    bool operator==(const Counter&) const = default;
};

} // namespace ibpma
