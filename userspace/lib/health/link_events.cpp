// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "health/link_events.hpp"

#include <algorithm>
#include <cmath>

#include "health/link_limits.hpp"

namespace ibpma::health {
namespace {

enum Window : std::uint8_t { kSignal, kPause };

std::optional<LinkSample> dated_sample(Window window, const PortRecord& now, Time time) {
    std::optional<LinkSample> sample = window == kSignal ? signal_sample(now) : pause_sample(now);
    if (sample)
        sample->time =
            time + (now.moment->monotonic == Time() ? Time() : sample->time - now.moment->monotonic);
    return sample;
}

bool has_stopped(const LinkSample& start, const LinkSample& now) {
    const auto from = start.counts.find(kPhyMilliseconds), to = now.counts.find(kPhyMilliseconds);
    return from != start.counts.end() && to != now.counts.end() && from->second == to->second;
}

class LinkEvents {
public:
    LinkEvents(KnownPort& known, const PortRecord& now, Time time)
        : known_(known), now_(now), time_(time), history_(*known.link) {}

    void note() && {
        note_cable();
        note_downs();
        note_signal();
        note_pause();
        for (Complaint& complaint : cable_complaints(now_))
            add_daily(Event::Kind::signal, std::move(complaint));
        if (std::string message = pcie_complaint(now_, &known_); !message.empty())
            add_daily(Event::Kind::slow, {"pcie", std::move(message)});
        if (history_ != *known_.link)
            known_.link = std::move(history_);
    }

private:
    void add(Event::Kind kind, Complaint complaint) {
        known_.events.push_back({.kind = kind,
                                 .time = known_.seen,
                                 .date = now_.moment->time,
                                 .message = std::move(complaint.message),
                                 .counter = std::move(complaint.counter)});
    }

    /// Of an unbroken run, the history keeps the first event and the last, which has a count.
    void add_lasting(Event::Kind kind, Complaint complaint) {
        std::vector<Event>& events = known_.events;
        const auto last = std::find_if(events.rbegin(), events.rend(), [&](const Event& event) {
            return event.kind == kind && event.counter == complaint.counter;
        });
        const bool goes_on = last != events.rend() && last->time > time_ - kWarningLife &&
                             last->weight == Event::Weight::full && complaint.counter != kPauseStorms;
        if (goes_on && last->count != 0)
            events.erase(std::next(last).base());
        add(kind, std::move(complaint));
        events.back().count = goes_on ? 1 : 0;
    }

    /// The rules see for themselves what lasts, so the history needs it only once a day.
    void add_daily(Event::Kind kind, Complaint complaint) {
        if (std::ranges::none_of(known_.events, [&](const Event& event) {
                return event.kind == kind && event.counter == complaint.counter &&
                       event.time > time_ - std::chrono::days(1);
            }))
            add(kind, std::move(complaint));
    }

    /// An unplugged cable has no serial, so the last one is kept.
    void note_cable() {
        const std::string& serial = now_.physical->cable.serial;
        const std::string old = known_.port.physical->cable.serial;
        if (serial.empty() || serial == old)
            return;
        known_.port.physical.edit().cable.serial = serial;
        if (old.empty())
            return;
        for (Event& event : known_.events)
            event.weight = event.kind == Event::Kind::signal ? Event::Weight::forgiven : event.weight;
        history_.days.clear();
        history_.windows[kSignal] = dated_sample(kSignal, now_, time_).value_or(LinkSample());
        add(Event::Kind::cable, {"serial", "cable " + serial + " has taken the place of " + old});
    }

    void note_downs() {
        const std::string cause = cause_of_down(known_, now_);
        bool flapped = false;
        for (auto event = known_.events.rbegin(); event != known_.events.rend() && event->time == known_.seen;
             ++event) {
            if (event->kind == Event::Kind::down) {
                event->message += now_.link.up() ? "" : cause;
                return;
            }
            flapped = flapped || (event->weight == Event::Weight::full &&
                                  (event->counter == kLinkDowned || event->counter == kPhysicalDowns));
        }
        if (flapped && !cause.empty())
            add(Event::Kind::down, {"", "went down" + cause});
    }

    void note_signal() {
        std::optional<LinkSample>& start = history_.windows[kSignal];
        std::optional<LinkSample> sample = dated_sample(kSignal, now_, time_);
        if (!sample || (start && stands_still(*start, *sample)))
            return;
        if (start && (start->counts.empty() || start->source != sample->source)) {
            // The netdev's counts do not take the place of registers that have only failed.
            if (start->counts.empty() || now_.physical->signal_failure.empty())
                start = std::move(sample);
            return;
        }
        if (start && has_stopped(*start, *sample))
            return;
        Signal signal = signal_between(start ? &*start : nullptr, *sample, now_.link);
        // What follows a clear that was seen is all new.
        const bool cleared = start && std::exchange(signal.since_clear, false);
        std::vector<Complaint> complaints = signal_complaints(signal, days_before(history_, time_));
        const bool is_short = signal.seconds ? signal.seconds_up < in_seconds(kSignalWindow)
                                             : start && sample->time - start->time < kSignalWindow;
        if (start && !cleared && is_short && complaints.empty())
            return;
        for (Complaint& complaint : complaints)
            add_lasting(Event::Kind::signal, std::move(complaint));
        if (signal.raw && !signal.since_clear)
            add_to_day(*signal.raw);
        start = std::move(sample);
    }

    void add_to_day(const Ratio& raw) {
        const std::int64_t today = floor<std::chrono::days>(time_).count();
        std::vector<Day>& days = history_.days;
        std::erase_if(days, [&](const Day& day) { return day.number < today - kEventLife.count(); });
        if (days.empty() || days.back().number < today)
            days.push_back({today, 0, 0});
        days.back().errors += static_cast<std::uint64_t>(std::min(raw.part, 1e18));
        days.back().megabits += static_cast<std::uint64_t>(std::ceil(std::min(raw.whole, 1e20) / 1e6));
    }

    void note_pause() {
        std::optional<LinkSample>& start = history_.windows[kPause];
        std::optional<LinkSample> sample = dated_sample(kPause, now_, time_);
        if (!sample)
            return;
        const Pause pause = start ? pause_between(*start, *sample, now_) : Pause();
        if (pause.wants_time && pause.storms.value_or(0) == 0)
            return;
        for (Complaint& complaint : pause_complaints(pause))
            add_lasting(Event::Kind::paused, std::move(complaint));
        start = std::move(sample);
    }

    KnownPort& known_;
    const PortRecord& now_;
    const Time time_;
    LinkHistory history_;
};

} // namespace

void note_link_health(KnownPort& known, const PortRecord& now, Time time) {
    LinkEvents(known, now, time).note();
}

void restart_link(KnownPort& known, const PortRecord& now, Time time) {
    const std::optional<LinkSample>& start = known.link->windows[kSignal];
    const std::optional<LinkSample> sample = dated_sample(kSignal, now, time);
    // Firmware may have gone on counting while its driver started again.
    const bool went_on = start && sample && sample->counts.contains(kPhyMilliseconds) &&
                         start->counts.contains(kPhyMilliseconds) && !was_cleared(*start, *sample);
    known.link = LinkHistory{{went_on ? start : std::nullopt}, known.link->days};
}

void accept_link(KnownPort& known, const PortRecord* now, Time time) {
    const bool raw_is_new = std::ranges::any_of(known.events, [&](const Event& event) {
        return event.counter == kRawErrors && event.kind == Event::Kind::signal &&
               event.time > time - kWarningLife;
    });
    LinkHistory history{{LinkSample()}, raw_is_new ? std::vector<Day>() : known.link->days};
    if (now)
        history.windows = {dated_sample(kSignal, *now, time).value_or(LinkSample()),
                           dated_sample(kPause, *now, time)};
    if (!known.port.remote())
        known.link = std::move(history);
    if (now && now->physical->pcie)
        known.port.physical.edit().pcie = now->physical->pcie;
}

std::vector<const Event*> recent_events(const KnownPort& known, Event::Kind kind, Time time) {
    std::vector<const Event*> found;
    for (const std::string_view counter : std::initializer_list<std::string_view>{
             kSymbolErrors, kEffectiveErrors, kRawErrors, kPauseStorms, "pause_rx_us", "pause_tx_us"}) {
        const auto newest = std::find_if(known.events.rbegin(), known.events.rend(), [&](const Event& event) {
            return event.kind == kind && event.counter == counter;
        });
        if (newest != known.events.rend() && newest->time > time - kWarningLife &&
            newest->weight != Event::Weight::forgiven)
            found.push_back(&*newest);
    }
    return found;
}

std::string doubt_of_signal(const KnownPort& known, const PortRecord& now, Time time) {
    const std::optional<LinkSample>& start = known.link->windows[kSignal];
    if (!now.physical || !now.physical->signal_failure.empty() || !start ||
        !start->counts.contains(kPhyMilliseconds))
        return now.physical->signal_failure;
    const std::optional<LinkSample> sample = signal_sample(now);
    return !sample ? "its registers are no longer served"
           : has_stopped(*start, *sample) && time - start->time >= kSignalWindow
               ? "firmware's counts stand still"
               : "";
}

std::string doubt_of_pause(const KnownPort& known, const PortRecord& now, Time time) {
    if (const auto fault = std::ranges::find(now.faults, "ethtool", &Fault::what); fault != now.faults.end())
        return fault->text();
    const std::optional<LinkSample>& start = known.link->windows[kPause];
    const std::optional<LinkSample> sample = start ? pause_sample(now) : std::nullopt;
    return start && sample && time - start->time >= std::chrono::seconds(10) && stands_still(*start, *sample)
               ? "the driver's counts stand still"
               : "";
}

std::string cause_of_down(const KnownPort& known, const PortRecord& now) {
    const std::string why = last_down_text(now.physical->last_down);
    const std::string& serial = known.port.physical->cable.serial;
    return (why.empty() ? ""
                        : (now.physical->last_down.side.empty() ? "; last down: " : "; last down ") + why) +
           (serial.empty()
                ? ""
                : "; cable " + serial +
                      (known.last(Event::Kind::cable, known.seen - kWarningLife) ? ", which is new" : ""));
}

} // namespace ibpma::health
