// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/interval.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace ibpma {
namespace {

bool leaves_increase(std::optional<NoRate> why) {
    return !why || *why >= NoRate::slow_read;
}

/// Whether the source gives the PMA's own value, which any program may clear.
bool from_hardware(Source source) {
    return !from_module(source) && !from_driver(source);
}

unsigned origin_bit(const CounterKind& kind) {
    return 1U << static_cast<unsigned>(kind.origin);
}

} // namespace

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
        case NoRate::wrapped:
            return "may have wrapped";
        case NoRate::cleared:
            return "cleared by the module";
        case NoRate::slow_read:
            return "slow read";
        case NoRate::cache_age:
            return "cached for much of the interval";
        case NoRate::down:
            return "down";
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
    if (before_)
        find_resets();
}

// One reset clears many counters, and a busy one may have grown past its old value since.
void Interval::find_resets() {
    for (size_t place = 0; place < after_->counters.size(); ++place) {
        const Counter& counter = after_->counters[place];
        if (!from_hardware(counter.source))
            continue;
        const bool in_place =
            place < before_->counters.size() && before_->counters[place].name == counter.name;
        const Counter* earlier = in_place ? &before_->counters[place] : before_->find(counter.name);
        if (!earlier || earlier->source != counter.source || earlier->value <= counter.value)
            continue;
        if (const CounterKind& kind = kind_of(counter.name); !wraps(kind, counter.source))
            reset_origins_ |= origin_bit(kind);
    }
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

/// Whether the source has a cache, and the readings are fewer than so many of its lifespans apart.
bool Interval::within_cache(Source source, unsigned lifespans) const {
    const bool cached = source == Source::module_sysfs || source == Source::driver_sysfs;
    return cached && after_->lifespan && after_->taken - before_->taken < lifespans * *after_->lifespan;
}

bool Interval::wraps(const CounterKind& kind, Source source) const {
    if (from_driver(source))
        return kind.origin == Origin::driver && kind.width == 32;
    return from_hardware(source) && in_mask(after_->wrapping, kind.standard);
}

/// Whether there was time, or traffic, enough to take a counter through the whole of its range.
bool Interval::could_go_round(const CounterKind& kind) const {
    constexpr std::uint64_t fastest_link = 800'000'000'000;
    constexpr double smallest_packet = 32;
    const double length = std::chrono::duration<double>(after_->taken - before_->taken).count();
    const double bytes =
        length * static_cast<double>(after_->data_bits_per_second.value_or(fastest_link)) / 8;
    double most = bytes / (kind.unit == Unit::words ? after_->data_unit : smallest_packet);
    const double range = std::ldexp(1, static_cast<int>(kind.width));
    if (most >= range && kind.group != Group::traffic) {
        const auto received = increase(Traffic::rx_packets);
        const auto sent = increase(Traffic::tx_packets);
        // A packet that is dropped is not counted as traffic, so only a driver's events are bound by it.
        if (received && sent && kind.origin == Origin::driver)
            most = static_cast<double>(*received + *sent);
    }
    return most >= range;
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
    // The lifespan is doubled because the kernel rounds it up to timer ticks and then adds a tick.
    if (within_cache(counter.source, 2))
        return NoRate::cached;

    const CounterKind& kind = kind_of(counter.name);
    const bool moved = earlier->value != counter.value;
    const bool fell = earlier->value > counter.value;
    if (moved && wraps(kind, counter.source) && (fell || could_go_round(kind)))
        return NoRate::wrapped;
    if (from_hardware(counter.source) && in_mask(after_->cleared, kind.standard) &&
        (moved || counter.value == 0))
        return NoRate::cleared;
    // The module's totals never fall, so its count of resets is the only sign of one.
    if (fell || (from_module(counter.source) && before_->resets != after_->resets) ||
        (from_hardware(counter.source) && (reset_origins_ & origin_bit(kind)) != 0))
        return NoRate::reset;
    // The module's own clear marks a counter too, but is not one of its losses.
    if ((counter.lossy && before_->losses != after_->losses) ||
        (earlier->lossy != counter.lossy && !spans_clear(counter)))
        return NoRate::lost_counts;

    if (!seconds())
        return NoRate::slow_read;
    // Another program may have filled the cache up to a lifespan before either reading.
    if (moved && within_cache(counter.source, 8))
        return NoRate::cache_age;
    if (!moved && !after_->remote() && after_->state == kStateDown && before_->state == kStateDown &&
        (kind.group == Group::traffic || kind.group == Group::wait))
        return NoRate::down;
    return std::nullopt;
}

bool Interval::spans_clear(const Counter& counter) const {
    return before_ && counter.lossy && before_->clears != after_->clears;
}

std::optional<std::uint64_t> Interval::increase(std::string_view counter) const {
    const Counter* found = after_->find(counter);
    return found ? increase(*found) : std::nullopt;
}

std::optional<std::uint64_t> Interval::increase(const Counter& counter) const {
    if (!leaves_increase(why_no_rate(counter)))
        return std::nullopt;
    return counter.value - before_->find(counter.name)->value;
}

Count Interval::rise(const Counter& counter) const {
    const auto why = why_no_rate(counter);
    const bool in_part = why == NoRate::lost_counts || why == NoRate::reset || why == NoRate::wrapped ||
                         why == NoRate::cleared;
    const Counter* earlier = leaves_increase(why) || in_part ? before_->find(counter.name) : nullptr;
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

std::optional<double> Interval::per_second(std::string_view counter) const {
    const Counter* found = after_->find(counter);
    return found ? per_second(*found) : std::nullopt;
}

std::optional<double> Interval::per_second(const Counter& counter) const {
    const auto length = seconds();
    if (!length || why_no_rate(counter))
        return std::nullopt;
    return static_cast<double>(counter.value - before_->find(counter.name)->value) / *length;
}

std::optional<double> Interval::per_second(Traffic traffic) const {
    const auto amount = increase(traffic);
    const auto length = seconds();
    const auto in_doubt = [this](const Counter* counter) { return why_no_rate(*counter).has_value(); };
    if (!amount || !length || std::ranges::any_of(traffic_terms(*after_, traffic), in_doubt))
        return std::nullopt;
    return static_cast<double>(*amount) / *length;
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
