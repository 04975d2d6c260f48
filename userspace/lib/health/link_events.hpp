// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Takes a link's health into its port's history.
#pragma once

#include "health/memory.hpp"

namespace ibpma::health {

/// Closes the windows that are long enough, and adds the events of this reading. `time` is its record's.
void note_link_health(KnownPort& known, const PortRecord& now, Time time);
/// Lets nothing that was counted before this reading be judged.
void begin_windows(KnownPort& known, const PortRecord& now, Time time);

/// Such as "; last down at this end: too many bit errors; cable MT2231FT0001", as far as that is known.
std::string cause_of_down(const KnownPort& known, const PortRecord& now);

} // namespace ibpma::health
