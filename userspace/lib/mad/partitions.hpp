// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Which entry of a port's table of partition keys a MAD should use.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "mad/packet.hpp"

namespace ibpma::mad {

struct Partitions {
    static constexpr std::uint16_t kFullMember = 0x8000;
    static constexpr std::uint16_t kDefault = 0x7fff;

    std::vector<std::uint16_t> keys;
    std::uint16_t own_lid = 0;

    /// Empty if the address names a partition that the port is not in.
    std::optional<unsigned> index_for(const Address& to) const {
        const bool named = (to.p_key & kDefault) != 0; // Only a redirection names one.
        const std::uint16_t partition = named ? to.p_key & kDefault : kDefault;
        if (const auto full = find(partition | kFullMember))
            return full;
        if (named)
            return find(partition);
        // A limited member reaches only full members, and so not itself. The first partition is a tenant's
        // own, which reaches that tenant's hosts.
        const bool has_first = !keys.empty() && (keys.front() & kDefault) != 0;
        return has_first && (to.second_try || to.lid == own_lid) ? 0 : find(kDefault).value_or(0);
    }

private:
    std::optional<unsigned> find(unsigned key) const {
        const auto found = std::ranges::find(keys, key);
        return found == keys.end() ? std::nullopt
                                   : std::optional(static_cast<unsigned>(found - keys.begin()));
    }
};

} // namespace ibpma::mad
