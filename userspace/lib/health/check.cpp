// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Findings and their words.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "health/congestion.hpp"
#include "health/link_events.hpp"
#include "health/rules.hpp"
#include "model/words.hpp"

namespace ibpma::health {
namespace {

std::pair<std::string, std::string> congestion_summary(const Finding& worst, size_t others) {
    const std::string rest = others == 0 ? "" : "; " + counted(others, "more finding");
    const std::string receiver = worst.peer.substr(0, worst.peer.rfind('/'));
    const std::string links = counted(worst.behind, "link");
    const std::string ago = duration_text(worst.age) + " ago";
    if (worst.role == Role::cause)
        return {receiver, (worst.age > Time() ? " drained slowly " + ago
                                              : " drains slowly; " + behind_text(worst.behind)) +
                              rest};
    return {worst.port + " to " + receiver,
            (worst.age > Time() ? " may have held up " + links + " " + ago : " may hold up " + links) + rest};
}

} // namespace

std::string_view Finding::role_name() const {
    return role == Role::cause ? "cause" : role == Role::candidate ? "candidate" : "";
}

Figures Finding::figures() const {
    return {{"kind", known_text(to_string(kind))},
            {"severity", known_text(to_string(severity))},
            {"port", known_text(port)},
            {"peer", known_text(peer)},
            {"counter", known_text(counter)},
            {"message", known_text(message)},
            {"role", known_text(role_name())},
            {"behind", role_name().empty() ? Figure::Value() : behind},
            {"action", known_text(action)},
            {"from", known_text(from)},
            {"to", known_text(to)}};
}

void Verdict::conclude() {
    std::ranges::stable_sort(findings, [](const Finding& a, const Finding& b) {
        return std::pair(b.severity, a.kind) < std::pair(a.severity, b.kind);
    });
    severity = findings.empty() ? Severity::ok : findings.front().severity;
}

void Verdict::add_findings_of(const Verdict& other) {
    const auto subject = [](const Finding& found) {
        return std::tuple(found.kind, found.port.empty() ? found.message : found.port, found.counter);
    };
    std::map<decltype(subject({})), Severity> known;
    for (const Finding& found : findings)
        known.try_emplace(subject(found), found.severity);
    for (const Finding& found : other.findings)
        if (const auto own = known.find(subject(found)); own == known.end() || own->second < found.severity)
            findings.push_back(found);
    covered = std::max(covered, other.covered);
    conclude();
}

std::pair<std::string, std::string> Verdict::summary_parts() const {
    if (findings.empty())
        return {fmt::format("{} active, no errors in {}{}", counted(active, of_fabric ? "link" : "port"),
                            duration_text(covered.value_or(Time())), routes ? ", static routes sound" : ""),
                ""};
    const Finding& worst = findings.front();
    const std::string rest = findings.size() == 1 ? "" : fmt::format(", and {} more", findings.size() - 1);
    if (worst.port.empty())
        return {worst.message, rest};
    if (worst.kind > Kind::congested && worst.kind != Kind::miswired)
        return {worst.port + " " + worst.message, rest};
    if (worst.role > Role::none)
        return congestion_summary(worst, findings.size() - 1);
    const std::string_view what =
        worst.kind == Kind::errors ? "has errors"
        : worst.kind == Kind::signal
            ? worst.counter.starts_with("cable_") ? "has a module near its limit" : "has a poor signal"
        : worst.kind != Kind::blind ? to_string(worst.kind)
        : worst.counter.empty()     ? "cannot be judged"
                                    : "is blind";
    const bool names_counter =
        !worst.counter.empty() && worst.kind != Kind::congested && worst.kind != Kind::paused;
    return {worst.port, fmt::format(" {}{}{}", what, names_counter ? ": " + worst.counter : "", rest)};
}

std::string Verdict::summary() const {
    const auto [subject, rest] = summary_parts();
    return subject + rest;
}

Figures Verdict::figures() const {
    std::vector<Figures> objects;
    objects.reserve(findings.size());
    for (const Finding& finding : findings)
        objects.push_back(finding.figures());
    return {{"verdict", std::string(to_string(severity))},
            {"summary", summary()},
            {"checked", std::uint64_t{checked}},
            {"active", std::uint64_t{active}},
            {"covered_seconds", covered ? in_seconds(*covered) : Figure::Value()},
            {"findings", std::move(objects)}};
}

Finding finding_at(const PortHistory& end, Kind kind, Severity severity, std::string message,
                   std::string counter) {
    return {kind,
            severity,
            port_label(end.latest()),
            peer_label(end.known->port),
            std::move(counter),
            std::move(message)};
}

std::optional<Finding> LinkCase::at_either_end(std::optional<Finding> (*rule)(const LinkCase&,
                                                                              const PortHistory&)) const {
    std::optional<Finding> worse = rule(*this, end);
    std::optional<Finding> other = end.far && end.far->now ? rule(*this, *end.far) : std::nullopt;
    if (!worse || (other && other->severity > worse->severity))
        std::swap(worse, other);
    if (other)
        worse->message += fmt::format("; at {}, {}", other->port, other->message);
    return worse;
}

std::string dated(const Event& event, Time time) {
    const Time age = time - event.time;
    return event.text() + (age >= std::chrono::minutes(1) ? ", " + duration_text(age) + " ago" : "");
}

const Event* LinkCase::recent(Event::Kind kind) const {
    const Event* near = end.known->last(kind, time - kWarningLife);
    return near || !end.far ? near : end.far->known->last(kind, time - kWarningLife);
}

std::vector<Complaint> LinkCase::recent_complaints(const PortHistory& at, Event::Kind kind) const {
    std::vector<Complaint> found;
    for (const Event* event : recent_events(*at.known, kind, time))
        found.push_back({event->counter, dated(*event, time)});
    return found;
}

std::optional<Finding> warning_of(const PortHistory& end, Kind kind,
                                  const std::vector<Complaint>& complaints) {
    if (complaints.empty())
        return std::nullopt;
    std::vector<std::string> messages;
    std::ranges::transform(complaints, std::back_inserter(messages), &Complaint::message);
    return finding_at(end, kind, Severity::warn, join_some(std::move(messages), 4, "; "),
                      complaints.front().counter);
}

bool has_sure_rate(const PortRecord& port) {
    return port.link_layer() != kEthernet || port.link.data_rate;
}

std::pair<size_t, std::uint64_t> strength(const std::vector<BondMember>& members) {
    std::pair<size_t, std::uint64_t> sum;
    for (const BondMember& member : members)
        sum = {sum.first + (member.up ? 1 : 0), sum.second + member.rate.value_or(0)};
    return sum;
}

std::string mode_text(const Link& link) {
    if (link.mode.width && link.mode.speed)
        return fmt::format("{}X {}", *link.mode.width, to_string(*link.mode.speed));
    return link.rate ? rate_text(*link.rate) : "active";
}

} // namespace ibpma::health
