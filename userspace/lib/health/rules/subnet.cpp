// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The subnet's own faults: its managers, addresses that are not unique, and links that were set up unevenly.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "health/rules.hpp"
#include "model/words.hpp"

namespace ibpma::health {
namespace {

std::string name_of(const Manager& manager, const Record& record) {
    const auto port = std::ranges::find(record.ports, manager.guid, &PortRecord::guid);
    return port == record.ports.end() ? guid_text(manager.guid) : node_label(*port);
}

std::optional<Finding> managers_finding(const Record& record) {
    if (!record.managers)
        return std::nullopt;
    std::vector<std::string> masters;
    std::string others;
    for (const Manager& manager : *record.managers) {
        if (manager.is_master())
            masters.push_back(name_of(manager, record));
        else
            others += fmt::format("; the one on {} is {}", name_of(manager, record),
                                  Manager::kStateNames[manager.state]);
    }
    if (masters.size() == 1)
        return std::nullopt;
    std::ranges::sort(masters, natural_less);
    return Finding{.kind = Kind::subnet,
                   .severity = masters.empty() ? Severity::warn : Severity::fail,
                   .message = masters.empty() ? "no master subnet manager answers" + others
                                              : fmt::format("{} subnet managers are master: on {}",
                                                            masters.size(), join_some(masters, 4))};
}

std::string differences(const Link& near, const Link& far) {
    std::vector<std::string> phrases;
    if (near.vls && far.vls && near.vls != far.vls)
        phrases.push_back(fmt::format("runs {}, and its peer {}", counted(*near.vls, "data VL"), *far.vls));
    if (near.mtu && far.mtu && near.mtu != far.mtu)
        phrases.push_back(fmt::format("has an MTU of {}, and its peer {}", *near.mtu, *far.mtu));
    return join(phrases, "; it ");
}

} // namespace

std::vector<Finding> subnet_rule(const FabricCase& fabric) {
    std::vector<Finding> findings;
    // Each of the nodes has a fault that names the others.
    std::set<std::pair<bool, std::uint64_t>> told;
    for (const Fault& fault : fabric.faults) {
        const Subject& subject = fault.subject;
        if (fault.cause == Cause::duplicate &&
            told.emplace(subject.lid.has_value(), subject.lid ? *subject.lid : subject.node_guid.value_or(0))
                .second)
            findings.push_back({Kind::subnet, Severity::fail, fault.what, {}, {}, fault.message});
    }
    if (auto finding = managers_finding(fabric.record))
        findings.push_back(std::move(*finding));
    for (const PortHistory& port : fabric.whole.ports)
        if (port.far && &port < port.far && port.active() && port.far->active() && fabric.judges(port))
            if (std::string message = differences(port.now->link, port.far->now->link); !message.empty())
                findings.push_back(finding_at(port, Kind::subnet, Severity::warn, std::move(message)));
    return findings;
}

} // namespace ibpma::health
