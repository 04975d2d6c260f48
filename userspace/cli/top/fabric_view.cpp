// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "top/fabric_view.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "model/words.hpp"
#include "output/tables.hpp"

namespace ibpma::cli::top {
namespace {

constexpr std::array<std::string_view, 3> kRankNames{"wait", "utilization", "errors"};

constexpr std::string_view kFabricHelp = R"(
  Up Down j k    scroll; also PgUp, PgDn, Home, End
  s              sort by wait, utilization or errors
  p Space        pause; no sweep is made meanwhile
  q              quit

  WAIT           the share of the link's capacity, or else ticks a second
  ERRORS         new since the last sweep
  -              unknown, which is not the same as 0
  stuck          the counter is at its hardware maximum
  Press any of the keys to go back.)";

/// Leaves out the columns that do not fit, since half of a number would be a wrong one.
void add_table(Screen& screen, std::string_view table, const Canvas& canvas) {
    const std::vector<std::string_view> rows = split(table.substr(0, table.rfind('\n')), '\n');
    for (const std::string_view& row : rows) {
        std::string_view kept = row;
        while (display_width(kept) > canvas.width && kept.rfind("  ") != kept.npos)
            kept = kept.substr(0, kept.rfind("  "));
        const Style style = &row == rows.data() ? Style::heading : Style::plain;
        screen.push_back(canvas.line().add(kept, style).fill(style));
    }
}

} // namespace

void FabricView::press(Key key) {
    if (std::exchange(help, false))
        return;
    if (key == Key::up || key == Key::page_up || key == Key::home)
        first_row -= std::min(first_row, key == Key::up ? 1 : key == Key::page_up ? page : first_row);
    else if (key == Key::down || key == Key::page_down || key == Key::end)
        first_row += key == Key::down ? 1 : key == Key::page_down ? page : SIZE_MAX / 2;
    else if (key == Key::sort)
        *this = {.order = static_cast<RankBy>((static_cast<size_t>(order) + 1) % kRankNames.size()),
                 .paused = paused};
    paused = paused != (key == Key::pause);
    help = key == Key::help;
}

Screen render(FabricPicture& picture, FabricView& view, const Canvas& canvas) {
    rank(picture.report, view.order);
    const std::vector<Cable> links = cables(picture.report);
    Screen screen{
        canvas.line()
            .add("ibpma top", Style::selected)
            .add(fmt::format("  {} UTC  {}  sort: {}  ", time_of_day(picture.report.record->moment->time),
                             counted(links.size(), "link"), kRankNames[static_cast<size_t>(view.order)]))
            .add(view.paused ? "PAUSED" : "", Style::alarm)};
    if (!picture.trouble.empty())
        screen.push_back(canvas.line().add(picture.trouble, Style::warning));
    for (const std::string_view line : split(view.help ? kFabricHelp : picture.causes, '\n'))
        if (view.help || !line.empty())
            screen.push_back(canvas.line().add(line, view.help ? Style::plain : Style::alarm));

    view.page = std::min(canvas.height - std::min(canvas.height, screen.size() + 2), links.size());
    view.first_row = std::min(view.first_row, links.size() - view.page);
    if (!view.help)
        add_table(screen,
                  links_text(std::span(links).subspan(view.first_row, view.page), picture.report.with_rates,
                             canvas.width),
                  canvas);
    screen.resize(std::max<size_t>(canvas.height, 2) - 1, canvas.line());
    screen.push_back(canvas.line().add(fmt::format("q quit  ? help  s sort  p pause   {}-{} of {}",
                                                   std::min(view.first_row + 1, links.size()),
                                                   view.first_row + view.page, links.size())));
    screen.resize(canvas.height, canvas.line());
    return screen;
}

} // namespace ibpma::cli::top
