// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <ibpma/snapshot.hpp>

namespace ibpma {

/// Judges snapshots of a host or of a fabric, by the rules of `ibpma check`. It reads no device, so a
/// counter with a limit that their Reader left out gives "unknown". Any number of threads may call judge() at
/// once. One that was moved from may only be assigned to or destroyed.
class IBPMA_API Check {
public:
    /// The members are as in JSON, and one that does not apply is empty. They may hold bytes from a device.
    struct Finding {
        std::string kind;     ///< Such as "down", "missing", "slow", "errors", "signal" or "blind"
        std::string severity; ///< "fail", "unknown" or "warn"
        std::string port;
        std::string peer;
        std::string counter;
        std::string message; ///< For people; it may change between releases.
        std::string role{};  ///< In congestion: "cause" or "candidate".
        size_t behind = 0;   ///< With a role, the links that wait on it.
    };

    struct Result {
        std::string verdict;           ///< The worst severity, or "ok".
        std::vector<Finding> findings; ///< The worst comes first.
        std::string summary{};         ///< The first line of `ibpma check`, after its first word.
        size_t checked = 0;            ///< The ports, or the links of a fabric, that were judged.
        size_t active = 0;             ///< Those of them that are required and active.
        /// The time over which the error counters of each of those were compared, if all were.
        std::optional<double> covered_seconds{};
    };

    Check();
    Check(Check&& other) noexcept;
    Check& operator=(Check&& other) noexcept;
    ~Check();

    /// The least rate, and how many ports must have it: "400G", "ndr", "8x400G" or "eth:4x400G". Each call
    /// adds one. Throws Error for bad text.
    void expect(std::string_view rate);
    /// Fails a counter that rises faster, as in "symbol_error=120/1h". Throws Error for bad text.
    void limit(std::string_view limit);
    /// Fails every local port that is not active, even one with no cable, as naming it to `ibpma check` does.
    void require_active();
    /// Keeps what is known in this file from one judge() to the next, and from one process to the next, as
    /// `ibpma check --state` does. One snapshot is then enough, once the file has an earlier one.
    void state(const std::string& path);

    /// Judges the last snapshot, and what changed since the others; the oldest comes first. Old errors never
    /// count. Throws Error for too few snapshots or another order, and for a limit on a counter that no port
    /// has. A state that cannot be used is a finding.
    Result judge(const std::vector<Snapshot>& snapshots) const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace ibpma
