// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What went wrong with a reading. Code decides by the cause and the subject; the words are for people.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ibpma {

enum class Cause : std::uint8_t {
    unread,      // Counters could not be read.
    not_asked,   // The reader's own time or descriptors ran out first.
    gone,        // The device was there earlier.
    incomplete,  // Something other than counters could not be read, such as a link's state.
    unsupported, // The PMA lacks an optional attribute that was asked for. This is no error.
    too_large,   // A total does not fit in 64 bits.
    inexact,     // A job's total covers only part of the job.
    not_reset,   // A reset did not do what was asked.
    not_found,   // A name from the user matches nothing.
    unnamed,     // The same, but it may be that of a node which has no name of its own.
    hole,        // A device, a node or a link could not be read in full.
    outdated,    // A cable is not where the topology has it.
    duplicate,   // Several nodes have one GUID, or one LID.
    partition,   // Most nodes answer subnet management and give no counters.
    inactive,    // No subnet manager has made the local port active, so it can ask for no counter.
    route,       // A switch's table does not deliver what is sent to a host.
};

/// Indexed by Cause.
inline constexpr std::array<std::string_view, 16> kCauseNames{
    "unread",    "not-asked", "gone", "incomplete", "unsupported", "too-large", "inexact",  "not-reset",
    "not-found", "unnamed",   "hole", "outdated",   "duplicate",   "partition", "inactive", "route"};

/// The node, or the port of it, that one of a record's faults is about. If it is empty, the fault is about
/// whatever holds it: the port, or the whole record.
struct Subject {
    std::optional<std::uint64_t> node_guid{};
    std::optional<unsigned> port{};
    std::optional<std::uint16_t> lid{}; // Set if this is what another node has too.

    bool operator==(const Subject&) const = default;
};

struct Fault {
    Cause cause = Cause::unread;
    std::string what{}; // The file, attribute, counter or node.
    std::string message{};
    Subject subject{};

    bool operator==(const Fault&) const = default;
    std::string text() const { return what + ": " + message; }
};

} // namespace ibpma
