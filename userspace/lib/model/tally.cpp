// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/tally.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace ibpma {
namespace {

constexpr size_t kSamplesKept = 400;
constexpr std::chrono::seconds kRiseIsRecent{10};

void extend(PortHistory& port) {
    for (size_t way = 0; way < kDirections.size(); ++way) {
        port.bytes[way].push_back(port.latest.per_second(kDirections[way]));
        if (port.bytes[way].size() > kSamplesKept)
            port.bytes[way].pop_front();
    }
    for (const Counter& counter : port.latest.port().counters) {
        const Group group = kind_of(counter.name).group;
        if (group != Group::error && !symptom_of(group))
            continue;
        if (const auto more = port.latest.rise(counter).value; more > 0U) {
            port.rises[group].by_counter[counter.name] += static_cast<std::uint64_t>(*more);
            port.rises[group].last = port.latest.port().taken;
        }
    }
}

/// For each of `ports`, its place among `known`. A port is known by its device's identity, which outlasts a
/// rename, or else by its name, which outlasts a reload of the driver.
std::vector<std::optional<size_t>> places_among(const std::vector<const PortRecord*>& known,
                                                const std::vector<PortRecord>& ports) {
    std::vector<std::optional<size_t>> places(ports.size());
    std::vector<bool> taken(known.size());
    const auto match_by = [&](auto key) {
        std::map<decltype(key(ports.front())), size_t> untaken;
        for (size_t place = 0; place < known.size(); ++place)
            if (!taken[place])
                untaken.emplace(key(*known[place]), place);
        for (size_t i = 0; i < ports.size(); ++i) {
            if (places[i])
                continue;
            if (const auto found = untaken.extract(key(ports[i]))) {
                places[i] = found.mapped();
                taken[found.mapped()] = true;
            }
        }
    };
    match_by([](const PortRecord& port) {
        Series device = port.series;
        device.module_inode = 0;
        return std::tuple(device, port.port, device == Series() ? port_label(port) : "");
    });
    match_by(port_label);
    return places;
}

bool too_short_for_cache(const Interval& interval, Traffic traffic) {
    return std::ranges::any_of(traffic_terms(interval.port(), traffic), [&](const Counter* counter) {
        const auto why = interval.why_no_rate(*counter);
        return why == NoRate::cached || why == NoRate::cache_age;
    });
}

} // namespace

void Tally::add(Record record) {
    if (++rounds_ == 1)
        started_ = record.time;
    std::vector<const PortRecord*> known;
    known.reserve(ports_.size());
    for (const PortSums& port : ports_)
        known.push_back(port.latest.get());
    const auto places = places_among(known, record.ports);
    for (size_t i = 0; i < places.size(); ++i)
        add(places[i] ? ports_[*places[i]] : ports_.emplace_back(),
            std::make_shared<const PortRecord>(std::move(record.ports[i])));
}

// An interval that is too short to give a rate is joined to the next.
void Tally::add_peak(PortSums& port, const Sample& sample) const {
    const Interval interval(port.peak_start.get(), *sample);
    if (interval.before() && (sample->taken - port.peak_start->taken < interval_ / 2 ||
                              too_short_for_cache(interval, Traffic::rx_bytes) ||
                              too_short_for_cache(interval, Traffic::tx_bytes)))
        return;
    for (size_t way = 0; way < kDirections.size(); ++way)
        port.peak[way] = std::max(port.peak[way], interval.per_second(kDirections[way]));
    port.peak_start = sample;
}

void Tally::add(PortSums& port, const Sample& sample) {
    add_peak(port, sample);
    for (const Counter& counter : sample->counters)
        add(port, sample, counter);
    if (!port.first)
        port.first = sample;
    if (!port.latest_read || !sample->counters.empty())
        port.latest_read = sample;
    port.latest = sample;
    port.latest_round = rounds_;
}

void Tally::add(PortSums& port, const Sample& sample, const Counter& counter) const {
    auto sum = std::ranges::find(
        port.sums, counter.name, [](const Sum& known) -> auto& { return known.total.name; });
    if (sum == port.sums.end())
        sum = port.sums.insert(sum, {{counter.name}, nullptr, rounds_ > 1 ? "missing at the start" : ""});
    sum->total.source = counter.source;

    const Interval since(sum->last.get(), *sample);
    const auto why = since.why_no_rate(counter);
    if (const Count rise = since.rise(counter); rise.value) {
        sum->any = true;
        sum->cleared = sum->cleared || since.spans_clear(counter);
        if (rise.at_least)
            sum->why_inexact = to_string(*why);
        if (__builtin_add_overflow(sum->total.value, static_cast<std::uint64_t>(*rise.value),
                                   &sum->total.value)) {
            sum->total.value = UINT64_MAX;
            sum->why_inexact = "beyond 64 bits";
        }
    } else if (counter.stale || why == NoRate::cached) {
        if (!sum->last)
            sum->why_inexact = "stale";
        return;
    } else if (sum->last) {
        sum->why_inexact = to_string(*why);
    }
    sum->last = sample;
}

// This comes after the speeds, which a clear does not spoil.
void Tally::mark_cleared(const PortSums& port, PortRecord& totals) {
    for (const Sum& sum : port.sums) {
        const auto counter = std::ranges::find(totals.counters, sum.total.name, &Counter::name);
        if (sum.cleared && !std::exchange(counter->lossy, true))
            totals.errors.push_back(
                {counter->name, std::string(to_string(NoRate::cleared)) + "; the total is a lower bound"});
    }
}

void Tally::add_result(const PortSums& port, JobTotals& job) const {
    PortRecord& totals = job.record.ports.emplace_back(*port.latest_read);
    JobTotals::Speeds& speeds = job.speeds.emplace_back(JobTotals::Speeds{{}, port.peak});
    totals.counters.clear();

    totals.errors = port.latest->errors;
    totals.remarks = port.latest->remarks;
    totals.unread = port.latest->unread;
    totals.gone = port.latest->gone;
    totals.resets = totals.query_errors = totals.losses = totals.clears = std::nullopt;
    for (const Sum& sum : port.sums) {
        const bool to_the_end = sum.last == port.latest && port.latest_round == rounds_;
        const std::string why =
            sum.why_inexact.empty() && !to_the_end ? "missing at the end" : sum.why_inexact;
        if (sum.any) {
            totals.counters.push_back(sum.total);
            totals.counters.back().lossy = !why.empty();
        }
        if (!sum.any)
            totals.unread.push_back(sum.total.name);
        if (!why.empty())
            totals.errors.push_back(
                {sum.total.name, why + (sum.any ? "; the total is a lower bound" : "; no total")});
    }
    report_traffic_overflow(totals);

    const double seconds = std::chrono::duration<double>(port.latest->taken - port.first->taken).count();
    for (size_t way = 0; way < kDirections.size(); ++way) {
        const auto bytes = total(totals, kDirections[way]).real().exact();
        if (!bytes)
            continue;
        speeds.mean[way] = *bytes / seconds;
        // For a job shorter than one interval, the mean is the only peak there is.
        speeds.peak[way] = std::max(speeds.peak[way], speeds.mean[way]);
    }
    mark_cleared(port, totals);
}

JobTotals Tally::result() const {
    JobTotals job{{started_}};
    for (const PortSums& port : ports_)
        add_result(port, job);
    return job;
}

JobTotals totals_between(Record before, Record after) {
    Tally tally(Clock::duration::zero());
    tally.add(std::move(before));
    tally.add(std::move(after));
    JobTotals job = tally.result();
    for (JobTotals::Speeds& speeds : job.speeds)
        speeds.peak = {};
    return job;
}

Report JobTotals::report() const {
    Report report(record);
    for (size_t place = 0; place < speeds.size(); ++place) {
        const auto& [mean, peak] = speeds[place];
        report.rows[place].extra = {{"rx_bytes_per_second", known(mean[0])},
                                    {"tx_bytes_per_second", known(mean[1])},
                                    {"rx_peak_bytes_per_second", known(peak[0])},
                                    {"tx_peak_bytes_per_second", known(peak[1])}};
    }
    return report;
}

std::uint64_t PortHistory::new_count(Group group) const {
    std::uint64_t count = 0;
    if (const auto found = rises.find(group); found != rises.end())
        for (const auto& [name, more] : found->second.by_counter)
            count += more;
    return count;
}

bool PortHistory::recent(Group group) const {
    const auto found = rises.find(group);
    return found != rises.end() && !latest.port().unreadable &&
           latest.port().taken - found->second.last < kRiseIsRecent;
}

void History::add(Record record) {
    std::vector<const PortRecord*> known;
    known.reserve(ports_.size());
    for (const PortHistory& port : ports_)
        known.push_back(&port.latest.port());
    const auto places = places_among(known, record.ports);

    before_ = std::exchange(after_, std::make_shared<const Record>(std::move(record)));
    std::vector<PortHistory> ports;
    for (const Interval& interval : intervals(*before_, *after_)) {
        const std::optional<size_t> place = places[ports.size()];
        if (!place) {
            ports.push_back({interval});
            continue;
        }
        ports.push_back(std::move(ports_[*place]));
        ports.back().latest = interval;
        extend(ports.back());
    }
    ports_ = std::move(ports);
}

} // namespace ibpma
