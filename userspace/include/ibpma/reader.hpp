// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <ibpma/snapshot.hpp>

struct ibv_context;

namespace ibpma {

/// Which sources a Reader may use.
enum class Route : std::uint8_t { automatic, netlink, sysfs, mad };

struct Options {
    /// "mlx5_0", "mlx5_0/1" or a bus address, in any case. None: every port.
    std::vector<std::string> ports{};
    /// Devices whose name this regular expression is found in are never opened or queried.
    std::string exclude{};
    /// Counter names or shell patterns, or rx_bytes, tx_bytes, rx_packets, tx_packets. None: all.
    std::vector<std::string> counters{};
    Route route = Route::automatic;
    /// The folder that holds `class/`, in place of /sys. Implies Route::sysfs.
    std::string sysfs_root{};
    /// How long a snapshot waits for a device.
    std::chrono::milliseconds timeout{2000};
};

struct PortName {
    std::string device;
    unsigned number = 0;

    bool operator==(const PortName&) const = default;
};

/// Reads this host's ports. It needs no privilege, never resets a counter, and never prints or exits.
///
/// Keep one for as long as you poll: it holds files open (all Readers together, at most half of the
/// descriptor limit) and follows devices as they come and go. Calls from several threads take turns.
/// It reads on a thread of its own, so a child of fork() must make a new one.
class IBPMA_API Reader {
public:
    /// Throws Error for a bad option or an unknown port. A host with no device is no error.
    explicit Reader(const Options& options = {});
    /// Reads one port of an open verbs device, whatever it has been renamed to. Ignores `options.ports`.
    Reader(ibv_context* context, unsigned port, const Options& options = {});
    Reader(Reader&& other) noexcept;
    Reader& operator=(Reader&& other) noexcept;
    ~Reader();

    /// The chosen ports as they are now, without querying any.
    std::vector<PortName> ports();

    /// Returns within the timeout. A device that has not answered by then has only `errors()`, and is not
    /// asked again until it answers.
    Snapshot snapshot();

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace ibpma
