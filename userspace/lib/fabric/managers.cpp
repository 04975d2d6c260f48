// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/managers.hpp"

#include <infiniband/umad_sm.h>

#include <algorithm>
#include <map>
#include <set>

#include "fabric/paths.hpp"

namespace ibpma::fabric {

std::vector<Manager> find_managers(mad::Exchange& exchange, const Layout& layout, const Record& sweep,
                                   const LocalPort& local) {
    exchange.stage = {"Asking the subnet managers"};
    std::map<std::uint64_t, Manager> found;
    const auto ask = [&](const mad::SubnetRoute& route) {
        mad::ask(exchange, mad::subnet_get(route, UMAD_SM_ATTR_SM_INFO), [&](const mad::SubnetData& data) {
            const Manager manager{mad::get_bits(data, {0, 64}),
                                  static_cast<unsigned>(mad::get_bits(data, {164, 4}))};
            if (manager.state < Manager::kStateNames.size())
                found[manager.guid] = manager;
        });
    };
    std::vector<const Layout::Endport*> holders;
    std::set<std::uint16_t> lids{local.administrator.lid};
    for (const Layout::Endport& endport : layout.endports) {
        const std::optional<mad::PortInfo>& info = endport.management;
        if (info && (info->has_manager || (info->lid != 0 && info->lid == local.administrator.lid))) {
            holders.push_back(&endport);
            lids.insert(info->lid);
        }
    }
    for (const std::uint16_t lid : lids)
        if (mad::is_unicast(lid) && !local.directed && local.state >= kStateActive)
            ask(lid);
    exchange.run();

    // The routes may be what is wrong, as they are where two masters write them.
    std::erase_if(holders, [&](const Layout::Endport* holder) { return found.contains(holder->port_guid); });
    if (!holders.empty()) {
        const Graph graph(sweep.ports);
        const auto paths = directed_paths(sweep, graph, local);
        for (const Layout::Endport* holder : holders)
            if (const auto& path = paths[graph.node_of(holder->first)])
                ask(*path);
        exchange.run();
    }
    std::vector<Manager> managers;
    managers.reserve(found.size());
    for (const auto& [guid, manager] : found)
        managers.push_back(manager);
    return managers;
}

} // namespace ibpma::fabric
