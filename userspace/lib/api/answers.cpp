// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/answers.hpp"

#include <algorithm>

namespace ibpma {
namespace {

std::string_view data_unit_name(unsigned bytes) {
    return bytes == 1 ? "bytes" : bytes == 4 ? "4-byte words" : "8-byte words";
}

std::string_view reason_for(const Interval& interval, const Counter& counter) {
    const auto why = interval.why_no_rate(counter);
    return why ? to_string(*why) : std::string_view();
}

} // namespace

std::string_view unit_of(const PortRecord& port, std::string_view counter) {
    const Counter* found = port.find(counter);
    if (!found)
        return {};
    for (const Traffic traffic : kTraffic) {
        const TrafficTerms terms = traffic_terms(port, traffic);
        if (std::ranges::find(terms, found) != terms.end())
            return counts_bytes(traffic) ? data_unit_name(terms.scale) : "packets";
    }
    const CounterKind& kind = kind_of(counter);
    if (kind.name.empty())
        return {};
    switch (kind.unit) {
        case Unit::events:
            return "events";
        case Unit::packets:
            return "packets";
        case Unit::bytes:
            return "bytes";
        case Unit::words:
            return data_unit_name(port.data_unit);
        case Unit::ticks:
            return "ticks";
    }
    return {};
}

std::string_view reason_for_no_rate(const Interval& interval, std::string_view name) {
    const PortRecord& port = interval.port();
    if (const Counter* counter = port.find(name))
        return reason_for(interval, *counter);
    bool unread = port.unreadable || std::ranges::find(port.unread, name) != port.unread.end();
    for (const Traffic traffic : kTraffic) {
        if (name != to_string(traffic))
            continue;
        if (interval.per_second(traffic))
            return {};
        for (const Counter* counter : traffic_terms(port, traffic))
            if (const std::string_view why = reason_for(interval, *counter); !why.empty())
                return why;
        unread = unread || std::ranges::any_of(port.unread, [](const std::string& counter) {
                     return kind_of(counter).group == Group::traffic;
                 });
    }
    return unread ? "could not be read" : "no such counter";
}

std::optional<std::uint64_t> traffic_moved(const Interval& interval, Traffic traffic) {
    const auto moved = interval.increase(traffic);
    return moved && *moved <= UINT64_MAX ? std::optional(static_cast<std::uint64_t>(*moved)) : std::nullopt;
}

} // namespace ibpma
