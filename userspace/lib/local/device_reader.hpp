// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Reads one device, taking each counter from the best source that has it.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "local/drivers.hpp"
#include "local/hw_counters.hpp"
#include "local/link_files.hpp"
#include "local/mad_counters.hpp"
#include "local/stock_files.hpp"

namespace ibpma::local {

/// When a read began and ended.
struct Span {
    Clock::time_point begin;
    Clock::time_point end;
};

class PortReader {
public:
    /// The settings and the device must outlive this object.
    PortReader(const Settings& settings, const Device& device, unsigned port);

    unsigned number() const { return port_; }
    NetlinkCounters& netlink() { return netlink_; }

    /// Lists the port's folders again if `device_changed`, or if there is a sign that they have.
    void refresh(const DeviceList& list, bool device_changed, bool after_uevent, Clock::time_point now);

    /// Completes a record that holds what netlink gave, if anything, during `netlink_span`.
    void read(const Attempt& attempt, const std::optional<netlink::PortReply>& reply, Span netlink_span,
              PortRecord& record);

    /// Adds any counters that need a MAD. Returns false if they came too late to share the record's
    /// timestamp.
    bool read_by_mad(const Attempt& attempt, Clock::time_point deadline, PortRecord& record);

    void rest() { mad_.rest(); }

    /// Fills `passed_over`.
    void explain(const std::string& netlink_failure, PortRecord& record) const;

private:
    bool has_module() const { return netlink_.has_module() || hw_.has_module(); }
    bool changed_with_uevent(const DeviceList& list, Clock::time_point now);
    void plan();
    void read_device_counters(const Attempt& attempt, PortRecord& record);
    void read_counters(const Attempt& attempt, Span netlink_span, PortRecord& record);

    const Settings* settings_;
    const Device* device_;
    unsigned port_;
    std::string folder_;
    sysfs::FolderWatch folders_;
    LinkFiles link_;
    NetlinkCounters netlink_;
    HwFiles hw_;
    std::optional<HwFiles> device_hw_; // The first port carries the counters of the whole device.
    StockFiles stock_;
    MadCounters mad_;
    sysfs::File lifespan_;
    std::uint64_t module_inode_ = 0;
    std::optional<std::uint64_t> unprobed_;
    bool probed_since_listing_ = false; // The module adds a late counter's file without a uevent.
    std::array<std::uint64_t, 4> landmarks_{};
    Clock::time_point settles_at_;
    bool settled_ = false;
    bool live_ = false;
    Driver driver_;
    std::string clear_policy_;
    bool pma_in_reach_ = false;
    bool planned_ = false;
};

/// A port's record with nothing read yet.
PortRecord blank_record(const Device& device, unsigned port);

/// A worker thread reads one whole device, so a read that hangs costs that device and no other.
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
    void refresh(const DeviceList& list, Clock::time_point now);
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
