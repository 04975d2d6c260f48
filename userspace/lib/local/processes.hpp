// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What /proc says of the processes that hold a device.
#pragma once

#include <map>

#include "model/users.hpp"

namespace ibpma::local {

/// Gives the user its cgroup, job and container, from the text of /proc/PID/cgroup.
void take_cgroups(User& user, std::string_view text);

class Processes {
public:
    /// `root` holds proc/ and sys/.
    explicit Processes(std::string root);

    /// The process of a thread, unless it has ended or is hidden.
    std::optional<std::uint32_t> process_of(std::uint32_t thread) const;
    User describe(const std::string& device, std::uint32_t pid) const;

    /// How often each process has the device open, of those whose descriptors this one may see. The first
    /// call reads all of those.
    const std::map<std::uint32_t, size_t>& holders_of(const std::string& device);

private:
    std::string file(std::uint32_t id, const char* name) const;

    std::string root_;
    std::optional<std::uint32_t>
        self_; // Unset if /proc is of another namespace, where ids mean other processes.
    std::optional<std::map<std::string, std::map<std::uint32_t, size_t>>> holders_;
};

} // namespace ibpma::local
