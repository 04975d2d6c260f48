// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ibpma {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);

/// Lower case without '_', '-' and spaces, so that PortRcvData is port_rcv_data.
std::string fold_name(std::string_view name);

/// The whole text as a number in that base.
std::optional<std::uint64_t> parse_digits(std::string_view text, int base = 10);

/// A number as people type it: decimal, or hexadecimal after 0x.
std::optional<std::uint64_t> parse_number(std::string_view text);

/// Orders mlx5_2 before mlx5_10.
bool natural_less(const std::string& a, const std::string& b);

template <class Words>
std::string join(const Words& words, std::string_view separator = ", ") {
    std::string text;
    std::string_view before;
    for (const auto& word : words) {
        text.append(before).append(word);
        before = separator;
    }
    return text;
}

} // namespace ibpma
