// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/sweeper.hpp"

#include <fmt/format.h>
#include <infiniband/umad_sm.h>

#include <algorithm>
#include <utility>

#include "model/link.hpp"
#include "model/words.hpp"

namespace ibpma::fabric {
namespace {

/// A subnet manager that moves LIDs moves many, so a sample shows whether a cache is out of date.
constexpr size_t kIdentitySample = 64;

std::optional<std::uint16_t> known_lid(std::uint16_t lid) {
    return mad::is_unicast(lid) ? std::optional(lid) : std::nullopt;
}

std::string node_label(const PortRecord& port) {
    const std::string name = port.node.empty() ? guid_text(port.guid.value_or(0)) : port.node;
    return port.lid ? fmt::format("{} (lid {})", name, *port.lid) : name;
}

void disown(std::span<PortRecord> ports, const Problem& why) {
    for (PortRecord& port : ports) {
        port.counters.clear();
        port.unread.clear();
        port.unsupported.clear();
        port.errors = {why};
        port.unreadable = true;
    }
}

/// A round of subnet management requests. It ends early if subnet management is closed to this host.
class SubnetPass {
public:
    SubnetPass(mad::Exchange& exchange, const Reading& hooks) : exchange_(exchange), hooks_(hooks) {}

    void ask(const mad::SubnetRequest& request, const std::function<void(const mad::SubnetData&)>& handle) {
        exchange_.submit(request.to, {request.packet,
                                      [this, handle](const mad::Reply& reply) {
                                          ++(reply.ok() ? answers_ : failures_);
                                          if (reply.ok())
                                              handle(mad::subnet_data(reply.packet));
                                      },
                                      true});
    }

    void run() {
        exchange_.run({.stop = [this] {
            return (answers_ == 0 && failures_ >= mad::kSubnetWindow) || (hooks_.stop && hooks_.stop());
        }});
    }

private:
    mad::Exchange& exchange_;
    const Reading& hooks_;
    size_t answers_ = 0;
    size_t failures_ = 0;
};

} // namespace

Sweeper::Sweeper(const Topology& topology, Wanted wanted)
    : wanted_(wanted), from_cache_(topology.from_cache) {
    std::vector<const Topology::Node*> nodes;
    size_t port_count = 0;
    for (const Topology::Node& node : topology.nodes) {
        nodes.push_back(&node);
        port_count += node.ports.size();
    }
    std::ranges::sort(nodes, [](const Topology::Node* a, const Topology::Node* b) {
        return a->description == b->description ? a->info.guid < b->info.guid
                                                : natural_less(a->description, b->description);
    });
    ports_.reserve(port_count);
    for (const Topology::Node* node : nodes)
        add_node(topology, *node);
    link_downs_.resize(ports_.size());
}

void Sweeper::add_node(const Topology& topology, const Topology::Node& node) {
    const bool is_switch = node.info.is_switch;
    const bool has_port0 = !node.ports.empty() && node.ports.front().number == 0;
    if (is_switch && node.ports.size() <= node.info.port_count)
        gaps_.push_back({node_label({.node = node.description, .guid = node.info.guid}),
                         "discovery could not read all of its ports"});
    bool first = true;
    for (const Topology::Port& port : node.ports) {
        if (port.number == 0 || !(port.peer || port.info.link_up()))
            continue;
        const mad::PortInfo& management = is_switch && has_port0 ? node.ports.front().info : port.info;
        if (std::exchange(first, false) || !is_switch)
            stations_.push_back({{{port.lid}}, ports_.size(), 0, node.info, port.guid, management});
        ++stations_.back().count;

        PortRecord& record = ports_.emplace_back();
        record.node = node.description;
        record.port = port.number;
        record.guid = port.guid;
        record.node_guid = node.info.guid;
        record.lid = known_lid(port.lid);
        record.link_layer = kInfiniBand;
        record.series.remote_node = node.info.guid;
        describe_link(record, port.info, management, node.info.may_run_fdr10, port.fdr10);
        // A cache says what the state was; the cable may be out by now.
        if (from_cache_ || port.info.state == 0)
            record.state = record.physical_state = std::nullopt;
        if (port.peer) {
            const Topology::Node& far_node = topology.nodes[port.peer->node];
            const Topology::Port& far = far_node.ports[port.peer->port];
            record.peer = Peer{far_node.description, far.guid, known_lid(far.lid), far.number};
        } else {
            gaps_.push_back({port_label(record), "the link is up, but its far end did not answer discovery"});
        }
    }
}

Record Sweeper::sweep(mad::Exchange& exchange, const Reading& hooks) {
    Record record{std::chrono::system_clock::now(), ports_, gaps_};
    read_counters(exchange, record, hooks);
    if (from_cache_ || swept_)
        check_identities(exchange, record, hooks);
    refresh_links(exchange, record, hooks);
    swept_ = true;
    list_holes(record);
    record.failed = !record.errors.empty();
    for (PortRecord& port : record.ports)
        report_traffic_overflow(port);
    return record;
}

void Sweeper::read_counters(mad::Exchange& exchange, Record& record, const Reading& hooks) {
    size_t ports_done = 0;
    auto next = stations_.begin();
    const auto feed = [&] {
        if (next == stations_.end())
            return false;
        Station& station = *next++;
        const auto ports = std::span(record.ports).subspan(station.first, station.count);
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
            disown(ports, {"LID", "it has none; is a subnet manager running?"});
            done();
        }
        return true;
    };
    exchange.run({feed, hooks.stop});
}

/// A PMA's reply does not say whose it is, and a LID can pass to another node after discovery.
void Sweeper::check_identities(mad::Exchange& exchange, Record& record, const Reading& hooks) {
    const auto ports_of = [&](const Station& station) {
        return std::span(record.ports).subspan(station.first, station.count);
    };
    // Later sweeps need no ClassPortInfo, which leaves them a MAD for every node.
    const size_t step = swept_ ? 1 : stations_.size() / kIdentitySample + 1;
    std::vector<Station*> sample;
    std::vector<Station*> rest;
    for (Station& station : stations_)
        if (station.pma.capabilities || !std::ranges::all_of(ports_of(station), &PortRecord::unreadable))
            ((sample.size() + rest.size()) % step == 0 ? sample : rest).push_back(&station);
    if (!check_some(exchange, sample, hooks))
        check_some(exchange, rest, hooks);
    for (Station& station : stations_) {
        if (station.usurped.empty())
            continue;
        disown(ports_of(station), {"LID", station.usurped});
        station.pma.forget();
    }
}

/// Returns false if another node answers at the LID of any of the stations.
bool Sweeper::check_some(mad::Exchange& exchange, const std::vector<Station*>& stations,
                         const Reading& hooks) {
    SubnetPass pass(exchange, hooks);
    for (Station* station : stations)
        pass.ask(mad::subnet_get(station->pma.address.lid, UMAD_SM_ATTR_NODE_INFO),
                 [station](const mad::SubnetData& data) {
                     const mad::NodeInfo found = mad::NodeInfo::decode(data);
                     const bool same = found.guid == station->node.guid &&
                                       (found.is_switch || found.port_guid == station->port_guid);
                     station->usurped = same
                                            ? ""
                                            : fmt::format("it now belongs to {}; the topology is out of date",
                                                          guid_text(found.port_guid));
                 });
    pass.run();
    return std::ranges::all_of(stations, [](const Station* station) { return station->usurped.empty(); });
}

/// A link that has been down may have come back at another rate, or not at all.
void Sweeper::refresh_links(mad::Exchange& exchange, Record& record, const Reading& hooks) {
    SubnetPass pass(exchange, hooks);
    for (const Station& station : stations_) {
        for (size_t place = station.first; place < station.first + station.count; ++place) {
            PortRecord& port = record.ports[place];
            const Counter* downs = port.find(kPmaCounters[IBPMA_LINK_DOWNED].name);
            if (!downs) {
                port.state = port.physical_state = std::nullopt;
                continue;
            }
            const bool settled = link_downs_[place] == downs->value && !downs->saturated &&
                                 port.state.value_or(kStateActive) == kStateActive;
            if (!swept_)
                link_downs_[place] = downs->value;
            if (!swept_ || settled)
                continue;
            port.state = port.physical_state = std::nullopt;
            port.rate_bits_per_second = port.data_bits_per_second = std::nullopt;
            pass.ask(mad::subnet_get(station.pma.address.lid, UMAD_SM_ATTR_PORT_INFO, port.port),
                     [this, &station, &port, place, count = downs->value](const mad::SubnetData& data) {
                         for (PortRecord* copy : {&port, &ports_[place]})
                             describe_link(*copy, mad::PortInfo::decode(data), station.management,
                                           station.node.may_run_fdr10);
                         link_downs_[place] = count;
                     });
        }
    }
    pass.run();
}

void Sweeper::list_holes(Record& record) const {
    for (const Station& station : stations_) {
        const auto ports = std::span(record.ports).subspan(station.first, station.count);
        const auto faulty = [](const PortRecord& port) { return !port.errors.empty(); };
        const auto first = std::ranges::find_if(ports, faulty);
        if (first == ports.end())
            continue;
        const Problem& problem = first->errors.front();
        record.errors.push_back(
            {node_label(*first),
             fmt::format("{}: {} ({} of {} port{})", problem.what, problem.message,
                         std::ranges::count_if(ports, faulty), ports.size(), ports.size() == 1 ? "" : "s")});
    }
}

} // namespace ibpma::fabric
