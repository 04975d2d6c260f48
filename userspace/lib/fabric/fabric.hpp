// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Reads remote ports: one node, or a whole fabric. This header shows no MAD.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <ibpma/reader.hpp>

#include "fabric/site_files.hpp"
#include "fabric/target.hpp"
#include "model/record.hpp"

namespace ibpma::mad {
class Exchange;
class SubnetPace;
} // namespace ibpma::mad

namespace ibpma::fabric {

/// The counters that a user named, and the attributes that hold them.
struct Selection {
    /// A word that names only lanes or details adds those to `wanted`. Throws Error (invalid_argument) for a
    /// word that names no counter.
    explicit Selection(std::vector<std::string> words = {}, Wanted wanted = {});

    std::vector<std::string> words;
    CounterFilter filter;
    Wanted wanted;
};

class Sweeper;
struct LocalPort;

/// A whole fabric. It holds no descriptor between calls, so it outlives a restart of the adapter.
/// Failures are thrown as Error, and leave it usable.
class Fabric final : public RecordReader {
public:
    /// `cache` names a file from `ibnetdiscover --cache`, which then takes the place of discovery. With
    /// `for_verdict`, the first sweep from a cache also finds where each cable really leads, and each sweep
    /// asks the subnet managers how they stand.
    Fabric(Connection connection, std::string cache, Wanted wanted, bool for_verdict = false);
    ~Fabric() override;

    /// Walks the fabric, or reads the cache again. If that fails or is stopped, the last topology stays.
    void discover(const std::function<bool()>& stop = {});

    /// Reads every port of every switch and every connected adapter port, after a discover() if there has
    /// been none. The order of the ports stays the same until the next discover(). The record's faults are
    /// its holes, and any hole makes it `failed`.
    Record read(const ReadOptions& options) override;
    using RecordReader::read;

    /// Adds a link's health to the last read()'s record, which has a flag in `chosen` for each port. This is
    /// the only function that sends vendor MADs.
    void add_link_health(Record& record, const std::vector<bool>& chosen) const;

    /// Adds to the last read()'s record how the switches route between the chosen adapters.
    void add_routes(Record& record, const std::vector<bool>& chosen) const;

    /// The site's names by node GUID, as of the last discover().
    const NameMap& names() const { return names_; }

private:
    mad::Exchange open(LocalPort local) const;

    Connection connection_;
    std::string cache_;
    Wanted wanted_;
    bool for_verdict_;
    NameMap names_;
    std::shared_ptr<mad::SubnetPace> pace_;
    std::unique_ptr<Sweeper> sweeper_;
};

/// Some ports of one node, or of each of a host's adapters.
struct NodeRequest {
    Connection connection;
    Target target;
    PortList ports; // With none given: every port of a switch, or the adapter's port that has the LID.
    Selection selection;
    bool sum = false; // Gives one port, numbered kAllPorts, with the sums.
};

/// A record is `failed` if any of its ports has a read error. Throws Error for an unknown node or port.
std::unique_ptr<RecordReader> open_node(const NodeRequest& request);

/// Puts after each local port the port at the far end of its cable, or says in its faults why it cannot.
/// The record becomes `failed` if no peer was read, or if that of an active or named port was not.
void add_peers(Record& record, const Options& options, const Connection& connection, Wanted wanted);

/// What became of one counter that was to be cleared.
struct Clearing {
    enum class Result : std::uint8_t {
        cleared,
        kept,    // The firmware did not clear the counter.
        unknown, // The counter could not be read back, or it counts too fast to tell.
    };

    std::string counter;
    Count last;
    std::optional<std::uint64_t> now;
    Result result = Result::unknown;
};

struct ResetReport {
    Record last; // The named counters before the reset. Whatever went wrong is in each port's faults.
    std::vector<std::vector<Clearing>> clearings; // One list for each port.

    /// True if each of the port's named counters was seen to be cleared, and false if one was seen not to be.
    std::optional<bool> all_cleared(size_t port) const;
};

/// Reads the ports, clears the selected counters of those that answered, and reads them back.
/// Only this and the next function write to a device. It throws Error (invalid_argument) rather than send
/// from a plane, whose own agent may clear the counters of every plane, or guess which node or ports are
/// meant.
ResetReport reset_counters(const NodeRequest& request);

/// Clears just the counters that each of these ports of a sweep has. A node that does not say who it is stays
/// as it was.
ResetReport reset_counters(const Connection& connection, const std::vector<PortRecord>& ports);

} // namespace ibpma::fabric
