// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// How much subnet management a fabric has been seen to take. Exchanges that share one learn from each other.
#pragma once

#include <unordered_set>

#include "model/block.hpp"

namespace ibpma::mad {

/// The most subnet management requests outstanding. They travel on VL15, which drops bursts as errors.
inline constexpr unsigned kSubnetWindow = 8;

class SubnetPace {
public:
    unsigned window() const { return window_; }

    /// For a request that was first sent at `started`, and answered only on a retry: a dead node is silent at
    /// any pace. One burst halves the window once, and so does one agent with a bad cable.
    void note_drop(std::uint64_t agent, Clock::time_point started, Clock::time_point now) {
        if (window_ == kNarrowest || !droppers_.insert(agent).second || started < narrowed_)
            return;
        window_ /= 2;
        narrowed_ = now;
    }

    /// A drop may have been chance, so a narrowed window is tried wide again after an hour.
    void forget_old_drops(Clock::time_point now) {
        if (now - narrowed_ >= std::chrono::hours(1))
            *this = {};
    }

private:
    static constexpr unsigned kNarrowest = 2;

    unsigned window_ = kSubnetWindow;
    Clock::time_point narrowed_;
    std::unordered_set<std::uint64_t> droppers_;
};

} // namespace ibpma::mad
