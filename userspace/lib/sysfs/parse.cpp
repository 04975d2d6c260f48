// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sysfs/parse.hpp"

#include <span>

#include "model/words.hpp"

namespace ibpma::sysfs {
namespace {

std::optional<unsigned> parse_numbered(std::string_view text, std::span<const std::string_view> names) {
    constexpr unsigned largest = 255;
    text = trim(text);
    if (const auto number = parse_digits(text.substr(0, text.find(':'))))
        return *number <= largest ? std::optional(static_cast<unsigned>(*number)) : std::nullopt;
    for (unsigned number = 0; number < names.size(); ++number)
        if (!names[number].empty() && fold_name(names[number]) == fold_name(text))
            return number;
    return std::nullopt;
}

} // namespace

std::optional<std::uint64_t> parse_counter(std::string_view text) {
    return parse_digits(trim(text));
}

bool says_no_pma(std::string_view text) {
    return trim(text).starts_with("N/A");
}

std::optional<unsigned> parse_state(std::string_view text) {
    return parse_numbered(text, kStateNames);
}

std::optional<unsigned> parse_physical_state(std::string_view text) {
    return parse_numbered(text, kPhysicalStateNames);
}

std::optional<LinkRate> parse_rate(std::string_view text) {
    constexpr std::uint64_t giga = 1'000'000'000;
    constexpr size_t giga_digits = 9;
    text = trim(text);
    const size_t unit = text == "0 GB/sec" ? 1 : text.find(" Gb/s"); // Old kernels spell no rate so.
    if (unit == std::string_view::npos)
        return std::nullopt;

    const std::string_view number = text.substr(0, unit);
    const size_t point = number.find('.');
    std::string decimals(point == std::string_view::npos ? "" : number.substr(point + 1));
    if (decimals.size() > giga_digits)
        return std::nullopt;
    decimals.resize(giga_digits, '0');
    const auto whole = parse_digits(number.substr(0, point));
    const auto fraction = parse_digits(decimals);
    if (!whole || !fraction || *whole >= giga)
        return std::nullopt;

    LinkRate rate{*whole * giga + *fraction, {}};
    if (const size_t width = text.find("X "); width != std::string_view::npos && text.ends_with(')')) {
        constexpr unsigned widest = 12;
        rate.mode.speed = speed_named(text.substr(width + 2, text.size() - width - 3));
        const size_t start = text.rfind('(', width) + 1;
        if (const auto lanes = parse_digits(text.substr(start, width - start)); lanes > 0U && lanes <= widest)
            rate.mode.width = static_cast<unsigned>(*lanes);
    }
    return rate;
}

std::optional<std::uint64_t> parse_guid(std::string_view text) {
    constexpr size_t guid_length = 19;
    constexpr size_t gid_length = 39;
    text = trim(text);
    if (text.size() != guid_length && text.size() != gid_length)
        return std::nullopt;
    std::uint64_t guid = 0;
    for (size_t at = 0; at < text.size(); at += 5) {
        const auto group = parse_digits(text.substr(at, 4), 16);
        if (!group || (at > 0 && text[at - 1] != ':'))
            return std::nullopt;
        guid = guid << 16 | *group;
    }
    return guid;
}

std::optional<std::string> parse_text(std::string_view text) {
    return std::string(trim(text));
}

} // namespace ibpma::sysfs
