// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What to say when a node's PMA and its subnet management do not answer alike.
#pragma once

#include <span>

#include "model/record.hpp"
#include "model/words.hpp"

namespace ibpma::fabric {

/// Subnet management ignores partitions, and performance management does not.
inline constexpr std::string_view kPartitionAdvice =
    "the likely cause is that this port is not a full member of the management partition (see --pkey-idx and "
    "--sl)";

inline Problem lid_has_moved(std::uint64_t owner) {
    return {"LID", "it now belongs to " + guid_text(owner) + "; the topology is out of date"};
}

inline Problem identity_unknown() {
    return {"NodeInfo", "no answer, so the counters at this LID may be another node's"};
}

/// A PMA's reply does not say whose it is, so counters are kept only if the node is seen to hold the LID.
inline void disown(std::span<PortRecord> ports, const Problem& why) {
    for (PortRecord& port : ports) {
        port.counters.clear();
        port.unread.clear();
        port.unsupported.clear();
        port.errors = {why};
        port.unreadable = true;
    }
}

} // namespace ibpma::fabric
