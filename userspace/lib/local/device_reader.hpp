// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "local/inventory.hpp"
#include "local/port_reader.hpp"

namespace ibpma::local {

/// A port's record with nothing read yet.
PortRecord blank_record(const Device& device, unsigned port);

/// One device: the unit that is read on a worker, and that is given up on when it hangs.
class DeviceReader {
public:
    DeviceReader(std::shared_ptr<const Settings> settings, Device device);
    DeviceReader(const DeviceReader&) = delete;
    DeviceReader& operator=(const DeviceReader&) = delete;

    const Device& device() const { return device_; }

    std::vector<PortRecord> read(const DeviceList& list, Progress& progress);

private:
    using LinkReplies = std::vector<std::optional<netlink::PortReply>>;

    bool read_once(const DeviceList& list, Progress& progress, Clock::time_point mad_deadline,
                   std::vector<PortRecord>& records);
    void refresh(const EventCount& events);
    void read_identity(const Attempt& attempt, std::vector<PortRecord>& records);
    std::vector<netlink::Reply> exchange(const std::vector<netlink::Request>& requests) const;
    Span read_netlink(Clock::time_point now, std::vector<PortRecord>& records, LinkReplies& links);

    std::shared_ptr<const Settings> settings_;
    Device device_;
    std::deque<PortReader> ports_;
    sysfs::File node_guid_;
    sysfs::File board_id_;
    sysfs::File firmware_version_;
    sysfs::File hca_type_;
    sysfs::FolderWatch folder_;
    Backoff link_backoff_;
    std::optional<EventCount> listed_at_;
    size_t expected_counters_ = 0;
};

} // namespace ibpma::local
