// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Draws the live view as lines of text, with no terminal involved.
#include "top/view.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "model/link.hpp"
#include "model/words.hpp"
#include "output/tables.hpp"

namespace ibpma::cli::top {
namespace {

constexpr size_t kTallestDetailPlot = 6;
constexpr std::array kWayStyles{Style::receive, Style::transmit};

/// What a full column of the port's plots stands for, in bytes a second.
double plot_top(const PortTotals& port, const View& view, size_t width) {
    const auto capacity = port.latest().port().link.data_rate;
    if (capacity && !view.scale_to_peak)
        return static_cast<double>(*capacity) / 8;
    return std::max(recent_peak(port.bandwidths(0), width), recent_peak(port.bandwidths(1), width));
}

/// Such as "+7", or ">=7" if some may have gone uncounted.
std::string rise_text(const Count& count) {
    return (count.at_least ? "" : "+") + cell(count.real());
}

/// Adds items side by side after a label, on as many lines as they need.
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
    const PortRecord& port = interval.port();
    std::map<std::string_view, std::vector<std::string>, std::greater<>> rows;
    for (const CounterKind& kind : counter_kinds()) {
        const Step* step = kind.origin == Origin::lane ? interval.find(kind.name) : nullptr;
        if (!step)
            continue;
        auto rate = step->per_second();
        if (rate && kind.unit == Unit::words)
            *rate *= port.word_size();
        rows[kind.lane.caption].push_back(fmt::format("{}{} {:<5}", kind.lane.kind, kind.lane.number,
                                                      step->after->saturated ? "STUCK" : cell(rate)));
    }
    for (const auto& [caption, items] : rows)
        add_items(screen, canvas, caption, items, Style::plain);
    if (rows.empty())
        add_items(screen, canvas, "lanes", {"none; they need --lanes, or the module's lanes parameter"},
                  Style::plain);
}

Screen facts(const PortTotals& history, const View& view, const Canvas& canvas) {
    const PortRecord& port = history.latest().port();
    Screen screen;
    std::vector<std::string> items;
    for (const Group group : {Group::error, Group::loss, Group::congestion, Group::no_buffer}) {
        items.clear();
        for (const PortTotals::CounterSum& sum : history.sums())
            if (sum.total.id->group == group && sum.total.number != 0)
                items.push_back(fmt::format("{} +{}{}", sum.total.id->name, sum.total.number,
                                            sum.so_far().at_least ? " or more" : ""));
        std::ranges::sort(items);
        const Symptom* symptom = symptom_of(group);
        add_items(screen, canvas, symptom ? lower_case(symptom->heading) : "new errors", items,
                  history.recent(group) ? Style::alarm : Style::plain);
    }
    for (const Mark& mark : kMarks) {
        const auto names = marked_counters(port, mark.flag);
        add_items(screen, canvas, mark.name, {names.begin(), names.end()}, Style::warning);
    }
    items.clear();
    for (const Fault& fault : port.errors())
        items.push_back(fault.text());
    add_items(screen, canvas, "not read", items, Style::warning);
    if (const auto users = view.users.find(port.node->name); users != view.users.end())
        add_items(screen, canvas, "held by", users->second, Style::plain);
    if (const auto lines = view.links.find(port_label(port)); lines != view.links.end())
        for (const LinkLine& line : lines->second)
            add_items(screen, canvas, line.label, {line.text},
                      line.label == kWarnLabel ? Style::alarm : Style::plain);
    add_lanes(screen, history.latest(), canvas);
    return screen;
}

void add_plots(Screen& screen, const PortTotals& port, const View& view, const Canvas& canvas,
               size_t height) {
    const size_t width = canvas.width / 2 - std::min<size_t>(canvas.width / 2, 1);
    const double top = plot_top(port, view, width);
    const std::array packets{Traffic::rx_packets, Traffic::tx_packets};
    const size_t first = screen.size();
    screen.resize(first + 1 + height, canvas.line());
    for (size_t way = 0; way < kDirections.size(); ++way) {
        screen[first].left(fmt::format("{} {}, {} pkt/s, top {}", way == 0 ? "RX" : "TX",
                                       cell(port.latest().per_second(kDirections[way]), "B/s"),
                                       cell(port.latest().per_second(packets[way])), human(top)),
                           width);
        const std::vector<std::string> rows = plot(port.bandwidths(way), top, width, height, canvas.unicode);
        for (size_t row = 0; row < height; ++row)
            screen[first + 1 + row].left(rows[row], width, kWayStyles[way]);
    }
}

/// The pane for one port, at most `canvas.height` lines.
Screen render_detail(const PortTotals& port, const View& view, const Canvas& canvas) {
    const PortRecord& record = port.latest().port();
    const std::string_view source = source_name(record);
    Screen screen{canvas.line()
                      .add(fmt::format(" {}  {}  {}", port_label(record),
                                       source.empty() ? "no source" : source, identity_text(record)),
                           Style::heading)
                      .fill(Style::heading)};

    const Screen rest = facts(port, view, canvas);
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

constexpr size_t kRateWidth = 6;
constexpr size_t kUseWidth = 4;
constexpr size_t kWaitWidth = 6;
constexpr size_t kErrorsWidth = 6;
constexpr size_t kNoteWidth = 5;
constexpr size_t kTallestPlot = 4;

constexpr std::array<std::string_view, 19> kHelp{
    "",
    "  Up Down j k    choose a port; also PgUp, PgDn, Home, End",
    "  Enter d        details of the port: users, cable, lanes, errors, marks",
    "  s              sort by name, rx, tx, wait or errors",
    "  a              scale plots to the link or to their peak",
    "  p Space        pause the display; sampling goes on",
    "  ? h            this help",
    "  q              quit",
    "",
    "  RX TX          bytes a second, and USE of the link's data rate",
    "  WAIT/s         ticks a second with data to send and none sent",
    "  ERRORS         new since top began, highlighted for 10 s",
    "  - and ?        no rate, which is not the same as 0",
    "  STUCK          a counter is at its hardware maximum",
    "  STALE          a counter's last query failed",
    "  FAIL           the port could not be read",
    "  GONE           its device has left the host",
    "  PLANE          its traffic is part of the port above",
    "  Press any of the keys to go back.",
};

struct Columns {
    size_t name;
    size_t plot;
};

Columns lay_out(const std::vector<const PortTotals*>& rows, size_t width) {
    size_t name = 8;
    for (const PortTotals* port : rows)
        name = std::max(name, display_width(printable(row_label(port->latest().port()))));
    name = std::min(name, std::max<size_t>(width / 4, 8));
    constexpr size_t gaps = 9;
    const size_t fixed =
        1 + name + 2 * (kRateWidth + kUseWidth) + kWaitWidth + kErrorsWidth + kNoteWidth + gaps;
    return {name, (width - std::min(width, fixed)) / 2};
}

std::string_view note(const PortRecord& port) {
    if (port.unreadable())
        return port.gone() ? "GONE" : "FAIL";
    if (std::ranges::any_of(port.values(), &Value::saturated))
        return "STUCK";
    if (std::ranges::any_of(port.values(), &Value::stale))
        return "STALE";
    if (port.link.state != kStateActive)
        return state_name(port.link.state);
    return port.plane_of() ? "PLANE" : "";
}

std::string errors_text(const PortTotals& port) {
    if (const Count count = port.new_count(Group::error); count.value > 0U)
        return rise_text(count);
    return exact_cell(port.latest().increase(Group::error));
}

void add_port(Screen& screen, const PortTotals& port, const View& view, const Canvas& canvas, Columns columns,
              size_t height, bool selected) {
    const double top = plot_top(port, view, columns.plot);
    const std::array plots{plot(port.bandwidths(0), top, columns.plot, height, canvas.unicode),
                           plot(port.bandwidths(1), top, columns.plot, height, canvas.unicode)};
    for (size_t row = 0; row < height; ++row) {
        // The figures stand on the plot's base line.
        const bool base = row + 1 == height;
        Line& line = screen.emplace_back(canvas.line());
        line.add(base && selected ? ">" : " ");
        line.left(base ? row_label(port.latest().port()) : "", columns.name,
                  base && selected ? Style::selected : Style::plain);
        for (size_t way = 0; way < kDirections.size(); ++way) {
            const auto use = port.latest().utilization(kDirections[way]);
            line.left(plots[way][row], columns.plot, kWayStyles[way]);
            line.right(base ? cell(port.latest().per_second(kDirections[way])) : "", kRateWidth);
            line.right(!base ? "" : use ? fmt::format("{:.0f}%", *use * 100) : "-", kUseWidth);
        }
        if (!base)
            continue;
        line.right(cell(port.latest().per_second(kXmitWait)), kWaitWidth);
        line.right(errors_text(port), kErrorsWidth, port.recent(Group::error) ? Style::alarm : Style::plain);
        line.add(note(port.latest().port()), Style::warning);
    }
}

void add_ports(Screen& screen, const std::vector<const PortTotals*>& rows, View& view, const Canvas& canvas,
               size_t room) {
    const Columns columns = lay_out(rows, canvas.width);
    Line& heading = screen.emplace_back(canvas.line());
    heading.left(" PORT", columns.name + 1, Style::heading);
    for (const auto& [title, rate] : {std::pair("RECEIVE", "RX B/s"), std::pair("TRANSMIT", "TX B/s")})
        heading.left(title, columns.plot, Style::heading)
            .right(rate, kRateWidth, Style::heading)
            .right("USE", kUseWidth, Style::heading);
    heading.right("WAIT/s", kWaitWidth, Style::heading)
        .right("ERRORS", kErrorsWidth, Style::heading)
        .fill(Style::heading);

    const size_t height = std::clamp<size_t>(room / rows.size(), 1, kTallestPlot);
    const size_t selected = view.selected_row(rows);
    view.page = std::min(std::max<size_t>(room / height, 1), rows.size());
    view.first_row = std::clamp(view.first_row, selected + 1 - std::min(selected + 1, view.page), selected);
    view.first_row = std::min(view.first_row, rows.size() - view.page);
    for (size_t row = view.first_row; row < view.first_row + view.page; ++row)
        add_port(screen, *rows[row], view, canvas, columns, height, row == selected);
}

/// A line for each symptom that some port has shown of late.
Screen symptom_lines(const std::vector<const PortTotals*>& rows, const Canvas& canvas) {
    Screen lines;
    for (const Symptom& symptom : kSymptoms) {
        std::vector<std::string> ports;
        for (const PortTotals* port : rows)
            if (port->recent(symptom.group))
                ports.push_back(fmt::format("{} {}", port_label(port->latest().port()),
                                            rise_text(port->new_count(symptom.group))));
        if (!ports.empty())
            lines.push_back(
                canvas.line().add(fmt::format(" {}: {}", symptom.words, join(ports)), Style::alarm));
    }
    return lines;
}

/// A line for each device that is held, the chosen port's first, on at most `room` lines.
Screen user_lines(const std::vector<const PortTotals*>& rows, const View& view, const Canvas& canvas,
                  size_t room) {
    Screen lines;
    std::set<std::string> shown;
    const size_t first = view.selected_row(rows);
    for (size_t row = 0; row < rows.size() && lines.size() < room; ++row) {
        const std::string& device = rows[(first + row) % rows.size()]->latest().port().node->name;
        if (const auto users = view.users.find(device);
            users != view.users.end() && shown.insert(device).second)
            lines.push_back(
                canvas.line().add(fmt::format(" {} is held by {}", device, join_some(users->second, 1))));
    }
    return lines;
}

Line title(const Totals& history, const View& view, const Canvas& canvas) {
    Line line = canvas.line();
    line.add("ibpma top", Style::selected);
    line.add(fmt::format("  {} UTC  {}  sort: {}  scale: {}  ", time_of_day(history.last().moment->time),
                         counted(history.ports().size(), "port"),
                         kOrderNames[static_cast<size_t>(view.order)], view.scale_to_peak ? "peak" : "link"));
    return line.add(view.paused ? "PAUSED" : "", Style::alarm);
}

Line footer(const View& view, size_t ports, const Canvas& canvas) {
    Line line = canvas.line();
    line.add("q quit  ? help  Enter details  s sort  a scale  p pause");
    if (!view.help && view.page < ports)
        line.add(fmt::format("   {}-{} of {}", view.first_row + 1, view.first_row + view.page, ports));
    return line;
}

} // namespace

Screen render(const Totals& history, View& view, const Canvas& canvas) {
    constexpr size_t frame = 3; // title, heading and footer
    Screen screen{title(history, view, canvas)};
    const std::vector<const PortTotals*> rows = view.sorted(history);
    size_t room = canvas.height - std::min(canvas.height, frame);

    if (const auto& errors = history.last().faults; !errors.empty()) {
        screen.push_back(canvas.line().add(errors.front().text(), Style::warning));
        room -= std::min<size_t>(room, 1);
    }
    if (view.help) {
        for (const std::string_view text : kHelp)
            screen.push_back(canvas.line().add(text));
    } else if (rows.empty()) {
        screen.push_back(canvas.line().add("No RDMA devices found; waiting for one."));
    } else {
        Screen symptoms = symptom_lines(rows, canvas);
        if (!view.detail)
            std::ranges::move(user_lines(rows, view, canvas, room / 3), std::back_inserter(symptoms));
        room -= std::min(room, symptoms.size());
        Screen pane;
        if (view.detail)
            pane = render_detail(
                *rows[view.selected_row(rows)], view,
                {canvas.width, room - std::min({room, rows.size(), room / 5 + 1}), canvas.unicode});
        add_ports(screen, rows, view, canvas, room - pane.size());
        screen.insert(screen.end(), symptoms.begin(), symptoms.end());
        screen.insert(screen.end(), pane.begin(), pane.end());
    }

    if (canvas.height > 1) {
        screen.resize(canvas.height - 1, canvas.line());
        screen.push_back(footer(view, rows.size(), canvas));
    }
    screen.resize(canvas.height, canvas.line());
    return screen;
}

} // namespace ibpma::cli::top
