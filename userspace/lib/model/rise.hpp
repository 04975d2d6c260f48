// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The one rule for what two values of a counter prove. Rates, totals and verdicts all take their counts from
// it.
#pragma once

#include "model/block.hpp"

namespace ibpma {

struct Rise {
    std::uint64_t count = 0;
    bool gap = false; // More may have been counted than is known.
    bool fell = false;
};

/// Whether the counter falls only by starting again from 0. A driver's statistic may be a gauge, a sum over
/// queue pairs or a racy read that steps back. A mistake about traffic would be as large as all that was ever
/// sent.
inline bool falls_only_to_zero(const CounterKind& kind, Source source) {
    return kind.origin != Origin::driver && kind.group != Group::traffic &&
           (!from_driver(source) || is_of_cable(source));
}

/// mlx5 answers 0 for this counter when its firmware fails.
inline bool may_be_false_zero(const CounterKind& kind, std::uint64_t number) {
    return number == 0 && kind.name == kPhysicalDowns;
}

/// With `from_zero`, all that a counter holds after a fall is new. Without it, a fall proves nothing.
constexpr Rise rise_between(std::uint64_t from, std::uint64_t to, bool from_zero = false) {
    return to < from ? Rise{from_zero ? to : 0, true, true} : Rise{to - from};
}

} // namespace ibpma
