// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Takes a link's health into its port's history.
#pragma once

#include "health/link_limits.hpp"

namespace ibpma::health {

/// Closes the windows that are long enough, and adds the events of this reading. `time` is its record's.
void note_link_health(KnownPort& known, const PortRecord& now, Time time);
/// For a port whose host or driver has started again.
void restart_link(KnownPort& known, const PortRecord& now, Time time);
/// Lets nothing that was counted so far be judged. The earlier days go only if a raw BER is being accepted.
/// PCIe is accepted as it is.
void accept_link(KnownPort& known, const PortRecord* now, Time time);

/// For each counter of bit errors or of pause, its newest event of this kind that is still warned of.
std::vector<const Event*> recent_events(const KnownPort& known, Event::Kind kind, Time time);

/// Why the port's bit errors cannot be judged, though they should be or have been. It is usually empty.
std::string doubt_of_signal(const KnownPort& known, const PortRecord& now, Time time);
/// The same for an Ethernet port's pause.
std::string doubt_of_pause(const KnownPort& known, const PortRecord& now, Time time);

/// Such as "; last down at this end: too many bit errors; cable MT2231FT0001", as far as that is known.
std::string cause_of_down(const KnownPort& known, const PortRecord& now);

} // namespace ibpma::health
