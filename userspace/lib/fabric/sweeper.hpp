// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include "fabric/confirmation.hpp"

namespace ibpma::fabric {

/// Reads the ports of one topology, again and again.
class Sweeper {
public:
    /// `earlier` is the sweeper of the topology before this one, if there was one.
    Sweeper(const Topology& topology, Wanted wanted, NameMap names = {}, const Sweeper* earlier = nullptr);

    /// The ports come in the same order each time. Each hole is one of the record's faults.
    /// With `directed`, no subnet management is routed by LID.
    Record sweep(mad::Exchange& exchange, const ReadOptions& hooks = {}, bool directed = false);

    /// Gives the links alone, by directed routes, where no counter can be asked for.
    Record list_links(mad::Exchange& exchange, const ReadOptions& hooks, const Fault& why);

    /// Makes the next sweep find where each cable leads.
    void doubt_cables() { cables_in_doubt_ = true; }

    const Layout& layout() const { return layout_; }

private:
    bool links_went_down(const Record& record);
    void read_counters(mad::Exchange& exchange, Record& record, Confirmation& confirmation,
                       const ReadOptions& hooks);
    void list_holes(Record& record) const;

    Layout layout_;
    Wanted wanted_;
    size_t sweeps_ = 0;
    bool cables_in_doubt_ = false;
    std::vector<std::optional<std::uint64_t>> downs_; // Each port's link_downed, as last read.
};

} // namespace ibpma::fabric
