// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "console.hpp"
#include "output/users.hpp"
#include "process.hpp"
#include "store/json.hpp"

namespace ibpma::cli {
namespace {

struct Who {
    Request request;
    FormatChoice format;

    static std::string json_text(const Users& users, const std::vector<Figures>& processes) {
        std::vector<Figures> modules;
        modules.reserve(users.modules.size());
        for (const KernelUser& user : users.modules)
            modules.push_back({{"device", user.device}, {"module", user.module}});
        std::vector<Problem> errors;
        errors.reserve(users.faults.size());
        for (const Fault& fault : users.faults)
            errors.push_back({fault.what, fault.message});
        return store::json_object({{"version", std::uint64_t{store::kJsonVersion}},
                                   {"users", processes},
                                   {"kernel_users", std::move(modules)},
                                   {"errors", std::move(errors)}}) +
               "\n";
    }

    int run(local::Collector& collector) const {
        const Users users = collector.users();
        std::vector<Figures> processes;
        processes.reserve(users.processes.size());
        for (const User& user : users.processes)
            processes.push_back(user_figures(user));
        print(format.for_people()  ? users_table(users)
              : format.is("--csv") ? csv_table(user_figures({}), processes)
                                   : json_text(users, processes));
        const Record devices{.scope = {.exclude = request.options.exclude},
                             .ports = collector.ports(),
                             .faults = users.faults};
        tell_problems(devices);
        return users.faults.empty() ? kSuccess : kFailure;
    }
};

} // namespace

Command who_command() {
    const auto who = std::make_shared<Who>();
    Command command{"who", "The processes that hold each device",
                    "  ibpma who                  with each one's user, and its Slurm job or container\n"
                    "  ibpma who mlx5_3 --json"};
    std::vector<Flag> flags = who->request.port_flags();
    // Only the running kernel knows, and only by netlink.
    std::erase_if(flags,
                  [](const Flag& flag) { return flag.names == "--source" || flag.names == "--sysfs-root"; });
    command.add(std::move(flags));
    command.add(who->format.flags());
    command.run = [who] {
        return run_detached(who->request, OnStop::die,
                            [&](local::Collector& collector) { return who->run(collector); });
    };
    return command;
}

} // namespace ibpma::cli
