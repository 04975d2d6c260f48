// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Nodes and ports as a user names them. The parsers throw Error (invalid_argument), with an example.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ibpma::fabric {

/// A node, by its LID, its GUID or its name. A word such as "ace001" is both a GUID and a name.
struct Target {
    std::uint16_t lid = 0;
    std::uint64_t guid = 0;
    std::string name{};
    std::optional<unsigned> port{}; // The 25 of "leaf3/25".
    std::string whole{};            // With a port, all that was typed, since a name may end like that too.
};

/// Takes "7", "0x1A", "0x0002c90300a1b2c3", "0002:c903:00a1:b2c3", "2c90300a1b2c3", "leaf3" or "NAME@GUID",
/// and any of those with "/PORT" after it.
Target parse_target(std::string_view text);

/// Takes four groups of 16 bits, as sysfs writes a GUID, or eight of 8, as ip-link does.
std::optional<std::uint64_t> parse_guid_groups(std::string_view text);

struct PortList {
    std::vector<unsigned> numbers; // In ascending order, without repeats.
    bool all = false;

    /// Adds "3", "5-8", "1,3,5-8" or "all".
    void add(std::string_view text);
};

/// The target's own port if it has one, and else the list. It refuses to choose between the two.
PortList ports_for(const Target& target, const PortList& ports);

} // namespace ibpma::fabric
