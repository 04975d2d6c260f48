// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fmt/format.h>

#include <algorithm>

#include "model/counter_table.hpp"
#include "output/cells.hpp"
#include "output/text.hpp"
#include "top/plot.hpp"
#include "top/render.hpp"

namespace ibpma::cli::top {
namespace {

constexpr size_t kTallestDetailPlot = 6;

/// Items side by side after a label, on as many lines as they need.
void add_items(Screen& screen, const Canvas& canvas, std::string_view label,
               const std::vector<std::string>& items, Style style) {
    constexpr size_t label_width = 11;
    size_t used = canvas.width;
    for (const std::string& item : items) {
        if (used + item.size() > canvas.width) {
            screen.push_back(canvas.line().left(&item == &items.front() ? label : "", label_width));
            used = label_width + 1;
        }
        screen.back().add(item, style).add("  ");
        used += item.size() + 2;
    }
}

void add_lanes(Screen& screen, const Interval& interval, const Canvas& canvas) {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 5> rows{{{"xmit_wait", "VL wait/s"},
                                                                                 {"data", "VL B/s"},
                                                                                 {"packets", "VL pkt/s"},
                                                                                 {"rcv_data", "SL rx B/s"},
                                                                                 {"xmit_data", "SL tx B/s"}}};
    const size_t lines_before = screen.size();
    for (const auto& [quantity, label] : rows) {
        std::map<unsigned, std::string> by_number;
        for (const Counter& counter : interval.port().counters) {
            const auto lane = parse_lane(counter.name);
            if (!lane || lane->quantity != quantity)
                continue;
            auto rate = interval.per_second(counter);
            if (rate && quantity.ends_with("data"))
                *rate *= interval.port().data_unit;
            by_number[lane->number] = fmt::format("{}{} {:<5}", lane->kind, lane->number,
                                                  counter.saturated ? "STUCK" : human(rate));
        }
        std::vector<std::string> items;
        items.reserve(by_number.size());
        for (auto& [number, item] : by_number)
            items.push_back(std::move(item));
        add_items(screen, canvas, label, items, Style::plain);
    }
    if (screen.size() == lines_before)
        add_items(screen, canvas, "lanes", {"none; they need --lanes, or the module's lanes parameter"},
                  Style::plain);
}

Screen facts(const PortHistory& history, const Canvas& canvas) {
    const PortRecord& port = history.latest.port();
    Screen screen;
    std::vector<std::string> items;
    for (const auto& [name, count] : history.new_errors)
        items.push_back(fmt::format("{} +{}", name, count));
    add_items(screen, canvas, "new errors", items, history.recent_error() ? Style::alarm : Style::plain);
    for (const Mark& mark : kMarks) {
        const auto names = marked_counters(port, mark);
        add_items(screen, canvas, mark.name, {names.begin(), names.end()}, Style::warning);
    }
    items.clear();
    for (const Problem& problem : port.errors)
        items.push_back(problem.what + ": " + problem.message);
    add_items(screen, canvas, "not read", items, Style::warning);
    add_lanes(screen, history.latest, canvas);
    return screen;
}

void add_plots(Screen& screen, const PortHistory& port, const View& view, const Canvas& canvas,
               size_t height) {
    const size_t width = canvas.width / 2 - std::min<size_t>(canvas.width / 2, 1);
    const double top = plot_top(port, view, width);
    const std::array packets{Traffic::rx_packets, Traffic::tx_packets};
    const size_t first = screen.size();
    screen.resize(first + 1 + height, canvas.line());
    for (size_t way = 0; way < kWays.size(); ++way) {
        screen[first].left(fmt::format("{} {}, {} pkt/s, top {}", way == 0 ? "RX" : "TX",
                                       human(port.latest.per_second(kWays[way]), "B/s"),
                                       human(port.latest.per_second(packets[way])), human(top)),
                           width);
        const std::vector<std::string> rows = plot(port.bytes[way], top, width, height, canvas.unicode);
        for (size_t row = 0; row < height; ++row)
            screen[first + 1 + row].left(rows[row], width, kWayStyles[way]);
    }
}

} // namespace

Screen render_detail(const PortHistory& port, const View& view, const Canvas& canvas) {
    const PortRecord& record = port.latest.port();
    const auto source = best_source(record);
    Screen screen{canvas.line()
                      .add(fmt::format(" {}  {}  {}", port_label(record),
                                       source ? to_string(*source) : "no source", identity_text(record)),
                           Style::heading)
                      .fill(Style::heading)};

    const Screen rest = facts(port, canvas);
    if (const size_t taken = 2 + rest.size(); canvas.height > taken)
        add_plots(screen, port, view, canvas, std::min(canvas.height - taken, kTallestDetailPlot));
    screen.insert(screen.end(), rest.begin(), rest.end());
    if (screen.size() > canvas.height) {
        screen.resize(canvas.height, canvas.line());
        if (screen.size() > 1)
            screen.back() = canvas.line().add("(more in a taller window)");
    }
    return screen;
}

} // namespace ibpma::cli::top
