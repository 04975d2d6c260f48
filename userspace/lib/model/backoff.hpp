// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <algorithm>
#include <chrono>

#include "model/record.hpp"

namespace ibpma {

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

    void succeed() { *this = {}; }

private:
    Clock::time_point retry_at_ = Clock::time_point::min();
    std::chrono::seconds pause_{0};
};

} // namespace ibpma
