// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A link that cannot be judged, since something that a rule needs is stuck or cannot be read.
#include "health/commands.hpp"
#include "health/rules.hpp"
#include "model/words.hpp"

namespace ibpma::health {
namespace {

std::optional<Finding> blind_at(const LinkCase& link, const PortHistory& end) {
    const PortRecord& port = *end.now;
    std::vector<std::string_view> stuck;
    std::vector<std::string_view> failing;
    for (const Limit& limit : link.policy.limits) {
        const Value* value = port.find(limit.counter);
        if (value && value->saturated)
            stuck.push_back(limit.counter);
        else if (value ? value->stale
                       : port.has_unread([&](const CounterKind& kind) { return kind.name == limit.counter; }))
            failing.push_back(limit.counter);
    }
    if (!end.answers() || (stuck.empty() && failing.empty()))
        return std::nullopt;
    std::vector<std::string> phrases;
    if (!failing.empty())
        phrases.push_back(join(failing) + " cannot be read" + run_inquiry(port, link.via));
    if (!stuck.empty()) {
        const std::string reset = reset_command(port, stuck, link.via);
        phrases.push_back(join(stuck) + " stuck at the maximum" +
                          (reset.empty() ? run_inquiry(port, link.via) : "; run: " + reset));
    }
    return finding_at(end, Kind::blind, Severity::unknown, join(phrases, "; "),
                      std::string(failing.empty() ? stuck.front() : failing.front()));
}

} // namespace

std::optional<Finding> blind_rule(const LinkCase& link) {
    const PortRecord& port = *link.end.now;
    if (link.end.inactive())
        return std::nullopt;
    if (auto finding = link.at_either_end(blind_at))
        return finding;
    if ((link.expected_rate && !port.link.rate) || (port.remote() && !port.link.state))
        return finding_at(link.end, Kind::blind, Severity::unknown,
                          "the link's state or rate cannot be read" + run_inquiry(port, link.via));
    return std::nullopt;
}

} // namespace ibpma::health
