// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A link that runs below what it could, should or once did, or whose PCIe does.
#include <fmt/format.h>

#include <bit>

#include "health/rules.hpp"
#include "model/words.hpp"

namespace ibpma::health {
namespace {

/// The best width and speed that both ends offer, as far as the link runs below them.
std::string unused_offer(const Link& near, const Link& far) {
    const auto best = [](unsigned a, unsigned b) {
        return (a & b) == 0 ? 0U : static_cast<unsigned>(std::bit_width(a & b)) - 1;
    };
    const unsigned width = best(near.offered.widths, far.offered.widths);
    const auto speed =
        static_cast<Speed>(best(near.offered.speeds & all_ones(kSpeeds.size()), far.offered.speeds));
    std::vector<std::string> better;
    if (near.mode.width && *near.mode.width < width)
        better.push_back(fmt::format("{}X", width));
    if (near.mode.speed && *near.mode.speed < speed)
        better.emplace_back(to_string(speed));
    return join(better, " ");
}

std::optional<Finding> slow_link(const LinkCase& link) {
    const PortHistory& end = link.end;
    const Link& now = end.now->link;
    if (!now.active() || !now.rate)
        return std::nullopt;
    const Link* was = end.best();
    const std::string offer = end.far && end.far->now ? unused_offer(now, end.far->now->link) : "";
    const auto [members, members_rate] = strength(end.now->host->members);
    const auto [best_members, best_members_rate] = strength(end.known->port.host->members);
    if (members != 0 && members < best_members)
        return std::nullopt; // The member that is down is the finding.

    std::string message;
    if (!offer.empty())
        message = fmt::format("{}, where both ends offer {}", mode_text(now), offer);
    else if (now.rate < link.demand.rate)
        message = fmt::format("{}, where {} is expected", rate_text(*now.rate), rate_text(*link.demand.rate));
    else if (was && now.rate < was->rate && has_sure_rate(*end.now))
        message = fmt::format("{}, and was {}", mode_text(now), mode_text(*was));
    else if (members != 0 && members_rate < best_members_rate)
        message = fmt::format("its bond's members have {}, and had {}", rate_text(members_rate),
                              rate_text(best_members_rate));
    else if (now.mode.width == 1U && now.mode.speed != Speed::xdr) // Each plane of an XDR port is one lane.
        message = mode_text(now) + ", a single lane";
    else
        return std::nullopt;
    const bool allowed = link.demand.rate && now.rate >= link.demand.rate;
    return finding_at(end, Kind::slow, allowed ? Severity::warn : Severity::fail, std::move(message));
}

} // namespace

std::optional<Finding> slow_rule(const LinkCase& link) {
    const PortRecord& port = *link.end.now;
    std::optional<Finding> finding = slow_link(link);
    const std::uint64_t own = port.link.data_rate.value_or(port.link.rate.value_or(0));
    const std::uint64_t needed = std::min(own, link.demand.rate.value_or(own));
    std::string pcie = pcie_complaint(port, link.end.known, needed);
    if (pcie.empty())
        return finding;
    const bool starves = pcie_starves(port, needed);
    const Severity severity = starves ? Severity::fail : Severity::warn;
    pcie += starves ? " of the port's " + rate_text(own) : "";
    return finding_at(link.end, Kind::slow, finding ? std::max(finding->severity, severity) : severity,
                      finding ? finding->message + "; " + pcie : pcie);
}

} // namespace ibpma::health
