// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What a state knows of the past, as bars in SVG.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/words.hpp"
#include "output/text.hpp"
#include "report/page.hpp"

namespace ibpma::cli::report {
namespace {

using health::Event;
using health::KnownPort;

constexpr size_t kBars = 48;
constexpr size_t kMaxPlots = 6; // Of each kind.

struct Bar {
    double height = 0; // Of the plot's.
    std::string text{};
};

std::string figure(const std::string& title, const std::vector<Bar>& bars, const std::string& top,
                   const std::string& first, const std::string& last) {
    std::string shapes;
    const double width = 480.0 / static_cast<double>(bars.size());
    for (size_t index = 0; index < bars.size(); ++index) {
        const double height = std::clamp(80 * bars[index].height, 2.0, 80.0);
        if (!bars[index].text.empty())
            shapes += fmt::format(
                R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"><title>{}</title></rect>)",
                width * static_cast<double>(index), 100 - height, 0.8 * width, height, bars[index].text);
    }
    return fmt::format(
        R"(<figure><figcaption>{0}</figcaption><svg viewBox="0 0 480 120" role="img" aria-label="{0}">)"
        R"(<path d="M0 20H480M0 100H480"/>{1}<text y="15">{2}</text><text y="116">{3}</text>)"
        R"(<text x="480" y="116" text-anchor="end">{4}</text></svg></figure>)"
        "\n",
        html_text(title), shapes, top, first, last);
}

/// Sums over equal times, which end at the state's last reading.
class Series {
public:
    Series(const health::Memory& memory, health::Time step) : memory_(&memory), step_(step) {}

    void add(const Event& event, double amount) {
        const auto ago =
            static_cast<size_t>(std::max<std::int64_t>((memory_->clock - event.time) / step_, 0));
        sums_[kBars - 1 - std::min(ago, kBars - 1)] += amount;
    }

    double total() const { return std::accumulate(sums_.begin(), sums_.end(), 0.0); }

    std::string html(const std::string& title) const {
        const double highest = std::ranges::max(sums_);
        const auto start_of = [&](size_t bar) {
            return time_text(memory_->last.value().time - step_ * static_cast<int>(kBars - bar));
        };
        std::vector<Bar> bars(kBars);
        for (size_t bar = 0; bar < kBars; ++bar)
            if (sums_[bar] > 0)
                bars[bar] = {sums_[bar] / highest, fmt::format("{:.0f} from {}", sums_[bar], start_of(bar))};
        return figure(title, bars, fmt::format("{} in {}", human(highest), duration_text(step_)), start_of(0),
                      start_of(kBars) + " UTC");
    }

private:
    const health::Memory* memory_;
    health::Time step_;
    std::array<double, kBars> sums_{};
};

health::Time step_for(const health::Memory& memory) {
    using namespace std::chrono_literals;
    health::Time span{};
    for (const KnownPort& known : memory.ports)
        if (!known.events.empty())
            span = std::max(span, memory.clock - known.events.front().time);
    for (const health::Time step : std::initializer_list<health::Time>{1min, 5min, 30min, 1h, 4h})
        if (span < step * static_cast<int>(kBars))
            return step;
    return 24h;
}

std::string event_plots(Case& page, const health::Memory& memory) {
    const Series empty(memory, step_for(memory));
    Series all = empty;
    std::vector<std::pair<std::string, Series>> counters;
    for (const KnownPort& known : memory.ports) {
        std::map<std::string_view, Series> own;
        for (const Event& event : known.events) {
            all.add(event, 1);
            if (event.kind == Event::Kind::errors && health::is_trouble(kind_of(event.counter).group))
                own.try_emplace(event.counter, empty)
                    .first->second.add(event, static_cast<double>(event.count));
        }
        for (const auto& [counter, series] : own)
            counters.emplace_back(fmt::format("{} at {}", counter, port_label(known.port)), series);
    }
    if (all.total() == 0)
        return "<p>The state has no events.</p>";
    std::ranges::stable_sort(counters, std::greater(), [](const auto& each) { return each.second.total(); });
    std::string html = all.html("Events on all ports");
    for (const auto& [title, series] : std::span(counters).first(std::min(counters.size(), kMaxPlots)))
        html += series.html(page.shown(title));
    return html;
}

std::string signal_plots(Case& page, const health::Memory& memory) {
    std::vector<const KnownPort*> ports;
    for (const KnownPort& known : memory.ports)
        if (!known.link->days.empty())
            ports.push_back(&known);
    std::ranges::stable_sort(ports, std::greater(),
                             [](const KnownPort* known) { return known->link->days.back().raw().value(); });
    constexpr std::int64_t days = 30;
    const std::int64_t today = floor<std::chrono::days>(memory.clock).count();
    std::string html;
    for (const KnownPort* known : std::span(ports).first(std::min(ports.size(), kMaxPlots))) {
        std::vector<Bar> bars(days);
        for (const health::Day& day : known->link->days)
            if (const std::int64_t ago = today - day.number; ago >= 0 && ago < days)
                bars[days - 1 - ago] = {
                    day.errors == 0 ? 0 : (std::log10(day.raw().value()) + 15) / 12,
                    fmt::format("{}, {} ago", ratio_text(day.raw()), counted(ago, "day"))};
        html += figure(page.shown("Raw bit error rate at " + port_label(known->port)), bars,
                       "from 1e-15 to 1e-3, logarithmic", "29 days ago",
                       "last " + ratio_text(known->link->days.back().raw()));
    }
    return html;
}

} // namespace

std::string plots_html(Case& page) {
    if (!page.past)
        return {};
    return fmt::format("<section id=\"history\"><h2>History</h2><div>\n{}{}</div></section>",
                       event_plots(page, *page.past), signal_plots(page, *page.past));
}

} // namespace ibpma::cli::report
