// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Lines of styled text and bar plots, from which a screen is made.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/totals.hpp"

namespace ibpma::cli::top {

enum class Style : std::uint8_t { plain, heading, selected, receive, transmit, warning, alarm };

/// One row of the screen, built from left to right. What would pass its width is cut off.
class Line {
public:
    struct Piece {
        std::string text;
        Style style;
    };

    /// Without `unicode`, what is not ASCII shows as '?'.
    Line(size_t width, bool unicode) : room_(width), unicode_(unicode) {}

    Line& add(std::string_view text, Style style = Style::plain);
    /// Adds exactly `width` columns and a space.
    Line& left(std::string_view text, size_t width, Style style = Style::plain);
    /// Adds at least `width` columns and a space. A number is left out rather than cut.
    Line& right(std::string_view text, size_t width, Style style = Style::plain);
    Line& fill(Style style) { return add(std::string(room_, ' '), style); }

    const std::vector<Piece>& pieces() const { return pieces_; }
    std::string text() const;

private:
    std::string shown(std::string_view text) const;

    std::vector<Piece> pieces_;
    size_t room_;
    bool unicode_;
};

using Screen = std::vector<Line>;

/// Bytes a second, oldest first. A sample with no rate is empty.
using Samples = std::deque<std::optional<double>>;

/// Draws rows of bars, the top row first and the newest sample at the right. A full column is `top` or more.
/// Any traffic at all shows, no traffic is blank, and a sample with no rate is '?'.
std::vector<std::string> plot(const Samples& series, double top, size_t width, size_t height, bool unicode);

/// The largest of the last `width` samples.
double recent_peak(const Samples& series, size_t width);

} // namespace ibpma::cli::top
