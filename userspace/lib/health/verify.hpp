// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Reads each PMA counter by every path that a host has, and judges whether the paths agree.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/host_setup.hpp"
#include "model/record.hpp"

namespace ibpma {

/// The paths that are compared with counters/.
inline constexpr std::array kVerifiedPaths{Source::module_netlink, Source::module_sysfs, Source::mad};

/// How a path compares with counters/, from best to worst.
enum class Agreement : std::uint8_t {
    equal,
    grows_alike, // It is ahead, as a reset or a clear leaves it, and grew by as much.
    beyond,      // counters/ is stuck, and this path has counted on.
    ahead,       // It is ahead, and neither grew.
    whole_port,  // On mlx5, a MAD gives the port's traffic and the other paths the function's.
    disturbed,   // It was reset or could not be read meanwhile.
    differs,
};

std::string_view to_string(Agreement agreement);

struct PathReading {
    std::uint64_t value = 0;
    std::optional<Agreement> agreement{}; // Empty if counters/ lacks the counter.
};

struct CounterVerdict {
    std::string_view name;
    std::optional<std::uint64_t> stock;
    std::array<std::optional<PathReading>, kVerifiedPaths.size()> paths;

    std::optional<Agreement> worst() const;
};

struct PortVerdict {
    PortRecord port;
    HostSetup setup;
    std::vector<CounterVerdict> counters;
    std::vector<Fault> unread;        // Why a path gave nothing, or not all.
    std::optional<PortRecord> link{}; // A reading with the link's health.
};

struct Verification {
    std::vector<PortVerdict> ports;
    bool failed = false; // No path gave a PMA counter.

    /// The counters that were compared with counters/ undisturbed.
    size_t compared() const;
    /// The counters that differ, and one more for each 64-bit group or link's register that was found to
    /// disagree.
    size_t disagreements() const;
};

struct Paths {
    RecordReader& stock; // Gives counters/, even beside the module.
    RecordReader& files;
    /// These two may be null.
    RecordReader* netlink;
    RecordReader* mad;
    std::function<void(Clock::duration)> sleep;
    RecordReader* link = nullptr; // Gives the links' health.
};

/// Takes two rounds, a second apart. In each, every path is read between two readings of counters/.
Verification verify(const Paths& paths, const std::function<HostSetup(const PortRecord&)>& setup_of);

} // namespace ibpma
