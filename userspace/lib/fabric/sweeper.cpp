// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/sweeper.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fabric/identity.hpp"
#include "fabric/verification.hpp"

namespace ibpma::fabric {
namespace {

std::string node_label(const PortRecord& port) {
    const std::string& name = port.label.empty() ? port.node : port.label;
    const std::string shown = name.empty() ? guid_text(port.guid.value_or(0)) : name;
    return port.lid ? fmt::format("{} (lid {})", shown, *port.lid) : shown;
}

/// A switch may refuse to count for a port that cannot be used, such as the other half of one that is not
/// split.
bool is_hole(const PortRecord& port) {
    return !port.errors.empty() && (port.state != kStateDown || port.peer);
}

} // namespace

Sweeper::Sweeper(const Topology& topology, Wanted wanted, NameMap names, const Sweeper* earlier)
    : layout_(topology, std::move(names), earlier ? &earlier->layout_ : nullptr), wanted_(wanted) {}

Record Sweeper::sweep(mad::Exchange& exchange, const Reading& hooks, bool directed) {
    Record record{std::chrono::system_clock::now(), layout_.ports, layout_.doubts};
    read_counters(exchange, record, hooks);
    const VerificationPlan plan{.links_known = sweeps_ == 0 && !layout_.from_cache,
                                .directed = directed,
                                .later_ends = sweeps_ % 2 != 0};
    ++sweeps_;
    const size_t shut_out = verify(layout_, plan, exchange, record, hooks.stop);
    list_holes(record);
    if (shut_out != 0)
        record.errors.push_back(
            {"partition", fmt::format("{} of {} nodes answer subnet management and give no counters; {}",
                                      shut_out, layout_.stations.size(), kPartitionAdvice)});
    record.failed = !record.errors.empty();
    // No total can overflow below this, which spares looking up its terms by name.
    constexpr std::uint64_t large = UINT64_MAX / 8;
    for (PortRecord& port : record.ports)
        if (std::ranges::any_of(port.counters, [](const Counter& counter) { return counter.value > large; }))
            report_traffic_overflow(port);
    return record;
}

void Sweeper::read_counters(mad::Exchange& exchange, Record& record, const Reading& hooks) {
    size_t ports_done = 0;
    auto next = layout_.stations.begin();
    const auto feed = [&] {
        if (next == layout_.stations.end())
            return false;
        Layout::Station& station = *next++;
        const auto ports = station.ports_in(record);
        const auto done = [&hooks, &ports_done, &record, &station, ports] {
            for (PortRecord& port : ports)
                port.series = station.pma.series(station.node.guid);
            ports_done += ports.size();
            if (hooks.progress)
                hooks.progress(ports_done, record.ports.size());
        };
        if (mad::is_unicast(station.pma.address.lid)) {
            mad::read_ports(exchange, station.pma, ports, wanted_, done);
        } else {
            disown(ports,
                   {"LID", station.management ? "it has none; is a subnet manager running?"
                                              : "it is unknown, because the node did not answer discovery"});
            done();
        }
        return true;
    };
    exchange.run({feed, hooks.stop});
}

void Sweeper::list_holes(Record& record) const {
    for (const PortRecord& port : record.ports) {
        if (port.state > kStateDown && !port.peer)
            record.errors.push_back(
                {port_label(port), "the link is up, but its far end did not answer discovery"});
        else if (!port.state && !port.unreadable)
            record.errors.push_back(
                {port_label(port), "PortInfo: no answer, so the link's state is unknown"});
    }
    for (const Layout::Station& station : layout_.stations) {
        const auto ports = station.ports_in(record);
        const bool silent = std::ranges::all_of(ports, &PortRecord::unreadable);
        const auto counts = [silent](const PortRecord& port) { return silent || is_hole(port); };
        const auto first = std::ranges::find_if(ports, counts);
        if (first == ports.end() || first->errors.empty())
            continue;
        const Problem& problem = first->errors.front();
        record.errors.push_back(
            {node_label(*first),
             fmt::format("{}: {} ({} of {} port{})", problem.what, problem.message,
                         std::ranges::count_if(ports, counts), ports.size(), ports.size() == 1 ? "" : "s")});
    }
}

} // namespace ibpma::fabric
