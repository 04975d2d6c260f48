// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "output/cells.hpp"

#include <fmt/format.h>

#include <map>

#include "model/counter_table.hpp"
#include "model/link.hpp"
#include "model/words.hpp"
#include "output/text.hpp"

namespace ibpma::cli {
namespace {

/// Adds up counters, and says so when the sum is only a lower bound or is out of date.
class Total {
public:
    void add(const Counter& counter, unsigned scale = 1) {
        amount_ = amount_.value_or(0) + static_cast<double>(counter.value) * scale;
        lower_bound_ = lower_bound_ || counter.saturated || counter.lossy;
        stale_ = stale_ || counter.stale;
    }

    void miss() { lower_bound_ = true; }

    std::string text(std::string_view unit = {}) const {
        return fmt::format("{}{}{}", amount_ && lower_bound_ ? ">=" : "", human(amount_, unit),
                           stale_ ? "?" : "");
    }

private:
    std::optional<double> amount_;
    bool lower_bound_ = false;
    bool stale_ = false;
};

} // namespace

std::string traffic_cell(const PortRecord& port, Traffic traffic) {
    Total total;
    if (const auto terms = traffic_terms(port, traffic)) {
        total.add(*terms->first, terms->scale);
        if (terms->second)
            total.add(*terms->second, terms->scale);
    }
    return total.text(counts_bytes(traffic) ? "B" : "");
}

std::string wait_cell(const PortRecord& port) {
    Total total;
    if (const Counter* wait = port.find(kXmitWait))
        total.add(*wait);
    return total.text();
}

std::string errors_cell(const PortRecord& port) {
    Total total;
    for (const PmaCounter& kind : kPmaCounters) {
        if (!kind.is_error())
            continue;
        if (const Counter* counter = port.find(kind.name))
            total.add(*counter);
        else if (port.failed_to_read(kind.name))
            total.miss();
    }
    return total.text();
}

std::string or_dash(std::string_view text) {
    return text.empty() ? "-" : std::string(text);
}

std::string identity_text(const PortRecord& port) {
    std::vector<std::string> facts{std::string(state_name(port.state)),
                                   port.link_layer,
                                   port.rate_bits_per_second ? link_rate_text(port) : "",
                                   port.netdev,
                                   port.bus_address,
                                   port.guid ? guid_text(*port.guid) : ""};
    std::erase(facts, "");
    return join(facts);
}

std::string why_no_rate(const Interval& interval, const Counter& counter) {
    if (interval.per_second(counter))
        return "";
    const Counter* earlier = interval.before() ? interval.before()->find(counter.name) : nullptr;
    if (counter.saturated || (earlier && earlier->saturated))
        return "saturated";
    if (counter.stale || (earlier && earlier->stale))
        return "stale";
    if (!earlier)
        return "first reading";
    if (earlier->source != counter.source)
        return "changed source";
    if (earlier->lossy != counter.lossy)
        return "lost counts";
    if (interval.within_cache(counter.source))
        return "cached longer than the interval";
    return interval.increase(counter) ? "slow read" : "reset";
}

std::string rate_note(const Interval& interval) {
    constexpr size_t most_named = 2;
    const PortRecord& port = interval.port();
    if (port.unreadable)
        return "unreadable";

    std::vector<const Counter*> shown;
    for (const Traffic traffic : kTraffic)
        if (const auto terms = traffic_terms(port, traffic))
            shown.push_back(terms->first);
    for (const PmaCounter& kind : kPmaCounters)
        if (const Counter* counter = kind.is_traffic() ? nullptr : port.find(kind.name))
            shown.push_back(counter);

    std::map<std::string, std::vector<std::string_view>> by_reason;
    for (const Counter* counter : shown)
        by_reason[why_no_rate(interval, *counter)].push_back(counter->name);
    by_reason.erase("");
    std::vector<std::string> notes;
    notes.reserve(by_reason.size());
    for (const auto& [reason, names] : by_reason)
        notes.push_back(names.size() > most_named ? fmt::format("{} ({} counters)", reason, names.size())
                                                  : fmt::format("{}: {}", reason, join(names)));
    return join(notes, "; ");
}

} // namespace ibpma::cli
