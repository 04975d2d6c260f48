// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <functional>
#include <string_view>

namespace ibpma {

/// How far some work on a fabric has come, as in "Sweeping: 40 of 800 ports".
struct Stage {
    std::string_view doing{}; // Empty once the work has ended.
    std::string_view things{};
    size_t done = 0;
    size_t total = 0; // 0 if it is not known.
};

/// Is called several times a second for as long as the work takes, and must not throw.
using StageWatcher = std::function<void(const Stage&)>;

} // namespace ibpma
