// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What ports did over many readings: the totals of a job, and the recent past of a live view.
#pragma once

#include <deque>
#include <map>

#include "model/report.hpp"

namespace ibpma {

/// Bytes a second, received and sent.
using Bandwidths = std::array<std::optional<double>, kDirections.size()>;

/// What ports did over a job.
struct JobTotals {
    /// Each counter's value is its increase. It is marked lossy if part of the job is not accounted for.
    Record record;
    /// One for each port. A mean is known only for a total that covers the whole job.
    std::vector<Bandwidths> means{};
    std::vector<Bandwidths> peaks{};

    /// The record with the bandwidths as figures. This object must outlive the report.
    Report report() const;
};

/// One port's part of the Totals.
class PortTotals {
public:
    using Reading = std::shared_ptr<const PortRecord>;

    struct CounterSum {
        Value total;
        Source source;
        Reading last{}; // The last reading in which the counter was usable.
        Reading last_rise{};
        std::string_view why_inexact{};
        bool any = false;
        bool cleared = false;

        Count so_far() const { return {total.number, !why_inexact.empty()}; }
    };

    explicit PortTotals(const Reading& first) : first_(first), latest_(nullptr, *first) {}

    /// Between the last two readings.
    const Interval& latest() const { return latest_; }
    /// Bytes a second in one of kDirections at each of the last readings, oldest first.
    const std::deque<std::optional<double>>& bandwidths(size_t way) const { return bandwidths_[way]; }
    const std::vector<CounterSum>& sums() const { return sums_; }
    /// How far the group's counters have risen since the first reading.
    Count new_count(Group group) const;
    /// Whether one of them rose in the last few seconds.
    bool recent(Group group) const;

private:
    friend class Totals;

    void add(const Reading& reading, bool job_begins, Clock::duration usual_interval);
    void add_peak(Clock::duration usual_interval);
    void add_step(CounterSum& sum, const Step& step);
    void add_result(JobTotals& job) const;

    Reading first_;
    Reading previous_;
    Reading newest_;
    Reading newest_with_values_;
    Reading peak_start_; // Where the next interval that may give a peak begins.
    Interval latest_;
    std::vector<CounterSum> sums_;
    std::map<std::string_view, size_t> sum_indexes_;

    std::array<std::deque<std::optional<double>>, kDirections.size()> bandwidths_;
    Bandwidths peak_;
    bool present_ = true;
    size_t serial_ = 0; // Ports that were seen earlier have lower ones.
};

/// Adds up readings. A reset or a stuck counter costs only the interval that it falls in, and a failed
/// reading between two good ones costs nothing. A copy is independent.
class Totals {
public:
    /// Readings much closer together than `usual_interval` give no peak.
    explicit Totals(Clock::duration usual_interval = {}, size_t bandwidths_kept = 0)
        : usual_interval_(usual_interval), bandwidths_kept_(bandwidths_kept) {}

    /// A record that was read no later than the last one has nothing to add.
    void add(Record record);
    /// Drops the ports that the last record lacked, so that a view that runs for weeks does not grow.
    void forget_absent();

    /// The last record, without its ports.
    const Record& last() const { return last_; }
    /// The ports of the last record in its order, and then the absent ones.
    const std::vector<PortTotals>& ports() const { return ports_; }
    /// The ports are in the order in which they were first seen.
    JobTotals result() const;

private:
    Clock::duration usual_interval_;
    size_t bandwidths_kept_;
    std::optional<Shared<Moment>> began_;
    size_t ports_seen_ = 0;
    Record last_;
    std::map<std::string, Fault> faults_; // The first of the records' own about each thing.
    bool failed_ = false;
    std::vector<PortTotals> ports_;
};

/// The totals between two readings. There is no peak, since nothing was read in between.
JobTotals totals_between(Record before, Record after);

} // namespace ibpma
