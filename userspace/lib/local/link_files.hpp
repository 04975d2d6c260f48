// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <optional>
#include <string>

#include "local/inventory.hpp"
#include "sysfs/parse.hpp"

namespace ibpma::local {

/// Reads the facts about a port other than its counters: state, rate, link layer, GUID and netdev.
class LinkFiles {
public:
    /// The device must outlive this object.
    LinkFiles(const Device& device, unsigned port, std::string port_folder);

    /// Makes the next read open every file again, because something on the host has changed.
    void reopen();

    /// Uses the netlink reply, if there is one, and reads files for the rest.
    void read(const Attempt& attempt, const std::optional<netlink::PortReply>& reply, PortRecord& record);

private:
    std::string find_netdev(const Attempt& attempt) const;
    void read_rate(const Attempt& attempt, bool by_netlink, PortRecord& record);

    const Device* device_;
    unsigned port_;
    std::string folder_;
    sysfs::File state_;
    sysfs::File physical_state_;
    sysfs::File rate_;
    sysfs::File link_layer_;
    sysfs::File gid_;
    std::optional<std::string> netdev_;

    std::optional<sysfs::LinkRate> last_rate_;
    std::optional<unsigned> state_at_rate_;
    Clock::time_point rate_read_at_;
};

} // namespace ibpma::local
