// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "local/hw_layout.hpp"
#include "model/backoff.hpp"
#include "model/counter_filter.hpp"
#include "netlink/socket.hpp"

namespace ibpma::local {

/// One port's hw_counters by netlink.
class NetlinkCounters {
public:
    explicit NetlinkCounters(const CounterFilter& filter) : filter_(&filter) {}

    /// False while backing off, and once it is known that the reply holds nothing that is wanted.
    bool due(Clock::time_point now) const { return worth_asking_ && backoff_.due(now); }

    /// Adds the reply's counters to the record. Returns false if it is a failure, which `fail` must follow.
    bool take(const netlink::Reply& reply, PortRecord& record);

    /// `has_statistics` tells a driver's fault from a port that simply has none.
    void fail(int error, bool has_statistics, Clock::time_point now);

    /// Every name in the last reply; none after a failure.
    const std::vector<std::string>& names() const { return names_; }
    /// Whether `names` has changed since this was last called.
    bool names_changed() { return std::exchange(names_changed_, false); }
    bool has_module() const { return layout_.has_module(); }
    /// Empty unless the last request failed.
    const std::string& failure() const { return failure_; }

private:
    void set_names(std::vector<std::string> names);

    const CounterFilter* filter_;
    std::vector<std::string> names_;
    HwLayout layout_;
    Backoff backoff_;
    std::string failure_;
    bool worth_asking_ = true;
    bool names_changed_ = false;
};

} // namespace ibpma::local
