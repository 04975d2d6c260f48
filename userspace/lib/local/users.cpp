// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "local/users.hpp"

#include <algorithm>
#include <set>
#include <system_error>

namespace ibpma::local {
namespace {

/// These have a protection domain for their own use on every device.
bool is_housekeeping(const std::string& module) {
    return module == "ib_core" || module == "mlx5_ib" || module == "mlx4_ib" || module == "bnxt_re";
}

void add_users(Users& users, netlink::Kernel& kernel, Processes& processes,
               const netlink::DeviceReply& device) {
    // A context's owner is the thread that opened it, and that may have ended. One of its domains may know
    // better.
    std::map<std::uint32_t, std::optional<std::uint32_t>> owners;
    std::set<std::string> modules;
    for (const netlink::Resources kind : {netlink::Resources::contexts, netlink::Resources::domains}) {
        for (const netlink::Resource& resource : kernel.list_resources(device.index, kind)) {
            if (!resource.module.empty() && !is_housekeeping(resource.module))
                modules.insert(resource.module);
            if (!resource.context)
                continue;
            if (auto& owner = owners[*resource.context]; !owner && resource.thread)
                owner = processes.process_of(*resource.thread);
        }
    }
    std::map<std::uint32_t, size_t> contexts; // By process.
    size_t orphans = 0;
    for (const auto& [context, owner] : owners)
        ++(owner ? contexts[*owner] : orphans);
    if (orphans != 0)
        for (const auto& [pid, open] : processes.holders_of(device.name))
            orphans -= std::min(orphans, open - std::min(open, contexts[pid]));

    for (const auto& [pid, count] : contexts)
        users.processes.push_back(processes.describe(device.name, pid));
    users.processes.insert(users.processes.end(), orphans, User{device.name});
    for (const std::string& module : modules)
        users.modules.push_back({device.name, module});
}

} // namespace

Users list_users(netlink::Kernel& kernel, Processes processes, const std::vector<std::string>& devices) {
    Users users;
    std::optional<std::vector<netlink::DeviceReply>> listed;
    for (const std::string& name : devices) {
        try {
            if (!listed)
                listed = kernel.list_devices();
            const auto device = std::ranges::find(*listed, name, &netlink::DeviceReply::name);
            if (device == listed->end())
                throw std::system_error(ENODEV, std::generic_category());
            add_users(users, kernel, processes, *device);
        } catch (const std::system_error& error) {
            users.faults.push_back(
                {Cause::incomplete, name, "netlink does not list its users: " + error.code().message()});
        }
    }
    return users;
}

} // namespace ibpma::local
