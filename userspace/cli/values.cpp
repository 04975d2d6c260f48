// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "values.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>

#include <ibpma/error.hpp>

#include "model/words.hpp"

namespace ibpma::cli {
namespace {

struct Unit {
    std::string_view name;
    double seconds;
};

constexpr std::array kUnits{Unit{"", 1},       Unit{"s", 1},       Unit{"sec", 1},   Unit{"secs", 1},
                            Unit{"second", 1}, Unit{"seconds", 1}, Unit{"ms", 1e-3}, Unit{"msec", 1e-3},
                            Unit{"us", 1e-6},  Unit{"m", 60},      Unit{"min", 60},  Unit{"h", 3600}};

[[noreturn]] void refuse(std::string_view flag, std::string_view text, std::string_view reason) {
    throw Error(std::errc::invalid_argument, fmt::format("{}: '{}' {}", flag, text, reason));
}

} // namespace

std::chrono::nanoseconds parse_duration(std::string_view flag, std::string_view text,
                                        std::chrono::milliseconds least, std::chrono::seconds most) {
    const std::string_view typed = trim(text);
    double number = 0;
    const auto [number_end, error] = std::from_chars(typed.begin(), typed.end(), number);
    const std::string unit_name = lower_case(trim({number_end, typed.end()}));
    for (const Unit& unit : kUnits) {
        if (error != std::errc() || unit.name != unit_name)
            continue;
        const std::chrono::duration<double, std::nano> duration(std::round(number * unit.seconds * 1e9));
        if (!std::isfinite(duration.count()) || duration < least || duration > most)
            refuse(flag, text,
                   fmt::format("is not from {}ms to {}s{}", least.count(), most.count(),
                               unit.name.empty() ? " (a bare number is seconds)" : ""));
        return std::chrono::duration_cast<std::chrono::nanoseconds>(duration);
    }
    refuse(flag, text, "is not a duration, such as 500ms, 1.5s or 2m");
}

std::uint64_t parse_count(std::string_view flag, std::string_view text, std::uint64_t least,
                          std::uint64_t most) {
    const auto number = parse_number(text);
    if (!number || *number < least || *number > most)
        refuse(flag, text, fmt::format("is not a whole number from {} to {}", least, most));
    return *number;
}

} // namespace ibpma::cli
