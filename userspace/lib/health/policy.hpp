// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What is asked of the ports.
#pragma once

#include <unordered_map>

#include "health/plan.hpp"
#include "model/record.hpp"

namespace ibpma::health {

/// A warning lasts this long.
inline constexpr std::chrono::hours kWarningLife{1};
/// Events are kept this long, so no limit may have a longer window.
inline constexpr std::chrono::days kEventLife{30};

/// A counter may rise by at most `count` within any `window`.
struct Limit {
    std::string counter;
    std::uint64_t count;
    Clock::duration window;
    bool is_default = false;
};

struct Expectation {
    std::string_view link_layer; // Empty if none was given.
    std::optional<std::uint64_t> count;
    std::uint64_t rate; // In bits a second.
};

/// The members that take text throw Error (invalid_argument), with an example. The message begins with
/// `option`, which is what the user calls the setting.
struct Policy {
    Policy();

    /// Adds "[ib:|eth:][COUNTx]RATE", such as "400G", "ndr" or "eth:8x400Gb/s".
    void expect(std::string_view text, std::string_view option = "expect");
    /// Adds "COUNTER=N/TIME", such as "symbol_error=120/1h", in place of that counter's default.
    void limit(std::string_view text, std::string_view option = "limit");
    /// Refuses a limit on a counter that nothing has, which is likely mistyped and would never fail.
    void check_limits(const Record& now, std::string_view option = "limit") const;

    std::vector<const Limit*> limits_on(const CounterKind& counter) const;

    std::vector<Expectation> expectations;
    std::vector<Limit> limits;
    bool ports_named = false;       // The user named the local ports, so each is required.
    std::vector<std::string> hosts; // Only these hosts' links, and those between them, are judged.
    std::unordered_map<std::uint64_t, std::string> node_names; // By GUID, also for nodes that have gone.
    Shared<Plan> plan;

    std::vector<Problem> doubts; // Whatever kept the caller from knowing, such as a damaged state file.
};

/// Whether any rise of the counter is a finding.
constexpr bool is_trouble(Group group) {
    return group == Group::error || group == Group::netdev || group == Group::loss ||
           group == Group::no_buffer;
}

inline bool counts_flaps(const CounterKind& counter) {
    return counter.name == kLinkDowned || counter.stands_for == kLinkDowned;
}

} // namespace ibpma::health
