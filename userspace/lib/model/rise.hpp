// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The one rule for what two values of a counter prove, in a rate, a total or a verdict.
#pragma once

#include "model/block.hpp"

namespace ibpma {

struct Rise {
    std::uint64_t count = 0;
    bool gap = false; // More may have been counted than is known.
    bool fell = false;
    bool stepped_back = false; // It fell by a little, and is likely to be back at the next reading.
};

/// mlx5 answers 0 for this counter when its firmware fails.
inline bool may_be_false_zero(const CounterKind& kind, std::uint64_t number) {
    return number == 0 && kind.name == kPhysicalDowns;
}

/// A counter that fell has been reset or has wrapped, so all that it holds is new. But a driver's racy read
/// may give an older value, and so a small fall there proves nothing.
constexpr Rise rise_between(std::uint64_t from, std::uint64_t to, Source source) {
    if (to >= from)
        return {to - from};
    const bool stepped_back = from_driver(source) && from - to <= from / 16;
    return {stepped_back ? 0 : to, true, true, stepped_back};
}

} // namespace ibpma
