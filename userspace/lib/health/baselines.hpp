// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include "model/block.hpp"

namespace ibpma::health {

/// On a Memory's own clock, which is monotonic within a boot and follows the wall clock from one to the next.
using Time = std::chrono::microseconds;

/// The last usable value of a counter, which the next is compared with.
struct Baseline {
    CounterId id;
    Source source = Source::counters;
    std::optional<std::uint64_t> epoch{};
    std::uint64_t number = 0;
    std::optional<std::uint64_t> narrow{}; // The hardware's own value, beside the module's total.
    bool saturated = false;
    bool restarted = false; // Its device has started again since.
    bool limited = false;   // Some run has had a limit on it, so every run records its rises.
    bool excused = false;   // It was lacking when its port was accepted.
    Time lag{};             // How long before the port's last reading it was read.
    Time since{};           // No count has gone unseen from then on.

    bool operator==(const Baseline&) const = default;
};

/// One port's baselines. Most differ only in name and number, so the rest is held once for each such run.
class Baselines {
public:
    using Numbers = std::vector<std::pair<CounterId, std::uint64_t>>;
    using Runs = std::vector<std::pair<Baseline, size_t>>; // The first of each, and where the run ends.

    Baselines() = default;
    explicit Baselines(const std::vector<Baseline>& list);

    std::vector<Baseline> list() const;
    std::optional<Baseline> find(std::string_view counter) const;

    const Numbers& numbers() const { return numbers_; }
    const Runs& runs() const { return runs_; }
    /// `numbers` begins with that of `first`.
    void add_run(Baseline first, const Numbers& numbers);

    bool operator==(const Baselines&) const = default;

private:
    Numbers numbers_;
    Runs runs_;
};

} // namespace ibpma::health
