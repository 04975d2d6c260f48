// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "output/text.hpp"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <numeric>

namespace ibpma::cli {
namespace {

bool plain_ascii(std::string_view text) {
    return std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; });
}

/// Calls visit(bytes, character) along UTF-8 text. A stray byte has the character -1.
template <class Visit>
void each_character(std::string_view text, Visit visit) {
    while (!text.empty()) {
        utf8proc_int32_t character = -1;
        const auto size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                           std::ssize(text), &character);
        const auto taken = static_cast<size_t>(std::max<utf8proc_ssize_t>(size, 1));
        visit(text.substr(0, taken), character);
        text.remove_prefix(taken);
    }
}

bool is_harmless(int character) {
    constexpr std::array steering{UTF8PROC_CATEGORY_CN, UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_ZL,
                                  UTF8PROC_CATEGORY_ZP};
    const bool reorders =
        (character >= 0x202a && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
    return !reorders && std::ranges::count(steering, utf8proc_category(character)) == 0;
}

} // namespace

std::string printable(std::string_view text, bool keep_newlines) {
    if (plain_ascii(text))
        return std::string(text);
    std::string safe;
    each_character(text, [&](std::string_view bytes, int character) {
        if (is_harmless(character) || (keep_newlines && character == '\n'))
            safe += bytes;
        else
            for (const char byte : bytes)
                safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    });
    return safe;
}

std::string html_escaped(std::string_view text) {
    std::string safe;
    for (const char letter : text)
        if (std::string_view("&<>\"'").find(letter) == std::string_view::npos)
            safe += letter;
        else
            safe += fmt::format("&#{};", static_cast<int>(letter));
    return safe;
}

size_t display_width(std::string_view text) {
    if (plain_ascii(text))
        return text.size();
    size_t width = 0;
    each_character(text, [&](std::string_view, int character) { width += utf8proc_charwidth(character); });
    return width;
}

std::string clip(std::string_view text, size_t width) {
    std::string kept;
    size_t used = 0;
    each_character(text, [&](std::string_view bytes, int character) {
        used += utf8proc_charwidth(character);
        if (used <= width)
            kept += bytes;
    });
    return kept;
}

Table::Table(const std::vector<std::string>& headings) : widths_(headings.size()) {
    std::vector<std::string> cells;
    for (const std::string& heading : headings) {
        to_right_.push_back(heading.starts_with('>'));
        cells.push_back(heading.substr(to_right_.back() || heading.starts_with('<') ? 1 : 0));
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

void Table::fit(size_t width, const std::vector<std::string_view>& spare) {
    for (const std::string_view heading : spare) {
        const auto column = std::ranges::find(rows_.front(), heading) - rows_.front().begin();
        if (column == std::ssize(widths_) ||
            std::accumulate(widths_.begin(), widths_.end(), 2 * (widths_.size() - 1)) <= width)
            continue;
        for (std::vector<std::string>& row : rows_)
            row.erase(row.begin() + column);
        widths_.erase(widths_.begin() + column);
        to_right_.erase(to_right_.begin() + column);
    }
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

std::string Table::html() const {
    std::string html = "<div class=\"table\"><table>";
    for (const std::vector<std::string>& row : rows_) {
        html += "\n<tr>";
        for (const std::string& cell : row)
            html.append(&row == rows_.data() ? "<th>" : "<td>").append(html_escaped(cell));
    }
    return html + "</table></div>\n";
}

} // namespace ibpma::cli
