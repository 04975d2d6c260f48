// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "output/trace.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/words.hpp"
#include "output/text.hpp"

namespace ibpma::cli {
namespace {

using std::chrono::nanoseconds;

/// Every event that has a time begins with it.
constexpr std::string_view kTimeKey = R"({"ts":)";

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
    std::vector<const Counter*> terms;
};

/// In the order of kTrackNames.
std::array<TrackRate, 4> track_rates(const Interval& interval) {
    const PortRecord& port = interval.port();
    std::array<TrackRate, 4> tracks;
    for (size_t way = 0; way < kDirections.size(); ++way) {
        const TrafficTerms terms = traffic_terms(port, kDirections[way]);
        tracks[way] = {interval.per_second(kDirections[way]), {terms.begin(), terms.end()}};
    }
    tracks[2].rate = interval.per_second(kXmitWait);
    if (const auto lost = interval.increase(Group::loss).real().exact(); lost && interval.seconds())
        tracks[3].rate = *lost / *interval.seconds();
    for (const Counter& counter : port.counters) {
        if (counter.name == kXmitWait)
            tracks[2].terms.push_back(&counter);
        else if (kind_of(counter.name).group == Group::loss)
            tracks[3].terms.push_back(&counter);
    }
    return tracks;
}

std::string_view why_track_is_empty(const Interval* interval, const TrackRate& track) {
    if (!interval)
        return "the port has gone";
    for (const Counter* counter : track.terms)
        if (const auto why = interval->why_no_rate(*counter))
            return to_string(*why);
    return "could not be read";
}

/// Times since 1970 have more digits than a double, so they stay integers.
std::string microseconds_text(nanoseconds time) {
    const auto size = std::chrono::abs(time).count();
    return fmt::format("{}{}.{:03}", time.count() < 0 ? "-" : "", size / 1000, size % 1000);
}

std::string string_content(std::string_view text) {
    std::string escaped;
    for (const char byte : printable(text)) {
        if (byte == '"' || byte == '\\')
            escaped += '\\';
        escaped += byte;
    }
    return escaped;
}

} // namespace

std::string TraceWriter::begin() const {
    return fmt::format(
        R"({{"ph":"M","name":"process_name","pid":{0},"tid":0,"args":{{"name":"ibpma"}}}})"
        "\n"
        R"({{"ph":"M","name":"process_sort_index","pid":{0},"tid":0,"args":{{"sort_index":-1}}}})"
        "\n",
        pid_);
}

std::string TraceWriter::sample(const std::string& port, size_t track, nanoseconds time, double rate) const {
    return fmt::format(R"({}{},"ph":"C","name":"{} {}","pid":{},"args":{{"{}":{:.9g}}}}})"
                       "\n",
                       kTimeKey, microseconds_text(time), port, kTrackNames[track].quantity, pid_,
                       kTrackNames[track].unit, rate);
}

/// `interval` is null for a port that is no longer in the record.
void TraceWriter::add(const std::string& port, Timeline& timeline, const Interval* interval,
                      const Record& record, std::string& events) const {
    const nanoseconds start = timeline.end;
    const bool timed = interval && !interval->port().counters.empty();
    timeline.end = std::max<nanoseconds>(
        start, timed ? boot_ + interval->port().taken.time_since_epoch() : record.time.time_since_epoch());

    const auto rates = interval ? track_rates(*interval) : std::array<TrackRate, 4>();
    std::map<std::string_view, std::vector<std::string_view>> gaps;
    for (size_t place = 0; place < rates.size(); ++place) {
        Track& track = timeline.tracks[place];
        track.shown = track.shown || !rates[place].terms.empty();
        track.last = rates[place].rate;
        if (track.last)
            events += sample(port, place, start, *track.last);
        else if (track.shown || (interval && interval->port().unreadable))
            gaps[why_track_is_empty(interval, rates[place])].push_back(kTrackNames[place].quantity);
    }
    std::vector<std::string> reasons;
    reasons.reserve(gaps.size());
    for (const auto& [why, quantities] : gaps)
        reasons.push_back(fmt::format("{}: {}", join(quantities), why));
    if (!reasons.empty())
        events += fmt::format(R"({}{},"ph":"X","name":"{} has no rate for {}","pid":{},"tid":{},"dur":{}}})"
                              "\n",
                              kTimeKey, microseconds_text(start), port, join(reasons, "; "), pid_,
                              timeline.thread, microseconds_text(timeline.end - start));
}

std::string TraceWriter::operator()(const Report& report) {
    std::string events;
    std::map<std::string, const Interval*> present;
    for (const Report::Row& row : report.rows) {
        const std::string port = string_content(port_label(*row.port));
        present[port] = &row.interval.value();
        if (timelines_.contains(port))
            continue;
        const PortRecord* before = row.interval->before();
        const bool timed = before && !before->counters.empty();
        const unsigned thread = pid_ + 1 + static_cast<unsigned>(timelines_.size());
        timelines_[port] = {thread, timed ? boot_ + before->taken.time_since_epoch()
                                          : report.record->time.time_since_epoch()};
        events += fmt::format(R"({{"ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":"{}"}}}})"
                              "\n",
                              pid_, thread, port);
    }
    for (auto& [port, timeline] : timelines_)
        add(port, timeline, present[port], *report.record, events);
    return events;
}

std::string TraceWriter::end() const {
    std::string events;
    for (const auto& [port, timeline] : timelines_) {
        for (size_t place = 0; place < timeline.tracks.size(); ++place)
            if (const auto rate = timeline.tracks[place].last)
                events += sample(port, place, timeline.end, *rate);
        events += fmt::format(R"({}{},"ph":"i","s":"t","name":"last sample","pid":{},"tid":{}}})"
                              "\n",
                              kTimeKey, microseconds_text(timeline.end), pid_, timeline.thread);
    }
    return events;
}

std::string rebase_event(std::string_view event, nanoseconds base) {
    if (!event.starts_with(kTimeKey))
        return std::string(event);
    const size_t end = event.find(',');
    std::string digits(event.substr(kTimeKey.size(), end - kTimeKey.size()));
    std::erase(digits, '.');
    return fmt::format("{}{}{}", kTimeKey, microseconds_text(nanoseconds(std::stoll(digits)) - base),
                       event.substr(end));
}

} // namespace ibpma::cli
