// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/interval.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "model/rise.hpp"

namespace ibpma {
namespace {

/// Whether the source gives the PMA's own value, which any program may clear.
bool from_hardware(Source source) {
    return !from_module(source) && !from_driver(source);
}

bool wraps(const Value& value, Source source) {
    return from_driver(source) ? value.id->origin == Origin::driver && value.id->width == 32 : value.wraps;
}

/// A driver's other statistics may be gauges. A mistake about traffic would be as large as all ever sent.
bool counts_events(const CounterKind& kind) {
    return kind.group != Group::traffic && (kind.group != Group::other || kind.origin != Origin::driver);
}

/// How old a value from this source may be.
std::optional<std::chrono::milliseconds> cache_of(const PortRecord& port, Source source) {
    if (source == Source::registers ? !port.remote() : source == Source::ethtool && port.physical->periodic)
        return kRegisterCache;
    return is_cached(source) ? port.host->lifespan : std::nullopt;
}

bool have_one_clock(const PortRecord& before, const PortRecord& after) {
    return before.moment->boot_id == after.moment->boot_id &&
           (!after.moment->boot_id.empty() || before.taken.known());
}

// The wall clock dates only whole records, so by it every port is given the time between the records.
Clock::duration time_between(const PortRecord& before, const Span& from, const PortRecord& after,
                             const Span& to) {
    if (!have_one_clock(before, after))
        return after.moment->time - before.moment->time;
    return from.known() && to.known() ? to.middle - from.middle : Clock::duration::zero();
}

} // namespace

std::string_view to_string(NoRate reason) {
    constexpr std::array<std::string_view, 14> words{"the device was replaced",
                                                     "saturated",
                                                     "stale",
                                                     "first reading",
                                                     "changed source",
                                                     "its source restarted",
                                                     "cached longer than the interval",
                                                     "lost counts",
                                                     "reset",
                                                     "may have wrapped",
                                                     "cleared by the module",
                                                     "slow read",
                                                     "cached for much of the interval",
                                                     "down"};
    return words[static_cast<size_t>(reason)];
}

std::optional<std::uint64_t> Step::increase() const {
    return !why || *why >= NoRate::slow_read ? std::optional(after->number - before->number) : std::nullopt;
}

Count Step::rise() const {
    if (proves_rise || !why || *why >= NoRate::lost_counts) {
        const Rise rise = rise_between(before->number, after->number, source);
        if ((proves_rise && rise.count != 0) || (!rise.fell && why != NoRate::saturated))
            return {rise.count, !increase(), after->saturated};
    }
    return {.at_least = true, .stuck = after->saturated};
}

bool Step::stepped_back() const {
    return before && rise_between(before->number, after->number, source).stepped_back;
}

std::optional<double> Step::per_second() const {
    return why ? std::nullopt : std::optional(static_cast<double>(*increase()) / seconds);
}

Clock::duration elapsed(const PortRecord& before, const PortRecord& after) {
    return time_between(before, before.taken, after, after.taken);
}

Interval::Interval(const PortRecord* before, const PortRecord& after, bool of_totals)
    : before_(before),
      after_(&after),
      replaced_(before && change_between(*before, after) != Change::same),
      of_totals_(of_totals) {
    if (replaced_ || (before && elapsed(*before, after) <= Clock::duration::zero()))
        before_ = nullptr;
    const std::vector<const Value*> values = after.values();
    const std::vector<const Value*> old_values = before_ ? before_->values() : std::vector<const Value*>();
    ValueFinder find_now(values);
    for (const Value* value : old_values)
        if (!find_now(value->id))
            vanished_.push_back(value);

    // One reset clears many counters, and a busy one may have grown past its old value since.
    std::set<Origin> were_reset;
    ValueFinder find_earlier(old_values);
    steps_.reserve(values.size());
    for (const Value* value : values) {
        const Value* earlier = find_earlier(value->id);
        steps_.push_back({value, earlier, 0, NoRate::first_reading});
        if (const Source source = after.block_of(*value).source;
            earlier && earlier->number > value->number && from_hardware(source) && !wraps(*value, source) &&
            before_->block_of(*earlier).source == source)
            were_reset.insert(value->id->origin);
    }
    // Traffic goes first, since it bounds what the other counters can have done.
    for (const bool traffic : {true, false})
        for (Step& step : steps_)
            if ((step.after->id->group == Group::traffic) == traffic)
                step.why = decide(step, step.before, were_reset.contains(step.after->id->origin));
}

std::optional<NoRate> Interval::decide(Step& step, const Value* earlier, bool was_reset) const {
    const Value& value = *step.after;
    const Block& block = after_->block_of(value);
    const Block* old_block = earlier ? &before_->block_of(*earlier) : nullptr;
    const bool same_source = earlier && old_block->source == block.source;
    const bool same_epoch =
        same_source && (!old_block->epoch || !block.epoch || old_block->epoch == block.epoch);
    step.before = same_epoch ? earlier : nullptr;
    step.source = block.source;
    if (replaced_)
        return NoRate::replaced;
    const Clock::duration length =
        same_epoch ? time_between(*before_, old_block->taken, *after_, block.taken) : Clock::duration();
    step.seconds = in_seconds(length);
    const auto lifespan = same_epoch && !cache_of(*after_, block.source) ? cache_of(*before_, block.source)
                                                                         : cache_of(*after_, block.source);
    const auto within_cache = [&](unsigned lifespans) { return lifespan && length < lifespans * *lifespan; };
    const bool stale = value.stale || (earlier && (earlier->stale || has_false_zero(*earlier, value)));
    // Two reads that overlap may have taken the counter in either order.
    step.proves_rise = same_epoch && !stale && !within_cache(kCacheLifespans) && !is_sum(block.source) &&
                       length > (old_block->taken.length + block.taken.length) / 2 &&
                       counts_events(value.id.kind());

    if (value.saturated || (earlier && earlier->saturated))
        return NoRate::saturated;
    if (stale)
        return NoRate::stale;
    if (!same_epoch)
        return !earlier ? NoRate::first_reading : same_source ? NoRate::new_epoch : NoRate::changed_source;
    if (within_cache(kCacheLifespans))
        return NoRate::cached;

    const ModuleCounts &old_module = before_->host->module, &module = after_->host->module;
    const bool moved = earlier->number != value.number;
    const bool fell = earlier->number > value.number;
    step.spans_clear = value.lossy && old_module.clears != module.clears;
    if (moved && wraps(value, block.source) && (fell || could_go_round(value.id.kind(), step.seconds)))
        return NoRate::wrapped;
    if (value.cleared && (moved || value.number == 0))
        return NoRate::cleared;
    // The module's totals never fall, so its count of resets is the only sign of one.
    if (fell || (from_module(block.source) && old_module.resets != module.resets) ||
        (from_hardware(block.source) && was_reset))
        return NoRate::reset;
    // The module's own clear marks a counter too, but is not one of its losses.
    if ((value.lossy && (of_totals_ || old_module.losses != module.losses)) ||
        (earlier->lossy != value.lossy && !step.spans_clear))
        return NoRate::lost_counts;

    if (!sure_seconds(old_block->taken, block.taken))
        return NoRate::slow_read;
    // Another program may have filled the cache up to a lifespan before either reading.
    if (moved && within_cache(8))
        return NoRate::cache_age;
    if (!moved && !after_->remote() && after_->link.down() && before_->link.down() &&
        (value.id->group == Group::traffic || value.id->group == Group::wait))
        return NoRate::down;
    return std::nullopt;
}

std::optional<double> Interval::sure_seconds(const Span& from, const Span& to) const {
    const Clock::duration length = time_between(*before_, from, *after_, to);
    // Two equally slow reads shift both ends of the interval alike. A single stalled read moves only one.
    if (length <= Clock::duration::zero() ||
        (from.known() && to.known() && std::chrono::abs(to.length - from.length) > length / 2))
        return std::nullopt;
    return in_seconds(length);
}

std::optional<double> Interval::seconds() const {
    return before_ ? sure_seconds(before_->taken, after_->taken) : std::nullopt;
}

/// A rise from a doubtful 0 is believed only if the interface has lost its carrier too.
bool Interval::has_false_zero(const Value& earlier, const Value& value) const {
    if (earlier.number == value.number ||
        !may_be_false_zero(value.id.kind(), std::min(earlier.number, value.number)))
        return false;
    const Value *from = before_->find(kCarrierDowns), *to = after_->find(kCarrierDowns);
    return value.number == 0 || (from && to && from->number == to->number);
}

/// A sum falls whenever one of its terms does, and the others keep their old counts.
bool Interval::is_sum(Source source) const {
    return after_->number == kAllPorts ||
           (is_of_cable(source) && !(before_->host->members.empty() && after_->host->members.empty()));
}

/// Whether there was time, or traffic, enough to take a counter through the whole of its range.
bool Interval::could_go_round(const CounterKind& kind, double seconds) const {
    constexpr std::uint64_t fastest_link = 800'000'000'000;
    constexpr double smallest_packet = 32;
    const double bytes = seconds * static_cast<double>(after_->link.data_rate.value_or(fastest_link)) / 8;
    double max_rise = bytes / (kind.unit == Unit::words ? after_->word_size() : smallest_packet);
    const double range = std::ldexp(1, static_cast<int>(kind.width));
    // A packet that is dropped is not counted as traffic, so only a driver's events are bound by it.
    if (max_rise >= range && kind.group != Group::traffic && kind.origin == Origin::driver) {
        const auto received = increase(Traffic::rx_packets);
        const auto sent = increase(Traffic::tx_packets);
        if (received && sent)
            max_rise = static_cast<double>(*received + *sent);
    }
    return max_rise >= range;
}

const Step* Interval::find(std::string_view counter) const {
    const auto found =
        std::ranges::find_if(steps_, [&](const Step& step) { return step.after->id->name == counter; });
    return found == steps_.end() ? nullptr : &*found;
}

std::optional<NoRate> Interval::why_no_rate(Traffic traffic) const {
    for (const Value* term : traffic_terms(*after_, traffic))
        if (const Step* step = find(term->id->name); step && step->why)
            return step->why;
    return std::nullopt;
}

void Interval::keep_only(const CounterFilter& filter) {
    std::erase_if(steps_, [&](const Step& step) { return !filter.wants(step.after->id->name); });
    std::erase_if(vanished_, [&](const Value* value) { return !filter.wants(value->id->name); });
}

std::optional<std::uint64_t> Interval::increase(std::string_view counter) const {
    const Step* step = find(counter);
    return step ? step->increase() : std::nullopt;
}

std::optional<Wide> Interval::increase(Traffic traffic) const {
    Count sum;
    const TrafficTerms terms = traffic_terms(*after_, traffic);
    for (const Value* term : terms) {
        const auto more = increase(term->id->name);
        sum += more ? Count{Wide{*more} * terms.scale} : Count::missing();
    }
    return sum.exact();
}

Count Interval::increase(Group group) const {
    Count sum;
    for (const Step& step : steps_)
        if (step.after->id->group == group)
            sum += step.rise();
    if (after_->has_unread([group](const CounterKind& kind) { return kind.group == group; }) ||
        std::ranges::any_of(vanished_, [group](const Value* value) { return value->id->group == group; }))
        sum += Count::missing();
    return sum;
}

std::optional<double> Interval::per_second(std::string_view counter) const {
    const Step* step = find(counter);
    return step ? step->per_second() : std::nullopt;
}

std::optional<double> Interval::per_second(Traffic traffic) const {
    const auto amount = increase(traffic);
    const auto length = seconds();
    if (!amount || !length || why_no_rate(traffic))
        return std::nullopt;
    return static_cast<double>(*amount) / *length;
}

std::optional<double> Interval::share_of_link(std::optional<double> bytes_per_second) const {
    if (!bytes_per_second || !after_->link.data_rate)
        return std::nullopt;
    // QDR and FDR10 have one nominal rate.
    const Link &was = before_->link, &is = after_->link;
    if (was.rate != is.rate || (was.mode.speed && was.mode.speed != is.mode.speed))
        return std::nullopt;
    return *bytes_per_second * 8 / static_cast<double>(*is.data_rate);
}

std::optional<double> Interval::utilization(Traffic traffic) const {
    return share_of_link(per_second(traffic));
}

std::optional<double> Interval::wait_share() const {
    const auto ticks = per_second(kXmitWait);
    return share_of_link(ticks) ? ibpma::wait_share(after_->link, *ticks) : std::nullopt;
}

std::optional<double> wait_share(const Link& link, double ticks_per_second) {
    if (!link.bytes_per_wait_tick || !link.data_rate)
        return std::nullopt;
    const double share =
        ticks_per_second * *link.bytes_per_wait_tick * 8 / static_cast<double>(*link.data_rate);
    // A port cannot wait for more than all of the time, so a larger share disproves the tick.
    return share <= 1 ? std::optional(share) : std::nullopt;
}

bool share_clock(const Moment& before, const Moment& after) {
    return !after.boot_id.empty() && before.boot_id == after.boot_id && before.monotonic.count() != 0 &&
           after.monotonic.count() != 0;
}

Clock::duration elapsed(const Moment& before, const Moment& after) {
    return share_clock(before, after) ? after.monotonic - before.monotonic : after.time - before.time;
}

std::vector<Interval> intervals(const Record& before, const Record& after) {
    std::vector<Interval> all;
    all.reserve(after.ports.size());
    for (const Pair& pair : match(before, after))
        if (pair.after)
            all.emplace_back(pair.before, *pair.after, after.is_totals);
    return all;
}

std::vector<Interval> terms_of_sum(const Record& before, const Record& after) {
    const bool named = !after.scope.named.empty();
    const auto hides_ports = [](const Fault& fault) {
        return fault.cause == Cause::unread || fault.cause == Cause::not_asked || fault.cause == Cause::hole;
    };
    if ((named && !after.faults.empty()) || std::ranges::any_of(before.faults, hides_ports) ||
        std::ranges::any_of(after.faults, hides_ports))
        return {};
    const bool planes_alone = named && std::ranges::all_of(after.ports, [](const PortRecord& port) {
                                  return port.plane_of().has_value();
                              });
    std::vector<Interval> terms;
    for (const Pair& pair : match(before, after)) {
        if ((pair.after ? pair.after : pair.before)->plane_of() && !planes_alone)
            continue;
        if (pair.after && !pair.after->gone())
            terms.emplace_back(pair.before, *pair.after, after.is_totals);
        else if (!pair.before || !pair.before->gone())
            return {};
    }
    return terms;
}

void inherit_faults(const Record& before, Record& after) {
    std::set<std::string> listed;
    for (const Fault& fault : after.faults)
        listed.insert(fault.what);
    for (const Fault& fault : before.faults)
        if (!listed.contains(fault.what))
            after.faults.emplace_back(fault).message += " in the first sweep";
    // A sweep lists its holes node by node in the record. A single node's faults are only on its ports.
    if (before.faults.empty() && before.failed)
        for (const Pair& pair : match(before, after))
            if (pair.before && pair.after && !pair.after->has_read_errors())
                for (const Fault& fault : pair.before->errors())
                    after.ports[pair.after - after.ports.data()].faults.push_back(fault);
    after.failed = after.failed || before.failed;
}

} // namespace ibpma
