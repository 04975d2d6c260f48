// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <cstdint>
#include <optional>

namespace ibpma {

/// An integer that holds any sum of 64-bit counters, even when scaled to bytes.
using Wide = __uint128_t;

/// The number, if it is known and fits in 64 bits.
inline std::optional<std::uint64_t> narrowed(std::optional<Wide> number) {
    return number && *number <= UINT64_MAX ? std::optional(static_cast<std::uint64_t>(*number))
                                           : std::nullopt;
}

/// A number that is exact, a lower bound or unknown. A sum carries the doubts of all of its terms.
template <class Number>
struct Amount {
    std::optional<Number> value{};
    bool at_least = false; // The true number may be larger.
    bool stuck = false;    // A counter behind the number is at its hardware maximum.
    bool stale = false;    // A counter behind the number shows an old value.

    /// A term that should be in a sum and is not, which makes the sum a lower bound.
    static Amount missing() { return {.at_least = true}; }

    std::optional<Number> exact() const { return at_least || stale ? std::nullopt : value; }
    /// The value, provided that it follows the hardware now. Counts lost long ago do not matter here.
    std::optional<Number> current() const { return stuck || stale ? std::nullopt : value; }

    Amount& operator+=(const Amount& term) {
        if (term.value)
            value = value.value_or(0) + *term.value;
        at_least = at_least || term.at_least;
        stuck = stuck || term.stuck;
        stale = stale || term.stale;
        return *this;
    }

    Amount<double> real() const {
        return {value ? std::optional(static_cast<double>(*value)) : std::nullopt, at_least, stuck, stale};
    }
};

using Count = Amount<Wide>;

} // namespace ibpma
