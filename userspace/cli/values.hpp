// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

namespace ibpma::cli {

// The values of flags. Each throws Error (invalid_argument) naming the flag, the value and what would do.

/// "500ms", "1.5s", "2m", "1h", or bare seconds.
std::chrono::nanoseconds parse_duration(std::string_view flag, std::string_view text,
                                        std::chrono::milliseconds least, std::chrono::seconds most);

/// Decimal, or hexadecimal after 0x.
std::uint64_t parse_count(std::string_view flag, std::string_view text, std::uint64_t least,
                          std::uint64_t most);

} // namespace ibpma::cli
