// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <functional>
#include <vector>

#include "fabric/topology.hpp"
#include "mad/port_query.hpp"

namespace ibpma::cli {

struct SweepHooks {
    /// Polled often. Once true, the sweep ends within a third of the timeout, with the rest unreadable.
    std::function<bool()> stop{};
    /// Called as each node is done.
    std::function<void(size_t ports_done, size_t ports)> progress{};
};

/// Reads every connected port of one topology, again and again.
class Sweeper {
public:
    Sweeper(const Topology& topology, mad::Wanted wanted);

    /// The ports come in the same order each time. Each hole is in the record's `errors`.
    Record sweep(mad::Exchange& exchange, const SweepHooks& hooks = {});

private:
    /// One LID: a switch, or one port of an adapter.
    struct Station {
        mad::Pma pma;
        size_t first = 0; // its run of `ports_`
        size_t count = 0;
        NodeInfo node;
        std::uint64_t port_guid = 0;
        PortInfo management;
        std::string usurped{}; // if another node was last seen at its LID, what to say
    };

    void add_node(const Topology& topology, const Topology::Node& node);
    void read_counters(mad::Exchange& exchange, Record& record, const SweepHooks& hooks);
    void check_identities(mad::Exchange& exchange, Record& record, const SweepHooks& hooks);
    bool check_some(mad::Exchange& exchange, const std::vector<Station*>& stations, const SweepHooks& hooks);
    void refresh_links(mad::Exchange& exchange, Record& record, const SweepHooks& hooks);
    void list_holes(Record& record) const;

    mad::Wanted wanted_;
    bool from_cache_;
    bool swept_ = false;
    std::vector<Station> stations_;
    std::vector<PortRecord> ports_;                        // all but the counters
    std::vector<std::optional<std::uint64_t>> link_downs_; // when each port's state was read
    std::vector<Problem> gaps_;                            // in the topology itself
};

} // namespace ibpma::cli
