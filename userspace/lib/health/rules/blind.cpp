// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A link that is not shown to be well, since its errors cannot be read or compared.
#include <algorithm>

#include "health/commands.hpp"
#include "health/link_events.hpp"
#include "health/rules.hpp"
#include "model/words.hpp"

namespace ibpma::health {
namespace {

/// A port's error counters are its PMA's; on Ethernet, its netdev's; and else its driver's counters of loss.
Group evidence_of(const PortRecord& port) {
    return is_infiniband(port.link_layer()) ? Group::error
           : port.link_layer() == kEthernet ? Group::netdev
                                            : Group::loss;
}

/// A PMA that is not the port's evidence may say anything.
bool is_relevant(const CounterKind& counter, Group evidence) {
    return counter.group == evidence || (counter.group != Group::error && counter.group != Group::netdev);
}

/// Losses of carrier stand in for it.
bool is_optional(const CounterKind& counter) {
    return counter.name == kPhysicalDowns;
}

/// The counters with a limit that the port has or had, and that gave no usable value now.
std::vector<std::string_view> unusable(const LinkCase& link, const PortHistory& end, Group evidence) {
    const PortRecord& port = *end.now;
    std::vector<std::string_view> names;
    const auto note = [&](const CounterKind& counter) {
        if (is_relevant(counter, evidence) && !is_optional(counter) &&
            !link.policy.limits_on(counter).empty() && std::ranges::count(names, counter.name) == 0)
            names.push_back(counter.name);
    };
    for (const Block& block : port.blocks) {
        for (const Value& value : block.values)
            if (value.stale)
                note(value.id.kind());
        for (const CounterId& id : block.unread)
            note(id.kind());
    }
    for (const Baseline& baseline : end.known->counters.list())
        if (baseline.lag != Time() && !baseline.restarted && !baseline.excused &&
            !port.find(baseline.id->name))
            note(baseline.id.kind());
    return names;
}

std::vector<std::string_view> left_out(const LinkCase& link, Group evidence) {
    std::vector<std::string_view> names;
    if (link.scope.counters.empty() || link.scope.fabric)
        return names;
    const CounterFilter filter(link.scope.counters);
    for (const CounterKind& counter : counter_kinds())
        if (is_relevant(counter, evidence) && !is_optional(counter) &&
            !link.policy.limits_on(counter).empty() && !filter.wants(counter.name))
            names.push_back(counter.name);
    for (const Limit& limit : link.policy.limits)
        if (kind_of(limit.counter).name.empty() && !filter.wants(limit.counter))
            names.push_back(limit.counter);
    return names;
}

std::string no_evidence(const LinkCase& link, const PortRecord& port) {
    if (evidence_of(port) == Group::netdev)
        return "no error counter can be read, since its network interface is not in sight; run in the "
               "network namespace that has it";
    return "no error counter can be read" + run_inquiry(port, link.scope.via);
}

std::optional<Finding> blind_at(const LinkCase& link, const PortHistory& end) {
    const PortRecord& port = *end.now;
    if (!end.answers())
        return std::nullopt;
    const Group evidence = evidence_of(port);
    std::vector<std::string> phrases;
    std::string_view named;
    const auto add = [&](const std::vector<std::string_view>& counters, const std::string& phrase) {
        named = named.empty() ? counters.front() : named;
        phrases.push_back(join(counters) + phrase);
    };

    if (const auto names = left_out(link, evidence); !names.empty())
        add(names, " left out by the choice of counters");
    else if (const auto failing = unusable(link, end, evidence); !failing.empty())
        add(failing, " cannot be read" + run_inquiry(port, link.scope.via));
    bool unknown = !phrases.empty();

    std::vector<std::string_view> stuck;
    for (const Value* value : port.values()) {
        if (!value->saturated)
            continue;
        const CounterKind& counter = value->id.kind();
        const bool limited = !link.policy.limits_on(counter).empty();
        if (is_relevant(counter, evidence) && (limited || counter.group == evidence))
            stuck.insert(limited && !unknown ? stuck.begin() : stuck.end(), counter.name);
        unknown = unknown || (limited && is_relevant(counter, evidence));
    }
    if (!stuck.empty()) {
        const std::string reset = reset_command(port, stuck, link.scope.via);
        add(stuck, " stuck at the maximum" +
                       (reset.empty() ? run_inquiry(port, link.scope.via) : "; run: " + reset));
    }

    if (const auto covered = covered_time(end, link.policy);
        !unknown && link.demand.required && covered.value_or(Time()) == Time()) {
        unknown = true;
        if (covered && port.remote() && !port.link.state)
            phrases.push_back("its link's state cannot be read" + run_inquiry(port, link.scope.via));
        else
            phrases.push_back(covered ? std::string(kNoEarlierCount) + "; take another reading"
                                      : no_evidence(link, port));
    }
    if (const std::string why = doubt_of_signal(*end.known, port, link.time); !why.empty())
        phrases.push_back("its signal cannot be judged: " + why + "; run: ibpma doctor --verify " +
                          shell_word(port_label(port)));
    if (const std::string why = doubt_of_pause(*end.known, port, link.time); !why.empty())
        phrases.push_back("its pause cannot be judged: " + why);
    if (phrases.empty())
        return std::nullopt;
    return finding_at(end, Kind::blind, unknown ? Severity::unknown : Severity::warn, join(phrases, "; "),
                      std::string(named));
}

} // namespace

std::optional<Time> covered_time(const PortHistory& end, const Policy& policy) {
    const PortRecord& port = *end.now;
    const KnownPort& known = *end.known;
    const Group evidence = evidence_of(port);
    // It takes all of the counters that have a limit, or else any one of the evidence.
    std::optional<Time> of_limited;
    std::optional<Time> of_evidence;
    for (const Baseline& baseline : known.counters.list()) {
        const CounterKind& counter = baseline.id.kind();
        const Value* value =
            is_relevant(counter, evidence) && !is_optional(counter) ? port.find(counter.name) : nullptr;
        if (!value || value->stale || value->saturated || baseline.restarted)
            continue;
        Time time = std::max(known.seen - baseline.lag - baseline.since, Time());
        if (time < port.cache_time(baseline.source))
            time = {};
        if (counter.group == evidence)
            of_evidence = std::max(of_evidence.value_or(time), time);
        if (time < of_limited.value_or(Time::max()) && !policy.limits_on(counter).empty())
            of_limited = time;
    }
    if (!of_evidence)
        return std::nullopt;
    // Errors before that are no longer warned of, so nothing is claimed for them.
    return std::min(of_limited.value_or(*of_evidence), std::max<Time>(kWarningLife, known.interval));
}

std::optional<Finding> blind_rule(const LinkCase& link) {
    const PortRecord& port = *link.end.now;
    if (link.end.known->seen > link.time + kLongestOverlap)
        return finding_at(link.end, Kind::blind, Severity::unknown,
                          "the state has a reading that is " +
                              duration_text(link.end.known->seen - link.time) + " later than this one");
    if (auto finding = link.at_either_end(blind_at))
        return finding;
    if ((link.demand.rate && !port.link.rate) || !port.link.state)
        return finding_at(link.end, Kind::blind, Severity::unknown,
                          "the link's state or rate cannot be read" + run_inquiry(port, link.scope.via));
    return std::nullopt;
}

} // namespace ibpma::health
