// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The order of sources. This is the only code that decides which probe gives a port's counters.
#pragma once

#include "local/probes/hw_counters.hpp"
#include "local/probes/mad_counters.hpp"
#include "local/probes/stock_files.hpp"

namespace ibpma::local {

class Chooser {
public:
    explicit Chooser(const PortContext& port);

    /// A device asks netlink for all of its ports at once, so that probe is the caller's to run.
    NetlinkCounters& netlink() { return netlink_; }

    /// Lists the port's folders. `live` says that they are a kernel's own.
    void list(sysfs::FolderWatch& watch, bool live);

    /// Gives a port that has its link the counters of the best sources, and the facts that come with them.
    void read(const ProbeCall& call, Probed by_netlink, PortRecord& port, HostPort host);

    /// Why the last read did not use each source that is better than the one that it did use.
    std::vector<Problem> passed_over(const std::string& netlink_failure) const;

private:
    void plan();
    bool has_module() const;
    Wanted wanted_by_mad(const PortRecord& port, const HostPort& host, bool pma_in_reach) const;
    void read_by_mad(const ProbeCall& call, Wanted wanted, PortRecord& port, const HostPort& host);

    const PortContext& port_;
    NetlinkCounters netlink_;
    HwFiles hw_;
    StockFiles stock_;
    MadCounters mad_;
    std::vector<std::unique_ptr<Probe>> extras_;
    sysfs::File lifespan_;
    Driver driver_;
    bool live_ = false;
    bool planned_ = false;
    std::optional<Source> best_;
    std::string mad_failure_;
};

} // namespace ibpma::local
