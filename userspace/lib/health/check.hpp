// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Records in, findings out. Nothing here reads a device or a clock. Documentation/health.rst has the rules.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/report.hpp"

namespace ibpma::health {

/// In order of gravity.
enum class Severity : std::uint8_t { ok, warn, unknown, fail };

// The rules for one link. Each has a file in rules/ that defines NAME_rule(), and is a kind of finding.
#define IBPMA_RULES(X) X(slow) X(errors) X(congested) X(moved) X(blind)

#define IBPMA_KIND(name) name,
enum class Kind : std::uint8_t { missing, down, IBPMA_RULES(IBPMA_KIND) };

std::string_view to_string(Severity severity);
std::string_view to_string(Kind kind);

/// A member that does not apply is empty. All of the text may come from a device.
struct Finding {
    Kind kind;
    Severity severity;
    std::string port{}; // Such as "mlx5_0/1" or "leaf6/25"; or the name alone, for a whole device or node.
    std::string peer{};
    std::string counter{};
    std::string message{};
};

/// A counter may rise by at most `count` within any `window`.
struct Limit {
    std::string counter;
    std::uint64_t count;
    Clock::duration window;
};

/// What is asked of the ports. The members that take text throw Error (invalid_argument), with an example.
/// The message begins with `option`, which is what the user calls the setting.
struct Policy {
    Policy();

    /// Takes "[COUNTx]RATE", such as "400G", "ndr" or "8x400Gb/s".
    void expect(std::string_view text, std::string_view option = "expect");
    /// Takes "COUNTER=N/TIME", such as "symbol_error=120/1h". It replaces any limit of that counter.
    void limit(std::string_view text, std::string_view option = "limit");
    /// Refuses a limit on a counter that nothing has, which is likely mistyped and would never fail.
    void check_limits(const Record& now, std::string_view option = "limit") const;

    /// Whether any rule looks at this counter.
    bool watches(const CounterKind& counter) const;
    const Limit* limit_of(std::string_view counter) const;
    Clock::duration longest_window() const;

    std::optional<std::uint64_t> expected_count;
    std::optional<std::uint64_t> expected_rate; // In bits a second.
    std::vector<Limit> limits;
    bool ports_named = false; // The user named the local ports, so each must be active.

    std::vector<Problem> doubts; // Whatever kept the caller from knowing, such as a damaged state file.
};

struct Verdict {
    Severity severity = Severity::ok;
    std::vector<Finding> findings; // The worst comes first.
    size_t checked = 0;            // The local ports, or the links of a fabric.
    size_t active = 0;
    size_t unmeasured = 0; // Active ones that had no earlier count of errors to compare with.
    bool of_fabric = false;

    /// `verdict` and `findings`, as JSON has them.
    Figures figures() const;
};

/// Judges a host's ports or a fabric's. `earlier` may be empty, and has the oldest reading first.
Verdict judge(std::span<const Record> earlier, const Record& now, const Policy& policy);

/// Expands a Slurm host list, such as "gpu[001-016],login1". Throws Error (invalid_argument).
std::vector<std::string> parse_host_list(std::string_view text);

/// Leaves in the records only the links of these hosts, and those on the shortest paths between them.
/// `now` keeps the faults that concern those, and gains one for each host that no record has.
void keep_hosts(std::span<Record> earlier, Record& now, const std::vector<std::string>& hosts);

/// What a later check needs of the readings so far.
struct Memory {
    /// Every port that has been seen active, at its best rate and with its latest peer, without counters.
    Record roster;
    std::vector<size_t> kept; // Indexes among the earlier readings. The newest reading is always needed too.
};

/// `max_kept` bounds the number of earlier readings that are kept.
Memory remember(std::span<const Record> earlier, const Record& now, const Policy& policy, size_t max_kept);

} // namespace ibpma::health
