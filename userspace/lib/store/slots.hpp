// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Slots for the kinds of value that our JSON has.
#pragma once

#include <algorithm>
#include <span>

#include "model/words.hpp"
#include "store/json_input.hpp"

namespace ibpma::store {

using Type = Slot::Type;
using Text = std::string_view;

/// A slot that gives `target` what `parse` makes of the text. The value is wrong if that is nothing.
template <class Target, class Parse>
Slot parsed(Text key, Type type, Text expected, Target& target, Parse parse) {
    return {key, type, expected, [&target, parse](Text text) {
                const auto value = parse(text);
                if (value)
                    target = *value;
                return value.has_value();
            }};
}

Slot text(Text key, auto& target) {
    return parsed(key, Type::text, "text", target,
                  [](Text text) { return std::optional<std::string>(text); });
}

inline Slot flag(Text key, bool& target) {
    return parsed(key, Type::flag, "true or false", target,
                  [](Text text) { return std::optional(!text.empty()); });
}

template <class Number = std::uint64_t>
Slot number(Text key, auto& target, std::uint64_t max = UINT64_MAX) {
    if constexpr (std::is_integral_v<Number>)
        max = std::min<std::uint64_t>(max, std::numeric_limits<Number>::max());
    return parsed(key, Type::number, "an exact whole number in its range", target, [max](Text digits) {
        const auto value = parse_digits(digits);
        return value && *value <= max ? std::optional(static_cast<Number>(*value)) : std::nullopt;
    });
}

inline Slot microseconds(Text key, std::chrono::microseconds& target) {
    return parsed(key, Type::number, "a time in its range", target, [](Text digits) {
        constexpr std::uint64_t thirty_years = 1'000'000'000'000'000;
        const bool negative = digits.starts_with('-');
        const auto size = parse_digits(digits.substr(negative ? 1 : 0));
        return size && *size <= thirty_years
                   ? std::optional(std::chrono::microseconds(*size) * (negative ? -1 : 1))
                   : std::nullopt;
    });
}

inline Slot guid(Text key, std::optional<std::uint64_t>& target) {
    return parsed(key, Type::text, "a GUID", target, parse_number);
}

/// A slot for the index of a name. A name from a later release leaves the target as it is.
template <class Index = unsigned>
Slot choice(Text key, auto& target, std::span<const Text> names) {
    return {key, Type::text, "text", [&target, names](Text name) {
                if (const auto found = std::ranges::find(names, name); found != names.end())
                    target = static_cast<Index>(found - names.begin());
                return true;
            }};
}

inline Slot object(
    Text key, std::vector<Slot> members, const std::function<void(Text key)>& end = [](Text) {}) {
    return {key, Type::object, "an object", [end](Text own_key) { return end(own_key), true; },
            std::move(members)};
}

inline Slot list(Text key, Slot item) {
    return {key, Type::list, "a list", {}, {std::move(item)}};
}

template <class Item>
Slot names(Text key, std::vector<Item>& target) {
    return list(key, {kAny, Type::text, "a list of names",
                      [&target](Text name) { return target.emplace_back(name), true; }});
}

Slot real(Text key, auto& target) {
    return parsed(key, Type::number, "a number", target, parse_real);
}

} // namespace ibpma::store
