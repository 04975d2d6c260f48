// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "output/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <clocale>
#include <cwchar>
#include <optional>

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

bool is_harmless(wchar_t character) {
    const bool reorders =
        (character >= 0x202a && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
    return character != 0 && !reorders && wcwidth(character) >= 0;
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

} // namespace

std::string printable(std::string_view text) {
    return escape_unless(text, is_harmless);
}

std::string printable_lines(std::string_view text) {
    return escape_unless(text,
                         [](wchar_t character) { return character == L'\n' || is_harmless(character); });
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

Table::Table(const std::vector<std::string>& headings) : widths_(headings.size()) {
    std::vector<std::string> cells;
    for (const std::string& heading : headings) {
        to_right_.push_back(heading.starts_with('>'));
        cells.push_back(heading.substr(to_right_.back() ? 1 : 0));
    }
    add(std::move(cells));
}

void Table::add(std::vector<std::string> cells) {
    cells.resize(widths_.size());
    for (size_t column = 0; column < cells.size(); ++column) {
        cells[column] = printable(cells[column]);
        widen(column, display_width(cells[column]));
    }
    rows_.push_back(std::move(cells));
}

void Table::widen(size_t column, size_t width) {
    widths_[column] = std::max(widths_[column], width);
}

std::string Table::text(bool with_heading) const {
    std::string text;
    for (size_t row = with_heading ? 0 : 1; row < rows_.size(); ++row) {
        for (size_t column = 0; column < widths_.size(); ++column) {
            const std::string& cell = rows_[row][column];
            const std::string padding(widths_[column] - display_width(cell), ' ');
            text += to_right_[column] ? padding + cell : cell + padding;
            text += "  ";
        }
        text.erase(text.find_last_not_of(' ') + 1);
        text += '\n';
    }
    return text;
}

} // namespace ibpma::cli
