// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The values that one source gave for one port in one read.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include <ibpma/counter.hpp>

#include "model/counter_table.hpp"

namespace ibpma {

using Clock = std::chrono::steady_clock;

constexpr double in_seconds(std::chrono::duration<double> time) {
    return time.count();
}

/// When a read took place. Both members are 0 if that is unknown.
struct Span {
    std::chrono::microseconds middle{}; // On Clock.
    std::chrono::microseconds length{};

    static Span between(Clock::time_point begin, Clock::time_point end) {
        using std::chrono::floor, std::chrono::microseconds;
        return {floor<microseconds>(begin.time_since_epoch() + (end - begin) / 2),
                floor<microseconds>(end - begin)};
    }

    bool known() const { return *this != Span(); }
    bool operator==(const Span&) const = default;
};

/// A counter at one moment. The first three flags are the marks of the public Counter.
struct Value {
    CounterId id;
    std::uint64_t number = 0;
    bool saturated = false;
    bool stale = false;
    bool lossy = false;
    bool wraps = false;   // It passes its top to 0, where a PMA's would stick.
    bool cleared = false; // The module clears it, which this source cannot see.
    bool legacy = false;  // It has a file in counters_ext/, which node_exporter gives a series of its own.

    bool operator==(const Value&) const = default;
};

struct Mark {
    std::string_view name;
    bool Value::*flag;
};

inline constexpr std::array kMarks{Mark{"saturated", &Value::saturated}, Mark{"stale", &Value::stale},
                                   Mark{"lossy", &Value::lossy}};

/// A level, such as a temperature. It has no rate and no total, and a fall is no reset.
struct Gauge {
    CounterId id;
    double level = 0;

    bool operator==(const Gauge&) const = default;
};

struct Block {
    Source source = Source::counters;
    Span taken{};
    /// Changes when the source starts counting again. Blocks of two epochs cannot be subtracted.
    std::optional<std::uint64_t> epoch{};
    std::vector<Value> values{};
    std::vector<CounterId> unread{}; // Counters that the source has, and that could not be read.
    std::vector<Gauge> gauges{};

    bool empty() const { return values.empty() && unread.empty() && gauges.empty(); }
    bool operator==(const Block&) const = default;
};

constexpr bool from_module(Source source) {
    return source == Source::module_netlink || source == Source::module_sysfs;
}

constexpr bool from_driver(Source source) {
    return source >= Source::driver_netlink;
}

/// Whether the source describes the physical link, under names of our own.
constexpr bool is_of_cable(Source source) {
    return source == Source::netdev || source == Source::registers || source == Source::ethtool;
}

/// Whether the kernel answers from a cache, for the port's `lifespan`.
constexpr bool is_cached(Source source) {
    return source == Source::module_sysfs || source == Source::driver_sysfs;
}

/// The kernel rounds a lifespan up to timer ticks and then adds a tick, so its cache may last this many.
inline constexpr unsigned kCacheLifespans = 2;

/// How long the module keeps a link's counters.
inline constexpr std::chrono::milliseconds kRegisterCache{1000};

/// Finds values by name, each in constant time. It is fastest if they are asked for in their own order.
class ValueFinder {
public:
    explicit ValueFinder(std::vector<const Value*> values) : values_(std::move(values)) {}

    const Value* operator()(const CounterId& id) {
        if (next_ < values_.size() && values_[next_]->id == id)
            return values_[next_++];
        if (by_name_.empty())
            for (size_t index = 0; index < values_.size(); ++index)
                by_name_.emplace(values_[index]->id->name, index);
        const auto found = by_name_.find(id->name);
        if (found == by_name_.end())
            return nullptr;
        next_ = found->second;
        return values_[next_++];
    }

private:
    std::vector<const Value*> values_;
    std::unordered_map<std::string_view, size_t> by_name_;
    size_t next_ = 0;
};

} // namespace ibpma
