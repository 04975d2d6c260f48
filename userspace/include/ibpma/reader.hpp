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

/// Which sources a Reader may use. `automatic` takes each counter from the best Source that has it.
/// Only `mad` needs privilege: access to /dev/infiniband/umad*.
enum class Route : std::uint8_t { automatic, netlink, sysfs, mad };

/// What a Reader reads. The defaults give every counter of every port.
struct Options {
    /// Each is "mlx5_0", "mlx5_0/1", "mlx5_0:1", a bus address or a netdev, in any case. With none, every
    /// port is read.
    std::vector<std::string> ports{};
    /// An ECMAScript regular expression of at most 1024 characters. A device is never opened or queried if
    /// the expression is found in its name, in any case.
    std::string exclude{};
    /// Each is a counter's name, a shell pattern, or one of rx_bytes, tx_bytes, rx_packets and tx_packets.
    /// With none, every counter is read. Fewer counters can mean fewer queries to the device.
    std::vector<std::string> counters{};
    Route route = Route::automatic;
    /// The folder that holds `class/`, in place of /sys. It implies Route::sysfs.
    std::string sysfs_root{};
    /// How long a snapshot waits for a device, from 1 ms to 24 hours.
    std::chrono::milliseconds timeout{2000};
    /// Adds what a LinkHealth shows, and the counters behind it. That costs firmware up to ten commands a
    /// port.
    bool link = false;
};

struct PortName {
    std::string device;
    unsigned number = 0;

    bool operator==(const PortName&) const = default;
};

/// Reads this host's ports. It needs no privilege, never resets a counter, and never prints or exits.
///
/// Keep one Reader for as long as you poll. It follows devices as they come and go, and it holds files open:
/// all Readers together take at most half of the descriptor limit.
///
/// Several threads may call one Reader, and they then take turns. It reads on threads of its own, which block
/// every signal. A child of fork() may use, replace or destroy its parent's, which starts afresh there.
class IBPMA_API Reader {
public:
    /// Lists the devices, but queries none. Throws Error for a bad option or an unknown port. A host with no
    /// device is not an error.
    explicit Reader(const Options& options = {});
    /// Reads one port of an open verbs device, whatever it has been renamed to, and ignores `options.ports`.
    /// The context is not used after the call. Throws Error as above, and for a null context.
    Reader(ibv_context* context, unsigned port, const Options& options = {});
    /// A Reader that was moved from may only be assigned to or destroyed.
    Reader(Reader&& other) noexcept;
    Reader& operator=(Reader&& other) noexcept;
    /// Does not wait for a read that hangs.
    ~Reader();

    /// The chosen ports as they are now, without querying any. In a child of fork(), the first call throws
    /// Error if a port that was chosen by name has gone.
    std::vector<PortName> ports();

    /// Reads every chosen port, and returns within the timeout. It throws only std::bad_alloc.
    ///
    /// A port whose device has not answered by then has `errors()` and no counters. That device is not asked
    /// again until its read returns. A file that fails is tried less and less often, down to once a minute.
    Snapshot snapshot();

    /// The snapshots that begin and end a job. Where sysfs caches counters, they wait for up to a second
    /// until it has stopped answering from this Reader's last read. The first is taken again if a slow device
    /// let the other ports' counters grow old.
    Snapshot first_snapshot();
    Snapshot last_snapshot();

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace ibpma
