// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/counter_table.hpp"
#include "model/record.hpp"

namespace ibpma::local {

/// The module's five entries that say how far to trust its counters.
enum TrustEntry : std::uint8_t { kSaturated, kLossy, kStale, kResets, kQueryErrors, kTrustEntries };

using Trust = std::array<std::optional<std::uint64_t>, kTrustEntries>;

/// What the names in one port's hw_counters mean, by netlink or in sysfs.
struct HwLayout {
    struct Item {
        size_t place;     // among the names
        std::string name; // without the module's prefix
        bool from_module;
        const PmaCounter* standard; // null for a lane or a driver's counter
    };

    HwLayout() = default;
    /// With `in_kernel_order`, a standard name before the module's entries is known to be the driver's own.
    HwLayout(const std::vector<std::string>& names, bool in_kernel_order);

    bool has_module() const;

    std::vector<Item> items; // the module's first, in the order of `reading_order`
    std::array<std::optional<size_t>, kTrustEntries> trust_places;
};

bool may_be_the_modules(std::string_view name);

/// Adds the counter with its marks. If one of the masks is unknown, it cannot be vouched for and is stale.
void add_counter(PortRecord& record, const HwLayout::Item& item, std::uint64_t value, bool by_netlink,
                 const Trust& trust);

/// Traffic first, then the other standard counters, then the rest.
size_t reading_order(const PmaCounter* standard);

} // namespace ibpma::local
