// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Answers that the C and the C++ interface share. Each text is a literal, so it ends in a null byte.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "model/interval.hpp"

namespace ibpma {

/// Empty if the port lacks the counter, or if its driver does not say what it counts.
std::string_view unit_of(const PortRecord& port, std::string_view counter);

/// `name` is a counter's or else a Traffic's. Empty if it has a rate.
std::string_view reason_for_no_rate(const Interval& interval, std::string_view name);

/// The increase, if it is known and fits in 64 bits.
std::optional<std::uint64_t> traffic_moved(const Interval& interval, Traffic traffic);

} // namespace ibpma
