// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "top/screen.hpp"

#include <algorithm>
#include <cmath>

#include "output/text.hpp"

namespace ibpma::cli::top {
namespace {

constexpr long kSteps = 8;
constexpr std::array<std::string_view, kSteps + 1> kBlocks{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
constexpr std::array<std::string_view, kSteps + 1> kAscii{" ", "_", "_", ".", "-", "-", "=", "=", "#"};

} // namespace

std::string Line::shown(std::string_view text) const {
    std::string safe = printable(text);
    if (!unicode_) {
        std::erase_if(safe,
                      [](char byte) { return (byte & 0xc0) == 0x80; }); // One byte of each character stays.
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
    pieces_.push_back({std::move(kept), style});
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
    for (const Piece& piece : pieces_)
        text += piece.text;
    text.erase(text.find_last_not_of(' ') + 1);
    return text;
}

std::vector<std::string> plot(const Samples& series, double top, size_t width, size_t height, bool unicode) {
    const size_t shown = std::min(width, series.size());
    std::vector<std::string> rows(height, std::string(width - shown, ' '));
    for (size_t index = series.size() - shown; index < series.size(); ++index) {
        const double value = series[index].value_or(0);
        const double full = static_cast<double>(height) * kSteps;
        const long steps = value > 0 ? std::max(std::lround(std::min(value / top, 1.0) * full), 1L) : 0;
        for (size_t row = 0; row < height; ++row) {
            const auto below = static_cast<long>(height - 1 - row);
            const auto level = static_cast<size_t>(std::clamp(steps - below * kSteps, 0L, kSteps));
            rows[row] += !series[index] && below == 0 ? "?" : (unicode ? kBlocks : kAscii)[level];
        }
    }
    return rows;
}

double recent_peak(const Samples& series, size_t width) {
    double peak = 0;
    for (size_t index = series.size() - std::min(width, series.size()); index < series.size(); ++index)
        peak = std::max(peak, series[index].value_or(0));
    return peak;
}

} // namespace ibpma::cli::top
