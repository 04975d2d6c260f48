// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Counters of errors and of loss that have risen, or risen past a limit.
#include <fmt/format.h>

#include <algorithm>

#include "health/link_events.hpp"
#include "health/rules.hpp"
#include "model/words.hpp"

namespace ibpma::health {
namespace {

/// A change of MTU or of rings costs an interface its carrier too.
constexpr std::uint64_t kHarmlessCarrierDowns = 2;

/// Adds up the counter's rises of one weight that are later than `after`, from the newest back, until
/// `enough`.
std::optional<Event> sum_of_rises(const KnownPort& known, const std::string& counter, Event::Weight weight,
                                  Time after, const std::function<bool(const Event&)>& enough = {}) {
    std::optional<Event> sum;
    for (auto event = known.events.rbegin(); event != known.events.rend() && event->time > after; ++event) {
        if (event->kind != Event::Kind::errors || event->weight != weight || event->counter != counter)
            continue;
        if (sum)
            sum->add_earlier(*event);
        else
            sum = *event;
        // A reset that left nothing to count is no event, but may have hidden some.
        if (const auto last = known.counters.find(counter); last && weight == Event::Weight::full)
            sum->at_least =
                sum->at_least || (last->since > sum->time - sum->span && last->since <= sum->time);
        if (enough && enough(*sum))
            return sum;
    }
    return enough ? std::nullopt : sum;
}

/// What broke one of the counter's limits, if anything did.
std::string breach(const LinkCase& link, const PortHistory& end, const CounterKind& counter) {
    for (const Limit* limit : link.policy.limits_on(counter)) {
        const bool lenient = counter.name == kCarrierDowns && limit->counter != kCarrierDowns;
        const std::uint64_t cables = std::max<size_t>(end.now->host->members.size(), 1);
        const std::uint64_t allowed = std::max(limit->count, lenient ? kHarmlessCarrierDowns * cables : 0);
        const auto window = floor<Time>(limit->window);
        // A rise over three windows may be spread evenly, so it must pass three times the limit.
        const auto breaks = [&](const Event& sum) {
            return sum.count > static_cast<Wide>(std::max(sum.span - Time(1), Time()) / window + 1) * allowed;
        };
        if (const auto sum =
                sum_of_rises(*end.known, counter.name, Event::Weight::full, link.time - window, breaks))
            return fmt::format("{}; the limit is {} in {}", dated(*sum, link.time), allowed,
                               duration_text(window));
    }
    return {};
}

std::string warning(const LinkCase& link, const PortHistory& end, const CounterKind& counter,
                    Event::Weight weight) {
    const bool excused = weight == Event::Weight::at_start && link.recent(Event::Kind::replaced);
    const auto sum = sum_of_rises(*end.known, counter.name, weight, link.time - kWarningLife);
    if (!sum || excused || !is_trouble(counter.group) ||
        ((counter.name == kDiscards || counter.name == kBufferDiscards) && !uses_pfc(*end.now)))
        return {};
    const Symptom* symptom = symptom_of(counter.group);
    return dated(*sum, link.time) + (symptom ? fmt::format(" ({})", symptom->words) : "");
}

std::optional<Finding> errors_at(const LinkCase& link, const PortHistory& end) {
    if (end.known->events.empty())
        return std::nullopt;
    std::vector<std::pair<std::string, std::string>> failed; // Each is a counter and what it did.
    std::vector<std::pair<std::string, std::string>> risen;
    for (const auto& [id, number] : end.known->counters.numbers()) {
        const CounterKind& counter = id.kind();
        if (std::string phrase = breach(link, end, counter); !phrase.empty()) {
            failed.emplace_back(counter.name, std::move(phrase));
            continue;
        }
        for (const Event::Weight weight : {Event::Weight::full, Event::Weight::at_start})
            if (std::string phrase = warning(link, end, counter, weight); !phrase.empty())
                risen.emplace_back(counter.name, std::move(phrase));
    }
    // A flap says most, so it is the counter that the finding names.
    const auto is_flap = [](const auto& entry) { return counts_flaps(kind_of(entry.first)); };
    std::stable_partition(failed.begin(), failed.end(), is_flap);
    const std::string cause = std::ranges::any_of(failed, is_flap) ? cause_of_down(*end.known, *end.now) : "";

    const Severity severity = failed.empty() ? Severity::warn : Severity::fail;
    failed.insert(failed.end(), risen.begin(), risen.end());
    if (failed.empty())
        return std::nullopt;
    std::vector<std::string> phrases;
    phrases.reserve(failed.size());
    for (const auto& [counter, phrase] : failed)
        phrases.push_back(phrase);
    return finding_at(end, Kind::errors, severity, join(phrases, "; ") + cause, failed.front().first);
}

} // namespace

std::optional<Finding> errors_rule(const LinkCase& link) {
    return link.at_either_end(errors_at);
}

} // namespace ibpma::health
