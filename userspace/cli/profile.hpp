// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "io/files.hpp"

namespace ibpma::cli {

/// No process has an id this high, so our events cannot land in one of the profile's own.
inline constexpr unsigned kBeyondProcessIds = 1U << 22;

/// What adding events to a Chrome trace depends on.
struct ProfileLayout {
    std::optional<std::uint64_t> events_end; // The offset of the bracket that closes the list of events.
    bool has_events = false;
    bool is_surely_trace = false; // Any list might pass for one, but not every list has events with a phase.
    bool has_our_tracks = false;
    std::string host;                                   // Where it was recorded, if it says.
    std::chrono::nanoseconds base{};                    // The Unix time at which the trace's clock is 0.
    std::chrono::duration<double, std::micro> latest{}; // Of its events, on that clock.
};

/// Reads a trace of any size. Throws std::runtime_error with the reason why this is not whole JSON of a
/// trace's form. An object with no list of events has no `events_end`.
ProfileLayout scan_profile(const io::Input& profile);

} // namespace ibpma::cli
