// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The only code that decides whether two readings are of the same port.
#pragma once

#include <vector>

#include "model/record.hpp"

namespace ibpma {

enum class Change : std::uint8_t {
    same,      // Its counters have gone on counting.
    restarted, // It has its old GUID or slot, but its host or its driver has started again.
    replaced,  // Another adapter has its name.
    added,
    gone,
};

struct Pair {
    const PortRecord* before; // Null if the port was added.
    const PortRecord* after;  // Null if it has gone.
    Change change;
    size_t before_index;
};

/// Gives a pair for each port of `after`, in its order, and then one for each port that has gone. The
/// readings may be days apart. Ports pair by GUID or bus address, and only then by name.
std::vector<Pair> match(const PortPointers& before, const PortPointers& after);
std::vector<Pair> match(const Record& before, const Record& after);

/// What became of a port between two readings that match() has paired.
Change change_between(const PortRecord& before, const PortRecord& after);

/// Whether the second moment is known to be of another boot, which may be another host's.
bool rebooted(const Moment& before, const Moment& after);

} // namespace ibpma
