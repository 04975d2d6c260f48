// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A memory and its last reading in, findings out. Nothing here reads a device or a clock.
// Documentation/health.rst has the rules.
#pragma once

#include "health/memory.hpp"
#include "model/report.hpp"

namespace ibpma::health {

/// In order of gravity.
enum class Severity : std::uint8_t { ok, warn, unknown, fail };

// The rules for one link, each with what to do about its findings. Each has a file in rules/ that defines
// NAME_rule(), and is a kind of finding.
#define IBPMA_RULES(X)                                                                                  \
    X(down, "Reseat the cable at both ends, and replace it if the link stays down or goes down again.") \
    X(slow, "Reseat the cable or the adapter, and compare the settings of the two ends.")               \
    X(errors, "Reseat and clean the cable, and replace it if the errors go on.")                        \
    X(signal, "Clean the connectors, see to the cooling, and plan to replace the cable.")               \
    X(paused, "Look at the slow receiver or the full link that the finding names, and at its job.")     \
    X(moved, "Make sure that the change was meant.")                                                    \
    X(blind, "Something could not be judged. Apply the cure that its finding names, and check again.")
// Those for a fabric as a whole, likewise.
#define IBPMA_FABRIC_RULES(X)                                                                          \
    X(congested, "Look at the slow receiver or the full link that the finding names, and at its job.") \
    X(subnet, "See that one subnet manager runs, and look at its log and its settings.")               \
    X(route, "See that one subnet manager runs, and look at its log and its settings.")                \
    X(odd, "Compare the cabling with that of the other hosts.")                                        \
    X(miswired, "Cable these as the plan has them.")
#define IBPMA_KINDS(X)                                                                                \
    X(missing,                                                                                        \
      "See that the name is right, and that it has power and is plugged in. A state forgets what is " \
      "retired with --accept.")                                                                       \
    IBPMA_RULES(X) IBPMA_FABRIC_RULES(X)

#define IBPMA_KIND(name, advice) name,
enum class Kind : std::uint8_t { IBPMA_KINDS(IBPMA_KIND) };

#define IBPMA_KIND_NAME(name, advice) #name,
inline constexpr auto kKindNames = std::to_array<std::string_view>({IBPMA_KINDS(IBPMA_KIND_NAME)});
#define IBPMA_KIND_ADVICE(name, advice) advice,
inline constexpr auto kKindAdvice = std::to_array<std::string_view>({IBPMA_KINDS(IBPMA_KIND_ADVICE)});
inline constexpr std::array<std::string_view, 4> kSeverityNames{"ok", "warn", "unknown", "fail"};

constexpr std::string_view to_string(Severity severity) {
    return kSeverityNames[static_cast<size_t>(severity)];
}

constexpr std::string_view to_string(Kind kind) {
    return kKindNames[static_cast<size_t>(kind)];
}

// How some messages begin.
inline constexpr const char* kNothingRead = "nothing was read";
inline constexpr std::string_view kBadRow = "the plan's line ";
inline constexpr std::string_view kNoEarlierCount = "no earlier count of its errors can be compared";

/// A member that does not apply is empty. All of the text may come from a device.
struct Finding {
    Kind kind;
    Severity severity;
    std::string
        port{}; // Such as "mlx5_0/1" or "leaf6/25"; or the name alone, for a whole device, node or host.
    std::string peer{};
    std::string counter{};
    std::string message{};
    Role role = Role::none;
    std::uint64_t behind = 0; // The links that wait on a cause or a candidate.
    Time age{};               // Of congestion that has passed.
    // What a plan asks for: to "swap" the cables in two ports, "move" a plug, or "connect" two ports.
    std::string action{};
    std::string from{};
    std::string to{};

    /// Both ends, as in "leaf6/25 - gpu07 mlx5_0/1".
    std::string link_label() const { return peer.empty() ? port : port + " - " + peer; }
    /// "cause", "candidate" or nothing.
    std::string_view role_name() const;
    Figures figures() const;
};

struct PlannedCables {
    size_t all = 0; // Without bad rows.
    size_t in_place = 0;
};

struct Verdict {
    Severity severity = Severity::ok;
    std::vector<Finding> findings; // The worst comes first.
    std::vector<Problem> doubts;   // The policy's, each of which is a finding too.
    bool of_fabric = false;
    size_t checked = 0; // The local ports, or the links of a fabric.
    size_t active = 0;  // Those of them that are required and active.
    /// The time over which the error counters of each of those were compared, if all were.
    std::optional<Time> covered;
    bool wants_reading = false;   // Some could not be compared, and could be with one more reading.
    std::optional<Routes> routes; // If they were walked.
    PlannedCables planned;
    PortPointers ports; // Those of the reading that were judged.
    /// KnownPort::errors for each port of a sweep. There are none while a state may be losing counts.
    std::vector<std::uint64_t> error_totals;

    /// Puts the worst finding first, and takes its severity.
    void conclude();
    /// Takes in what another verdict on the same reading found, where this one has nothing as grave.
    void add_findings_of(const Verdict& other);
    /// The verdict in one line, as two parts. The first may be long, and is the one to shorten.
    std::pair<std::string, std::string> summary_parts() const;
    std::string summary() const;
    /// What JSON has beside the record.
    Figures figures() const;
};

/// Judges a host's ports or a fabric's, as of the reading that the memory took last.
Verdict judge(const Memory& memory, Sight sight, const Policy& policy);

} // namespace ibpma::health
