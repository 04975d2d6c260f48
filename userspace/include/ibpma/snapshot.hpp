// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <ibpma/counter.hpp>
#include <ibpma/error.hpp>

namespace ibpma {

struct PortRecord;
struct Record;

/// One port at one moment. Immutable, cheap to copy, and valid after its Snapshot and Reader have gone.
/// What is unknown is an empty string or an empty optional, never 0.
class IBPMA_API Port {
public:
    const std::string& device() const noexcept;
    unsigned number() const noexcept;
    std::string_view state() const noexcept;        ///< "ACTIVE", "DOWN" ...
    const std::string& link_layer() const noexcept; ///< "InfiniBand" or "Ethernet"
    std::optional<std::uint64_t> rate_bits_per_second() const noexcept;

    std::optional<std::uint64_t> guid() const noexcept;
    const std::string& bus_address() const noexcept;
    const std::string& netdev() const noexcept;

    /// Traffic in the same units on every driver. Empty also where the counter behind it is saturated or
    /// stale, or the bytes do not fit in 64 bits; a lower bound where that counter is lossy.
    std::optional<std::uint64_t> rx_bytes() const noexcept;
    std::optional<std::uint64_t> tx_bytes() const noexcept;
    std::optional<std::uint64_t> rx_packets() const noexcept;
    std::optional<std::uint64_t> tx_packets() const noexcept;

    const std::vector<Counter>& counters() const noexcept;
    std::optional<Counter> counter(std::string_view name) const;

    /// The module's `pma_resets` and `pma_query_errors`.
    std::optional<std::uint64_t> resets() const noexcept;
    std::optional<std::uint64_t> query_errors() const noexcept;

    const std::vector<Problem>& errors() const noexcept;

private:
    friend struct Access;
    Port() = default;
    std::shared_ptr<const PortRecord> record_;
};

/// Every chosen port, in order of device name and port number. Immutable and cheap to copy.
class IBPMA_API Snapshot {
public:
    std::chrono::system_clock::time_point time() const noexcept;
    std::vector<Port> ports() const;
    std::optional<Port> port(std::string_view device, unsigned number) const;

    /// Problems that belong to no port, such as a chosen device that has gone.
    const std::vector<Problem>& errors() const noexcept;

private:
    friend struct Access;
    Snapshot() = default;
    std::shared_ptr<const Record> record_;
};

} // namespace ibpma
