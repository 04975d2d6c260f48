// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/remote_node.hpp"

#include <fmt/format.h>
#include <infiniband/umad_sa.h>
#include <infiniband/umad_sm.h>

#include <algorithm>
#include <utility>

#include "fabric/neighbours.hpp"
#include "fabric/topology.hpp"
#include "model/link.hpp"
#include "model/traffic.hpp"
#include "output/text.hpp"

namespace ibpma::cli {
namespace {

constexpr mad::Bits kEnhancedPort0{132, 1}; // SwitchInfo

constexpr mad::Bits in_path_record(unsigned offset, unsigned width) {
    return {56 * 8 + offset, width};
}

std::optional<mad::Address> ask_for_path(std::uint64_t guid, const LocalPort& local,
                                         const mad::Limits& limits) {
    constexpr mad::Bits component_mask{48 * 8, 64};
    constexpr unsigned by_both_gids = 1U << 2 | 1U << 3;
    mad::Packet packet = mad::get_request(UMAD_CLASS_SUBN_ADM, UMAD_SA_ATTR_PATH_REC);
    packet.set(component_mask, by_both_gids);
    packet.set(in_path_record(64, 64), local.subnet_prefix);
    packet.set(in_path_record(128, 64), guid);
    packet.set(in_path_record(192, 64), local.subnet_prefix);
    packet.set(in_path_record(256, 64), local.guid);

    std::optional<mad::Address> found;
    const auto keep = [&](const mad::Reply& reply) {
        if (reply.ok())
            found = {static_cast<std::uint16_t>(reply.packet.get(in_path_record(320, 16))),
                     static_cast<std::uint8_t>(reply.packet.get(in_path_record(428, 4)))};
    };
    mad::Exchange exchange = open_exchange(local, limits);
    exchange.submit({local.sm_lid, local.sm_service_level}, {packet, keep});
    exchange.run();
    return found;
}

/// A counter that some port lacks has no sum.
void add_up(PortRecord& sum, const std::vector<PortRecord>& ports) {
    for (Counter total : ports.front().counters) {
        Wide value = 0;
        size_t terms = 0;
        for (const PortRecord& port : ports) {
            if (const Counter* counter = port.find(total.name)) {
                value += counter->value;
                total.saturated = total.saturated || counter->saturated;
                ++terms;
            }
        }
        total.value = static_cast<std::uint64_t>(value);
        if (value > UINT64_MAX)
            sum.errors.push_back({total.name, "the sum does not fit in 64 bits"});
        else if (terms == ports.size())
            sum.counters.push_back(std::move(total));
    }
    auto first = Clock::time_point::max();
    auto last = Clock::time_point::min();
    for (const PortRecord& port : ports) {
        for (const Problem& problem : port.errors)
            sum.errors.push_back({fmt::format("port {} {}", port.port, problem.what), problem.message});
        for (const Problem& problem : port.unsupported)
            if (std::ranges::find(sum.unsupported, problem) == sum.unsupported.end())
                sum.unsupported.push_back(problem);
        first = std::min(first, port.taken - port.taken_width / 2);
        last = std::max(last, port.taken + port.taken_width / 2);
    }
    sum.taken_width = last - first;
    sum.taken = first + sum.taken_width / 2;
    sum.instance = ports.front().instance;
    sum.unreadable = sum.counters.empty();
}

/// The agent's sums stop at each field's width, and some agents' stop at 255 whatever the width.
bool may_be_cut_off(const Counter& counter) {
    return counter.saturated || counter.value == 255;
}

} // namespace

mad::Address locate(const Target& target, const LocalPort& local, const mad::Limits& limits) {
    if (target.lid != 0)
        return {target.lid};
    if (target.guid == local.guid)
        return {local.lid};
    if (const auto address = ask_for_path(target.guid, local, limits))
        return *address;
    // The administrator knows ports only, and there may be none running.
    std::vector<std::uint16_t> lids;
    for (const Topology::Node& node : discover_topology(local, limits).nodes) {
        for (const Topology::Port& port : node.ports) {
            if (port.guid == target.guid && port.lid != 0)
                return {port.lid};
            if (port.guid == target.guid || node.info.guid == target.guid)
                lids.push_back(port.lid);
        }
    }
    const std::string guid = guid_text(target.guid);
    if (lids.empty())
        throw Error(std::errc::no_such_device, fmt::format("no port or node {} is on this fabric", guid));
    if (std::erase(lids, 0); lids.empty())
        throw Error(std::errc::no_such_device, guid + " has no LID; is a subnet manager running?");
    return {lids.front()};
}

RemoteNode::RemoteNode(mad::Exchange& exchange, const mad::Address& address, const Target& target,
                       const PortList& ports)
    : exchange_(exchange), pma_{address} {
    // All at once, so that a dead LID costs one timeout.
    std::optional<SubnetData> node;
    std::optional<SubnetData> description;
    ask(exchange_, subnet_get(address.lid, UMAD_SM_ATTR_NODE_INFO), node);
    ask(exchange_, subnet_get(address.lid, UMAD_SM_ATTR_NODE_DESC), description);
    exchange_.submit(address, {mad::get_request(UMAD_CLASS_PERF_MGMT, UMAD_ATTR_CLASS_PORT_INFO),
                               [this](const mad::Reply& reply) {
                                   if (reply.ok())
                                       pma_.capabilities = mad::Capabilities::decode(reply.packet);
                                   else
                                       silence_ = {"ClassPortInfo", reply.reason};
                               }});
    exchange_.run();

    node_.node = decode_description(description.value_or(SubnetData{}));
    node_.lid = address.lid;
    node_.link_layer = kInfiniBand;
    std::optional<SubnetData> switch_info;
    if (node) {
        info_ = NodeInfo::decode(*node);
        node_.guid = info_->port_guid;
        node_.node_guid = info_->guid;
        if (target.guid != 0 && target.guid != info_->port_guid && target.guid != info_->guid)
            throw Error(std::errc::no_such_device,
                        fmt::format("{} should have lid {}, but {} answers there", guid_text(target.guid),
                                    address.lid, guid_text(info_->port_guid)));
        if (info_->is_switch) {
            ask(exchange_, subnet_get(address.lid, UMAD_SM_ATTR_SWITCH_INFO), switch_info);
            exchange_.run();
        }
    }
    const bool enhanced_port0 = switch_info && mad::get_bits(*switch_info, kEnhancedPort0) != 0;
    for (const unsigned number : choose_ports(ports, enhanced_port0))
        ports_.emplace_back(node_).port = number;
    if (info_)
        describe_ports();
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
                        fmt::format("{} ({}) has no port {}; its ports are {} to {}", name, node_.node,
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
    const std::uint16_t lid = pma_.address.lid;
    std::optional<SubnetData> port0;
    std::vector<std::optional<SubnetData>> answers(ports_.size());
    if (info_->is_switch)
        ask(exchange_, subnet_get(lid, UMAD_SM_ATTR_PORT_INFO, 0), port0);
    for (size_t i = 0; i < ports_.size(); ++i)
        ask(exchange_, subnet_get(lid, UMAD_SM_ATTR_PORT_INFO, ports_[i].port), answers[i]);
    exchange_.run();

    for (size_t i = 0; i < ports_.size(); ++i) {
        PortRecord& port = ports_[i];
        // The other ports of an adapter have GUIDs and LIDs of their own.
        if (!info_->is_switch && port.port != info_->local_port) {
            port.guid.reset();
            port.lid.reset();
        }
        if (!answers[i] || (info_->is_switch && !port0))
            continue;
        const PortInfo info = PortInfo::decode(*answers[i]);
        describe_link(port, info, port0 ? PortInfo::decode(*port0) : info, info_->mellanox);
        if (port.port == 0) // it has no cable
            port.rate_bits_per_second = port.data_bits_per_second = std::nullopt;
    }
}

void RemoteNode::find_peers() {
    const auto path = info_ ? trace_path(exchange_, pma_.address.lid, info_->port_guid) : std::nullopt;
    if (!path)
        return;
    std::vector<PortRecord*> cabled;
    std::vector<DirectedPath> paths;
    for (PortRecord& port : ports_) {
        if (port.port == 0 || !port.rate_bits_per_second || !port.guid)
            continue;
        cabled.push_back(&port);
        // A route cannot pass through an adapter, but it came from the adapter's peer.
        DirectedPath& to_peer = paths.emplace_back(*path);
        if (info_->is_switch || path->empty())
            to_peer.push_back(static_cast<std::uint8_t>(port.port));
        else
            to_peer.pop_back();
    }
    auto peers = ports_at(exchange_, paths);
    for (size_t i = 0; i < cabled.size(); ++i) {
        if (peers[i] && paths[i].size() < path->size())
            peers[i]->port = path->back();
        cabled[i]->peer = std::move(peers[i]);
    }
}

std::vector<unsigned> RemoteNode::port_numbers() const {
    std::vector<unsigned> numbers(ports_.size());
    std::ranges::transform(ports_, numbers.begin(), &PortRecord::port);
    return numbers;
}

Record RemoteNode::read(std::vector<PortRecord> ports, mad::Wanted wanted) {
    Record record{std::chrono::system_clock::now(), std::move(ports), {}};
    if (const auto silence = std::exchange(silence_, std::nullopt)) {
        for (PortRecord& port : record.ports) {
            port.errors.push_back(*silence);
            port.unreadable = true;
        }
        return record;
    }
    mad::read_ports(exchange_, pma_, record.ports, wanted);
    exchange_.run();
    const mad::Capabilities has = pma_.capabilities.value_or(mad::Capabilities());
    for (PortRecord& port : record.ports)
        port.instance = {node_.node_guid.value_or(pma_.address.lid), has.mask, has.mask2};
    return record;
}

Record RemoteNode::read(mad::Wanted wanted) {
    Record record = read(ports_, wanted);
    std::ranges::for_each(record.ports, report_traffic_overflow);
    return record;
}

Record RemoteNode::read_sum(mad::Wanted wanted) {
    PortRecord sum = node_;
    sum.port = mad::kAllPorts;
    Record record;
    // AllPortSelect promises nothing for the optional attributes.
    if (every_port_ && pma_.capabilities && pma_.capabilities->all_port_select() && !wanted.lanes &&
        !wanted.details)
        record = read({sum}, wanted);
    if (record.ports.empty() || !record.ports[0].errors.empty() ||
        std::ranges::any_of(record.ports[0].counters, may_be_cut_off)) {
        record = read(ports_, wanted);
        add_up(sum, record.ports);
        record.ports = {sum};
    }
    report_traffic_overflow(record.ports[0]);
    return record;
}

bool has_read_errors(const PortRecord& port) {
    return std::ranges::any_of(port.errors, [](const Problem& problem) {
        return problem.what != to_string(Traffic::rx_bytes) && problem.what != to_string(Traffic::tx_bytes);
    });
}

} // namespace ibpma::cli
