// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "job/tally.hpp"

#include <algorithm>

#include "output/cells.hpp"
#include "output/text.hpp"

namespace ibpma::cli {
namespace {

constexpr std::array kDirections{Traffic::rx_bytes, Traffic::tx_bytes};

} // namespace

void Tally::add(Record record) {
    ++rounds_;
    for (PortRecord& port : record.ports) {
        const size_t place = places_.try_emplace(port_label(port), ports_.size()).first->second;
        ports_.resize(places_.size());
        add(ports_[place], std::make_shared<const PortRecord>(std::move(port)));
    }
}

void Tally::add(PortSums& port, const Sample& sample) {
    const Interval interval(port.latest.get(), *sample);
    if (interval.before() && sample->taken - port.latest->taken >= interval_ / 2)
        for (size_t way = 0; way < kDirections.size(); ++way)
            port.peak[way] = std::max(port.peak[way], interval.per_second(kDirections[way]));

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
    if (const auto increase = since.increase(counter)) {
        sum->any = true;
        if (__builtin_add_overflow(sum->total.value, *increase, &sum->total.value)) {
            sum->total.value = UINT64_MAX;
            sum->why_inexact = "beyond 64 bits";
        }
    } else if (counter.stale || since.within_cache(counter.source)) {
        if (!sum->last)
            sum->why_inexact = "stale";
        return;
    } else if (sum->last) {
        sum->why_inexact = since.before() ? why_no_rate(since, counter) : "the device was replaced";
    }
    sum->last = sample;
}

PortTally Tally::result(const PortSums& port) const {
    PortTally tally{*port.latest_read, {}, port.peak};
    PortRecord& totals = tally.totals;
    totals.counters.clear();
    totals.errors = port.latest->errors;
    totals.resets = totals.query_errors = std::nullopt;
    for (const Sum& sum : port.sums) {
        const bool to_the_end = sum.last == port.latest && port.latest_round == rounds_;
        const std::string why =
            sum.why_inexact.empty() && !to_the_end ? "missing at the end" : sum.why_inexact;
        if (sum.any) {
            totals.counters.push_back(sum.total);
            totals.counters.back().lossy = !why.empty();
        }
        if (!why.empty())
            totals.errors.push_back(
                {sum.total.name, why + (sum.any ? "; the total is a lower bound" : "; no total")});
    }
    report_traffic_overflow(totals);

    const double seconds = std::chrono::duration<double>(port.latest->taken - port.first->taken).count();
    for (size_t way = 0; way < kDirections.size(); ++way) {
        const auto terms = traffic_terms(totals, kDirections[way]);
        if (!terms || terms->any(&Counter::lossy))
            continue;
        tally.mean[way] = static_cast<double>(terms->total()) / seconds;
        // A job shorter than an interval has no other peak.
        tally.peak[way] = std::max(tally.peak[way], tally.mean[way]);
    }
    return tally;
}

std::vector<PortTally> Tally::result() const {
    std::vector<PortTally> all;
    all.reserve(ports_.size());
    for (const PortSums& port : ports_)
        all.push_back(result(port));
    return all;
}

} // namespace ibpma::cli
