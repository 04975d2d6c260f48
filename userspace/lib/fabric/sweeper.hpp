// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <vector>

#include "fabric/topology.hpp"
#include "mad/pma.hpp"

namespace ibpma::fabric {

/// Reads every connected port of one topology, again and again.
class Sweeper {
public:
    Sweeper(const Topology& topology, Wanted wanted);

    /// The ports come in the same order each time. Each hole is in the record's `errors`.
    Record sweep(mad::Exchange& exchange, const Reading& hooks = {});

private:
    /// Whatever has one LID: a switch, or one port of an adapter.
    struct Station {
        mad::Pma pma;
        size_t first = 0; // Where the station's ports start in `ports_`.
        size_t count = 0;
        mad::NodeInfo node;
        std::uint64_t port_guid = 0;
        mad::PortInfo management;
        std::string usurped{}; // The message to give if another node was last seen at this LID.
    };

    void add_node(const Topology& topology, const Topology::Node& node);
    void read_counters(mad::Exchange& exchange, Record& record, const Reading& hooks);
    void check_identities(mad::Exchange& exchange, Record& record, const Reading& hooks);
    bool check_some(mad::Exchange& exchange, const std::vector<Station*>& stations, const Reading& hooks);
    void refresh_links(mad::Exchange& exchange, Record& record, const Reading& hooks);
    void list_holes(Record& record) const;

    Wanted wanted_;
    bool from_cache_;
    bool swept_ = false;
    std::vector<Station> stations_;
    std::vector<PortRecord> ports_;                        // Everything but the counters.
    std::vector<std::optional<std::uint64_t>> link_downs_; // Each port's link_downed when its state was read.
    std::vector<Problem> gaps_;                            // What the topology itself lacks.
};

} // namespace ibpma::fabric
