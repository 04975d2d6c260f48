// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/sweeper.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "fabric/identity.hpp"

namespace ibpma::fabric {
namespace {

/// A switch may refuse to count for an unusable port, such as the other half of one that is not split.
bool is_hole(const PortRecord& port) {
    return port.has_read_errors() && (!port.link.down() || port.peer);
}

} // namespace

Sweeper::Sweeper(const Topology& topology, Wanted wanted, NameMap names, const Sweeper* earlier)
    : layout_(topology, std::move(names), earlier ? &earlier->layout_ : nullptr), wanted_(wanted) {}

Record Sweeper::sweep(mad::Exchange& exchange, const ReadOptions& hooks, bool directed) {
    Record record{.scope = {.fabric = true}, .ports = layout_.records()};
    record.stamp(Moment::now());
    Confirmation confirmation(layout_,
                              {.links_known = sweeps_ == 0 && !layout_.from_cache,
                               .must_walk = directed || cables_in_doubt_,
                               .swap_ends = sweeps_ % 2 != 0},
                              exchange, record);
    read_counters(exchange, record, confirmation, hooks);
    ++sweeps_;
    const size_t silent_pmas = confirmation.finish(links_went_down(record), hooks.stop);
    // So far, each fault is one whose end only a walk would show.
    cables_in_doubt_ = !record.faults.empty();
    list_holes(record);
    if (silent_pmas != 0)
        record.faults.push_back(
            {Cause::partition, "partition",
             fmt::format("{} of {} nodes answer subnet management and give no counters; {}", silent_pmas,
                         layout_.endports.size(), kPartitionAdvice)});
    record.failed = !record.faults.empty();
    return record;
}

Record Sweeper::list_links(mad::Exchange& exchange, const ReadOptions& hooks, const Fault& why) {
    Record record{.scope = {.fabric = true}, .ports = layout_.records(), .faults = {why}, .failed = true};
    record.stamp(Moment::now());
    discard_counters(record.ports, {Cause::unread, why.what, why.message});
    ++sweeps_;
    Confirmation(layout_, {.must_walk = true}, exchange, record).finish(false, hooks.stop);
    return record;
}

/// No cable moves without its link going down.
bool Sweeper::links_went_down(const Record& record) {
    downs_.resize(record.ports.size());
    bool changed = false;
    for (size_t index = 0; index < downs_.size(); ++index)
        if (const Value* downs = record.ports[index].find(kLinkDowned))
            changed = std::exchange(downs_[index], downs->number).value_or(downs->number) != downs->number ||
                      changed;
    return changed;
}

void Sweeper::read_counters(mad::Exchange& exchange, Record& record, Confirmation& confirmation,
                            const ReadOptions& hooks) {
    exchange.stage = {"Sweeping", "ports", 0, record.ports.size()};
    size_t next = 0;
    const auto feed = [&] {
        if (next == layout_.endports.size())
            return false;
        Layout::Endport& endport = layout_.endports[next];
        const auto ports = endport.ports_in(record);
        const auto done = [&exchange, &confirmation, index = next++, count = ports.size()] {
            exchange.stage.done += count;
            confirmation.follow_counters(index);
        };
        if (mad::is_unicast(endport.pma.address.lid)) {
            read_into(ports, exchange, endport.pma, wanted_, done);
        } else {
            discard_counters(
                ports, {Cause::unread, "LID",
                        endport.management ? "it has none; is a subnet manager running?"
                                           : "it is unknown, because the node did not answer discovery"});
            done();
        }
        return true;
    };
    exchange.run(
        {.feed = feed, .stop = hooks.stop, .stop_subnet = [&] { return confirmation.many_are_silent(); }});
}

void Sweeper::list_holes(Record& record) const {
    for (const PortRecord& port : record.ports) {
        const bool dead_end = port.link.up() && !port.peer;
        if (dead_end || (!port.link.state && !port.unreadable()))
            record.faults.push_back({Cause::hole,
                                     port_label(port),
                                     dead_end ? "the link is up, but its far end did not answer discovery"
                                              : "PortInfo: no answer, so the link's state is unknown",
                                     {port.node->guid, port.number}});
    }
    for (const size_t index : layout_.undescribed)
        if (const PortRecord& port = record.ports[index]; port.node->name.empty())
            record.faults.push_back({Cause::incomplete,
                                     node_label(port),
                                     "NodeDescription: no answer, so its name is unknown",
                                     {port.node->guid}});
    for (const Layout::Endport& endport : layout_.endports) {
        const auto ports = endport.ports_in(record);
        const bool silent = std::ranges::all_of(ports, &PortRecord::unreadable);
        const auto counts = [silent](const PortRecord& port) { return silent || is_hole(port); };
        const auto first = std::ranges::find_if(ports, counts);
        if (first == ports.end())
            continue;
        // Only a walk would tell, and it would cost a dead node's sweep more timeouts.
        const auto leads_to_active_port = [&](const Layout::Port& port) {
            return port.far && record.ports[*port.far].link.active();
        };
        const bool may_have_new_lid =
            silent && endport.pma.silent && layout_.from_cache && !first->link.state &&
            std::ranges::any_of(std::span(layout_.ports).subspan(endport.first, endport.count),
                                leads_to_active_port);
        record.faults.push_back(
            {Cause::hole,
             node_label(*first) + (first->lid ? fmt::format(" (lid {})", *first->lid) : ""),
             fmt::format("{} ({} of {}){}", first->errors().front().text(),
                         std::ranges::count_if(ports, counts), counted(ports.size(), "port"),
                         may_have_new_lid ? "; if it has a new LID, the cache is out of date" : ""),
             {first->node->guid}});
    }
}

} // namespace ibpma::fabric
