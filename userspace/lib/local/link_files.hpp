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
    /// The settings and the device must outlive this object.
    LinkFiles(const Settings& settings, const Device& device, unsigned port, const std::string& folder);

    /// Makes the next read open every file again, because the device has changed.
    void reopen();
    /// Makes the next read look for the netdev again, unless the last one found is still there.
    void recheck_netdev();

    /// Uses the netlink reply, if there is one, and reads files for the rest.
    void read(const Attempt& attempt, const std::optional<netlink::PortReply>& reply, PortRecord& record);

private:
    struct Speeds {
        std::optional<std::uint64_t> nominal{};
        std::optional<std::uint64_t> data{};
        LinkMode mode{};
    };

    Speeds read_rate(const Attempt& attempt, const PortRecord& record);
    Speeds read_ethernet_speed(const Attempt& attempt, bool netdev_in_sight, const PortRecord& record);

    const Settings* settings_;
    const Device* device_;
    unsigned port_;
    sysfs::File state_;
    sysfs::File physical_state_;
    sysfs::File rate_;
    sysfs::File link_layer_;
    sysfs::File gid_;
    std::optional<std::string> netdev_;

    Speeds speeds_;
    bool speeds_failed_ = false;
    std::optional<unsigned> state_at_speeds_;
    Clock::time_point speeds_read_at_;
};

} // namespace ibpma::local
