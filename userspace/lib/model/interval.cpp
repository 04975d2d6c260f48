// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/interval.hpp"

#include <map>

#include "model/counter_table.hpp"

namespace ibpma {

Interval::Interval(const PortRecord* before, const PortRecord& after) : before_(before), after_(&after) {
    if (before && (before->instance != after.instance || before->port != after.port ||
                   before->node_guid != after.node_guid || before->taken >= after.taken))
        before_ = nullptr;
}

std::optional<double> Interval::seconds() const {
    if (!before_)
        return std::nullopt;
    const Clock::duration length = after_->taken - before_->taken;
    // Reads that are equally slow shift both ends alike; one that stalled moves only its own.
    if (std::chrono::abs(after_->taken_width - before_->taken_width) > length / 2)
        return std::nullopt;
    return std::chrono::duration<double>(length).count();
}

bool Interval::within_cache(Source source) const {
    const bool cached = source == Source::module_sysfs || source == Source::driver_sysfs;
    // Twice, because the kernel rounds the lifespan up to timer ticks and then adds one.
    return cached && before_ && after_->lifespan && after_->taken - before_->taken < 2 * *after_->lifespan;
}

std::optional<std::uint64_t> Interval::increase(std::string_view counter) const {
    const Counter* found = after_->find(counter);
    return found ? increase(*found) : std::nullopt;
}

std::optional<std::uint64_t> Interval::increase(const Counter& counter) const {
    const Counter* earlier = before_ ? before_->find(counter.name) : nullptr;
    if (!earlier || earlier->source != counter.source || earlier->value > counter.value)
        return std::nullopt;
    if (earlier->saturated || counter.saturated || earlier->stale || counter.stale)
        return std::nullopt;
    // The module's totals never fall, but these two show that it lost counts in between.
    if (earlier->lossy != counter.lossy || (from_module(counter.source) && before_->resets != after_->resets))
        return std::nullopt;
    if (within_cache(counter.source))
        return std::nullopt;
    return counter.value - earlier->value;
}

std::optional<Wide> Interval::increase(Traffic traffic) const {
    const auto terms = traffic_terms(*after_, traffic);
    if (!terms)
        return std::nullopt;
    const auto first = increase(*terms->first);
    const auto second = terms->second ? increase(*terms->second) : std::optional<std::uint64_t>(0);
    if (!first || !second)
        return std::nullopt;
    return (Wide{*first} + *second) * terms->scale;
}

std::optional<double> Interval::utilization(Traffic traffic) const {
    const auto bytes = per_second(traffic);
    const auto capacity = after_->data_bits_per_second;
    if (!bytes || !capacity || capacity != before_->data_bits_per_second)
        return std::nullopt;
    return *bytes * 8 / static_cast<double>(*capacity);
}

std::optional<Interval::NewErrors> Interval::new_errors() const {
    NewErrors errors;
    bool any = false;
    for (const PmaCounter& kind : kPmaCounters) {
        if (!kind.is_error())
            continue;
        if (const auto more = increase(kind.name)) {
            any = true;
            if (__builtin_add_overflow(errors.count, *more, &errors.count))
                return NewErrors{UINT64_MAX, false};
        } else if (after_->find(kind.name) || after_->failed_to_read(kind.name) ||
                   (before_ && before_->find(kind.name))) {
            errors.complete = false;
        }
    }
    return any ? std::optional(errors) : std::nullopt;
}

std::vector<Interval> intervals(const Record& before, const Record& after) {
    std::map<std::pair<Instance, unsigned>, const PortRecord*> earlier;
    for (const PortRecord& port : before.ports)
        earlier.emplace(std::pair(port.instance, port.port), &port);

    std::vector<Interval> all;
    all.reserve(after.ports.size());
    for (const PortRecord& port : after.ports) {
        const auto found = earlier.find({port.instance, port.port});
        all.emplace_back(found == earlier.end() ? nullptr : found->second, port);
    }
    return all;
}

} // namespace ibpma
