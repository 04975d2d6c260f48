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
#include <unordered_set>

#include "fabric/duplicates.hpp"
#include "fabric/identity.hpp"

namespace ibpma::fabric {
namespace {

using Endport = Layout::Endport;

/// Whether the link is active, runs as the topology knew it, and could run no better at this end.
bool is_settled(const Link& link, const Link& before) {
    const auto is_best = [](auto value, unsigned set) {
        return value && set >> static_cast<unsigned>(*value) == 1;
    };
    return link.active() && before.active() && link.mode.width == before.mode.width &&
           link.rate == before.rate && is_best(link.mode.width, link.offered.widths) &&
           is_best(link.mode.speed, link.offered.speeds);
}

class Confirmation {
public:
    Confirmation(Layout& layout, mad::Exchange& exchange, Record& record, const std::function<bool()>& stop)
        : layout_(layout),
          exchange_(exchange),
          record_(record),
          stop_(stop),
          owners_(layout.endports.size()) {
        for (const Endport& endport : layout.endports)
            answered_.push_back(!std::ranges::all_of(endport.ports_in(record), &PortRecord::unreadable));
    }

    size_t run(const ConfirmationPlan& plan) {
        if (!plan.links_known)
            for (PortRecord& port : record_.ports)
                port.link = {};
        const bool mostly_silent = is_most(count_silent(false));
        if (plan.directed || plan.cables_in_doubt || mostly_silent || !ask_each_lid() ||
            !(plan.links_known || ask_each_link(plan.swap_ends)))
            walk();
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

private:
    bool is_most(size_t endports) const { return endports > owners_.size() / 2; }

    Fault why_unconfirmed(size_t endport, const std::unordered_set<std::uint16_t>& shared_lids) const {
        const std::optional<std::uint64_t> owner = owners_[endport];
        if (!owner)
            return identity_unknown();
        if (shared_lids.contains(layout_.endports[endport].pma.address.lid))
            return lid_is_shared(*owner);
        return still_has_lid_.contains(endport) ? lid_is_misrouted(*owner) : lid_has_moved(*owner);
    }

    size_t count_silent(bool only_confirmed) const {
        size_t count = 0;
        for (size_t index = 0; index < owners_.size(); ++index)
            if (!answered_[index] && layout_.endports[index].pma.silent &&
                (!only_confirmed || confirmed(index)))
                ++count;
        return count;
    }

    bool confirmed(size_t endport) const { return owners_[endport] == layout_.endports[endport].port_guid; }
    bool can_ask(size_t port) const { return confirmed(layout_.endport_of[port]); }
    const Endport& endport_of(size_t port) const { return layout_.endports[layout_.endport_of[port]]; }

    /// Returns false if some node gave counters and does not say who it is, or is another. A node that gave
    /// none is not asked, as each would cost a timeout in a narrow window.
    bool ask_each_lid() {
        size_t failures = 0;
        for (size_t index = 0; index < owners_.size(); ++index) {
            if (!answered_[index])
                continue;
            const auto keep = [this, index, &failures](const mad::Reply& reply) {
                if (reply.ok())
                    owners_[index] = mad::NodeInfo::decode(mad::subnet_data(reply.packet)).port_guid;
                else
                    ++failures;
            };
            const auto request =
                mad::subnet_get(layout_.endports[index].pma.address.lid, UMAD_SM_ATTR_NODE_INFO);
            exchange_.submit(request.to, {request.packet, keep, true});
        }
        exchange_.run({.stop = [&] { return failures >= mad::kSubnetWindow || (stop_ && stop_()); }});
        for (size_t index = 0; index < owners_.size(); ++index)
            failures += owners_[index] && !confirmed(index) ? 1 : 0;
        return failures == 0;
    }

    void ask_ports(const std::vector<size_t>& ports) {
        std::vector<std::optional<mad::LinkState>> links(ports.size());
        for (size_t i = 0; i < ports.size(); ++i) {
            const Endport& endport = endport_of(ports[i]);
            mad::ask_for_link(exchange_, endport.pma.address.lid, endport.node,
                              record_.ports[ports[i]].number, links[i]);
        }
        exchange_.run({.stop = stop_});
        for (size_t i = 0; i < ports.size(); ++i)
            if (const auto& link = links[i]) {
                const Endport& endport = endport_of(ports[i]);
                set_link(ports[i], describe_link(*link, endport.node, endport.management));
            }
    }

    /// The layout keeps what each end last said of its settings, so that ends which differ are both asked.
    void set_link(size_t port, const Link& link) {
        record_.ports[port].link = link;
        layout_.ports[port].link.vls = link.vls;
        layout_.ports[port].link.mtu = link.mtu;
    }

    /// The switch's end goes first, since an adapter that gave its counters has shown that it is active.
    bool goes_first(size_t port, bool swap_ends) const {
        const std::optional<size_t> far = layout_.graph.peer(port);
        if (!far || !can_ask(*far) || layout_.graph.peer(*far) != port)
            return true;
        const bool is_switch = record_.ports[port].node->is_switch;
        return is_switch == record_.ports[*far].node->is_switch ? (port < *far) != swap_ends : is_switch;
    }

    /// Returns false if the answers show that cables have been moved or added.
    bool ask_each_link(bool swap_ends) {
        std::vector<size_t> first;
        std::vector<size_t> others;
        for (size_t port = 0; port < record_.ports.size(); ++port)
            if (can_ask(port))
                (goes_first(port, swap_ends) ? first : others).push_back(port);
        ask_ports(first);

        std::vector<size_t> second;
        for (const size_t port : others) {
            const size_t far = layout_.graph.peer(port).value_or(port);
            const Link &asked = record_.ports[far].link, &known = layout_.ports[port].link;
            if (is_settled(asked, layout_.ports[far].link) && asked.vls == known.vls &&
                asked.mtu == known.mtu)
                record_.ports[port].link = link_from_far_end(record_.ports[far].link, endport_of(port).node);
            else
                second.push_back(port);
        }
        ask_ports(second);

        for (size_t index = 0; index < record_.ports.size(); ++index) {
            const PortRecord& port = record_.ports[index];
            const std::optional<size_t> far = layout_.graph.peer(index);
            if (port.link.up() && (far ? record_.ports[*far].link.down() : !layout_.ports[index].link.up()))
                return false;
        }
        return true;
    }

    void walk() {
        const Topology now = walk_fabric(exchange_, stop_);
        layout_.faults = duplicates_in(now, layout_);
        std::unordered_map<std::uint64_t, const Topology::Node*> nodes;
        std::unordered_multimap<std::uint16_t, std::uint64_t> holders; // The port GUIDs that claim each LID.
        for (const Topology::Node& node : now.nodes) {
            nodes.emplace(node.info.guid, &node);
            for (const Topology::Port& port : node.ports)
                if (node.info.is_switch ? port.number == 0
                                        : port.link && port.link->info.state >= kStateActive)
                    holders.emplace(port.lid, port.guid);
        }
        for (size_t index = 0; index < owners_.size(); ++index) {
            Endport& endport = layout_.endports[index];
            // If two ports claim a LID, either may have answered.
            if (!owners_[index])
                for (auto [holder, end] = holders.equal_range(endport.pma.address.lid); holder != end;
                     ++holder)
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
                }
            for (size_t port = endport.first; port < endport.first + endport.count; ++port)
                take_link(port, now, *node->second);
        }
    }

    void take_link(size_t index, const Topology& now, const Topology::Node& node) {
        PortRecord& record = record_.ports[index];
        const Topology::Port* port = node.port(record.number);
        if (!port || !port->link)
            return;
        set_link(index, describe_link(*port->link, node.info, node.management(*port)));
        if (!port->peer)
            return;
        PortId peer = layout_.peer_for(now, *port->peer);
        if (layout_.graph.peer(index) && record.peer && record.peer->guid == peer.guid &&
            record.peer->number == peer.number)
            return;
        record_.faults.push_back({Cause::outdated,
                                  port_label(record),
                                  "its cable leads to " + port_label(peer) + "; the topology is out of date",
                                  {record.node->guid, record.number}});
        record.peer = std::move(peer);
    }

    Layout& layout_;
    mad::Exchange& exchange_;
    Record& record_;
    const std::function<bool()>& stop_;
    std::vector<bool> answered_;                       // Whether each endport gave counters.
    std::vector<std::optional<std::uint64_t>> owners_; // The port GUID that holds each endport's LID.
    std::unordered_set<size_t> still_has_lid_;         // The endports that a walk found with it.
};

} // namespace

size_t confirm(Layout& layout, const ConfirmationPlan& plan, mad::Exchange& exchange, Record& record,
               const std::function<bool()>& stop) {
    return Confirmation(layout, exchange, record, stop).run(plan);
}

} // namespace ibpma::fabric
