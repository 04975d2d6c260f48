// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include <ibpma/counter.hpp>
#include <ibpma/error.hpp>

namespace ibpma {

struct SnapshotData;

/// A list in a snapshot. It keeps the snapshot alive, so a loop may run over one from a temporary, as in
/// `for (auto& e : reader.snapshot().errors())`. It converts to the snapshot's own std::vector.
/// Members return it const, so that `auto&` binds to it.
template <class T>
class List {
public:
    using value_type = T;
    using const_iterator = typename std::vector<T>::const_iterator;

    explicit List(std::shared_ptr<const std::vector<T>> items) : items_(std::move(items)) {}

    const_iterator begin() const noexcept { return items_->begin(); }
    const_iterator end() const noexcept { return items_->end(); }
    const_iterator cbegin() const noexcept { return begin(); }
    const_iterator cend() const noexcept { return end(); }
    auto rbegin() const noexcept { return items_->rbegin(); }
    auto rend() const noexcept { return items_->rend(); }
    const T* data() const noexcept { return items_->data(); }
    size_t size() const noexcept { return items_->size(); }
    bool empty() const noexcept { return items_->empty(); }
    const T& operator[](size_t index) const { return (*items_)[index]; }
    const T& at(size_t index) const { return items_->at(index); }
    const T& front() const { return items_->front(); }
    const T& back() const { return items_->back(); }

    operator const std::vector<T>&() const noexcept { return *items_; }
    bool operator==(const List& other) const { return *items_ == *other.items_; }
    bool operator==(const std::vector<T>& other) const { return *items_ == other; }

private:
    std::shared_ptr<const std::vector<T>> items_;
};

/// One port at one moment.
///
/// A Port never changes and is cheap to copy, and any number of threads may read it at once. It stays valid
/// after its Snapshot and its Reader have gone. A reference or a view that it returns stays valid for as long
/// as any copy of the Port or of its Snapshot exists. No member asks the device again.
///
/// What is unknown is an empty string or an empty optional, and never 0.
class IBPMA_API Port {
public:
    /// "mlx5_0/1", or "leaf3/25" for a port of a Fabric. It may hold any bytes from a device.
    std::string name() const;
    /// The name of the port at the far end of the cable. Only a Fabric knows it.
    std::string peer() const;
    /// The device's name at the time of the snapshot, such as "mlx5_0". Empty for a port of a Fabric.
    const std::string& device() const noexcept;
    /// The port's number. An adapter's ports start at 1, and a switch has port 0.
    unsigned number() const noexcept;
    /// "DOWN", "INIT", "ARMED", "ACTIVE" or "ACTIVE_DEFER".
    std::string_view state() const noexcept;
    /// As in sysfs, such as "LinkUp", "Polling" or "Disabled".
    std::string_view physical_state() const noexcept;
    /// "InfiniBand" or "Ethernet".
    const std::string& link_layer() const noexcept;
    /// The link's nominal rate, before line coding.
    std::optional<std::uint64_t> rate_bits_per_second() const noexcept;
    /// The physical lanes of an InfiniBand link that is up, and their speed, such as "HDR".
    std::optional<unsigned> width() const noexcept;
    std::string_view speed() const noexcept;

    /// The port's GUID, in the host's byte order.
    std::optional<std::uint64_t> guid() const noexcept;
    /// The address that the subnet manager gave the port, or its switch.
    std::optional<std::uint16_t> lid() const noexcept;
    /// The address of the function on its bus, such as "0000:3b:00.0". Empty for a software device.
    const std::string& bus_address() const noexcept;
    /// The port's network interface, such as "ib0" or "eth2".
    const std::string& netdev() const noexcept;
    /// Whether this is one plane of a multi-plane port. That port's own counters include the plane's, so
    /// leave planes out of a sum.
    bool is_plane() const noexcept;

    /// The port's total traffic, in bytes or packets on every driver.
    ///
    /// Empty if the driver does not count it, if the counter behind it is saturated or stale, or if the bytes
    /// do not fit in 64 bits. If that counter is lossy, the total is a lower bound.
    std::optional<std::uint64_t> rx_bytes() const noexcept;
    std::optional<std::uint64_t> tx_bytes() const noexcept;
    std::optional<std::uint64_t> rx_packets() const noexcept;
    std::optional<std::uint64_t> tx_packets() const noexcept;

    /// Every counter that was asked for and read: the PMA's first, and then the driver's.
    const List<Counter> counters() const;
    /// The counter with exactly this name. Empty if the port lacks it, or if it could not be read.
    std::optional<Counter> counter(std::string_view name) const;
    /// What that counter counts: "bytes", "4-byte words", "8-byte words", "packets", "ticks", "events",
    /// "bits", "milliseconds" or "microseconds". The text lasts as long as the program.
    std::string_view unit(std::string_view counter) const noexcept;

    /// How often the module saw another program reset the port's counters. Empty without the module.
    std::optional<std::uint64_t> resets() const noexcept;
    /// How many of the module's queries to this port have failed. Empty without the module.
    std::optional<std::uint64_t> query_errors() const noexcept;

    /// What could not be read for this port.
    const List<Problem> errors() const;

private:
    friend struct Access;
    Port() = default;
    std::shared_ptr<const SnapshotData> data_;
    size_t index_ = 0;
};

/// Every chosen port at one moment. Like a Port, it never changes, is cheap to copy, may be read by several
/// threads, and outlives its Reader.
class IBPMA_API Snapshot {
public:
    /// The wall-clock time at which the reading began. Rates use each port's own monotonic time instead.
    std::chrono::system_clock::time_point time() const noexcept;
    /// The ports in natural order of device name, and then by number, but planes after their port. A port
    /// that gave nothing is included.
    std::vector<Port> ports() const;
    /// The port with exactly this device name and number, if the snapshot has it.
    std::optional<Port> port(std::string_view device, unsigned number) const;

    /// Problems that belong to no port, such as a device that has gone. A temporary gives a copy.
    const List<Problem> errors() const&;
    const std::vector<Problem> errors() const&& { return errors(); }

    /// The whole snapshot as one line, as `ibpma --json` prints it.
    std::string to_json() const;
    /// Takes what to_json() or `ibpma --json` gave. Rates and verdicts from it are those of the live
    /// snapshot. One from before release 0.3.0 serves as the earlier of two, but does not say how long sysfs
    /// cached its values. Throws Error (invalid_argument), naming the cause.
    static Snapshot from_json(std::string_view text);

private:
    friend struct Access;
    Snapshot() = default;
    std::shared_ptr<const SnapshotData> data_;
};

} // namespace ibpma

/// An iterator is valid for as long as the snapshot, and not only as long as the List.
template <class T>
inline constexpr bool std::ranges::enable_borrowed_range<ibpma::List<T>> = true;
template <class T>
inline constexpr bool std::ranges::enable_view<ibpma::List<T>> = true;
