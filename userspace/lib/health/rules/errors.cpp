// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Counters of errors and of loss that have risen, or risen past a limit.
#include <fmt/format.h>

#include "health/rules.hpp"
#include "model/words.hpp"

namespace ibpma::health {
namespace {

struct Rise {
    Count count;
    Clock::duration length{};

    std::string text(const std::string& counter) const {
        return fmt::format("{} +{}{} in {}", counter, *count.value, count.at_least ? " or more" : "",
                           duration_text(length));
    }
};

/// What a counter gained. One that ran into its maximum gained at least the difference.
Count gain(const Step& step) {
    Count count = step.rise();
    if (!count.value && step.before && step.after->number > step.before->number)
        count.value = step.after->number - step.before->number;
    return count;
}

/// Goes back through the readings. Gives the rise that broke the limit, if one did, and sets `latest` to the
/// rise since the last reading.
std::optional<Rise> breach(const LinkCase& link, const PortHistory& end, const std::string& name,
                           const Limit* limit, Rise& latest) {
    const PortRecord* after = end.now;
    Rise sum;
    for (const PortRecord* before : end.past) {
        const Value* earlier = before->find(name);
        if (!earlier || earlier->stale)
            continue;
        sum.count += gain(*link.between(*before, *after).find(name));
        sum.length = elapsed(*before, *end.now);
        if (after == end.now)
            latest = sum;
        if (!limit || sum.length <= Clock::duration::zero())
            break;
        // A rise over three windows may be spread evenly, so it must pass three times the limit.
        const auto windows = static_cast<Wide>((sum.length - Clock::duration(1)) / limit->window + 1);
        if (sum.count.value > windows * limit->count)
            return sum;
        if (sum.length >= limit->window)
            break;
        after = before;
    }
    return std::nullopt;
}

std::optional<Finding> errors_at(const LinkCase& link, const PortHistory& end) {
    std::vector<std::pair<std::string, std::string>> failed; // Each is a counter and what it did.
    std::vector<std::pair<std::string, std::string>> risen;
    for (const Value* value : end.now->values()) {
        if (value->number == 0 && end.past.size() < 2)
            continue;
        const CounterKind& kind = value->id.kind();
        const Limit* limit = link.policy.limit_of(kind.name);
        const bool warns =
            (kind.group == Group::error || kind.group == Group::loss || kind.group == Group::no_buffer) &&
            !(link.nodes_lost && kind.standard == &kPmaCounters[IBPMA_RCV_SWITCH_RELAY_ERRORS]);
        if (!limit && !warns)
            continue;
        Rise latest;
        if (const auto rise = breach(link, end, kind.name, limit, latest)) {
            failed.emplace_back(kind.name, fmt::format("{}; the limit is {} in {}", rise->text(kind.name),
                                                       limit->count, duration_text(limit->window)));
        } else if (warns && latest.count.value > 0U) {
            const Symptom* symptom = symptom_of(kind.group);
            risen.emplace_back(
                kind.name, latest.text(kind.name) + (symptom ? fmt::format(" ({})", symptom->words) : ""));
        }
    }
    const Severity severity = failed.empty() ? Severity::warn : Severity::fail;
    failed.insert(failed.end(), risen.begin(), risen.end());
    if (failed.empty())
        return std::nullopt;
    std::vector<std::string> phrases;
    phrases.reserve(failed.size());
    for (const auto& [counter, phrase] : failed)
        phrases.push_back(phrase);
    return finding_at(end, Kind::errors, severity, join(phrases, "; "), failed.front().first);
}

} // namespace

std::optional<Finding> errors_rule(const LinkCase& link) {
    return link.at_either_end(errors_at);
}

} // namespace ibpma::health
