// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What accompanies each read of a device: its progress, its faults and its back-off.
#pragma once

#include <algorithm>
#include <chrono>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "model/record.hpp"

namespace ibpma {

/// Records what a worker is reading, so that another thread can name the read if it hangs.
class Progress {
public:
    void begin(std::string_view what) {
        const std::lock_guard lock(mutex_);
        what_ = what;
    }

    std::string current() const {
        const std::lock_guard lock(mutex_);
        return what_;
    }

private:
    mutable std::mutex mutex_;
    std::string what_;
};

/// Every read that belongs to one sample is given the same Attempt.
struct Attempt {
    Progress& progress;
    Clock::time_point now; // The time by which back-off is judged.
    std::vector<Fault>& faults;
};

/// Spaces out retries of a failing read, each of which can make firmware log an error.
/// The first retry is at once, since one failure is often a passing one; then 1 s, doubling to a minute.
class Backoff {
public:
    bool due(Clock::time_point now) const { return now >= retry_at_; }

    void fail(Clock::time_point now) {
        using namespace std::chrono_literals;
        retry_at_ = now + pause_;
        pause_ = std::clamp(2 * pause_, 1s, 60s);
    }

    /// No retry is due until succeed().
    void hold() { retry_at_ = Clock::time_point::max(); }

    void succeed() { *this = {}; }

private:
    Clock::time_point retry_at_ = Clock::time_point::min();
    std::chrono::seconds pause_{0};
};

} // namespace ibpma
