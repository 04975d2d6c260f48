// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "mad/subnet.hpp"

#include <infiniband/umad_sm.h>

#include <algorithm>

#include "model/link.hpp"

namespace ibpma::mad {
namespace {

constexpr std::uint16_t kPermissiveLid = 0xffff;

constexpr unsigned kIsSm = 1U << 1;                // CapabilityMask
constexpr unsigned kHasExtendedSpeeds = 1U << 14;  // CapabilityMask
constexpr unsigned kHasCapabilityMask2 = 1U << 15; // CapabilityMask
constexpr unsigned kHasExtendedSpeeds2 = 1U << 11; // CapabilityMask2

SubnetRequest request(std::uint16_t lid, unsigned management_class, unsigned attribute, unsigned modifier) {
    SubnetRequest request{{.lid = lid, .queue_pair = 0, .q_key = 0},
                          get_request(management_class, attribute)};
    request.packet.set(kModifier, modifier);
    return request;
}

} // namespace

SubnetData subnet_data(const Packet& reply) {
    SubnetData data;
    std::copy_n(reply.bytes.begin() + in_attribute(0, 0).offset / 8, data.size(), data.begin());
    return data;
}

NodeInfo NodeInfo::decode(const SubnetData& data) {
    constexpr unsigned switch_type = 2;
    return {.guid = get_bits(data, {96, 64}),
            .port_guid = get_bits(data, {160, 64}),
            .is_switch = data[2] == switch_type,
            .port_count = std::min<unsigned>(data[3], kAllPorts - 1),
            .local_port = data[36],
            .vendor = static_cast<unsigned>(get_bits(data, {296, 24})),
            .device = static_cast<unsigned>(get_bits(data, {240, 16}))};
}

PortInfo PortInfo::decode(const SubnetData& data) {
    const auto field = [&](Bits bits) { return static_cast<unsigned>(get_bits(data, bits)); };
    const unsigned mask = field({160, 32});
    const unsigned mask2 = (mask & kHasCapabilityMask2) != 0 ? field({480, 16}) : 0;
    constexpr unsigned all_switched_off = 30;
    const unsigned extended_enabled = field({507, 5}) == all_switched_off ? 0 : field({507, 5});
    return {.lid = static_cast<std::uint16_t>(field({128, 16})),
            .state = field({260, 4}),
            .physical_state = field({264, 4}),
            .width = {field({248, 8}), field({240, 8}) & field({232, 8})},
            .speed = {field({280, 4}), field({256, 4}) & field({284, 4})},
            .extended_speed = {field({496, 4}), field({500, 4}) & extended_enabled},
            .extended_speed2 = {field({449, 2}), field({451, 2}) & field({453, 3})},
            .has_extended_speed = (mask & kHasExtendedSpeeds) != 0,
            .has_extended_speed2 = (mask & kHasExtendedSpeeds) != 0 && (mask2 & kHasExtendedSpeeds2) != 0,
            .lid_mask_bits = field({277, 3}),
            .has_manager = (mask & kIsSm) != 0,
            .vls_code = field({344, 4}),
            .mtu_code = field({288, 4})};
}

bool PortInfo::link_up() const {
    return physical_state == kPhysicalLinkUp && state > kStateDown;
}

std::string decode_description(const SubnetData& data) {
    return {data.begin(), std::ranges::find(data, 0)};
}

SubnetRequest subnet_get(const SubnetRoute& route, unsigned attribute, unsigned modifier) {
    if (const auto* lid = std::get_if<std::uint16_t>(&route))
        return request(*lid, UMAD_CLASS_SUBN_LID_ROUTED, attribute, modifier);
    const auto& path = std::get<DirectedPath>(route);
    SubnetRequest directed = request(kPermissiveLid, UMAD_CLASS_SUBN_DIRECTED_ROUTE, attribute, modifier);
    constexpr Bits source_lid{256, 16};
    constexpr Bits destination_lid{272, 16};
    const size_t count = std::min(path.size(), kMaxHops);
    directed.packet.set(kHopCount, count);
    directed.packet.set(source_lid, kPermissiveLid);
    directed.packet.set(destination_lid, kPermissiveLid);
    std::copy_n(path.begin(), count, directed.packet.bytes.begin() + kFirstHop);
    return directed;
}

void ask(Exchange& exchange, const SubnetRequest& request, std::optional<SubnetData>& answer) {
    ask(exchange, request, [&answer](const SubnetData& data) { answer = data; });
}

void ask(Exchange& exchange, const SubnetRequest& request, std::function<void(const SubnetData&)> handle) {
    const auto keep = [handle = std::move(handle)](const Reply& reply) {
        if (reply.ok())
            handle(subnet_data(reply.packet));
    };
    exchange.submit(request.to, {request.packet, keep, true});
}

std::vector<std::optional<FarEnd>> ports_at(Exchange& exchange, const std::vector<DirectedPath>& paths) {
    struct Answers {
        std::optional<SubnetData> node, description, port;
    };
    std::vector<Answers> answers(paths.size());
    for (size_t i = 0; i < paths.size(); ++i)
        ask(exchange, subnet_get(paths[i], UMAD_SM_ATTR_NODE_INFO), answers[i].node);
    exchange.run();
    for (size_t i = 0; i < paths.size(); ++i) {
        if (!answers[i].node)
            continue;
        const NodeInfo node = NodeInfo::decode(*answers[i].node);
        ask(exchange, subnet_get(paths[i], UMAD_SM_ATTR_NODE_DESC), answers[i].description);
        ask(exchange, subnet_get(paths[i], UMAD_SM_ATTR_PORT_INFO, node.is_switch ? 0 : node.local_port),
            answers[i].port);
    }
    exchange.run();

    std::vector<std::optional<FarEnd>> peers(paths.size());
    for (size_t i = 0; i < paths.size(); ++i) {
        if (!answers[i].node)
            continue;
        const NodeInfo node = NodeInfo::decode(*answers[i].node);
        peers[i] =
            FarEnd{node, decode_description(answers[i].description.value_or(SubnetData{})), std::nullopt};
        const std::uint16_t lid = PortInfo::decode(answers[i].port.value_or(SubnetData{})).lid;
        if (is_unicast(lid))
            peers[i]->lid = lid;
    }
    return peers;
}

std::optional<DirectedPath> trace_path(Exchange& exchange, std::uint16_t lid) {
    constexpr unsigned lids_per_block = sizeof(SubnetData);
    for (DirectedPath path; path.size() < kMaxHops;) {
        std::optional<SubnetData> answer;
        ask(exchange, subnet_get(path, UMAD_SM_ATTR_NODE_INFO), answer);
        exchange.run();
        if (!answer)
            break;
        const NodeInfo node = NodeInfo::decode(*answer);
        std::optional<SubnetData> port;
        std::optional<SubnetData> table;
        ask(exchange, subnet_get(path, UMAD_SM_ATTR_PORT_INFO, node.is_switch ? 0 : node.local_port), port);
        if (node.is_switch)
            ask(exchange, subnet_get(path, UMAD_SM_ATTR_LINEAR_FT, lid / lids_per_block), table);
        exchange.run();
        if (port && PortInfo::decode(*port).has_lid(lid))
            return path;
        if (!node.is_switch) {
            if (!path.empty())
                break;
            path.push_back(static_cast<std::uint8_t>(node.local_port));
            continue;
        }
        const std::uint8_t exit = table ? (*table)[lid % lids_per_block] : 0;
        if (exit == 0 || exit > node.port_count)
            break;
        path.push_back(exit);
    }
    return std::nullopt;
}

} // namespace ibpma::mad
