// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What is known from all readings so far: who is expected, the last reading, and events with their times.
#pragma once

#include "health/baselines.hpp"
#include "health/policy.hpp"
#include "model/link_health.hpp"

namespace ibpma::health {

/// No reading is overtaken by another run's by more than this.
inline constexpr std::chrono::minutes kLongestOverlap{5};

/// The part that a port has in congestion, from the least to the most.
enum class Role : std::uint8_t {
    victim,    // It leads to a cause or a candidate.
    none,      // It waits on no known cause.
    candidate, // It is full, or its wait is stuck.
    cause,     // It sends to a slow receiver.
};

struct Event {
    enum class Kind : std::uint8_t {
        errors,
        congested,
        down,
        missing,
        up,
        slow,
        moved,
        replaced,
        accepted,
        signal,
        paused,
        cable
    };
    static constexpr std::array<std::string_view, 12> kKindNames{
        "errors", "congested", "down",     "missing", "up",     "slow",
        "moved",  "replaced",  "accepted", "signal",  "paused", "cable"};
    enum class Weight : std::uint8_t {
        full,
        at_start, // Bringing a link up can count errors, so these break no limit.
        forgiven, // The port has been accepted or replaced since.
    };

    Kind kind = Kind::errors;
    Time time{}; // Of the reading that showed it.
    WallClock::time_point date{};
    std::string message{};
    Weight weight = Weight::full;

    // For errors: the counter rose by `count` within `span` before `time`.
    std::string counter{};
    std::uint64_t count = 0;
    bool at_least = false;
    Time span{};

    // For congestion: `count` links wait behind the port.
    Role role = Role::none;
    unsigned percent = 0; // Of its capacity, that went to waiting or, if it is full, to sending.

    std::int64_t id = 0; // In a state file; 0 until it is stored.

    bool operator==(const Event&) const = default;

    /// Such as "symbol_error +300 in 5 s".
    std::string text() const;
    /// Makes this the sum of itself and an earlier rise of the same counter.
    void add_earlier(const Event& earlier);
};

/// The raw errors of the windows that ended on one day of a Memory's clock.
struct Day {
    std::int64_t number = 0;
    std::uint64_t errors = 0;
    std::uint64_t megabits = 1;

    Ratio raw() const { return {static_cast<double>(errors), static_cast<double>(megabits) * 1e6}; }
    bool operator==(const Day&) const = default;
};

struct LinkHistory {
    /// Where those of the signal and of pause began. One with no counts begins at the next reading.
    std::array<std::optional<LinkSample>, 2> windows{};
    std::vector<Day> days{}; // With this cable; the oldest comes first.

    bool operator==(const LinkHistory&) const = default;
};

/// One port that is not a plane.
struct KnownPort {
    /// What is expected: who it is, its link and its bond's members at their best, its cable's serial and
    /// where that last led, and any PCIe link that was accepted. It has no counters, and its link has no
    /// state unless it has been up.
    PortRecord port;

    // The last reading that had the port.
    Time seen{};
    Time interval{}; // Since the one before.
    std::optional<unsigned> state{};
    std::optional<std::uint64_t> rate{};
    std::optional<std::uint64_t> losses{}; // As in ModuleCounts.
    std::uint64_t errors = 0;              // Of all kinds, since its first reading. A reset takes none away.
    bool absent = false;                   // A later reading lacked it.
    bool settled = false;                  // It has been active since its device started.
    Baselines counters{};
    Shared<LinkHistory> link{};

    std::vector<Event> events{}; // The oldest comes first.
    std::int64_t id = 0;         // As in Event.

    bool was_up() const { return port.link.up(); }
    /// The newest event of this kind that is later than `after` and not forgiven.
    const Event* last(Event::Kind kind, Time after) const;
    /// Bounds the number of events of each kind. Rises are added together, and other events dropped.
    void thin_events(size_t maximum);
};

/// Where the known ports are in one reading, which must outlive this object.
struct Sight {
    const Record* record = nullptr;
    Time time{};
    /// An index into the memory's ports for each that the reading asked for, with its record or null. They
    /// are in the order of the record, and then come the absent ones.
    std::vector<std::pair<size_t, const PortRecord*>> ports{};
};

/// Of one host's own ports, or of one fabric's.
struct Memory {
    /// Takes in a reading. A port that has had a later one already stays as it is.
    Sight advance(const Record& now, const Policy& policy);
    /// Expects these ports too, and no less of their links than they have.
    void expect(const Record& roster);
    /// Forgets the past of the ports, nodes or hosts with these names, or of "all", and of their cables' far
    /// ends. Throws Error (invalid_argument) for a name that fits nothing.
    void accept(const std::vector<std::string>& names, const Sight& sight);

    PortPointers expected() const { return ports_of(ports, &KnownPort::port); }

    std::vector<KnownPort> ports;
    std::vector<std::string> others; // As in the last reading's Scope.
    bool of_fabric = false;
    std::optional<Moment> last; // Of the last reading.
    Time clock{};               // At that moment.
    std::int64_t id = 0;        // As in Event.
};

} // namespace ibpma::health
