// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// One reading of some ports. Every source fills a Record, and every writer prints one. A record needs nothing
// else to be judged, and all of it is stored. Whatever is unknown stays empty.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "model/amount.hpp"
#include "model/block.hpp"
#include "model/fault.hpp"
#include "model/link.hpp"
#include "model/physical.hpp"
#include "model/shared.hpp"

namespace ibpma {

using WallClock = std::chrono::system_clock;

/// When and where a record was read. Clock and a Registration mean nothing outside their own boot.
struct Moment {
    WallClock::time_point time{};
    std::string host{};
    std::string boot_id{};
    std::optional<WallClock::time_point> booted{}; // Known only if the ports are that host's own.
    std::chrono::microseconds monotonic{};         // `time` on Clock; 0 if that is unknown.
    std::chrono::microseconds length{};            // How long a host's ports took to read.

    static Moment now(bool own_ports = false);
    bool operator==(const Moment&) const = default;
};

/// Changes whenever a driver registers a device, which starts the device's counters again.
struct Registration {
    // Every network namespace sees the same index, and ib_core gives none twice while it stays loaded.
    std::uint64_t core_inode = 0; // Of ib_core's folder; 0 unless netlink lists the device.
    std::uint64_t index = 0;
    // Each namespace has a folder of its own for the device, so this is second best.
    std::uint64_t folder_inode = 0;
    std::uint64_t folder_birth = 0;

    auto operator<=>(const Registration&) const = default; // NOLINT(modernize-use-nullptr): a hidden 0.
};

/// What is known of a node only if it is one of this host's devices.
struct Adapter {
    Registration registration{};
    std::string bus_address{};
    /// Set if the ports are the planes of another port, whose own counters include theirs. It holds that
    /// port's label, or is empty if the port is not known. No total may count a plane.
    std::optional<std::string> plane_of{};
    std::string board_id{};
    std::string firmware{};
    std::string hca_type{};
    std::chrono::microseconds read_time{};
    /// A virtual function or a sub-function of another of the host's devices, whose cable it shares.
    bool is_virtual = false;

    bool operator==(const Adapter&) const = default;
};

/// A PCI address without its function, which the ports of one adapter have in common.
inline std::string_view slot_of(std::string_view bus_address) {
    return bus_address.substr(0, bus_address.rfind('.'));
}

/// A device of this host, or a switch or an adapter on the fabric.
struct Node {
    std::string name{};
    std::string label{}; // Replaces the name in text for people, where several nodes have that name.
    std::optional<std::uint64_t> guid{};
    bool is_switch = false;
    Shared<Adapter> adapter{}; // Unset for a remote node.
    std::string description{}; // What the node calls itself, if a name map calls it something else.

    const std::string& shown_name() const { return label.empty() ? name : label; }
    const std::string& own_name() const { return description.empty() ? name : description; }
    bool operator==(const Node&) const = default;
};

/// The port number that stands for the sum of a node's ports.
inline constexpr unsigned kAllPorts = 255;

/// Which port of which node. A switch's ports all have the switch's GUID and LID.
struct PortId {
    Shared<Node> node{};
    std::optional<std::uint64_t> guid{};
    unsigned number = 0;
    std::optional<std::uint16_t> lid{};

    bool operator==(const PortId&) const = default;
};

/// The module's account of its own work on a port.
struct ModuleCounts {
    std::optional<std::uint64_t> resets{};
    std::optional<std::uint64_t> query_errors{};
    std::optional<std::uint64_t> losses{};       // Rises whenever a lossy counter may have lost counts.
    std::optional<std::uint64_t> clears{};       // By the module, on a port that it could clear.
    std::optional<std::uint64_t> unprobed{};     // A mask of the counters that have never answered it.
    std::optional<std::uint64_t> error_source{}; // An ibpma_error_source.

    bool operator==(const ModuleCounts&) const = default;
};

/// One of the interfaces in the bond under an Ethernet port.
struct BondMember {
    std::string name{};
    bool up = false;
    std::optional<std::uint64_t> rate{};
    std::map<std::string, std::uint64_t> counters{}; // Its part of each of the sums of the port's netdev.

    bool operator==(const BondMember&) const = default;
};

/// What is known of a port only if it is one of this host's.
struct HostPort {
    std::string link_layer{};
    bool omni_path = false; // Its link layer is called InfiniBand too.
    std::string netdev{};
    std::optional<std::chrono::milliseconds> lifespan{}; // How long sysfs caches hw_counters.
    ModuleCounts module{};
    std::vector<BondMember> members{};
    /// What counters/ shows for the module's errors that are not 0. It outlasts the module.
    std::map<std::string, std::uint64_t> narrow{};

    bool operator==(const HostPort&) const = default;
};

/// What one probe got from one port.
struct Probed {
    std::vector<Block> blocks{};
    std::vector<Fault> faults{};
    std::optional<ModuleCounts> module{};
    Shared<Physical> physical{};       // If set, it replaces the port's.
    std::vector<BondMember> members{}; // The same.
};

/// One port at one moment.
struct PortRecord : PortId {
    Shared<Moment> moment{}; // Its record's, so that two ports can be compared by themselves.
    Span taken{};            // The read that gave its traffic.
    Link link{};
    std::optional<PortId> peer{};
    Shared<HostPort> host{};
    std::vector<unsigned> summed_ports{}; // The ports behind port number kAllPorts.
    std::vector<Block> blocks{};          // At most one for each source, the best first.
    std::vector<Fault> faults{};
    Shared<Physical> physical{}; // Set only if the link's health was asked for.

    bool operator==(const PortRecord&) const = default;

    bool remote() const { return !node->adapter; }
    const std::optional<std::string>& plane_of() const { return node->adapter->plane_of; }
    const std::string& link_layer() const;
    /// The bytes in one word of the PMA's data counters.
    unsigned word_size() const { return host->omni_path ? 8 : 4; }

    /// How long sysfs may go on giving this source's old values.
    std::chrono::milliseconds cache_time(Source source) const;

    /// The source's block, which is added if there is none.
    Block& block(Source source);
    /// Takes over the blocks that are not empty, and the faults. A port with no time gets the first's.
    void add(Probed probed);
    std::vector<const Value*> values() const;
    const Value* find(std::string_view name) const;
    std::optional<double> level(std::string_view gauge) const;
    /// The levels of a gauge that each lane has, from lane 0.
    std::vector<double> lane_levels(std::string_view gauge) const;
    /// `value` must be one of this port's.
    const Block& block_of(const Value& value) const;
    bool has_values() const;
    bool has_unread(const std::function<bool(const CounterKind&)>& fits) const;
    void keep_only(const std::function<bool(const CounterKind&)>& wanted);

    bool has(Cause cause) const;
    /// The faults that people are shown as errors.
    std::vector<Fault> errors() const;
    bool has_read_errors() const;
    bool gone() const { return has(Cause::gone); }
    /// Whether the port should have counters, and gave none.
    bool unreadable() const;
};

/// Which ports were asked for.
struct Scope {
    bool fabric = false;
    std::string via{};                // The local port, such as "mlx5_0/1", by which remote ports were asked.
    std::vector<std::string> named{}; // The local ports, as the user named them; none for all.
    std::string exclude{};
    std::vector<std::string> counters{}; // The words of a CounterFilter.
    std::vector<std::string> others{};   // The bus addresses of the host's adapters that were not chosen.
    bool narrowed = false; // Only some of a fabric's links were chosen, and its JSON lacks the rest.

    bool operator==(const Scope&) const = default;
};

/// A subnet manager, as it describes itself.
struct Manager {
    /// Indexed by `state`.
    static constexpr std::array<std::string_view, 4> kStateNames{"inactive", "discovering", "standby",
                                                                 "master"};

    std::uint64_t guid = 0; // Of its port.
    unsigned state = 0;

    bool is_master() const { return state == 3; }
    bool operator==(const Manager&) const = default;
};

/// What a walk of the forwarding tables covered. The routes that are broken are among the record's faults.
struct Routes {
    std::uint64_t lids = 0;
    std::uint64_t switches = 0;

    bool operator==(const Routes&) const = default;
};

/// The ports share their nodes, and their peers are the links; Graph walks those.
struct Record {
    Shared<Moment> moment{};
    Scope scope{};
    std::vector<PortRecord> ports{}; // A device that has gone stays for a while, as ports that are gone().
    std::vector<Fault> faults{};     // Those that no single port holds.
    bool failed = false;             // Something that the caller asked for could not be read.
    bool is_totals = false;          // The values are increases over a job, and not a reading.
    std::optional<std::vector<Manager>> managers{}; // Those that answered, if they were asked.
    std::optional<Routes> routes{};

    bool operator==(const Record&) const = default;

    /// Gives the record and each of its ports this moment.
    void stamp(const Shared<Moment>& at);
    void keep_only(const CounterFilter& filter);
    /// The longest of the ports'.
    std::chrono::milliseconds cache_time() const;
};

/// The record of a reading that could not be made at all.
Record failed_reading(Scope scope, std::string what, const Error& error);

using PortPointers = std::vector<const PortRecord*>;

/// The port that each of the items is or holds.
template <class Items, class PortOf = std::identity>
PortPointers ports_of(const Items& items, PortOf port_of = {}) {
    PortPointers ports;
    ports.reserve(items.size());
    for (const auto& item : items) {
        if constexpr (std::is_convertible_v<decltype(std::invoke(port_of, item)), const PortRecord&>)
            ports.push_back(&std::invoke(port_of, item));
        else
            ports.push_back(std::to_address(std::invoke(port_of, item)));
    }
    return ports;
}

/// What a caller can say about one read. A source ignores the members that mean nothing to it.
struct ReadOptions {
    /// Shortens the time that local devices have to answer.
    std::chrono::milliseconds timeout = std::chrono::milliseconds::max();
    /// A sweep polls this often. Once it is true, the sweep leaves the remaining ports unreadable.
    std::function<bool()> stop{};
};

/// This host's ports, one remote node or a whole fabric. One thread at a time may use a reader.
class RecordReader {
public:
    virtual ~RecordReader() = default;

    /// A port's faults go into the record. Error is thrown only if nothing could be asked at all.
    virtual Record read(const ReadOptions& options) = 0;
    Record read() { return read({}); }
};

std::optional<Source> source_named(std::string_view name);
/// The name of the best source among the port's counters; empty if it has no counter.
std::string_view source_name(const PortRecord& port);
std::optional<Source> best_source(const PortRecord& port);

/// "mlx5_0", or "leaf3" for a remote port. A label holds text from a device, so writers must escape it.
std::string node_label(const PortId& port);
/// "mlx5_0/1" or "leaf3/25".
std::string port_label(const PortId& port);
/// That of the far end; empty if it is unknown.
std::string peer_label(const PortRecord& port);

/// Whether the port is down and shows no sign of ever having had a cable.
bool is_unused(const PortRecord& port);

std::vector<std::string_view> marked_counters(const PortRecord& port, bool Value::*flag);

/// The counters of one port that add up to one kind of traffic.
struct TrafficTerms {
    std::array<const Value*, 2> values{};
    size_t count = 0; // 0 if the port does not count this traffic.
    unsigned scale = 1;

    auto begin() const { return values.begin(); }
    auto end() const { return values.begin() + count; }
};

/// A driver's counters give the traffic only where there is no PMA to give it.
TrafficTerms traffic_terms(const PortRecord& port, Traffic traffic);

Count total(const Value& value, unsigned scale = 1);
Count total(const PortRecord& port, Traffic traffic);
Count total(const PortRecord& port, Group group);

/// The total, if it is current and fits in 64 bits.
std::optional<std::uint64_t> traffic_total(const PortRecord& port, Traffic traffic);

/// Adds a fault for each total that traffic_total() leaves out for its size. Every reader calls this last.
void report_traffic_overflow(PortRecord& port);

} // namespace ibpma
