// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/neighbours.hpp"

#include <infiniband/umad_sm.h>

namespace ibpma::cli {

void ask(mad::Exchange& exchange, const SubnetRequest& request, std::optional<SubnetData>& answer) {
    // Directed routes all share one address, so the silence of one says nothing of the others.
    const bool vital = request.packet.get(mad::kClass) == UMAD_CLASS_SUBN_LID_ROUTED;
    const auto keep = [&answer](const mad::Reply& reply) {
        if (reply.ok())
            answer = subnet_data(reply.packet);
    };
    exchange.submit(request.to, {request.packet, keep, vital});
}

std::vector<std::optional<Peer>> ports_at(mad::Exchange& exchange, const std::vector<DirectedPath>& paths) {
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

    std::vector<std::optional<Peer>> peers(paths.size());
    for (size_t i = 0; i < paths.size(); ++i) {
        if (!answers[i].node)
            continue;
        const NodeInfo node = NodeInfo::decode(*answers[i].node);
        peers[i] = Peer{decode_description(answers[i].description.value_or(SubnetData{})), node.port_guid,
                        std::nullopt, node.local_port};
        const std::uint16_t lid = PortInfo::decode(answers[i].port.value_or(SubnetData{})).lid;
        if (lid != 0 && lid <= mad::kLastUnicastLid)
            peers[i]->lid = lid;
    }
    return peers;
}

std::optional<DirectedPath> trace_path(mad::Exchange& exchange, std::uint16_t lid, std::uint64_t port_guid) {
    constexpr unsigned lids_per_block = sizeof(SubnetData);
    for (DirectedPath path; path.size() < kMostHops;) {
        std::optional<SubnetData> answer;
        ask(exchange, subnet_get(path, UMAD_SM_ATTR_NODE_INFO), answer);
        exchange.run();
        if (!answer)
            break;
        const NodeInfo node = NodeInfo::decode(*answer);
        if (node.port_guid == port_guid)
            return path;
        if (!node.is_switch) {
            if (!path.empty())
                break;
            path.push_back(static_cast<std::uint8_t>(node.local_port));
            continue;
        }
        std::optional<SubnetData> table;
        ask(exchange, subnet_get(path, UMAD_SM_ATTR_LINEAR_FT, lid / lids_per_block), table);
        exchange.run();
        const std::uint8_t exit = table ? (*table)[lid % lids_per_block] : 0;
        if (exit == 0 || exit > node.port_count)
            break;
        path.push_back(exit);
    }
    return std::nullopt;
}

} // namespace ibpma::cli
