// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Who has a device open. This says nothing of how much each sends, which no counter shows.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/fault.hpp"

namespace ibpma {

/// A process that holds a device. Whatever is unknown stays empty, as all but the device does for one that is
/// out of sight.
struct User {
    std::string device;
    std::optional<std::uint32_t> pid{};
    std::string command{}; // Its short name.
    std::optional<std::uint32_t> uid{};
    std::string job{}; // Slurm's.
    std::string container{};
    std::string cgroup{};
    bool is_descendant = false; // Of the process that asked.

    bool operator==(const User&) const = default;
};

/// A part of the kernel, such as ib_ipoib, that uses a device.
struct KernelUser {
    std::string device;
    std::string module;

    bool operator==(const KernelUser&) const = default;
};

struct Users {
    std::vector<User> processes;
    std::vector<KernelUser> modules;
    std::vector<Fault> faults; // One for each device whose users could not be listed.
};

/// Gathers those who hold a device beside a command that this process has started.
class OtherUsers {
public:
    /// While the command runs, a holder that cannot be seen may be one of its own that is just ending. It
    /// counts once it has been there twice in a row.
    void add(const Users& users, bool command_runs);

    const std::vector<User>& all() const { return others_; }
    /// Why some may have been missed; empty if every listing worked.
    const std::string& doubt() const { return doubt_; }
    bool hold(const std::string& device) const;

private:
    std::vector<User> others_;
    std::string doubt_;
    std::set<std::string> with_unseen_; // Devices, as of the last listing.
    std::set<std::uint32_t> own_;       // One that has left its parent is still the command's.
};

} // namespace ibpma
