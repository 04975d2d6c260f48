// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <deque>

#include "local/choose.hpp"
#include "local/probes/link_files.hpp"

namespace ibpma::local {

/// Reads one port, and follows changes to its folders.
class PortReader {
public:
    /// The settings and the device must outlive this object.
    PortReader(const Settings& settings, const Device& device, unsigned number);
    PortReader(const PortReader&) = delete;
    PortReader& operator=(const PortReader&) = delete;

    unsigned number() const { return context_.number; }
    Chooser& chooser() { return chooser_; }

    /// Lists the port's folders again if `device_changed`, or if there is a sign that they have.
    void refresh(const DeviceList& list, bool device_changed, bool after_uevent, Clock::time_point now);

    /// Completes a blank record, with what netlink gave for its counters and its link, if anything.
    void read(const ProbeCall& call, Probed by_netlink, const std::optional<netlink::PortReply>& reply,
              PortRecord& record);

private:
    bool changed_with_uevent(const DeviceList& list, Clock::time_point now);

    PortContext context_;
    sysfs::FolderWatch folders_;
    LinkFiles link_;
    Chooser chooser_;
    std::optional<std::uint64_t> unprobed_;
    bool probed_since_listing_ = false; // The module adds a late counter's file without a uevent.
    std::array<std::uint64_t, 4> watched_inodes_{};
    Clock::time_point settles_at_;
    bool settled_ = false;
};

/// The device's ports with nothing read yet.
std::vector<PortRecord> blank_records(const Device& device);

/// A worker thread reads one whole device, so a read that hangs costs that device and no other.
class DeviceReader {
public:
    DeviceReader(std::shared_ptr<const Settings> settings, Device device);
    DeviceReader(const DeviceReader&) = delete;
    DeviceReader& operator=(const DeviceReader&) = delete;

    const Device& device() const { return device_; }
    std::deque<PortReader>& ports() { return ports_; }

    std::vector<PortRecord> read(const DeviceList& list, Progress& progress);

private:
    struct NetlinkAnswer {
        Probed counters;
        std::optional<netlink::PortReply> link;
    };

    void refresh(const DeviceList& list, Clock::time_point now);
    std::vector<netlink::Reply> exchange(const std::vector<netlink::Request>& requests) const;
    std::vector<NetlinkAnswer> read_netlink(const ProbeCall& call);

    std::shared_ptr<const Settings> settings_;
    Device device_;
    std::deque<PortReader> ports_;
    sysfs::File node_guid_;
    sysfs::File board_id_;
    sysfs::File firmware_;
    sysfs::File hca_type_;
    sysfs::FolderWatch folder_;
    Backoff link_backoff_;
    std::optional<EventCount> listed_at_;
};

} // namespace ibpma::local
