// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "top/line.hpp"

#include <algorithm>

#include "output/text.hpp"

namespace ibpma::cli::top {

std::string Line::shown(std::string_view text) const {
    std::string safe = printable(text);
    if (!unicode_) {
        std::erase_if(safe,
                      [](char byte) { return (byte & 0xc0) == 0x80; }); // leaves a byte for each character
        std::ranges::replace_if(
            safe, [](char byte) { return (byte & 0x80) != 0; }, '?');
    }
    return safe;
}

Line& Line::add(std::string_view text, Style style) {
    std::string kept = shown(text);
    if (display_width(kept) > room_)
        kept = clip(kept, room_);
    room_ -= display_width(kept);
    spans_.push_back({std::move(kept), style});
    return *this;
}

Line& Line::left(std::string_view text, size_t width, Style style) {
    const std::string kept = clip(shown(text), width);
    return add(kept + std::string(width - display_width(kept), ' '), style)
        .add(" ", style == Style::heading ? style : Style::plain);
}

Line& Line::right(std::string_view text, size_t width, Style style) {
    const Style around = style == Style::heading ? style : Style::plain;
    if (std::max(width, text.size()) > room_)
        return fill(around);
    return add(std::string(width - std::min(width, text.size()), ' '), around)
        .add(text, style)
        .add(" ", around);
}

std::string Line::text() const {
    std::string text;
    for (const Span& span : spans_)
        text += span.text;
    text.erase(text.find_last_not_of(' ') + 1);
    return text;
}

} // namespace ibpma::cli::top
