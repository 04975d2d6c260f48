// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include "model/record.hpp"

namespace ibpma::cli {

/// Times at whole intervals from a start, so that the time a sample takes causes no drift.
class Ticker {
public:
    Ticker(Clock::time_point start, Clock::duration interval) : due_(start + interval), interval_(interval) {}

    Clock::time_point due() const { return due_; }

    /// Moves to the first tick after `now`. Those missed are dropped, not made up in a burst.
    void advance(Clock::time_point now) {
        due_ += interval_ * (now < due_ ? 0 : (now - due_) / interval_ + 1);
    }

private:
    Clock::time_point due_;
    Clock::duration interval_;
};

} // namespace ibpma::cli
