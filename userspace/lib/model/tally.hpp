// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What ports did over many readings: the totals of a job, and the recent past of a live view.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/report.hpp"

namespace ibpma {

/// What ports did over a job.
struct JobTotals {
    /// Bytes a second, received and sent. A mean is known only for a total that covers the whole job.
    struct Speeds {
        std::array<std::optional<double>, 2> mean;
        std::array<std::optional<double>, 2> peak;
    };

    /// Each counter's value is its increase. It is marked lossy if part of the job is not accounted for.
    Record record;
    std::vector<Speeds> speeds; // One for each port of the record.

    /// The record with the speeds as figures. This object must outlive the report.
    Report report() const;
};

/// Adds up samples taken over a job. A reset or a stuck counter costs only the interval that it falls in,
/// and a failed sample between two good ones costs nothing.
class Tally {
public:
    /// `interval` is the usual time between readings. Readings much closer than that give no peak.
    explicit Tally(Clock::duration interval) : interval_(interval) {}

    void add(Record record);
    JobTotals result() const;

private:
    using Sample = std::shared_ptr<const PortRecord>;

    struct Sum {
        Counter total;
        Sample last; // The last reading in which the counter was usable.
        std::string why_inexact;
        bool any = false;
        bool cleared = false;
    };

    struct PortSums {
        Sample first;
        Sample latest;
        Sample latest_read;
        Sample peak_start; // Where the next interval that may give a peak begins.
        std::vector<Sum> sums;
        std::array<std::optional<double>, 2> peak;
        size_t latest_round = 0;
    };

    void add(PortSums& port, const Sample& sample);
    void add_peak(PortSums& port, const Sample& sample) const;
    void add(PortSums& port, const Sample& sample, const Counter& counter) const;
    static void mark_cleared(const PortSums& port, PortRecord& totals);
    void add_result(const PortSums& port, JobTotals& job) const;

    Clock::duration interval_;
    std::vector<PortSums> ports_;
    size_t rounds_ = 0;
    std::chrono::system_clock::time_point started_;
};

/// The totals between two readings. There is no peak, since nothing was read in between.
JobTotals totals_between(Record before, Record after);

/// Bytes a second, oldest first. A sample with no rate is empty.
using Samples = std::deque<std::optional<double>>;

/// How the counters of one group have risen since the first reading.
struct Rises {
    std::map<std::string, std::uint64_t> by_counter;
    Clock::time_point last;
};

struct PortHistory {
    Interval latest;
    std::array<Samples, kDirections.size()> bytes;
    std::map<Group, Rises> rises; // Of errors and of symptoms.

    std::uint64_t new_count(Group group) const;
    /// Whether a counter of the group rose in the last few seconds.
    bool recent(Group group) const;
};

/// The latest rates of each port, and the last few hundred before them. A copy is independent.
class History {
public:
    void add(Record record);

    const Record& record() const { return *after_; }
    const std::vector<PortHistory>& ports() const { return ports_; }

private:
    std::shared_ptr<const Record> before_;
    std::shared_ptr<const Record> after_ = std::make_shared<const Record>();
    std::vector<PortHistory> ports_; // In the order of `after_`.
};

} // namespace ibpma
