// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "health/rises.hpp"

#include <algorithm>

#include "model/rise.hpp"

namespace ibpma::health {
namespace {

/// One traffic counter is kept, since its fall shows a reset that may have hidden errors.
bool is_reset_witness(const Value& value, Source source) {
    return value.id->standard == &kPmaCounters[IBPMA_XMIT_PACKETS] && !value.wraps && !value.cleared &&
           !from_module(source) && !from_driver(source);
}

/// Netlink and sysfs show the same numbers.
bool same_series(const Baseline& before, const Baseline& after) {
    const bool same_source = before.source == after.source ||
                             (from_module(before.source) && from_module(after.source)) ||
                             (from_driver(before.source) && from_driver(after.source));
    return same_source && (!before.epoch || !after.epoch || before.epoch == after.epoch);
}

std::optional<std::uint64_t> hardware_value(const Baseline& value) {
    if (value.source == Source::counters || (from_module(value.source) && value.number == 0))
        return value.saturated ? std::nullopt : std::optional(value.number);
    return value.narrow;
}

/// A verdict also compares the values of two sources, since errors must not hide in a change between them.
Rise rise_across_sources(const Baseline& before, const Baseline& after) {
    if (same_series(before, after)) {
        Rise rise = rise_between(before.number, after.number, after.source);
        rise.gap = rise.gap || before.saturated || after.saturated;
        return rise;
    }
    if (const auto from = hardware_value(before), to = hardware_value(after); from && to)
        return rise_between(*from, *to, after.source);
    // The module's total starts at the hardware's value, and is never below it. A MAD may give a wider
    // counter, and another netdev has counted for itself.
    const std::uint64_t from = hardware_value(before).value_or(before.number);
    const bool comparable = !before.saturated && after.source != Source::mad && !from_driver(after.source);
    return {comparable && after.number > from ? after.number - from : 0, true};
}

class RiseCounter {
public:
    RiseCounter(KnownPort& known, const PortRecord& now, ReadTime time, const Policy& policy)
        : known_(known), baselines_(known.counters.list()), now_(now), time_(time), policy_(policy) {}

    Counted run() && {
        for (Baseline& baseline : baselines_)
            baseline.lag += time_.end - known_.seen;
        const size_t first_new = known_.events.size();
        for (const Block& block : now_.blocks)
            for (const Value& value : block.values)
                if (!value.stale)
                    take(value, block);
        keep_members();
        if (has_physical_downs_)
            known_.events.erase(
                std::remove_if(known_.events.begin() + static_cast<std::ptrdiff_t>(first_new),
                               known_.events.end(),
                               [](const Event& event) { return event.counter == kCarrierDowns; }),
                known_.events.end());
        // One reset clears many counters, and those that read 0 before and after it do not show that.
        for (Baseline& baseline : baselines_)
            if (pma_was_reset_ && baseline.id->standard)
                baseline.since = time_.end;
        if (now_.host->module.losses)
            known_.losses = now_.host->module.losses;
        known_.counters = Baselines(baselines_);
        return counted_;
    }

private:
    bool shows_load(const CounterKind& kind) const {
        return now_.remote() && (kind.standard == &kPmaCounters[IBPMA_XMIT_DATA] || kind.name == kXmitWait);
    }

    void take(const Value& value, const Block& block) {
        const CounterKind& kind = value.id.kind();
        // A port's counters come in the same order each time.
        auto before = baselines_.begin() + static_cast<std::ptrdiff_t>(next_);
        if (before == baselines_.end() || before->id != value.id)
            before = std::ranges::find(baselines_, value.id, &Baseline::id);
        const bool is_new = before == baselines_.end();
        const bool limited =
            !is_trouble(kind.group) && ((!is_new && before->limited) || !policy_.limits_on(kind).empty());
        if (!limited && !is_trouble(kind.group) && !is_reset_witness(value, block.source) &&
            !shows_load(kind))
            return;
        counted_.load.stuck = counted_.load.stuck || (value.saturated && kind.name == kXmitWait);

        Baseline after{.id = value.id,
                       .source = block.source,
                       .epoch = block.epoch,
                       .number = value.number,
                       .saturated = value.saturated,
                       .limited = limited,
                       .since = time_.end};
        if (const auto narrow = now_.host->narrow.find(kind.name); narrow != now_.host->narrow.end())
            after.narrow = narrow->second;
        if (is_new) {
            baselines_.push_back(std::move(after));
            next_ = baselines_.size();
            return;
        }
        next_ = static_cast<size_t>(before - baselines_.begin()) + 1;
        // A netdev that has been made anew has counted for itself, but a bond's members go on counting.
        const bool is_new_netdev = after.source == Source::netdev && !same_series(*before, after) &&
                                   now_.host->members.empty() && known_.port.host->members.empty();
        if (before->restarted || is_new_netdev)
            add_held(*before, after);
        else if (!compare(*before, after, value))
            return;
        *before = std::move(after);
    }

    /// A member's part of a bond's counter has a baseline under this name.
    static std::string name_of_part(std::string_view counter, const BondMember& member) {
        return std::string(counter) + "@" + member.name;
    }

    void keep_members() {
        std::erase_if(baselines_, [](const Baseline& each) {
            return each.source == Source::netdev && !each.id.in_table();
        });
        for (const BondMember& member : now_.host->members)
            for (const auto& [counter, number] : member.counters)
                baselines_.push_back({CounterId(name_of_part(counter, member)), Source::netdev, {}, number});
    }

    /// One member may have come, gone or started again, while the others keep their old counts.
    Rise rise_of_members(const std::string& counter, Rise of_sum) const {
        Rise rise{0, of_sum.gap};
        for (const BondMember& member : now_.host->members) {
            const auto from = known_.counters.find(name_of_part(counter, member));
            const auto to = member.counters.find(counter);
            if (!from || to == member.counters.end())
                continue;
            // Another interface may have taken the name, with counts of its own.
            const Rise own = rise_between(from->number, to->second, Source::netdev);
            rise = {rise.count + (own.fell ? 0 : own.count), rise.gap || own.gap};
        }
        // A member that has been renamed is known only as part of the sum.
        return {std::max(rise.count, of_sum.gap ? 0 : of_sum.count), rise.gap, of_sum.fell};
    }

    /// Every netdev loses its carrier once as it starts.
    void add_held(const Baseline& before, const Baseline& after) {
        if (is_trouble(after.id->group) && after.id->name != kCarrierDowns)
            add_event(before, after.number, after.saturated, true);
    }

    /// Returns false if the new value is not to be trusted.
    bool compare(const Baseline& before, Baseline& after, const Value& value) {
        const CounterKind& kind = value.id.kind();
        Rise rise = rise_across_sources(before, after);
        const bool follows_last_reading = before.lag == time_.end - known_.seen;
        // Two runs that overlap may have read a counter in the other order.
        if (rise.fell && time_.begin - now_.cache_time(after.source) < time_.end - before.lag)
            return false;
        if (after.source == Source::netdev && now_.host->members.size() > 1)
            rise = rise_of_members(kind.name, rise);
        if ((rise.stepped_back && follows_last_reading) ||
            (rise.fell && may_be_false_zero(kind, after.number)))
            return false;
        if (kind.name == kPhysicalDowns) {
            const Value* carrier = now_.find(kCarrierDowns);
            const auto old_carrier = std::ranges::find_if(
                baselines_, [](const Baseline& each) { return each.id->name == kCarrierDowns; });
            if (may_be_false_zero(kind, before.number) && carrier && old_carrier != baselines_.end() &&
                carrier->number == old_carrier->number)
                rise.count = 0;
            has_physical_downs_ = !rise.gap && follows_last_reading;
        }

        rise.gap = rise.gap || (value.lossy && known_.losses != now_.host->module.losses);
        after.since = rise.gap || after.limited != before.limited ? time_.end : before.since;
        const bool reset =
            rise.fell && kind.standard && kind.group != Group::wait && !value.cleared && !value.wraps;
        pma_was_reset_ = pma_was_reset_ || reset;
        counted_.was_cleared = counted_.was_cleared || (reset && kind.group == Group::traffic);
        known_.errors += kind.group == Group::error ? rise.count : 0;
        if (is_trouble(kind.group) || after.limited)
            add_event(before, rise.count, rise.gap, !known_.settled);
        // After a fall, or once it is stuck, a count is a lower bound. That is enough to show waiting.
        if (shows_load(kind) && (!rise.gap || kind.group == Group::wait))
            add_load(kind, rise, before.lag);
        return true;
    }

    void add_event(const Baseline& before, std::uint64_t count, bool at_least, bool at_start) {
        if (count == 0 || (at_start && now_.node->adapter->is_virtual))
            return;
        known_.events.push_back({Event::Kind::errors, time_.end, now_.moment->time,
                                 at_start ? std::string(kAtStart) : "",
                                 at_start ? Event::Weight::at_start : Event::Weight::full, before.id->name,
                                 count, at_least, before.lag});
    }

    void add_load(const CounterKind& kind, const Rise& rise, Time span) {
        if (known_.rate != now_.link.rate || span <= 2 * (time_.end - time_.begin))
            return;
        const double rate = static_cast<double>(rise.count) / in_seconds(span);
        Load& load = counted_.load;
        if (kind.group == Group::traffic) {
            load.bytes_per_second = rate * now_.word_size();
        } else {
            load.ticks_per_second = rate;
            load.at_least = rise.gap;
        }
    }

    KnownPort& known_;
    std::vector<Baseline> baselines_;
    const PortRecord& now_;
    const ReadTime time_;
    const Policy& policy_;
    size_t next_ = 0;
    bool has_physical_downs_ = false;
    bool pma_was_reset_ = false;
    Counted counted_;
};

} // namespace

Counted count_rises(KnownPort& known, const PortRecord& now, ReadTime time, const Policy& policy) {
    return RiseCounter(known, now, time, policy).run();
}

} // namespace ibpma::health
