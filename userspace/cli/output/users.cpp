// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "output/users.hpp"

#include <fmt/format.h>
#include <pwd.h>

#include <algorithm>
#include <map>

#include "model/words.hpp"
#include "output/tables.hpp"

namespace ibpma::cli {
namespace {

/// The user's name, or else the number. A live view asks again and again, and the answer may come by network.
std::string account_name(const User& user) {
    static std::map<std::uint32_t, std::string> names;
    if (!user.uid)
        return {};
    const auto [known, is_new] = names.try_emplace(*user.uid, std::to_string(*user.uid));
    if (const passwd* account = is_new ? getpwuid(*user.uid) : nullptr)
        known->second = account->pw_name;
    return known->second;
}

/// Its job and its container.
std::string within_text(const User& user) {
    return join_known({user.job.empty() ? "" : "job " + user.job,
                       user.container.empty() ? "" : "container " + user.container});
}

} // namespace

Figures user_figures(const User& user) {
    return {{"device", user.device},
            {"pid", known(user.pid)},
            {"command", known_text(user.command)},
            {"user", known_text(account_name(user))},
            {"uid", known(user.uid)},
            {"job", known_text(user.job)},
            {"container", known_text(user.container)},
            {"cgroup", known_text(user.cgroup)}};
}

std::string user_text(const User& user) {
    if (!user.pid)
        return "a process that cannot be seen from here";
    return fmt::format("{} ({})", user.command,
                       join_known({fmt::format("pid {}", *user.pid), account_name(user), within_text(user)}));
}

std::string users_table(const Users& users) {
    Table table({"DEVICE", ">PID", "COMMAND", "USER", "WITHIN"});
    bool any_unseen = false;
    for (const User& user : users.processes) {
        const std::string within = within_text(user);
        std::vector<std::string> cells{user.device, user.pid ? std::to_string(*user.pid) : "", user.command,
                                       account_name(user), within.empty() ? user.cgroup : within};
        std::ranges::replace(cells, "", "-");
        table.add(std::move(cells));
        any_unseen = any_unseen || !user.pid;
    }
    std::map<std::string, std::vector<std::string>> modules;
    for (const KernelUser& user : users.modules)
        modules[user.device].push_back(user.module);
    std::string notes =
        any_unseen
            ? "A row with no PID is a context whose process cannot be seen; root on the host sees all.\n"
            : "";
    for (const auto& [device, names] : modules)
        notes += printable(fmt::format("In the kernel, {} is used by {}.", device, join(names))) + "\n";
    const char* none = users.faults.empty() ? "No process holds a device.\n" : "";
    return paragraphs({table.empty() ? none : table.text(), notes});
}

std::string sharing_text(const OtherUsers& others) {
    std::map<std::string, std::vector<std::string>> by_device;
    for (const User& user : others.all())
        by_device[user.device].push_back(user_text(user));
    std::string text = others.doubt().empty()
                           ? ""
                           : printable("Others may have held a device too: " + others.doubt()) + "\n";
    for (auto& [device, names] : by_device)
        text += printable(fmt::format("{} was also held by {}; its figures include any traffic of theirs",
                                      device, join_some(std::move(names), 3))) +
                "\n";
    return text;
}

} // namespace ibpma::cli
