// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The live view: what the user has chosen to look at, and the screen that shows it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "output/link.hpp"
#include "top/screen.hpp"

namespace ibpma::cli::top {

enum class Key : std::uint8_t {
    up,
    down,
    page_up,
    page_down,
    home,
    end,
    detail,
    sort,
    scale,
    pause,
    help,
    back,
    quit
};

enum class Order : std::uint8_t { name, rx, tx, wait, errors };
inline constexpr std::array<std::string_view, 5> kOrderNames{"name", "rx", "tx", "wait", "errors"};

/// What the user has chosen to look at.
struct View {
    Order order = Order::name;
    std::string selected; // A port's label, so that the choice follows the port when the order changes.
    size_t first_row = 0;
    size_t page = 1;
    bool detail = false;
    bool scale_to_peak = false;
    bool paused = false;
    bool help = false;
    std::map<std::string, std::vector<LinkLine>> links;    // By the port's label, for its details.
    std::map<std::string, std::vector<std::string>> users; // By device, in words.

    std::vector<const PortTotals*> sorted(const Totals& history) const;
    size_t selected_row(const std::vector<const PortTotals*>& rows) const;
    void press(Key key, const Totals& history);
};

struct Canvas {
    size_t width;
    size_t height;
    bool unicode;

    Line line() const { return {width, unicode}; }
};

/// The whole screen, at most `canvas.height` lines. Scrolls the view to keep its selected port in sight.
Screen render(const Totals& history, View& view, const Canvas& canvas);

} // namespace ibpma::cli::top
