// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/totals.hpp"

#include <algorithm>
#include <utility>

#include "model/rise.hpp"

namespace ibpma {

Count PortTotals::new_count(Group group) const {
    Count count{0};
    for (const CounterSum& sum : sums_)
        count += sum.total.id->group == group ? sum.so_far() : Count();
    return count;
}

bool PortTotals::recent(Group group) const {
    return !newest_->unreadable() && std::ranges::any_of(sums_, [&](const CounterSum& sum) {
        return sum.total.id->group == group && sum.last_rise &&
               elapsed(*sum.last_rise, *newest_) < std::chrono::seconds(10);
    });
}

void PortTotals::add(const Reading& reading, bool job_begins, Clock::duration usual_interval) {
    previous_ = std::exchange(newest_, reading);
    latest_ = Interval(previous_.get(), *reading);
    if (!newest_with_values_ || reading->has_values())
        newest_with_values_ = reading;
    add_peak(usual_interval);

    // A counter that was unusable for a while is compared with an older reading than the rest.
    std::map<Reading, Interval> longer;
    for (size_t index = 0; index < latest_.steps().size(); ++index) {
        const Value& value = *latest_.steps()[index].after;
        const auto [known, is_new] = sum_indexes_.try_emplace(value.id->name, sums_.size());
        if (is_new)
            sums_.push_back({.total = {value.id}, .why_inexact = job_begins ? "" : "missing at the start"});
        CounterSum& sum = sums_[known->second];
        sum.source = reading->block_of(value).source;
        const Interval& since = sum.last == previous_
                                    ? latest_
                                    : longer.try_emplace(sum.last, sum.last.get(), *reading).first->second;
        add_step(sum, since.steps()[index]);
    }
}

// An interval that is too short to give a rate is joined to the next.
void PortTotals::add_peak(Clock::duration usual_interval) {
    const Interval interval = peak_start_ == previous_ ? latest_ : Interval(peak_start_.get(), *newest_);
    const auto within_cache = [&](Traffic traffic) {
        const auto why = interval.why_no_rate(traffic);
        return why == NoRate::cached || why == NoRate::cache_age;
    };
    if (interval.before() && (elapsed(*peak_start_, *newest_) < usual_interval / 2 ||
                              std::ranges::any_of(kDirections, within_cache)))
        return;
    for (size_t way = 0; way < kDirections.size(); ++way)
        peak_[way] = std::max(peak_[way], interval.per_second(kDirections[way]));
    peak_start_ = newest_;
}

void PortTotals::add_step(CounterSum& sum, const Step& step) {
    if (step.stepped_back() && sum.last == previous_)
        return;
    if (const Count rise = step.rise(); rise.value) {
        sum.any = true;
        sum.cleared = sum.cleared || step.spans_clear;
        sum.last_rise = rise.value > 0U ? newest_ : sum.last_rise;
        if (rise.at_least)
            sum.why_inexact = to_string(*step.why);
        const auto total = narrowed(sum.total.number + *rise.value);
        sum.total.number = total.value_or(UINT64_MAX);
        if (!total)
            sum.why_inexact = "beyond 64 bits";
    } else if (step.after->stale || step.why == NoRate::cached ||
               (sum.last && step.why == NoRate::stale &&
                may_be_false_zero(sum.total.id.kind(), step.after->number))) {
        if (!sum.last)
            sum.why_inexact = "stale";
        return;
    } else if (sum.last) {
        sum.why_inexact = to_string(*step.why);
    }
    sum.last = newest_;
}

void PortTotals::add_result(JobTotals& job) const {
    PortRecord& totals = job.record.ports.emplace_back(*newest_with_values_);
    totals.faults = newest_->faults;
    totals.physical = {};
    if (totals.host)
        totals.host.edit().module = {};
    totals.blocks = newest_->blocks;
    for (Block& block : totals.blocks) {
        block.values.clear();
        std::erase_if(block.unread, [&](const CounterId& id) { return sum_indexes_.contains(id->name); });
    }
    const auto add_fault = [&](const CounterSum& sum, std::string_view why) {
        totals.faults.push_back(
            {Cause::inexact, sum.total.id->name,
             std::string(why) + (sum.any ? "; the total is a lower bound" : "; no total")});
    };
    for (const CounterSum& sum : sums_) {
        const bool to_the_end = sum.last == newest_ && present_;
        const std::string_view why =
            sum.why_inexact.empty() && !to_the_end ? "missing at the end" : sum.why_inexact;
        if (sum.any)
            totals.block(sum.source).values.emplace_back(sum.total).lossy = !why.empty();
        else
            totals.block(sum.source).unread.push_back(sum.total.id);
        if (!why.empty())
            add_fault(sum, why);
    }
    std::erase_if(totals.blocks, std::mem_fn(&Block::empty));
    report_traffic_overflow(totals);

    Bandwidths &mean = job.means.emplace_back(), &peak = job.peaks.emplace_back(peak_);
    const double seconds = in_seconds(elapsed(*first_, *newest_));
    for (size_t way = 0; way < kDirections.size(); ++way) {
        if (const auto bytes = total(totals, kDirections[way]).real().exact())
            mean[way] = *bytes / seconds;
        // For a job shorter than one interval, the mean is the only peak there is.
        peak[way] = std::max(peak[way], mean[way]);
    }
    // This comes after the bandwidths, which a clear does not spoil.
    for (Block& block : totals.blocks)
        for (Value& value : block.values)
            if (const CounterSum& sum = sums_[sum_indexes_.at(value.id->name)];
                sum.cleared && !std::exchange(value.lossy, true))
                add_fault(sum, to_string(NoRate::cleared));
}

void Totals::add(Record record) {
    const bool job_begins = !began_;
    if (share_clock(*last_.moment, *record.moment) && record.moment->monotonic <= last_.moment->monotonic)
        return;
    for (const Fault& fault : record.faults)
        faults_.try_emplace(fault.what, fault);
    failed_ = failed_ || record.failed;
    began_ = began_.value_or(record.moment);
    const PortPointers known = ports_of(ports_, &PortTotals::newest_);

    std::vector<PortTotals> ports;
    for (const Pair& pair : match(known, ports_of(record.ports))) {
        const auto reading =
            pair.after ? std::make_shared<const PortRecord>(std::move(record.ports[ports.size()])) : nullptr;
        PortTotals& port =
            ports.emplace_back(pair.before ? std::move(ports_[pair.before_index]) : PortTotals(reading));
        port.present_ = reading != nullptr;
        port.serial_ = pair.before ? port.serial_ : ports_seen_++;
        if (!reading)
            continue;
        port.add(reading, job_begins, usual_interval_);
        for (size_t way = 0; pair.before && way < kDirections.size(); ++way) {
            port.bandwidths_[way].push_back(port.latest_.per_second(kDirections[way]));
            if (port.bandwidths_[way].size() > bandwidths_kept_)
                port.bandwidths_[way].pop_front();
        }
    }
    ports_ = std::move(ports);
    record.ports.clear();
    last_ = std::move(record);
}

void Totals::forget_absent() {
    std::erase_if(ports_, [](const PortTotals& port) { return !port.present_; });
    faults_.clear();
}

JobTotals Totals::result() const {
    JobTotals job{{.scope = last_.scope, .failed = failed_, .is_totals = true}};
    for (const auto& [what, fault] : faults_)
        job.record.faults.push_back(fault);
    std::map<size_t, const PortTotals*> in_order;
    for (const PortTotals& port : ports_)
        in_order.emplace(port.serial_, &port);
    for (const auto& [serial, port] : in_order)
        port->add_result(job);
    job.record.stamp(began_.value_or(Moment()));
    return job;
}

JobTotals totals_between(Record before, Record after) {
    Totals totals;
    totals.add(std::move(before));
    totals.add(std::move(after));
    JobTotals job = totals.result();
    std::ranges::fill(job.peaks, Bandwidths());
    return job;
}

Report JobTotals::report() const {
    Report report(record);
    for (size_t index = 0; index < report.rows.size(); ++index)
        report.rows[index].extra = {{"rx_bytes_per_second", known(means[index][0])},
                                    {"tx_bytes_per_second", known(means[index][1])},
                                    {"rx_peak_bytes_per_second", known(peaks[index][0])},
                                    {"tx_peak_bytes_per_second", known(peaks[index][1])}};
    return report;
}

} // namespace ibpma
