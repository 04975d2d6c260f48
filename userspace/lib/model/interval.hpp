// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What a port did between two readings.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "model/record.hpp"

namespace ibpma {

/// Why a counter has no rate.
enum class NoRate : std::uint8_t {
    replaced,
    saturated,
    stale,
    first_reading,
    changed_source,
    lost_counts,
    cached,
    reset,
    wrapped,
    cleared,
    // These three leave the increase known, but not the time that it took.
    slow_read,
    cache_age,
    down,
};

std::string_view to_string(NoRate reason);

/// One port in two records, which must outlive the Interval.
class Interval {
public:
    /// `before` is null for a port that the earlier record lacks.
    Interval(const PortRecord* before, const PortRecord& after);

    /// Null unless the two readings are of one series and in the right order.
    const PortRecord* before() const { return before_; }
    const PortRecord& port() const { return *after_; }

    /// Empty also when a stalled read leaves the moment of either reading in doubt.
    std::optional<double> seconds() const;

    /// Decides whether a counter of port() has a rate. Every other member follows this decision.
    std::optional<NoRate> why_no_rate(const Counter& counter) const;

    /// Whether the module may have cleared the counter meanwhile. That loses a moment's counts, which is too
    /// little to spoil a rate.
    bool spans_clear(const Counter& counter) const;

    std::optional<std::uint64_t> increase(std::string_view counter) const;
    std::optional<std::uint64_t> increase(const Counter& counter) const;
    /// The increase or, where only some of it was seen, a lower bound. It has no value if nothing is known.
    Count rise(const Counter& counter) const;
    std::optional<Wide> increase(Traffic traffic) const;
    /// The sum is a lower bound if some counters of the group have no increase.
    Count increase(Group group) const;

    std::optional<double> per_second(std::string_view counter) const;
    std::optional<double> per_second(const Counter& counter) const;
    std::optional<double> per_second(Traffic traffic) const;

    /// The share of the link's data rate that rx_bytes or tx_bytes took.
    std::optional<double> utilization(Traffic traffic) const;

    /// The share of the link's data rate that was lost to waiting. Empty unless the length of a tick is
    /// known.
    std::optional<double> wait_share() const;

private:
    bool within_cache(Source source, unsigned lifespans) const;
    bool wraps(const CounterKind& kind, Source source) const;
    bool could_go_round(const CounterKind& kind) const;
    void find_resets();

    const PortRecord* before_;
    const PortRecord* after_;
    bool replaced_;
    unsigned reset_origins_ = 0; // A bit for each Origin of which one of the hardware's counters fell.
};

/// Copies into `after` the problems that only `before` has, since they too leave holes in the rates.
void inherit_problems(const Record& before, Record& after);

/// Pairs the ports of two records. There is one Interval for each port of `after`, in its order.
std::vector<Interval> intervals(const Record& before, const Record& after);

} // namespace ibpma
