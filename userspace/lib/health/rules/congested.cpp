// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A port that spends much of its capacity waiting to send.
#include <fmt/format.h>

#include "health/rules.hpp"
#include "model/words.hpp"

namespace ibpma::health {
namespace {

std::optional<Finding> congested_at(const LinkCase& link, const PortHistory& end) {
    constexpr double max_share = 0.1;
    if (end.past.empty() || !end.now->link.bytes_per_wait_tick)
        return std::nullopt;
    const double share = link.between(*end.past.front(), *end.now).wait_share().value_or(0);
    if (share <= max_share)
        return std::nullopt;
    return finding_at(end, Kind::congested, Severity::warn,
                      fmt::format("waited for {:.0f}% of its capacity", share * 100), std::string(kXmitWait));
}

} // namespace

std::optional<Finding> congested_rule(const LinkCase& link) {
    return link.end.inactive() ? std::nullopt : link.at_either_end(congested_at);
}

} // namespace ibpma::health
