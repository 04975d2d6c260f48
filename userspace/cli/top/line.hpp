// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ibpma::cli::top {

enum class Style : std::uint8_t { plain, heading, selected, receive, transmit, warning, alarm };

/// One row of the screen, built from left to right. What would pass its width is cut off.
class Line {
public:
    struct Span {
        std::string text;
        Style style;
    };

    /// Without `unicode`, what is not ASCII shows as '?'.
    Line(size_t width, bool unicode) : room_(width), unicode_(unicode) {}

    Line& add(std::string_view text, Style style = Style::plain);
    /// Exactly `width` columns and a space.
    Line& left(std::string_view text, size_t width, Style style = Style::plain);
    /// At least `width` columns and a space: a number is never cut to a smaller one.
    Line& right(std::string_view text, size_t width, Style style = Style::plain);
    Line& fill(Style style) { return add(std::string(room_, ' '), style); }

    const std::vector<Span>& spans() const { return spans_; }
    std::string text() const;

private:
    std::string shown(std::string_view text) const;

    std::vector<Span> spans_;
    size_t room_;
    bool unicode_;
};

using Screen = std::vector<Line>;

} // namespace ibpma::cli::top
