// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "output/trace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "model/words.hpp"
#include "output/text.hpp"
#include "store/json.hpp"

namespace ibpma::cli {
namespace {

using std::chrono::nanoseconds;

struct TrackName {
    std::string_view quantity;
    std::string_view unit;
};

constexpr std::array<TrackName, 4> kTrackNames{{{"rx", "bytes_per_second"},
                                                {"tx", "bytes_per_second"},
                                                {"wait", "ticks_per_second"},
                                                {"loss", "events_per_second"}}};

struct TrackRate {
    std::optional<double> rate;
    bool counted = false; // The port has a counter for it.
    std::optional<NoRate> why;
};

/// In the order of kTrackNames.
std::array<TrackRate, 4> track_rates(const Interval& interval) {
    std::array<TrackRate, 4> tracks;
    for (size_t way = 0; way < kDirections.size(); ++way)
        tracks[way] = {interval.per_second(kDirections[way]),
                       traffic_terms(interval.port(), kDirections[way]).count != 0,
                       interval.why_no_rate(kDirections[way])};
    if (const Step* wait = interval.find(kXmitWait))
        tracks[2] = {wait->per_second(), true, wait->why};
    for (const Step& step : interval.steps())
        if (step.after->id->group == Group::loss)
            tracks[3] = {tracks[3].rate.value_or(0) + step.per_second().value_or(0), true,
                         tracks[3].why ? tracks[3].why : step.why};
    if (tracks[3].why || !interval.increase(Group::loss).exact())
        tracks[3].rate.reset();
    return tracks;
}

/// Times since 1970 have more digits than a double, so they stay integers.
Figure::Decimal microseconds(nanoseconds time) {
    const auto size = std::chrono::abs(time).count();
    return {fmt::format("{}{}.{:03}", time.count() < 0 ? "-" : "", size / 1000, size % 1000)};
}

} // namespace

std::string TraceEvent::text(nanoseconds base) const {
    return time ? R"({"ts":)" + microseconds(*time - base).digits + "," + json.substr(1) : json;
}

TraceEvent TraceWriter::event(std::optional<nanoseconds> time, const char* phase, const std::string& name,
                              Figures more) const {
    more.insert(more.begin(), {{"ph", std::string(phase)}, {"name", name}, {"pid", std::uint64_t{pid_}}});
    return {time, store::json_object(more)};
}

TraceEvents TraceWriter::begin() const {
    const Figure thread{"tid", std::uint64_t{0}};
    return {event({}, "M", "process_name", {thread, {"args", Figures{{"name", std::string("ibpma")}}}}),
            event({}, "M", "process_sort_index",
                  {thread, {"args", Figures{{"sort_index", Figure::Decimal{"-1"}}}}})};
}

TraceEvent TraceWriter::sample(const std::string& port, size_t track, nanoseconds time, double rate) const {
    const Figures value{{std::string(kTrackNames[track].unit), Figure::Decimal{fmt::format("{:.9g}", rate)}}};
    return event(time, "C", fmt::format("{} {}", port, kTrackNames[track].quantity), {{"args", value}});
}

/// `interval` is null for a port that is no longer in the record.
void TraceWriter::add(const std::string& port, Timeline& timeline, const Interval* interval,
                      const Record& record, TraceEvents& events) const {
    const nanoseconds start = timeline.end;
    const bool timed = interval && interval->port().has_values();
    timeline.end = std::max<nanoseconds>(
        start, timed ? boot_ + interval->port().taken.middle : record.moment->time.time_since_epoch());

    const auto rates = interval ? track_rates(*interval) : std::array<TrackRate, 4>();
    std::map<std::string_view, std::vector<std::string_view>> gaps;
    for (size_t index = 0; index < rates.size(); ++index) {
        Track& track = timeline.tracks[index];
        track.shown = track.shown || rates[index].counted;
        if (std::exchange(track.last, rates[index].rate) && !track.last)
            events.push_back(sample(port, index, start, 0));
        if (track.last)
            events.push_back(sample(port, index, start, *track.last));
        else if (track.shown || (interval && interval->port().unreadable()))
            gaps[!interval          ? "the port has gone"
                 : rates[index].why ? to_string(*rates[index].why)
                                    : "could not be read"]
                .push_back(kTrackNames[index].quantity);
    }
    std::vector<std::string> reasons;
    reasons.reserve(gaps.size());
    for (const auto& [why, quantities] : gaps)
        reasons.push_back(fmt::format("{}: {}", join(quantities), why));
    if (!reasons.empty())
        events.push_back(
            event(start, "X", fmt::format("{} has no rate for {}", port, join(reasons, "; ")),
                  {{"tid", std::uint64_t{timeline.thread}}, {"dur", microseconds(timeline.end - start)}}));
}

TraceEvents TraceWriter::operator()(const Report& report) {
    TraceEvents events;
    std::map<std::string, const Interval*> present;
    for (const Report::Row& row : report.rows) {
        const std::string port = printable(port_label(*row.port));
        present[port] = &row.interval.value();
        if (timelines_.contains(port))
            continue;
        const PortRecord* before = row.interval->before();
        const bool timed = before && before->has_values();
        const unsigned thread = pid_ + 1 + static_cast<unsigned>(timelines_.size());
        timelines_[port] = {
            thread, timed ? boot_ + before->taken.middle : report.record->moment->time.time_since_epoch()};
        events.push_back(event({}, "M", "thread_name",
                               {{"tid", std::uint64_t{thread}}, {"args", Figures{{"name", port}}}}));
    }
    for (auto& [port, timeline] : timelines_)
        add(port, timeline, present[port], *report.record, events);
    return events;
}

TraceEvents TraceWriter::end() const {
    TraceEvents events;
    for (const auto& [port, timeline] : timelines_) {
        for (size_t index = 0; index < timeline.tracks.size(); ++index)
            if (const auto rate = timeline.tracks[index].last)
                events.push_back(sample(port, index, timeline.end, *rate));
        events.push_back(event(timeline.end, "i", "last sample",
                               {{"s", std::string("t")}, {"tid", std::uint64_t{timeline.thread}}}));
    }
    return events;
}

} // namespace ibpma::cli
