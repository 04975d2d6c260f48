// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What a port did between two readings.
#pragma once

#include "model/match.hpp"

namespace ibpma {

/// Why a counter has no rate.
enum class NoRate : std::uint8_t {
    replaced,
    saturated,
    stale,
    first_reading,
    changed_source,
    new_epoch,
    cached,
    // These four leave a part of the increase known.
    lost_counts,
    reset,
    wrapped,
    cleared,
    // These three leave the increase known, but not the time that it took.
    slow_read,
    cache_age,
    down,
};

std::string_view to_string(NoRate reason);

/// What one counter did.
struct Step {
    const Value* after = nullptr;
    const Value* before = nullptr; // Null unless it is of the same source and epoch.
    double seconds = 0;            // Between the two reads of its source.
    std::optional<NoRate> why{};   // Why it has no rate.
    /// The module may have cleared it meanwhile. That loses a moment's counts, too few to spoil a rate.
    bool spans_clear = false;
    /// Both values are fresh and in order, and of one counter of events. So even a reset or a stuck value
    /// leaves a lower bound.
    bool proves_rise = false;
    Source source = Source::counters;

    std::optional<std::uint64_t> increase() const;
    /// The increase or, where only some of it was seen, a lower bound. It has no value if nothing is known.
    Count rise() const;
    std::optional<double> per_second() const;
    bool stepped_back() const;
};

/// One port in two readings, which must outlive the Interval.
class Interval {
public:
    /// `before` is null for a port that the earlier record lacks.
    /// With `of_totals`, both are a job's totals, which do not say when a lossy one lost its counts.
    Interval(const PortRecord* before, const PortRecord& after, bool of_totals = false);

    /// Null unless the port's counters have gone on counting, and the readings are in the right order.
    const PortRecord* before() const { return before_; }
    const PortRecord& port() const { return *after_; }

    /// Empty also when a stalled read leaves the moment of either reading in doubt.
    std::optional<double> seconds() const;

    /// One for each of the port's values, in their order.
    const std::vector<Step>& steps() const { return steps_; }
    const Step* find(std::string_view counter) const;
    /// Why one of the counters behind this traffic has no rate.
    std::optional<NoRate> why_no_rate(Traffic traffic) const;
    /// Drops the other counters' steps. A reset that they showed still counts.
    void keep_only(const CounterFilter& filter);

    std::optional<std::uint64_t> increase(std::string_view counter) const;
    std::optional<Wide> increase(Traffic traffic) const;
    /// The sum is a lower bound if some counters of the group have no increase.
    Count increase(Group group) const;

    std::optional<double> per_second(std::string_view counter) const;
    std::optional<double> per_second(Traffic traffic) const;

    /// The share of the link's data rate that rx_bytes or tx_bytes took.
    std::optional<double> utilization(Traffic traffic) const;
    /// The share of the link's data rate that was lost to waiting, if the length of a tick is known.
    std::optional<double> wait_share() const;

private:
    std::optional<NoRate> decide(Step& step, const Value* earlier, bool was_reset) const;
    std::optional<double> sure_seconds(const Span& from, const Span& to) const;
    bool could_go_round(const CounterKind& kind, double seconds) const;
    bool is_sum(Source source) const;
    bool has_false_zero(const Value& earlier, const Value& value) const;
    std::optional<double> share_of_link(std::optional<double> bytes_per_second) const;

    const PortRecord* before_;
    const PortRecord* after_;
    bool replaced_;
    bool of_totals_;
    std::vector<Step> steps_;
    std::vector<const Value*> vanished_; // What only the earlier reading has.
};

/// The time between two readings of a port. Within one boot it is monotonic, and else by the wall clock.
Clock::duration elapsed(const PortRecord& before, const PortRecord& after);

/// Whether both have a time on the same monotonic clock.
bool share_clock(const Moment& before, const Moment& after);

/// The time between two records, whatever ports they have.
Clock::duration elapsed(const Moment& before, const Moment& after);

/// The share of the link's data rate that waiting at this pace loses, if the length of a tick is known.
std::optional<double> wait_share(const Link& link, double ticks_per_second);

/// There is one Interval for each port of `after`, in its order.
std::vector<Interval> intervals(const Record& before, const Record& after);

/// The ports whose traffic adds up to that of the whole record, with no plane counted twice. There is none if
/// a port that belongs in the sum has gone, or may be one that could not be listed.
std::vector<Interval> terms_of_sum(const Record& before, const Record& after);

/// Copies into `after` the faults that only `before` has, since they too leave holes in the rates.
void inherit_faults(const Record& before, Record& after);

} // namespace ibpma
