// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A PMA's reply does not say whose it is. These are for counters that may be another node's.
#pragma once

#include <span>

#include "model/record.hpp"
#include "model/words.hpp"

namespace ibpma::fabric {

inline Problem lid_has_moved(std::uint64_t owner) {
    return {"LID", "it now belongs to " + guid_text(owner) + "; the topology is out of date"};
}

inline Problem identity_unknown() {
    return {"NodeInfo", "no answer, so the counters at this LID may be another node's"};
}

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
