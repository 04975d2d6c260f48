// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "local/processes.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include <ibpma/error.hpp>

#include "io/files.hpp"
#include "model/words.hpp"
#include "sysfs/file.hpp"

namespace ibpma::local {
namespace {

std::optional<std::uint32_t> first_number(std::string_view status, std::string_view key) {
    for (const std::string_view line : split(status, '\n'))
        if (line.starts_with(key))
            return parse_digits(split(trim(line.substr(key.size())), '\t').front());
    return std::nullopt;
}

/// Slurm's cgroups have job_ID, or from 26.05 an opaque id right below slurmstepd.scope.
std::string job_in(const std::vector<std::string_view>& folders) {
    for (size_t index = 1; index < folders.size(); ++index) {
        const std::string_view name = folders[index], parent = folders[index - 1];
        const bool in_scope = parent.ends_with("slurmstepd.scope");
        if (name.starts_with("job_") && parse_digits(name.substr(4)) &&
            (in_scope || parent.starts_with("uid_")))
            return std::string(name.substr(4));
        if (in_scope && name != "system")
            return std::string(name);
    }
    return {};
}

/// Docker, Podman, containerd and CRI-O each name a cgroup after the 64 digits of its container.
std::string container_in(const std::vector<std::string_view>& folders) {
    std::string found;
    for (std::string_view name : folders) {
        name.remove_prefix(name.find_last_of("-:") + 1);
        name = name.substr(0, name.find('.'));
        if (name.size() == 64 && name.find_first_not_of("0123456789abcdef") == name.npos)
            found = name.substr(0, 12);
    }
    return found;
}

} // namespace

void take_cgroups(User& user, std::string_view text) {
    // With cgroup v1 each controller has a line, and only some of them may show the job.
    int best = 0;
    for (const std::string_view line : split(text, '\n')) {
        const size_t colon = line.find(':', line.find(':') + 1);
        if (colon == line.npos)
            continue;
        const std::string_view path = line.substr(colon + 1);
        const std::vector<std::string_view> folders = split(path, '/');
        const std::string job = job_in(folders), container = container_in(folders);
        user.job = user.job.empty() ? job : user.job;
        user.container = user.container.empty() ? container : user.container;
        const int worth = 1 + (path == "/" ? 0 : 2) + (line.starts_with("0::") ? 1 : 0) +
                          (job.empty() && container.empty() ? 0 : 4);
        if (worth > std::exchange(best, std::max(best, worth)))
            user.cgroup = path;
    }
}

Processes::Processes(std::string root) : root_(std::move(root)) {
    if (sysfs::link_name(root_ + "/proc/self") == std::to_string(getpid()))
        self_ = getpid();
}

std::string Processes::file(std::uint32_t id, const char* name) const try {
    return self_ ? io::read_file(root_ + "/proc/" + std::to_string(id) + "/" + name, 1) : "";
} catch (const Error&) {
    return {};
}

std::optional<std::uint32_t> Processes::process_of(std::uint32_t thread) const {
    return first_number(file(thread, "status"), "Tgid:");
}

User Processes::describe(const std::string& device, std::uint32_t pid) const {
    std::string status = file(pid, "status");
    // It has only just ended.
    if (status.empty())
        return {device};
    User user{device, pid, file(pid, "comm"), first_number(status, "Uid:")};
    if (user.command.ends_with('\n'))
        user.command.pop_back();
    take_cgroups(user, file(pid, "cgroup"));
    // Ids may be used again while this reads, so the line of parents need not end.
    for (int depth = 0; depth < 1000 && !user.is_descendant; ++depth) {
        const std::uint32_t parent = first_number(status, "PPid:").value_or(0);
        if (parent == 0)
            break;
        user.is_descendant = parent == self_;
        status = file(parent, "status");
    }
    return user;
}

const std::map<std::uint32_t, size_t>& Processes::holders_of(const std::string& device) {
    if (holders_)
        return (*holders_)[device];
    holders_.emplace();
    std::map<std::string, std::string> devices; // By the name of their files in /dev/infiniband.
    const std::string verbs = root_ + "/sys/class/infiniband_verbs/";
    for (const std::string& name : sysfs::list_folder(verbs).names)
        devices[name] = sysfs::read_quietly(verbs + name, "ibdev");
    for (const std::string& process : sysfs::list_folder(root_ + "/proc").names) {
        const auto pid = self_ ? parse_digits(process) : std::nullopt;
        const std::string folder = root_ + "/proc/" + process + "/fd/";
        for (const std::string& fd : pid ? sysfs::list_folder(folder).names : std::vector<std::string>())
            if (const auto held = devices.find(sysfs::link_name(folder + fd)); held != devices.end())
                ++(*holders_)[held->second][static_cast<std::uint32_t>(*pid)];
    }
    return (*holders_)[device];
}

} // namespace ibpma::local
