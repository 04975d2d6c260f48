// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <ibpma/snapshot.hpp>

namespace ibpma {

struct RatesData;

/// What one port did between two snapshots, by the port's own monotonic timestamps.
///
/// A result is empty, and never 0 or a spike, if the counter behind it:
/// - is missing, saturated or stale in either snapshot;
/// - was reset, lost counts or changed its source in between;
/// - may have come from one period of sysfs's cache both times; or
/// - belongs to a device that is new or was replaced.
///
/// A Rates never changes and is cheap to copy, and any number of threads may read it at once. It keeps both
/// readings alive.
class IBPMA_API Rates {
public:
    /// The port as the later snapshot has it.
    const Port port() const noexcept;
    /// The time between the port's two readings. Empty if there was no earlier reading, or if one read
    /// stalled for more than half of that time. Every result per second is then empty too.
    std::optional<double> seconds() const noexcept;

    /// The bytes that moved, on every driver. Empty also if they do not fit in 64 bits.
    std::optional<std::uint64_t> rx_bytes() const noexcept;
    std::optional<std::uint64_t> tx_bytes() const noexcept;

    /// The mean traffic, in the same units on every driver.
    std::optional<double> rx_bytes_per_second() const noexcept;
    std::optional<double> tx_bytes_per_second() const noexcept;
    std::optional<double> rx_packets_per_second() const noexcept;
    std::optional<double> tx_packets_per_second() const noexcept;

    /// The share of the link's data rate, after line coding, that was in use. 1 is the whole link.
    /// Empty also if the link's rate is unknown or has changed.
    std::optional<double> rx_utilization() const noexcept;
    std::optional<double> tx_utilization() const noexcept;

    /// How much the counter with exactly this name grew, in its own unit.
    std::optional<std::uint64_t> increase(std::string_view counter) const noexcept;
    /// increase() over the time between the reads of the counter's source, which for traffic is seconds().
    std::optional<double> per_second(std::string_view counter) const noexcept;
    /// The unit of increase(), as Port::unit() gives it.
    std::string_view unit(std::string_view counter) const noexcept { return port().unit(counter); }
    /// Why per_second() is empty, in a few words for people, such as "reset", "saturated" or "no such
    /// counter". Empty if there is a rate. It also takes rx_bytes, tx_bytes, rx_packets and tx_packets. The
    /// text lasts as long as the program.
    std::string_view why_not(std::string_view counter) const noexcept;

private:
    friend struct Access;
    Rates() = default;
    std::shared_ptr<const RatesData> data_;
    size_t index_ = 0;
};

/// Gives one entry for each port of `after`, in its order. The snapshots may come from different Readers.
/// Ports are paired by the identity of their device, so a rename does not break a rate.
IBPMA_API std::vector<Rates> rates(const Snapshot& before, const Snapshot& after);

/// What all of the ports did together.
struct Sum {
    std::optional<std::uint64_t> rx_bytes;
    std::optional<std::uint64_t> tx_bytes;
    std::optional<double> seconds; ///< The longest of the ports' times.
};

/// No plane is counted twice. A member is empty if any port's share is unknown, as when the port was reset,
/// is new or has gone, and if there is no port.
IBPMA_API Sum sum(const Snapshot& before, const Snapshot& after);

} // namespace ibpma
