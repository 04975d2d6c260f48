// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "model/record.hpp"

namespace ibpma {

/// What a worker is reading, so that another thread can name the read that hangs.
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

/// Goes along with the reads of one sample.
struct Attempt {
    Progress& progress;
    Clock::time_point now; // for back-off
    std::vector<Problem>& errors;
};

} // namespace ibpma
