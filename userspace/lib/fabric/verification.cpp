// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// There are two ways to verify. The quick one asks each LID who it is, and one end of each link how it runs.
// The thorough one walks the fabric again, and takes over at any sign that the quick one is not enough.
//
// A switch's PortStateChange cannot spare the questions about links: the subnet manager clears it as soon as
// it has seen the change.
#include "fabric/verification.hpp"

#include <infiniband/umad_sm.h>

#include <algorithm>
#include <unordered_map>

#include "fabric/identity.hpp"

namespace ibpma::fabric {
namespace {

using Station = Layout::Station;

bool is_up(const PortRecord& port) {
    return port.state > kStateDown;
}

/// Whether the link is active, runs as the topology knew it, and could run no better at this end.
bool is_settled(const PortRecord& port, const PortRecord& before) {
    const auto is_best = [](auto value, unsigned set) {
        return value && set >> static_cast<unsigned>(*value) == 1;
    };
    return port.state == kStateActive && before.state == kStateActive &&
           port.mode.width == before.mode.width && port.rate_bits_per_second == before.rate_bits_per_second &&
           is_best(port.mode.width, port.offered.widths) && is_best(port.mode.speed, port.offered.speeds);
}

class Verification {
public:
    Verification(Layout& layout, mad::Exchange& exchange, Record& record, const std::function<bool()>& stop)
        : layout_(layout),
          exchange_(exchange),
          record_(record),
          stop_(stop),
          owners_(layout.stations.size()) {
        for (const Station& station : layout.stations)
            answered_.push_back(!std::ranges::all_of(station.ports_in(record), &PortRecord::unreadable));
    }

    size_t run(const VerificationPlan& plan) {
        if (!plan.links_known)
            std::ranges::for_each(record_.ports, mad::forget_link);
        const bool mostly_silent = is_most(count_silent(false));
        if (plan.directed || mostly_silent || !ask_each_lid() ||
            !(plan.links_known || ask_each_link(plan.later_ends)))
            walk();
        for (size_t place = 0; place < owners_.size(); ++place) {
            if (!answered_[place] || confirmed(place))
                continue;
            Station& station = layout_.stations[place];
            disown(station.ports_in(record_),
                   owners_[place] ? lid_has_moved(*owners_[place]) : identity_unknown());
            station.pma.forget();
        }
        const size_t shut_out = count_silent(true);
        return is_most(shut_out) ? shut_out : 0;
    }

private:
    bool is_most(size_t stations) const { return stations > owners_.size() / 2; }

    size_t count_silent(bool only_confirmed) const {
        size_t count = 0;
        for (size_t place = 0; place < owners_.size(); ++place)
            if (!answered_[place] && layout_.stations[place].pma.silent &&
                (!only_confirmed || confirmed(place)))
                ++count;
        return count;
    }

    bool confirmed(size_t station) const { return owners_[station] == layout_.stations[station].port_guid; }
    bool can_ask(size_t port) const { return confirmed(layout_.sockets[port].station); }
    const Station& station_of(size_t port) const { return layout_.stations[layout_.sockets[port].station]; }

    /// Returns false if some node gave counters and does not say who it is. A node that gave none is not
    /// asked, as each would cost a timeout in a narrow window.
    bool ask_each_lid() {
        size_t failures = 0;
        for (size_t place = 0; place < owners_.size(); ++place) {
            if (!answered_[place])
                continue;
            const auto keep = [this, place, &failures](const mad::Reply& reply) {
                if (reply.ok())
                    owners_[place] = mad::NodeInfo::decode(mad::subnet_data(reply.packet)).port_guid;
                else
                    ++failures;
            };
            const auto request = mad::subnet_get(layout_.stations[place].route, UMAD_SM_ATTR_NODE_INFO);
            exchange_.submit(request.to, {request.packet, keep, true});
        }
        exchange_.run({.stop = [&] { return failures >= mad::kSubnetWindow || (stop_ && stop_()); }});
        return failures == 0;
    }

    void ask_ports(const std::vector<size_t>& places) {
        std::vector<std::optional<mad::LinkState>> links(places.size());
        for (size_t i = 0; i < places.size(); ++i) {
            const Station& station = station_of(places[i]);
            mad::ask_for_link(exchange_, station.route, station.node, record_.ports[places[i]].port,
                              links[i]);
        }
        exchange_.run({.stop = stop_});
        for (size_t i = 0; i < places.size(); ++i)
            if (const auto& link = links[i]) {
                const Station& station = station_of(places[i]);
                describe_link(record_.ports[places[i]], *link, station.node, station.management);
            }
    }

    /// The switch's end goes first, since an adapter that gave its counters has shown that it is active.
    bool goes_first(size_t port, bool later_ends) const {
        const std::optional<size_t> far = layout_.sockets[port].far;
        if (!far || !can_ask(*far) || layout_.sockets[*far].far != port)
            return true;
        const bool is_switch = record_.ports[port].is_switch;
        return is_switch == record_.ports[*far].is_switch ? (port < *far) != later_ends : is_switch;
    }

    /// Returns false if the answers show that cables have been moved or added.
    bool ask_each_link(bool later_ends) {
        std::vector<size_t> first;
        std::vector<size_t> others;
        for (size_t port = 0; port < record_.ports.size(); ++port)
            if (can_ask(port))
                (goes_first(port, later_ends) ? first : others).push_back(port);
        ask_ports(first);

        std::vector<size_t> second;
        for (const size_t port : others) {
            const size_t far = layout_.sockets[port].far.value_or(port);
            if (is_settled(record_.ports[far], layout_.ports[far]))
                mad::copy_link(record_.ports[port], record_.ports[far], station_of(port).node);
            else
                second.push_back(port);
        }
        ask_ports(second);

        for (size_t place = 0; place < record_.ports.size(); ++place) {
            const PortRecord& port = record_.ports[place];
            const std::optional<size_t> far = layout_.sockets[place].far;
            if (is_up(port) && (far ? record_.ports[*far].state == kStateDown : !is_up(layout_.ports[place])))
                return false;
        }
        return true;
    }

    void walk() {
        const Topology now = walk_fabric(exchange_, stop_);
        std::unordered_map<std::uint64_t, const Topology::Node*> nodes;
        std::unordered_multimap<std::uint16_t, std::uint64_t> holders; // The port GUIDs that claim each LID.
        for (const Topology::Node& node : now.nodes) {
            nodes.emplace(node.info.guid, &node);
            for (const Topology::Port& port : node.ports)
                if (node.info.is_switch ? port.number == 0
                                        : port.link && port.link->info.state >= kStateActive)
                    holders.emplace(port.lid, port.guid);
        }
        for (size_t place = 0; place < owners_.size(); ++place) {
            const Station& station = layout_.stations[place];
            // If two ports claim a LID, either may have answered.
            if (!owners_[place])
                for (auto [holder, end] = holders.equal_range(station.pma.address.lid); holder != end;
                     ++holder)
                    if (!owners_[place] || holder->second != station.port_guid)
                        owners_[place] = holder->second;
            if (const auto node = nodes.find(station.node.guid); node != nodes.end())
                for (size_t port = station.first; port < station.first + station.count; ++port)
                    take_link(port, now, *node->second);
        }
    }

    void take_link(size_t place, const Topology& now, const Topology::Node& node) {
        PortRecord& record = record_.ports[place];
        const Topology::Port* port = node.port(record.port);
        if (!port || !port->link)
            return;
        describe_link(record, *port->link, node.info, node.management(*port));
        if (!port->peer)
            return;
        Peer peer = layout_.peer_for(now, *port->peer);
        if (layout_.sockets[place].far && record.peer && record.peer->guid == peer.guid &&
            record.peer->port == peer.port)
            return;
        record_.errors.push_back(
            {port_label(record), "its cable leads to " + peer_label(peer) + "; the topology is out of date"});
        record.peer = std::move(peer);
    }

    Layout& layout_;
    mad::Exchange& exchange_;
    Record& record_;
    const std::function<bool()>& stop_;
    std::vector<bool> answered_;                       // Whether each station gave counters.
    std::vector<std::optional<std::uint64_t>> owners_; // The port GUID that holds each station's LID.
};

} // namespace

size_t verify(Layout& layout, const VerificationPlan& plan, mad::Exchange& exchange, Record& record,
              const std::function<bool()>& stop) {
    return Verification(layout, exchange, record, stop).run(plan);
}

} // namespace ibpma::fabric
