// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "health/link_rules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "health/commands.hpp"
#include "model/words.hpp"

namespace ibpma::health {
namespace {

constexpr double kMostWait = 0.1;

/// Applies a rule to both ends. The worse end leads, and the other is added to its message.
template <class Rule>
std::optional<Finding> at_either_end(const End& end, Rule rule) {
    std::optional<Finding> worse = end.now ? rule(end) : std::nullopt;
    std::optional<Finding> other = end.far && end.far->now ? rule(*end.far) : std::nullopt;
    if (!worse || (other && other->severity > worse->severity))
        std::swap(worse, other);
    if (other)
        worse->message += fmt::format("; at {}, {}", other->port, other->message);
    return worse;
}

std::string mode_text(const PortRecord& port) {
    if (port.mode.width && port.mode.speed)
        return fmt::format("{}X {}", *port.mode.width, to_string(*port.mode.speed));
    return port.rate_bits_per_second ? rate_text(*port.rate_bits_per_second) : "active";
}

/// The best width and speed that both ends offer, as far as the link runs below them.
std::string unused_offer(const PortRecord& near, const PortRecord& far) {
    const auto best = [](unsigned a, unsigned b) {
        return (a & b) == 0 ? 0U : static_cast<unsigned>(std::bit_width(a & b)) - 1;
    };
    const unsigned width = best(near.offered.widths, far.offered.widths);
    const auto speed = static_cast<Speed>(best(near.offered.speeds, far.offered.speeds));
    std::vector<std::string> better;
    if (near.mode.width && *near.mode.width < width)
        better.push_back(fmt::format("{}X", width));
    if (near.mode.speed && *near.mode.speed < speed)
        better.emplace_back(to_string(speed));
    return join(better, " ");
}

struct Rise {
    Count count;
    Clock::duration length{};

    std::string text(const std::string& counter) const {
        return fmt::format("{} +{}{} in {}", counter, *count.value, count.at_least ? " or more" : "",
                           duration_text(length));
    }
};

/// What a counter gained between two readings. One that ran into its maximum gained at least the difference.
Count gain(const PortRecord& before, const PortRecord& after, const std::string& name) {
    const Interval interval(&before, after);
    const Counter& earlier = *before.find(name);
    const Counter& later = *after.find(name);
    Count count = interval.rise(later);
    if (!count.value && interval.before() && earlier.source == later.source && later.value > earlier.value)
        count.value = later.value - earlier.value;
    return count;
}

/// Goes back through the readings. Gives the rise that broke the limit, if one did, and sets `latest` to the
/// rise since the last reading.
std::optional<Rise> breach(const End& end, const std::string& name, const Limit* limit, Rise& latest) {
    const PortRecord* after = end.now;
    Rise sum;
    for (const PortRecord* before : end.past) {
        const Counter* earlier = before->find(name);
        if (!earlier || earlier->stale)
            continue;
        sum.count += gain(*before, *after, name);
        sum.length = end.now->taken - before->taken;
        if (after == end.now)
            latest = sum;
        if (!limit || sum.length <= Clock::duration::zero())
            break;
        // Over several windows, only more than the limit in each proves that one of them passed it.
        const auto windows = static_cast<Wide>((sum.length - Clock::duration(1)) / limit->window + 1);
        if (sum.count.value > windows * limit->count)
            return sum;
        if (sum.length >= limit->window)
            break;
        after = before;
    }
    return std::nullopt;
}

bool warns_of_any_rise(std::string_view counter) {
    const Group group = kind_of(counter).group;
    return group == Group::error || group == Group::loss || group == Group::no_buffer;
}

std::optional<Finding> errors_at(const End& end, const Policy& policy, bool nodes_lost) {
    std::vector<std::pair<std::string, std::string>> failed; // Each is a counter and what it did.
    std::vector<std::pair<std::string, std::string>> risen;
    for (const Counter& counter : end.now->counters) {
        if (counter.value == 0 && end.past.size() < 2)
            continue;
        const Limit* limit = policy.limit_of(counter.name);
        const bool warns = warns_of_any_rise(counter.name) &&
                           !(nodes_lost && counter.name == kPmaCounters[IBPMA_RCV_SWITCH_RELAY_ERRORS].name);
        if (!limit && !warns)
            continue;
        Rise latest;
        if (const auto rise = breach(end, counter.name, limit, latest)) {
            failed.emplace_back(
                counter.name, fmt::format("{}; the limit is {} in {}", rise->text(counter.name), limit->count,
                                          duration_text(limit->window)));
        } else if (warns && latest.count.value > 0U) {
            const Symptom* symptom = symptom_of(kind_of(counter.name).group);
            risen.emplace_back(counter.name, latest.text(counter.name) +
                                                 (symptom ? fmt::format(" ({})", symptom->words) : ""));
        }
    }
    const Severity severity = failed.empty() ? Severity::warn : Severity::fail;
    failed.insert(failed.end(), risen.begin(), risen.end());
    if (failed.empty())
        return std::nullopt;
    std::vector<std::string> phrases(failed.size());
    std::ranges::transform(failed, phrases.begin(), [](const auto& entry) { return entry.second; });
    return about(end, Kind::errors, severity, join(phrases, "; "), failed.front().first);
}

std::optional<Finding> blind_at(const End& end, const Policy& policy) {
    const PortRecord& port = *end.now;
    std::vector<std::string_view> stuck;
    std::vector<std::string_view> failing;
    for (const Limit& limit : policy.limits) {
        const Counter* counter = port.find(limit.counter);
        if (counter && counter->saturated)
            stuck.push_back(limit.counter);
        else if (counter ? counter->stale
                         : std::ranges::find(port.unread, limit.counter) != port.unread.end())
            failing.push_back(limit.counter);
    }
    if (stuck.empty() && failing.empty())
        return std::nullopt;
    std::vector<std::string> phrases;
    if (!failing.empty())
        phrases.push_back(join(failing) + " cannot be read" + end.run_inquiry());
    if (!stuck.empty()) {
        const std::string reset = reset_command(port, stuck, end.via);
        phrases.push_back(join(stuck) + " stuck at the maximum" +
                          (reset.empty() ? end.run_inquiry() : "; run: " + reset));
    }
    return about(end, Kind::blind, Severity::unknown, join(phrases, "; "),
                 std::string(failing.empty() ? stuck.front() : failing.front()));
}

} // namespace

Finding about(const End& end, Kind kind, Severity severity, std::string message, std::string counter) {
    const Peer* peer = end.peer();
    return {kind,
            severity,
            port_label(end.latest()),
            peer ? peer_label(*peer) : "",
            std::move(counter),
            std::move(message)};
}

bool is_active(const PortRecord& port) {
    return port.state >= kStateActive;
}

std::string rate_text(std::uint64_t bits_per_second) {
    return fmt::format("{:g} Gb/s", static_cast<double>(bits_per_second) / 1e9);
}

bool lacks_baseline(const End& end, const Policy& policy) {
    return std::ranges::any_of(policy.limits, [&](const Limit& limit) {
        const Counter* counter = end.now->find(limit.counter);
        const auto earlier =
            std::ranges::find_if(end.past, [&](const PortRecord* port) { return port->find(limit.counter); });
        return counter && (earlier == end.past.end() || !Interval(*earlier, *end.now).rise(*counter).value);
    });
}

std::string End::run_inquiry() const {
    return "; run: " + inquiry_command(latest(), via);
}

const Peer* End::peer() const {
    if (now && now->peer)
        return &*now->peer;
    const auto found =
        std::ranges::find_if(past, [](const PortRecord* port) { return port->peer.has_value(); });
    return found == past.end() ? nullptr : &*(*found)->peer;
}

const PortRecord* End::best_past() const {
    const PortRecord* best = nullptr;
    for (const PortRecord* port : past) {
        // A sweep from a cache by an earlier release has no state, but it has only ports that were cabled.
        const bool active = port->state ? is_active(*port) : port->peer && port->rate_bits_per_second;
        if (active && (!best || port->rate_bits_per_second > best->rate_bits_per_second))
            best = port;
    }
    return best;
}

Finding down_finding(const End& end) {
    const PortRecord& port = *end.now;
    std::vector<std::string> facts;
    if (const PortRecord* was = end.best_past())
        facts.push_back("was " + mode_text(*was));
    if (port.physical_state == kPhysicalLinkUp && port.state != kStateDown)
        facts.push_back(
            fmt::format("the link is up but {}; is a subnet manager running?", state_name(port.state)));
    else
        facts.emplace_back(physical_state_name(port.physical_state).empty()
                               ? state_name(port.state)
                               : physical_state_name(port.physical_state));
    return about(end, Kind::down, Severity::fail, join(facts, "; "));
}

std::optional<Finding> slow_finding(const End& end, std::optional<std::uint64_t> expected_rate) {
    const PortRecord& port = *end.now;
    const auto rate = port.rate_bits_per_second;
    if (!is_active(port) || !rate)
        return std::nullopt;
    const PortRecord* was = end.best_past();
    const std::string offer = end.far && end.far->now ? unused_offer(port, *end.far->now) : "";
    std::string message;
    if (!offer.empty())
        message = fmt::format("{}, where both ends offer {}", mode_text(port), offer);
    else if (rate < expected_rate)
        message = fmt::format("{}, where {} is expected", rate_text(*rate), rate_text(*expected_rate));
    else if (was && rate < was->rate_bits_per_second)
        message = fmt::format("{}, and was {}", mode_text(port), mode_text(*was));
    else if (port.mode.width == 1U && port.mode.speed != Speed::xdr) // Each plane of an XDR port is one lane.
        message = mode_text(port) + ", a single lane";
    else
        return std::nullopt;
    return about(end, Kind::slow, Severity::fail, std::move(message));
}

std::optional<Finding> errors_finding(const End& end, const Policy& policy, bool nodes_lost) {
    return at_either_end(end, [&](const End& one) { return errors_at(one, policy, nodes_lost); });
}

std::optional<Finding> congested_finding(const End& end) {
    return at_either_end(end, [](const End& one) -> std::optional<Finding> {
        const auto share = one.past.empty() || !one.now->bytes_per_wait_tick
                               ? std::nullopt
                               : Interval(one.past.front(), *one.now).wait_share();
        if (!(share > kMostWait))
            return std::nullopt;
        return about(one, Kind::congested, Severity::warn,
                     fmt::format("waited for {:.0f}% of its capacity", *share * 100), std::string(kXmitWait));
    });
}

std::optional<Finding> moved_finding(const End& end) {
    for (const End* one : {&end, static_cast<const End*>(end.far)}) {
        if (!one || !one->now || !one->now->peer)
            continue;
        const Peer& peer = *one->now->peer;
        for (const PortRecord* earlier : one->past)
            if (earlier->peer && (earlier->peer->guid != peer.guid || earlier->peer->port != peer.port))
                return about(*one, Kind::moved, Severity::warn,
                             fmt::format("{} led to {}", port_label(*one->now), peer_label(*earlier->peer)));
    }
    return std::nullopt;
}

std::optional<Finding> blind_finding(const End& end, const Policy& policy) {
    return at_either_end(
        end, [&](const End& one) { return one.answers() ? blind_at(one, policy) : std::nullopt; });
}

} // namespace ibpma::health
