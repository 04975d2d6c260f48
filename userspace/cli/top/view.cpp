// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "top/view.hpp"

#include <algorithm>
#include <utility>

namespace ibpma::cli::top {
namespace {

std::optional<double> weight(const PortTotals& port, Order order) {
    switch (order) {
        case Order::rx:
            return port.latest().per_second(Traffic::rx_bytes);
        case Order::tx:
            return port.latest().per_second(Traffic::tx_bytes);
        case Order::wait:
            return port.latest().per_second(kXmitWait);
        case Order::errors:
            return port.new_count(Group::error).real().value;
        case Order::name:
            break;
    }
    return std::nullopt;
}

} // namespace

std::vector<const PortTotals*> View::sorted(const Totals& history) const {
    std::vector<const PortTotals*> rows;
    for (const PortTotals& port : history.ports())
        rows.push_back(&port);
    std::ranges::stable_sort(rows, std::greater(),
                             [&](const PortTotals* port) { return weight(*port, order); });
    return rows;
}

size_t View::selected_row(const std::vector<const PortTotals*>& rows) const {
    const auto found = std::ranges::find(
        rows, selected, [](const PortTotals* port) { return port_label(port->latest().port()); });
    return found == rows.end() ? 0 : static_cast<size_t>(found - rows.begin());
}

void View::press(Key key, const Totals& history) {
    const std::vector<const PortTotals*> rows = sorted(history);
    const size_t row = selected_row(rows);
    const auto select = [&](size_t wanted) {
        if (!rows.empty())
            selected = port_label(rows[std::min(wanted, rows.size() - 1)]->latest().port());
    };
    if (std::exchange(help, false))
        return;
    switch (key) {
        case Key::up:
            return select(row - std::min<size_t>(row, 1));
        case Key::down:
            return select(row + 1);
        case Key::page_up:
            return select(row - std::min(row, page));
        case Key::page_down:
            return select(row + page);
        case Key::home:
            return select(0);
        case Key::end:
            return select(rows.size());
        case Key::detail:
            detail = !detail;
            return select(row);
        case Key::sort:
            order = static_cast<Order>((static_cast<size_t>(order) + 1) % kOrderNames.size());
            if (!detail)
                selected.clear(); // This shows the top of the new order.
            return;
        case Key::scale:
            scale_to_peak = !scale_to_peak;
            return;
        case Key::pause:
            paused = !paused;
            return;
        case Key::help:
            help = true;
            return;
        case Key::back:
            detail = false;
            return;
        case Key::quit:
            return;
    }
}

} // namespace ibpma::cli::top
