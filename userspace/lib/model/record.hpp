// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// One reading of some ports. Every source fills a Record, and every writer prints one.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <ibpma/counter.hpp>

#include "model/amount.hpp"
#include "model/counter_table.hpp"
#include "model/link.hpp"

namespace ibpma {

using Clock = std::chrono::steady_clock;

/// Two readings of a port can be subtracted only if their Series are equal.
struct Series {
    // A local device gets a new index and a new sysfs folder whenever its driver registers it.
    std::uint32_t device_index = 0;
    std::uint64_t folder_inode = 0;
    std::uint64_t folder_birth = 0;
    // A reloaded module starts its totals again.
    std::uint64_t module_inode = 0;
    // A remote node is known by its GUID or else its LID. Other capabilities mean other counter widths.
    std::uint64_t remote_node = 0;
    std::uint64_t capabilities = 0;

    auto operator<=>(const Series&) const = default; // NOLINT(modernize-use-nullptr): it sees a hidden 0.
};

/// The port number that stands for the sum of a node's ports.
inline constexpr unsigned kAllPorts = 255;

/// The far end of a cable.
struct Peer {
    std::string node;
    std::optional<std::uint64_t> guid;
    std::optional<std::uint16_t> lid;
    unsigned port = 0;
    std::string label{}; // As in PortRecord.
};

/// One port at one moment. A field whose value is unknown stays empty.
struct PortRecord {
    // A local port has a device. A remote port has a node, a LID and often a peer.
    std::string device;
    std::string node;
    std::string label; // Takes the place of `node` in text for people, where several nodes have that name.
    bool is_switch = false;
    unsigned port = 0;
    std::optional<std::uint64_t> guid;
    std::optional<std::uint16_t> lid;
    std::optional<Peer> peer;
    std::vector<unsigned> summed_ports; // The ports behind port number kAllPorts.

    // Set for one plane of a multi-plane port, whose own counters include the plane's. It holds that port's
    // label, or is empty if the port is not known. No total may count a plane, as traffic or as a port.
    std::optional<std::string> plane_of;

    std::optional<std::uint64_t> node_guid;
    std::string bus_address;
    std::string netdev;
    std::string board_id;
    std::string firmware_version;
    std::string hca_type;

    std::string link_layer;
    std::optional<unsigned> state;
    std::optional<unsigned> physical_state;
    std::optional<std::uint64_t> rate_bits_per_second; // The nominal rate.
    std::optional<std::uint64_t> data_bits_per_second; // The rate that is left after line coding.
    LinkMode mode;
    LinkModes offered; // What this end supports and has enabled.
    std::optional<unsigned>
        bytes_per_wait_tick; // What the whole link could have sent in a tick of port_xmit_wait.

    std::vector<Counter> counters;
    std::vector<std::string> unread;  // Counters that the port has, and that could not be read.
    unsigned data_unit = 4;           // The bytes in one word of the PMA's data counters.
    bool traffic_from_driver = false; // The port has no PMA, so its driver's counters give the traffic.
    std::uint64_t wrapping = 0; // A mask of the counters that pass their top to 0, where a PMA's would stick.
    std::uint64_t cleared = 0;  // A mask of the counters that the module clears behind this source's back.
    std::vector<Counter> legacy; // The files of counters_ext/, under the standard names.
    std::optional<std::uint64_t> resets;
    std::optional<std::uint64_t> query_errors;
    std::optional<std::uint64_t> losses;       // Rises whenever a lossy counter may have lost counts.
    std::optional<std::uint64_t> clears;       // By the module, on a port that it could clear.
    std::optional<std::uint64_t> unprobed;     // A mask of the counters that have never answered the module.
    std::optional<std::uint64_t> error_source; // An ibpma_error_source.
    std::optional<std::chrono::milliseconds> lifespan; // How long sysfs caches hw_counters.

    std::vector<Problem> errors;
    size_t remarks = 0;               // How many of `errors` only say that a total is too large to show.
    std::vector<Problem> passed_over; // Why each better source was not used.
    std::vector<Problem> unsupported; // Optional attributes that were asked for, and that the PMA lacks.
    bool unreadable = false;          // The port should have counters, and gave none.
    bool unasked = false; // It is unreadable only for want of the reader's own time or descriptors.
    bool gone = false;    // The device was there earlier and is not now. It is unreadable too.

    Series series;
    Clock::time_point taken;       // The middle of the read that gave the traffic counters.
    Clock::duration taken_width{}; // How long that read lasted.
    Clock::duration device_time{}; // How long the whole device took.

    const Counter* find(std::string_view name) const;
    bool remote() const { return device.empty(); }
    bool has_read_errors() const { return errors.size() > remarks; }
    void set_taken(Clock::time_point begin, Clock::time_point end);
};

struct Record {
    std::chrono::system_clock::time_point time;
    std::vector<PortRecord> ports;
    std::vector<Problem> errors; // Problems that belong to no single port.
    bool failed = false;         // Something that the caller asked for could not be read.

    std::string via{}; // The local port, such as "mlx5_0/1", by which remote ports were asked.

    void keep_only(const CounterFilter& filter);
};

/// What a caller can say about one reading. A source ignores the members that mean nothing to it.
struct Reading {
    /// Shortens the time that local devices have to answer.
    std::chrono::milliseconds timeout = std::chrono::milliseconds::max();
    /// A sweep polls this often. Once it is true, the sweep leaves the remaining ports unreadable.
    std::function<bool()> stop{};
    /// A sweep calls this as each node is done.
    std::function<void(size_t ports_done, size_t ports)> progress{};
};

/// This host's ports, one remote node or a whole fabric. One thread at a time may use a source.
class RecordSource {
public:
    virtual ~RecordSource() = default;

    /// A port's faults go into the record. Error is thrown only if nothing could be asked at all.
    virtual Record read(const Reading& reading) = 0;
    Record read() { return read({}); }
};

constexpr bool from_module(Source source) {
    return source == Source::module_netlink || source == Source::module_sysfs;
}

constexpr bool from_driver(Source source) {
    return source == Source::driver_netlink || source == Source::driver_sysfs;
}

/// The name of the best source among the port's counters; empty if it has no counter.
std::string_view source_name(const PortRecord& port);
std::optional<Source> best_source(const PortRecord& port);

/// "mlx5_0/1", or "leaf3/25" for a remote port. A label holds text from a device, so writers must escape it.
std::string port_label(const PortRecord& port);
std::string peer_label(const Peer& peer);

struct Mark {
    std::string_view name;
    bool Counter::*flag;
};

inline constexpr std::array kMarks{Mark{"saturated", &Counter::saturated}, Mark{"stale", &Counter::stale},
                                   Mark{"lossy", &Counter::lossy}};

std::vector<std::string_view> marked_counters(const PortRecord& port, bool Counter::*flag);

/// The counters of one port that add up to one kind of traffic.
struct TrafficTerms {
    std::array<const Counter*, 2> counters{};
    size_t count = 0; // 0 if the port does not count this traffic.
    unsigned scale = 1;

    auto begin() const { return counters.begin(); }
    auto end() const { return counters.begin() + count; }
};

TrafficTerms traffic_terms(const PortRecord& port, Traffic traffic);

Count total(const Counter& counter, unsigned scale = 1);
Count total(const PortRecord& port, Traffic traffic);
Count total(const PortRecord& port, Group group);

/// The total, if it is current and fits in 64 bits.
std::optional<std::uint64_t> traffic_total(const PortRecord& port, Traffic traffic);

/// Adds an error for each total that traffic_total() leaves out for its size. Every source calls this last.
void report_traffic_overflow(PortRecord& port);

} // namespace ibpma
