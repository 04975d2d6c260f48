// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fmt/format.h>
#include <infiniband/ibnetdisc.h>

#include <algorithm>
#include <unordered_map>

#include "fabric/topology.hpp"

namespace ibpma::cli {
namespace {

template <class Byte>
SubnetData copy_of(const Byte* bytes) {
    SubnetData data;
    std::copy_n(bytes, data.size(), data.begin());
    return data;
}

/// Empty where libibnetdisc did not ask for Mellanox's extended PortInfo.
std::optional<bool> runs_fdr10(ibnd_port_t& port) {
    if (copy_of(port.ext_info) == SubnetData{})
        return std::nullopt;
    return (mad_get_field(port.ext_info, 0, IB_MLNX_EXT_PORT_LINK_SPEED_ACTIVE_F) & 1) != 0;
}

} // namespace

Topology discover_topology(const LocalPort& local, const mad::Limits& limits) {
    // libibnetdisc would only print that it cannot open the port, and not why.
    mad::open_umad(local.device, local.number);

    ibnd_config_t config{};
    config.max_smps = std::min(limits.window, mad::kSubnetWindow);
    config.timeout_ms = static_cast<unsigned>(
        std::chrono::ceil<std::chrono::milliseconds>(limits.timeout / mad::kAttempts).count());
    config.retries = mad::kAttempts - 1;
    config.flags = IBND_CONFIG_MLX_EPI;
    std::string device = local.device;
    const std::unique_ptr<ibnd_fabric_t, decltype(&ibnd_destroy_fabric)> fabric(
        ibnd_discover_fabric(device.data(), static_cast<int>(local.number), nullptr, &config),
        ibnd_destroy_fabric);
    if (!fabric || !fabric->nodes)
        throw Error(std::errc::io_error,
                    fmt::format("cannot discover the fabric from {}/{}; where subnet management is closed to "
                                "this host, use 'ibpma fabric --load-cache', or a LID",
                                local.device, local.number));

    Topology topology;
    std::unordered_map<const ibnd_port_t*, Topology::End> places;
    for (ibnd_node_t* found = fabric->nodes; found; found = found->next) {
        Topology::Node node{
            NodeInfo::decode(copy_of(found->info)), decode_description(copy_of(found->nodedesc)), {}};
        for (int number = 0; number <= found->numports; ++number) {
            ibnd_port_t* port = found->ports[number];
            if (!port)
                continue;
            places.emplace(port, Topology::End{topology.nodes.size(), node.ports.size()});
            node.ports.push_back({static_cast<unsigned>(number), port->guid,
                                  node.info.is_switch ? found->smalid : port->base_lid,
                                  PortInfo::decode(copy_of(port->info)), runs_fdr10(*port), std::nullopt});
        }
        topology.nodes.push_back(std::move(node));
    }
    for (const auto& [port, place] : places)
        if (const auto far = places.find(port->remoteport); far != places.end())
            topology.nodes[place.node].ports[place.port].peer = far->second;
    return topology;
}

} // namespace ibpma::cli
