// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A link whose bit errors have passed a limit of late, or whose module is near one of its own now.
#include <algorithm>

#include "health/rules.hpp"

namespace ibpma::health {
namespace {

std::optional<Finding> signal_at(const LinkCase& link, const PortHistory& end) {
    std::vector<Complaint> complaints = link.recent_complaints(end, Event::Kind::signal);
    std::ranges::move(cable_complaints(*end.now), std::back_inserter(complaints));
    auto finding = warning_of(end, Kind::signal, complaints);
    if (const std::string& serial = end.now->physical->cable.serial; finding && !serial.empty())
        finding->message += "; cable " + serial;
    return finding;
}

} // namespace

std::optional<Finding> signal_rule(const LinkCase& link) {
    return link.at_either_end(signal_at);
}

} // namespace ibpma::health
