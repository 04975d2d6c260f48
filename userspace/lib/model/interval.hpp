// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "model/record.hpp"
#include "model/traffic.hpp"

namespace ibpma {

/// One port in two records, which must outlive it. The only place that decides whether there is a rate.
class Interval {
public:
    /// `before` is null for a port that the earlier record lacks.
    Interval(const PortRecord* before, const PortRecord& after);

    const PortRecord* before() const { return before_; }
    const PortRecord& port() const { return *after_; }

    /// Empty also when a stalled read leaves the moment of either sample in doubt.
    std::optional<double> seconds() const;

    std::optional<std::uint64_t> increase(std::string_view counter) const;
    std::optional<std::uint64_t> increase(const Counter& counter) const;
    std::optional<Wide> increase(Traffic traffic) const;

    template <class What>
    std::optional<double> per_second(const What& what) const {
        const auto amount = increase(what);
        const auto length = seconds();
        if (!amount || !length)
            return std::nullopt;
        return static_cast<double>(*amount) / *length;
    }

    /// For rx_bytes or tx_bytes: the share of the link's data rate.
    std::optional<double> utilization(Traffic traffic) const;

    /// New counts over the standard error counters that have an increase.
    struct NewErrors {
        std::uint64_t count = 0;
        bool complete = true; // false if some have none, which makes `count` a lower bound
    };
    std::optional<NewErrors> new_errors() const;

    /// Whether the samples are so close that sysfs may have answered both from one cached reading.
    bool within_cache(Source source) const;

private:
    const PortRecord* before_;
    const PortRecord* after_;
};

/// One for each port of `after`, in its order.
std::vector<Interval> intervals(const Record& before, const Record& after);

} // namespace ibpma
