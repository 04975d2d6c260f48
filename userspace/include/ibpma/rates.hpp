// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <ibpma/snapshot.hpp>

namespace ibpma {

/// What one port did between two snapshots, by its own monotonic timestamps.
///
/// A result is empty, never 0 or a spike, where the counter was reset, is saturated or stale at either end
/// or changed its source, and where the device is new or was replaced.
class IBPMA_API Rates {
public:
    /// The port as the later snapshot has it.
    const Port& port() const noexcept { return after_; }
    std::optional<double> seconds() const noexcept;

    std::optional<double> rx_bytes_per_second() const noexcept;
    std::optional<double> tx_bytes_per_second() const noexcept;
    std::optional<double> rx_packets_per_second() const noexcept;
    std::optional<double> tx_packets_per_second() const noexcept;

    /// The share of the link's data rate in use, where 1 is all of it.
    std::optional<double> rx_utilization() const noexcept;
    std::optional<double> tx_utilization() const noexcept;

    /// Any counter by name, in its own unit.
    std::optional<std::uint64_t> increase(std::string_view counter) const noexcept;
    std::optional<double> per_second(std::string_view counter) const noexcept;

private:
    friend struct Access;
    Rates(std::optional<Port> before, Port after) : before_(std::move(before)), after_(std::move(after)) {}
    std::optional<Port> before_;
    Port after_;
};

/// One entry for each port of `after`. Ports are paired by device, so a rename does not break a rate.
IBPMA_API std::vector<Rates> rates(const Snapshot& before, const Snapshot& after);

} // namespace ibpma
