// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Findings and their words.
#include <fmt/format.h>

#include "health/rules.hpp"
#include "model/words.hpp"

namespace ibpma::health {

std::string_view to_string(Severity severity) {
    constexpr std::array names{"ok", "warn", "unknown", "fail"};
    return names[static_cast<size_t>(severity)];
}

std::string_view to_string(Kind kind) {
#define IBPMA_KIND_NAME(name) #name,
    constexpr std::array names{"missing", "down", IBPMA_RULES(IBPMA_KIND_NAME)};
    return names[static_cast<size_t>(kind)];
}

Figures Verdict::figures() const {
    std::vector<Figures> objects;
    objects.reserve(findings.size());
    for (const Finding& finding : findings)
        objects.push_back({{"kind", known_text(to_string(finding.kind))},
                           {"severity", known_text(to_string(finding.severity))},
                           {"port", known_text(finding.port)},
                           {"peer", known_text(finding.peer)},
                           {"counter", known_text(finding.counter)},
                           {"message", known_text(finding.message)}});
    return {{"verdict", std::string(to_string(severity))}, {"findings", std::move(objects)}};
}

Finding finding_at(const PortHistory& end, Kind kind, Severity severity, std::string message,
                   std::string counter) {
    const PortId* peer = end.peer();
    return {kind,
            severity,
            port_label(end.latest()),
            peer ? port_label(*peer) : "",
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

std::string mode_text(const Link& link) {
    if (link.mode.width && link.mode.speed)
        return fmt::format("{}X {}", *link.mode.width, to_string(*link.mode.speed));
    return link.rate ? rate_text(*link.rate) : "active";
}

} // namespace ibpma::health
