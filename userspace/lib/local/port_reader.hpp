// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <optional>
#include <string>

#include "local/device.hpp"
#include "local/hw_files.hpp"
#include "local/link_files.hpp"
#include "local/mad_counters.hpp"
#include "local/netlink_counters.hpp"
#include "local/settings.hpp"
#include "local/stock_files.hpp"

namespace ibpma::local {

/// When a read began and ended.
struct Span {
    Clock::time_point begin;
    Clock::time_point end;
};

/// One port: takes each counter from the first source that has it.
class PortReader {
public:
    /// Both must outlive it.
    PortReader(const Settings& settings, const Device& device, unsigned port);

    unsigned number() const { return port_; }
    NetlinkCounters& netlink() { return netlink_; }

    /// Lists the port's folders again if `host_changed` or, in a tree with no events, if one has changed.
    void refresh(bool host_changed, bool watch_folders);

    /// Completes a record that holds what netlink gave, if anything, during `netlink_span`.
    void read(const Attempt& attempt, const std::optional<netlink::PortReply>& reply, Span netlink_span,
              PortRecord& record);

    /// Adds what comes by MAD, if anything, by the deadline. False if it came too late to share a timestamp.
    bool read_by_mad(const Attempt& attempt, Clock::time_point deadline, PortRecord& record);

    /// Fills `passed_over`.
    void explain(const std::string& netlink_failure, PortRecord& record) const;

private:
    bool has_module() const { return netlink_.has_module() || hw_.has_module(); }
    bool counts_flits() const;
    void read_counters(const Attempt& attempt, Span netlink_span, PortRecord& record);

    const Settings* settings_;
    const Device* device_;
    unsigned port_;
    std::string folder_;
    sysfs::FolderWatch folders_;
    LinkFiles link_;
    NetlinkCounters netlink_;
    HwFiles hw_;
    StockFiles stock_;
    MadCounters mad_;
    sysfs::File lifespan_;
    std::uint64_t module_inode_ = 0;
    bool flits_ = false;
    bool planned_ = false;
};

} // namespace ibpma::local
