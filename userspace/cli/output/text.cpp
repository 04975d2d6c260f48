// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "output/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <clocale>
#include <ctime>
#include <cwchar>

#include "mad/attributes.hpp"
#include "model/words.hpp"

namespace ibpma::cli {
namespace {

bool plain_ascii(std::string_view text) {
    return std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; });
}

/// Calls visit(bytes, character) along UTF-8 text, whatever the user's locale; a stray byte has no character.
template <class Visit>
void each_character(std::string_view text, Visit visit) {
    static const auto utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    const auto previous = uselocale(utf8);
    while (!text.empty()) {
        wchar_t character = 0;
        std::mbstate_t state{};
        const size_t size = std::mbrtowc(&character, text.data(), text.size(), &state);
        const bool valid = size <= 4 && character <= 0x10ffff;
        const size_t taken = valid && size > 0 ? size : 1;
        visit(text.substr(0, taken), valid ? std::optional(character) : std::nullopt);
        text.remove_prefix(taken);
    }
    uselocale(previous);
}

template <class Keep>
std::string escape_unless(std::string_view text, Keep keep) {
    if (plain_ascii(text))
        return std::string(text);
    std::string safe;
    each_character(text, [&](std::string_view bytes, std::optional<wchar_t> character) {
        if (character && keep(*character)) {
            safe += bytes;
            return;
        }
        for (const char byte : bytes)
            safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    });
    return safe;
}

std::string end_label(std::string_view name, std::optional<std::uint64_t> guid,
                      std::optional<std::uint16_t> lid, unsigned number) {
    const std::string port = number == mad::kAllPorts ? "sum" : std::to_string(number);
    if (!name.empty())
        return fmt::format("{}/{}", name, port);
    if (guid)
        return fmt::format("{}/{}", guid_text(*guid), port);
    return lid ? fmt::format("lid {}/{}", *lid, port) : fmt::format("?/{}", port);
}

} // namespace

std::string printable(std::string_view text) {
    return escape_unless(text, [](wchar_t character) {
        const bool reorders =
            (character >= 0x202a && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
        return character != 0 && !reorders && wcwidth(character) >= 0;
    });
}

std::string valid_utf8(std::string_view text) {
    return escape_unless(text, [](wchar_t) { return true; });
}

size_t display_width(std::string_view text) {
    if (plain_ascii(text))
        return text.size();
    size_t width = 0;
    each_character(text, [&](std::string_view, std::optional<wchar_t> character) {
        width += character ? static_cast<size_t>(std::max(wcwidth(*character), 0)) : 1;
    });
    return width;
}

std::string clip(std::string_view text, size_t width) {
    std::string kept;
    size_t used = 0;
    each_character(text, [&](std::string_view bytes, std::optional<wchar_t>) {
        used += display_width(bytes);
        if (used <= width)
            kept += bytes;
    });
    return kept;
}

std::string human(double amount, std::string_view unit) {
    constexpr std::array<std::string_view, 8> prefixes{"", "k", "M", "G", "T", "P", "E", "Z"};
    if (amount > 0 && amount < 0.005)
        return "<" + human(0.01, unit);
    size_t step = 0;
    for (; amount >= 999.5 && step + 1 < prefixes.size(); ++step)
        amount /= 1000;
    const bool whole = step == 0 && amount == static_cast<double>(static_cast<int>(amount));
    const int decimals = whole || amount >= 99.95 ? 0 : amount >= 9.995 ? 1 : 2;
    return fmt::format("{:.{}f}{}{}{}", amount, decimals, unit.empty() ? "" : " ", prefixes[step], unit);
}

std::string human(std::optional<double> amount, std::string_view unit) {
    return amount ? human(*amount, unit) : "-";
}

std::string percent(std::optional<double> share) {
    return share ? fmt::format("{:.1f}%", *share * 100) : "-";
}

std::string link_rate_text(const PortRecord& port) {
    if (!port.rate_bits_per_second)
        return "-";
    return fmt::format("{:g} Gb/s", static_cast<double>(*port.rate_bits_per_second) / 1e9);
}

std::string new_errors_text(const std::optional<Interval::NewErrors>& errors) {
    return errors ? fmt::format("{}{}", errors->complete ? "" : ">=", errors->count) : "-";
}

std::string guid_text(std::uint64_t guid) {
    return fmt::format("{:#018x}", guid);
}

std::string utc_text(std::chrono::system_clock::time_point time) {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
    const std::time_t whole = std::chrono::system_clock::to_time_t(seconds);
    std::tm parts{};
    gmtime_r(&whole, &parts);
    return fmt::format("{}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", parts.tm_year + 1900, parts.tm_mon + 1,
                       parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec,
                       (time - seconds) / std::chrono::milliseconds(1));
}

std::string port_label(const PortRecord& port) {
    return end_label(port.remote() ? port.node : port.device, port.guid, port.lid, port.port);
}

std::string peer_label(const Peer& peer) {
    return end_label(peer.node, peer.guid, peer.lid, peer.port);
}

std::string marks_text(const Counter& counter) {
    std::vector<std::string_view> names;
    for (const Mark& mark : kMarks)
        if (counter.*mark.flag)
            names.push_back(mark.name);
    return join(names);
}

std::vector<std::string_view> marked_counters(const PortRecord& port, const Mark& mark) {
    std::vector<std::string_view> names;
    for (const Counter& counter : port.counters)
        if (counter.*mark.flag)
            names.push_back(counter.name);
    return names;
}

} // namespace ibpma::cli
