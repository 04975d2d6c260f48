// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// There are two ways to confirm. The quick one asks each LID who it is, and one end of each link how it runs.
// The thorough one walks the fabric again, and takes over at any sign that the quick one is not enough.
//
// A switch's PortStateChange cannot spare the questions about links: the subnet manager clears it as soon as
// it has seen the change.
#include "fabric/confirmation.hpp"

#include <infiniband/umad_sm.h>

#include <algorithm>
#include <unordered_map>

#include "fabric/duplicates.hpp"
#include "fabric/identity.hpp"

namespace ibpma::fabric {
namespace {

using Endport = Layout::Endport;

constexpr size_t kMaxSilentNodes = 4;

/// Whether the link is active, runs as the topology knew it, and could run no better at this end.
bool is_settled(const Link& link, const Link& before) {
    const auto is_best = [](auto value, unsigned set) {
        return value && set >> static_cast<unsigned>(*value) == 1;
    };
    return link.active() && before.active() && link.mode.width == before.mode.width &&
           link.rate == before.rate && is_best(link.mode.width, link.offered.widths) &&
           is_best(link.mode.speed, link.offered.speeds);
}

} // namespace

Confirmation::Confirmation(Layout& layout, ConfirmationPlan plan, mad::Exchange& exchange, Record& record)
    : layout_(layout),
      plan_(plan),
      exchange_(exchange),
      record_(record),
      answered_(layout.endports.size()),
      owners_(layout.endports.size()),
      next_ports_(layout.endports.size()) {
    forget_links();
}

void Confirmation::follow_counters(size_t endport) {
    const Endport& asked = layout_.endports[endport];
    answered_[endport] = !std::ranges::all_of(asked.ports_in(record_), &PortRecord::unreadable);
    // A node that gave none is not asked, as each would cost a timeout in a narrow window.
    if (!answered_[endport] || plan_.must_walk)
        return;
    const auto go_on = [this, endport](const mad::Reply& reply) {
        if (reply.ok())
            owners_[endport] = mad::NodeInfo::decode(mad::subnet_data(reply.packet)).port_guid;
        else
            ++silent_nodes_;
        for (unsigned turn = 0; turn < mad::kEnoughPerAgent && !plan_.links_known && confirmed(endport);
             ++turn)
            ask_first_end(endport);
    };
    const auto request = mad::subnet_get(asked.pma.address.lid, UMAD_SM_ATTR_NODE_INFO);
    exchange_.submit(request.to, {request.packet, go_on, true});
}

bool Confirmation::many_are_silent() const {
    return silent_nodes_ >= kMaxSilentNodes;
}

size_t Confirmation::finish(bool cables_in_doubt, const std::function<bool()>& stop) {
    bool must_walk = plan_.must_walk || cables_in_doubt || is_most(count_silent(false));
    if (must_walk)
        forget_quick_answers();
    else
        must_walk = many_are_silent() || !(plan_.links_known || ask_other_ends(stop));
    for (size_t index = 0; index < owners_.size(); ++index)
        must_walk = must_walk || (answered_[index] && !confirmed(index));
    if (must_walk)
        walk(stop);

    record_.faults.insert(record_.faults.end(), layout_.faults.begin(), layout_.faults.end());
    std::unordered_set<std::uint16_t> shared_lids;
    for (const Fault& fault : layout_.faults)
        shared_lids.insert(fault.subject.lid.value_or(0));
    for (size_t index = 0; index < owners_.size(); ++index) {
        if (!answered_[index] || confirmed(index))
            continue;
        Endport& endport = layout_.endports[index];
        discard_counters(endport.ports_in(record_), why_unconfirmed(index, shared_lids));
        endport.pma.forget();
    }
    const size_t silent_pmas = count_silent(true);
    return is_most(silent_pmas) ? silent_pmas : 0;
}

size_t Confirmation::count_silent(bool only_confirmed) const {
    size_t count = 0;
    for (size_t index = 0; index < owners_.size(); ++index)
        if (!answered_[index] && layout_.endports[index].pma.silent && (!only_confirmed || confirmed(index)))
            ++count;
    return count;
}

Fault Confirmation::why_unconfirmed(size_t endport,
                                    const std::unordered_set<std::uint16_t>& shared_lids) const {
    const std::optional<std::uint64_t> owner = owners_[endport];
    if (!owner)
        return identity_unknown();
    if (shared_lids.contains(layout_.endports[endport].pma.address.lid))
        return lid_is_shared(*owner);
    return still_has_lid_.contains(endport) ? lid_is_misrouted(*owner) : lid_has_moved(*owner);
}

/// The switch's end goes first, since an adapter that gave its counters has shown that it is active.
bool Confirmation::goes_first(size_t port) const {
    const std::optional<size_t> far = layout_.ports[port].far;
    if (!far || layout_.ports[*far].far != port)
        return true;
    const bool is_switch = record_.ports[port].node->is_switch;
    return is_switch == record_.ports[*far].node->is_switch ? (port < *far) != plan_.swap_ends : is_switch;
}

/// Each answer leads to the next question, since a request that waits takes half as much memory as a port.
void Confirmation::ask_first_end(size_t endport) {
    const Endport& own = layout_.endports[endport];
    while (next_ports_[endport] < own.count)
        if (const size_t port = own.first + next_ports_[endport]++; goes_first(port))
            return ask_port(port, [this, endport] { ask_first_end(endport); });
}

void Confirmation::ask_port(size_t port, std::function<void()> then) {
    const Endport& endport = layout_.endports[layout_.ports[port].endport];
    mad::ask_for_link(
        exchange_, endport.pma.address.lid, endport.node, layout_.ports[port].number,
        [this, port](const mad::LinkState& state) {
            const Endport& own = layout_.endports[layout_.ports[port].endport];
            set_link(port, describe_link(state, own.node, own.management));
        },
        std::move(then));
}

/// The layout keeps what each end last said of its settings, so that ends which differ are both asked.
void Confirmation::set_link(size_t port, const Link& link) {
    record_.ports[port].link = link;
    if (Shared<Link>& known = layout_.ports[port].link; known->vls != link.vls || known->mtu != link.mtu) {
        Link& own = known.edit();
        own.vls = link.vls;
        own.mtu = link.mtu;
    }
}

/// Returns false if the answers show that cables have been moved or added.
bool Confirmation::ask_other_ends(const std::function<bool()>& stop) {
    exchange_.stage = {"Checking links"};
    for (size_t index = 0; index < record_.ports.size(); ++index) {
        const Layout::Port& port = layout_.ports[index];
        if (!port.far || !confirmed(port.endport))
            continue;
        if (goes_first(index)) {
            // The far end may have died since this one was asked.
            if (!answered_[layout_.ports[*port.far].endport] && record_.ports[index].link.up())
                ask_port(index);
            continue;
        }
        const Link& asked = record_.ports[*port.far].link;
        if (is_settled(asked, *layout_.ports[*port.far].link) && asked.vls == port.link->vls &&
            asked.mtu == port.link->mtu)
            record_.ports[index].link = link_from_far_end(asked, layout_.endports[port.endport].node);
        else
            ask_port(index);
    }
    exchange_.run({.stop = stop});

    for (size_t index = 0; index < record_.ports.size(); ++index) {
        const Layout::Port& port = layout_.ports[index];
        if (record_.ports[index].link.up() &&
            (port.far ? record_.ports[*port.far].link.down() : !port.link->up()))
            return false;
    }
    return true;
}

/// Where two nodes have one LID, the right one may have said who it is and the other have given the counters.
void Confirmation::forget_quick_answers() {
    for (size_t index = 0; index < owners_.size(); ++index)
        if (confirmed(index))
            owners_[index].reset();
    forget_links();
}

void Confirmation::forget_links() {
    if (!plan_.links_known)
        for (PortRecord& port : record_.ports)
            port.link = {};
}

void Confirmation::walk(const std::function<bool()>& stop) {
    const Topology now = walk_fabric(exchange_, stop);
    layout_.faults = duplicates_in(now, layout_);
    std::unordered_map<std::uint64_t, const Topology::Node*> nodes;
    std::unordered_multimap<std::uint16_t, std::uint64_t> holders; // The port GUIDs that claim each LID.
    for (const Topology::Node& node : now.nodes) {
        nodes.emplace(node.info.guid, &node);
        for (const Topology::Port& port : node.ports)
            if (node.info.is_switch ? port.number == 0 : port.link && port.link->info.state >= kStateActive)
                holders.emplace(port.lid, port.guid);
    }
    for (size_t index = 0; index < owners_.size(); ++index) {
        Endport& endport = layout_.endports[index];
        // If two ports claim a LID, either may have answered.
        if (!owners_[index])
            for (auto [holder, end] = holders.equal_range(endport.pma.address.lid); holder != end; ++holder)
                if (!owners_[index] || holder->second != endport.port_guid)
                    owners_[index] = holder->second;
        const auto node = nodes.find(endport.node.guid);
        if (node == nodes.end())
            continue;
        if (const Topology::Port* first = node->second->port(record_.ports[endport.first].number))
            if (const auto management = node->second->management(*first)) {
                endport.management = management;
                if (management->lid == endport.pma.address.lid)
                    still_has_lid_.insert(index);
                else if (!answered_[index])
                    note_new_lid(endport, management->lid);
            }
        for (size_t port = endport.first; port < endport.first + endport.count; ++port)
            take_link(port, now, *node->second);
    }
}

void Confirmation::note_new_lid(const Endport& endport, std::uint16_t lid) {
    if (!mad::is_unicast(lid) || !mad::is_unicast(endport.pma.address.lid))
        return;
    const Fault why{Cause::unread, "LID",
                    "it has " + std::to_string(lid) + " now; the topology is out of date"};
    discard_counters(endport.ports_in(record_), why);
    const PortRecord& port = record_.ports[endport.first];
    record_.faults.push_back({Cause::outdated, node_label(port), why.text(), {port.node->guid}});
}

void Confirmation::take_link(size_t index, const Topology& now, const Topology::Node& node) {
    PortRecord& record = record_.ports[index];
    const Topology::Port* port = node.port(record.number);
    if (!port || !port->link)
        return;
    set_link(index, describe_link(*port->link, node.info, node.management(*port)));
    if (!port->peer)
        return;
    PortId peer = layout_.peer_for(now, *port->peer);
    if (layout_.ports[index].far && record.peer && record.peer->guid == peer.guid &&
        record.peer->number == peer.number)
        return;
    record_.faults.push_back({Cause::outdated,
                              port_label(record),
                              "its cable leads to " + port_label(peer) + "; the topology is out of date",
                              {record.node->guid, record.number}});
    record.peer = std::move(peer);
}

} // namespace ibpma::fabric
