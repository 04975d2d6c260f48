// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/remote_node.hpp"

#include <fmt/format.h>
#include <infiniband/umad_sm.h>

#include <algorithm>
#include <utility>

#include "fabric/identity.hpp"
#include "model/link.hpp"
#include "model/words.hpp"

namespace ibpma::fabric {
namespace {

using mad::DirectedPath;
using mad::PortInfo;
using mad::subnet_get;
using mad::SubnetData;

constexpr mad::Bits kEnhancedPort0{132, 1}; // SwitchInfo

/// Adds up each counter over the ports. A counter that some port lacks has no sum.
void add_up(PortRecord& sum, const std::vector<PortRecord>& ports) {
    std::vector<ValueFinder> finders;
    auto first = Clock::time_point::max();
    auto last = Clock::time_point::min();
    for (const PortRecord& port : ports) {
        finders.emplace_back(port.values());
        for (Fault fault : port.faults) {
            if (fault.cause != Cause::unsupported)
                fault.what = fmt::format("port {} {}", port.number, fault.what);
            if (fault.cause != Cause::too_large && std::ranges::find(sum.faults, fault) == sum.faults.end())
                sum.faults.push_back(std::move(fault));
        }
        first = std::min(first, Clock::time_point(port.taken.middle - port.taken.length / 2));
        last = std::max(last, Clock::time_point(port.taken.middle + port.taken.length / 2));
    }
    if (!ports.front().has_values())
        return;
    Block block{Source::mad, Span::between(first, last), ports.front().blocks.front().epoch};
    for (const Value* value : ports.front().values()) {
        Count count;
        bool whole = true;
        for (ValueFinder& find : finders) {
            const Value* term = find(value->id);
            count += term ? total(*term) : Count();
            whole = whole && term;
        }
        if (count.value > UINT64_MAX)
            sum.faults.push_back({Cause::unread, value->id->name, "the sum does not fit in 64 bits"});
        if (const auto number = narrowed(count.value); number && whole)
            block.values.push_back({value->id, *number, count.stuck});
        else
            block.unread.push_back(value->id);
    }
    sum.add({{std::move(block)}});
    report_traffic_overflow(sum);
}

/// An agent's own sum stops at the field's maximum. Some agents stop at 255, whatever the field's width.
bool may_be_cut_off(const Value* value) {
    return value->saturated || value->number == 255;
}

} // namespace

RemoteNode::RemoteNode(mad::Exchange& exchange, const mad::Address& address, const Target& target,
                       const PortList& ports, Naming naming, bool directed)
    : exchange_(exchange), pma_{address}, route_(address.lid), naming_(std::move(naming)) {
    identify(directed);
    node_.lid = address.lid;

    std::optional<SubnetData> switch_info;
    if (info_) {
        naming_.meet(info_->guid, description_);
        node_.node = naming_.node(*info_, description_);
        node_.guid = info_->port_guid;

        if (target.guid != 0 && target.guid != info_->port_guid && target.guid != info_->guid)
            throw Error(std::errc::no_such_device,
                        fmt::format("{} should have lid {}, but {} answers there", guid_text(target.guid),
                                    address.lid, guid_text(info_->port_guid)));
        if (info_->is_switch) {
            ask(exchange_, subnet_get(route_, UMAD_SM_ATTR_SWITCH_INFO), switch_info);
            exchange_.run();
        }
    }
    const bool enhanced_port0 = switch_info && mad::get_bits(*switch_info, kEnhancedPort0) != 0;
    for (const unsigned number : choose_ports(ports, enhanced_port0))
        ports_.emplace_back(node_).number = number;
    if (info_)
        describe_ports();
}

void RemoteNode::ask_for_identity() {
    ask(exchange_, subnet_get(route_, UMAD_SM_ATTR_NODE_INFO),
        [this](const SubnetData& data) { info_ = mad::NodeInfo::decode(data); });
    ask(exchange_, subnet_get(route_, UMAD_SM_ATTR_NODE_DESC),
        [this](const SubnetData& data) { description_ = mad::decode_description(data); });
}

void RemoteNode::identify(bool directed) {
    // The first three requests go out together, so that a dead LID costs one timeout.
    if (!directed)
        ask_for_identity();
    exchange_.submit(pma_.address, {mad::get_request(UMAD_CLASS_PERF_MGMT, UMAD_ATTR_CLASS_PORT_INFO),
                                    [this](const mad::Reply& reply) {
                                        pma_.silent = reply.outcome == mad::Outcome::silent;
                                        if (reply.ok())
                                            pma_.capabilities = mad::Capabilities::decode(reply.packet);
                                        else
                                            silence_ = {Cause::unread, "ClassPortInfo", reply.reason};
                                    }});
    exchange_.run();
    if (directed || (!info_ && !silence_)) {
        if (auto path = trace_path(exchange_, pma_.address.lid)) {
            route_ = std::move(*path);
            ask_for_identity();
            exchange_.run();
        }
    }
    if (info_ && silence_ && pma_.silent)
        silence_->message += fmt::format(", though the node answers subnet management; {}", kPartitionAdvice);
}

std::vector<unsigned> RemoteNode::choose_ports(const PortList& asked, bool enhanced_port0) {
    const std::string name = fmt::format("lid {}", pma_.address.lid);
    if (!info_) {
        if (!asked.all && !asked.numbers.empty())
            return asked.numbers;
        if (silence_)
            throw Error(std::errc::timed_out, fmt::format("{}: {}", name, silence_->message));
        throw Error(
            std::errc::io_error,
            name + " does not answer subnet management, so its ports are unknown; give their numbers");
    }
    const unsigned lowest = info_->is_switch ? 0 : 1;
    for (const unsigned number : asked.numbers)
        if (number < lowest || number > info_->port_count)
            throw Error(std::errc::no_such_device,
                        fmt::format("{} ({}) has no port {}; its ports are {} to {}", name, node_.node->name,
                                    number, lowest, info_->port_count));
    if (!asked.all && !asked.numbers.empty())
        return asked.numbers;
    if (!asked.all && !info_->is_switch)
        return {info_->local_port};
    every_port_ = true;
    // Only an enhanced port 0 has to have counters.
    std::vector<unsigned> numbers(enhanced_port0 || (!asked.numbers.empty() && asked.numbers[0] == 0) ? 1
                                                                                                      : 0);
    for (unsigned number = 1; number <= info_->port_count; ++number)
        numbers.push_back(number);
    if (numbers.empty())
        throw Error(std::errc::no_such_device, name + " says that it has no ports");
    return numbers;
}

void RemoteNode::describe_ports() {
    std::optional<SubnetData> port0;
    std::vector<std::optional<mad::LinkState>> links(ports_.size());
    if (info_->is_switch)
        ask(exchange_, subnet_get(route_, UMAD_SM_ATTR_PORT_INFO, 0), port0);
    for (size_t i = 0; i < ports_.size(); ++i)
        mad::ask_for_link(exchange_, route_, *info_, ports_[i].number,
                          [&link = links[i]](const mad::LinkState& state) { link = state; });
    exchange_.run();

    bool lid_seen = false;
    for (size_t i = 0; i < ports_.size(); ++i) {
        PortRecord& port = ports_[i];
        // The other ports of an adapter have GUIDs and LIDs of their own.
        if (!info_->is_switch && port.number != info_->local_port) {
            port.guid.reset();
            port.lid.reset();
        }
        port.link = {};
        const std::optional<mad::LinkState>& link = links[i];
        if (!link)
            continue;
        std::optional<PortInfo> management;
        if (!info_->is_switch && link->info.link_up() && link->info.lid == pma_.address.lid &&
            std::exchange(lid_seen, true))
            has_planes_ = true;
        if (!info_->is_switch)
            management = link->info;
        else if (port0 && port.number != 0) // Port 0 has no cable, and so no rate.
            management = PortInfo::decode(*port0);
        port.link = describe_link(*link, *info_, management);
    }
}

/// A PMA's reply does not say whose it is, and the LID may have passed to another node since it was found.
void RemoteNode::confirm_identity(Record& record) {
    if (!info_ || std::ranges::all_of(record.ports, &PortRecord::unreadable))
        return;
    std::optional<SubnetData> answer;
    // A directed route stays with a cable, so it is traced from the LID again.
    if (std::holds_alternative<std::uint16_t>(route_))
        ask(exchange_, subnet_get(route_, UMAD_SM_ATTR_NODE_INFO), answer);
    else if (const auto path = trace_path(exchange_, pma_.address.lid))
        ask(exchange_, subnet_get(*path, UMAD_SM_ATTR_NODE_INFO), answer);
    exchange_.run();
    const auto found = answer ? std::optional(mad::NodeInfo::decode(*answer)) : std::nullopt;
    if (found && found->port_guid == info_->port_guid)
        return;
    discard_counters(record.ports, found ? lid_has_moved(found->port_guid) : identity_unknown());
    for (PortRecord& port : record.ports)
        port.link = {};
    pma_.forget();
}

void RemoteNode::find_peers() {
    const auto path = info_ ? trace_path(exchange_, pma_.address.lid) : std::nullopt;
    if (!path)
        return;
    std::vector<PortRecord*> cabled;
    std::vector<DirectedPath> paths;
    for (PortRecord& port : ports_) {
        if (port.number == 0 || !port.link.rate || !port.guid)
            continue;
        cabled.push_back(&port);
        // A route cannot pass through an adapter, but it came from the adapter's peer.
        DirectedPath& to_peer = paths.emplace_back(*path);
        if (info_->is_switch || path->empty())
            to_peer.push_back(static_cast<std::uint8_t>(port.number));
        else
            to_peer.pop_back();
    }
    auto ends = ports_at(exchange_, paths);
    for (const std::optional<mad::FarEnd>& end : ends)
        if (end)
            naming_.meet(end->node.guid, end->description);
    for (size_t i = 0; i < cabled.size(); ++i) {
        std::optional<mad::FarEnd>& end = ends[i];
        if (!end)
            continue;
        if (paths[i].size() < path->size())
            end->node.local_port = path->back();
        cabled[i]->peer = naming_.peer(*end);
    }
    node_.node = naming_.node(*info_, description_);
    for (PortRecord& port : ports_)
        port.node = node_.node;
}

Record RemoteNode::read(std::vector<PortRecord> ports, Wanted wanted) {
    Record record{.scope = {.fabric = true}, .ports = std::move(ports)};
    record.stamp(Moment::now());
    if (const auto silence = std::exchange(silence_, std::nullopt)) {
        discard_counters(record.ports, *silence);
        return record;
    }
    read_into(record.ports, exchange_, pma_, wanted);
    exchange_.run();
    if (std::exchange(read_before_, true))
        confirm_identity(record);
    return record;
}

Record RemoteNode::read(Wanted wanted) {
    if (read_before_ && info_)
        describe_ports();
    return read(ports_, wanted);
}

Record RemoteNode::read_sum(Wanted wanted) {
    if (has_planes_)
        refuse("--sum: these are the planes of one port, whose sum may count everything several times");
    PortRecord sum = node_;
    sum.number = kAllPorts;
    Record record;
    // AllPortSelect promises nothing for the optional attributes.
    if (every_port_ && pma_.capabilities && pma_.capabilities->all_port_select() && !wanted.lanes &&
        !wanted.details)
        record = read({sum}, wanted);
    if (record.ports.empty() || record.ports[0].has_read_errors() ||
        std::ranges::any_of(record.ports[0].values(), may_be_cut_off)) {
        record = read(ports_, wanted);
        add_up(sum, record.ports);
        record.ports = {sum};
        record.stamp(record.moment);
    }
    for (const PortRecord& port : ports_)
        record.ports[0].summed_ports.push_back(port.number);

    return record;
}

} // namespace ibpma::fabric
