// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/interval.hpp"

#include <map>
#include <set>

namespace ibpma {

std::string_view to_string(NoRate reason) {
    switch (reason) {
        case NoRate::replaced:
            return "the device was replaced";
        case NoRate::saturated:
            return "saturated";
        case NoRate::stale:
            return "stale";
        case NoRate::first_reading:
            return "first reading";
        case NoRate::changed_source:
            return "changed source";
        case NoRate::lost_counts:
            return "lost counts";
        case NoRate::cached:
            return "cached longer than the interval";
        case NoRate::reset:
            return "reset";
        case NoRate::slow_read:
            return "slow read";
    }
    return {};
}

Interval::Interval(const PortRecord* before, const PortRecord& after)
    : before_(before),
      after_(&after),
      replaced_(before && !before->unreadable &&
                (before->series != after.series || before->node_guid != after.node_guid)) {
    if (before && (before->series != after.series || before->port != after.port ||
                   before->node_guid != after.node_guid || before->taken >= after.taken))
        before_ = nullptr;
}

std::optional<double> Interval::seconds() const {
    if (!before_)
        return std::nullopt;
    const Clock::duration length = after_->taken - before_->taken;
    // Two equally slow reads shift both ends of the interval alike. A single stalled read moves only one.
    if (std::chrono::abs(after_->taken_width - before_->taken_width) > length / 2)
        return std::nullopt;
    return std::chrono::duration<double>(length).count();
}

/// Whether the readings are so close that sysfs may have answered both from one cached value.
bool Interval::within_cache(Source source) const {
    const bool cached = source == Source::module_sysfs || source == Source::driver_sysfs;
    // The lifespan is doubled because the kernel rounds it up to timer ticks and then adds a tick.
    return cached && after_->lifespan && after_->taken - before_->taken < 2 * *after_->lifespan;
}

std::optional<NoRate> Interval::why_no_rate(const Counter& counter) const {
    const Counter* earlier = before_ ? before_->find(counter.name) : nullptr;
    if (replaced_)
        return NoRate::replaced;
    if (counter.saturated || (earlier && earlier->saturated))
        return NoRate::saturated;
    if (counter.stale || (earlier && earlier->stale))
        return NoRate::stale;
    if (!earlier)
        return NoRate::first_reading;
    if (earlier->source != counter.source)
        return NoRate::changed_source;
    if (within_cache(counter.source))
        return NoRate::cached;
    // The module's totals never fall, so its count of resets is the only sign of one.
    if (earlier->value > counter.value || (from_module(counter.source) && before_->resets != after_->resets))
        return NoRate::reset;
    if (earlier->lossy != counter.lossy || (counter.lossy && before_->losses != after_->losses))
        return NoRate::lost_counts;
    return seconds() ? std::nullopt : std::optional(NoRate::slow_read);
}

std::optional<std::uint64_t> Interval::increase(std::string_view counter) const {
    const Counter* found = after_->find(counter);
    return found ? increase(*found) : std::nullopt;
}

std::optional<std::uint64_t> Interval::increase(const Counter& counter) const {
    if (why_no_rate(counter).value_or(NoRate::slow_read) != NoRate::slow_read)
        return std::nullopt;
    return counter.value - before_->find(counter.name)->value;
}

Count Interval::rise(const Counter& counter) const {
    const NoRate why = why_no_rate(counter).value_or(NoRate::slow_read);
    const bool in_part = why == NoRate::lost_counts || (why == NoRate::reset && from_module(counter.source));
    const Counter* earlier = why == NoRate::slow_read || in_part ? before_->find(counter.name) : nullptr;
    if (!earlier || earlier->value > counter.value)
        return {.at_least = true, .stuck = counter.saturated};
    return {counter.value - earlier->value, in_part};
}

std::optional<Wide> Interval::increase(Traffic traffic) const {
    Count sum;
    const TrafficTerms terms = traffic_terms(*after_, traffic);
    for (const Counter* counter : terms) {
        const auto more = increase(*counter);
        sum += more ? Count{Wide{*more} * terms.scale} : Count::missing();
    }
    return sum.exact();
}

Count Interval::increase(Group group) const {
    const auto in_group = [group](std::string_view name) { return kind_of(name).group == group; };
    Count sum;
    for (const Counter& counter : after_->counters)
        if (in_group(counter.name))
            sum += rise(counter);
    for (const std::string& name : after_->unread)
        if (in_group(name))
            sum += Count::missing();
    if (before_)
        for (const Counter& counter : before_->counters)
            if (in_group(counter.name) && !after_->find(counter.name))
                sum += Count::missing();
    return sum;
}

std::optional<double> Interval::utilization(Traffic traffic) const {
    const auto bytes = per_second(traffic);
    const auto capacity = after_->data_bits_per_second;
    if (!bytes || !capacity || capacity != before_->data_bits_per_second)
        return std::nullopt;
    return *bytes * 8 / static_cast<double>(*capacity);
}

std::optional<double> Interval::wait_share() const {
    const auto ticks = per_second(kXmitWait);
    const auto capacity = after_->data_bits_per_second;
    if (!ticks || !after_->bytes_per_wait_tick || !capacity || capacity != before_->data_bits_per_second)
        return std::nullopt;
    const double share = *ticks * *after_->bytes_per_wait_tick * 8 / static_cast<double>(*capacity);
    // A port cannot wait for more than all of the time, so a larger share disproves the tick.
    return share <= 1 ? std::optional(share) : std::nullopt;
}

void inherit_problems(const Record& before, Record& after) {
    std::set<std::string> listed;
    for (const Problem& problem : after.errors)
        listed.insert(problem.what);
    for (const Problem& problem : before.errors)
        if (!listed.contains(problem.what))
            after.errors.push_back({problem.what, problem.message + " in the first sweep"});
    // A sweep lists its holes node by node in the record. A single node's faults are only on its ports.
    if (before.errors.empty() && before.ports.size() == after.ports.size()) {
        for (size_t place = 0; place < after.ports.size(); ++place) {
            if (after.ports[place].errors.empty()) {
                after.ports[place].errors = before.ports[place].errors;
                after.ports[place].remarks = before.ports[place].remarks;
            }
        }
    }
    after.failed = after.failed || before.failed;
}

std::vector<Interval> intervals(const Record& before, const Record& after) {
    std::map<std::pair<Series, unsigned>, const PortRecord*> earlier;
    for (const PortRecord& port : before.ports)
        earlier.emplace(std::pair(port.series, port.port), &port);

    std::vector<Interval> all;
    all.reserve(after.ports.size());
    for (const PortRecord& port : after.ports) {
        const auto found = earlier.find({port.series, port.port});
        all.emplace_back(found == earlier.end() ? nullptr : found->second, port);
    }
    return all;
}

} // namespace ibpma
