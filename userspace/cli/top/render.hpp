// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include "top/history.hpp"
#include "top/line.hpp"
#include "top/view.hpp"

namespace ibpma::cli::top {

struct Canvas {
    size_t width;
    size_t height;
    bool unicode;

    Line line() const { return {width, unicode}; }
};

/// The whole screen, at most `canvas.height` lines. Scrolls the view to keep its selected port in sight.
Screen render(const History& history, View& view, const Canvas& canvas);

/// The pane for one port, at most `canvas.height` lines.
Screen render_detail(const PortHistory& port, const View& view, const Canvas& canvas);

/// What a full column of the port's plots stands for, in bytes a second.
double plot_top(const PortHistory& port, const View& view, size_t width);

inline constexpr std::array kWayStyles{Style::receive, Style::transmit};

} // namespace ibpma::cli::top
