// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A port's events: their words, and keeping them few.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "health/memory.hpp"
#include "model/words.hpp"

namespace ibpma::health {

std::string Event::text() const {
    if (kind != Kind::errors)
        return message;
    return fmt::format("{} +{}{} {}", counter, count, at_least ? " or more" : "",
                       message.empty() ? "in " + duration_text(span) : message);
}

void Event::add_earlier(const Event& earlier) {
    const auto sum = narrowed(Wide{count} + earlier.count);
    count = sum.value_or(UINT64_MAX);
    at_least = at_least || earlier.at_least || !sum;
    span = std::max(span, time - earlier.time + earlier.span);
}

const Event* KnownPort::last(Event::Kind kind, Time after) const {
    for (auto event = events.rbegin(); event != events.rend() && event->time > after; ++event)
        if (event->kind == kind && event->weight != Event::Weight::forgiven)
            return &*event;
    return nullptr;
}

void KnownPort::thin_events(size_t maximum) {
    if (events.size() <= maximum)
        return;
    std::map<std::tuple<Event::Kind, Event::Weight, std::string>, std::vector<Event>> by_series;
    for (Event& event : events)
        by_series[{event.kind, event.weight, event.counter}].push_back(std::move(event));
    events.clear();

    for (auto& [key, series] : by_series) {
        // The two rises go together that are closest for their age, which blurs every window's start alike.
        const auto blur = [this, &rises = series](size_t first) {
            const std::chrono::duration<double> span =
                rises[first + 1].time - rises[first].time + rises[first].span;
            return span / (seen - rises[first + 1].time + std::chrono::minutes(1));
        };
        while (series.size() > maximum) {
            size_t dropped = 0;
            if (series[0].kind == Event::Kind::errors) {
                for (size_t first = 1; first + 1 < series.size(); ++first)
                    dropped = blur(first) < blur(dropped) ? first : dropped;
                series[dropped + 1].add_earlier(series[dropped]);
            }
            series.erase(series.begin() + static_cast<std::ptrdiff_t>(dropped));
        }
        std::ranges::move(series, std::back_inserter(events));
    }
    std::ranges::stable_sort(events, {}, &Event::time);
}

} // namespace ibpma::health
