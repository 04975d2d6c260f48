// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include "local/probe.hpp"

namespace ibpma::local {

/// The facts about a port other than its counters.
struct LinkFacts {
    Link link;
    std::optional<std::uint64_t> guid;
    std::optional<std::uint16_t> lid;
    HostPort host;
    std::vector<Fault> faults;
    std::vector<std::string> netdevs; // As in ProbeCall.
};

class LinkFiles {
public:
    explicit LinkFiles(const PortContext& port);

    /// Makes the next read open every file again, because the device has changed.
    void reopen();
    /// Makes the next read look for the netdev again, unless the last one found is still there.
    void recheck_netdev();

    /// Uses the netlink reply, if there is one, and reads files for the rest.
    LinkFacts read(const ProbeCall& call, const std::optional<netlink::PortReply>& reply);

private:
    Link read_rate(const Attempt& attempt, const HostPort& host);
    Link read_ethernet_speed(const Attempt& attempt, const LinkFacts& facts);
    void add_netdevs(const Attempt& attempt, LinkFacts& facts) const;
    std::string netdev_folder(const std::string& name) const {
        return port_.settings.root + "/class/net/" + name;
    }

    const PortContext& port_;
    sysfs::File state_;
    sysfs::File physical_state_;
    sysfs::File rate_;
    sysfs::File link_layer_;
    sysfs::File gid_;
    sysfs::File lid_;
    std::optional<std::string> netdev_;

    Link link_; // As it was when the rate was last read.
    bool rate_failed_ = false;
    Clock::time_point rate_read_at_;
};

} // namespace ibpma::local
