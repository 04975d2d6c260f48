// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "output/link.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "health/link_events.hpp"
#include "model/words.hpp"
#include "output/tables.hpp"

namespace ibpma::cli {
namespace {

std::string named_ratio(std::string_view name, const std::optional<Ratio>& ratio) {
    return ratio ? fmt::format("{} {}", name, ratio_text(*ratio)) : "";
}

std::string bounds_text(const Bounds& bounds) {
    return !bounds.high ? ""
           : bounds.low ? fmt::format(" (limits {:.3g} to {:.3g})", *bounds.low, *bounds.high)
                        : fmt::format(" (limit {:.3g})", *bounds.high);
}

std::string light_text(const std::vector<double>& levels, const Bounds& bounds) {
    std::vector<std::string> words;
    std::ranges::transform(levels, std::back_inserter(words), [](double level) {
        return level > kNoLight ? fmt::format("{:.3g}", level) : "none";
    });
    return levels.empty()                         ? ""
           : std::ranges::max(levels) <= kNoLight ? "none"
                                                  : join(words) + " dBm" + bounds_text(bounds);
}

/// The last day, and the earlier one that is nearest to a week ago.
std::string days_text(LinkPast past) {
    const auto days = past.known ? std::span(past.known->link->days) : std::span<const health::Day>();
    const auto text = [&](const health::Day& day) {
        const std::int64_t age = past.days_ago(day);
        return ratio_text(day.raw()) + (age <= 0   ? " today"
                                        : age == 7 ? " a week ago"
                                                   : " " + counted(age, "day") + " ago");
    };
    if (days.size() < 2)
        return days.empty() ? "" : text(days.back());
    const auto from_a_week = [&](const health::Day& day) { return std::abs(past.days_ago(day) - 7); };
    return text(days.back()) + "; " + text(std::ranges::min(days.first(days.size() - 1), {}, from_a_week));
}

std::string histogram_text(const std::vector<Signal::Bin>& bins) {
    std::vector<std::string> words;
    for (const Signal::Bin& bin : bins)
        if (bin.codewords != 0)
            words.push_back(fmt::format("{}{}: {}", bin.low,
                                        bin.low == bin.high ? "" : fmt::format("-{}", bin.high),
                                        human(static_cast<double>(bin.codewords))));
    return words.empty() ? "" : "codewords by bad symbols, " + join(words);
}

std::string share_text(const std::optional<Pause::Share>& paused, std::string_view what) {
    return !paused ? ""
                   : fmt::format("{} {} of the time{}", what, percent(paused->share),
                                 paused->priority ? fmt::format(" on priority {}", *paused->priority) : "");
}

/// An Ethernet port's counters of pause and of errors that are not 0, since its driver began to count.
std::string ethernet_totals(const PortRecord& port) {
    std::vector<std::string> words;
    for (const Value* value : port.values())
        if (value->number != 0 &&
            (value->id->name.starts_with("pause_") || value->id->group == Group::netdev))
            words.push_back(fmt::format("{} {}", value->id->name, exact_cell(total(*value))));
    return join(words);
}

std::vector<std::string> warnings_of(const LinkReport& link, LinkPast past = {}) {
    std::vector<std::string> warnings;
    // A state knows better than the average since the clear what the link has done of late.
    const auto add_recent = [&](health::Event::Kind kind) {
        const auto events = past.known ? health::recent_events(*past.known, kind, past.time)
                                       : std::vector<const health::Event*>();
        std::ranges::transform(events, std::back_inserter(warnings), &health::Event::message);
        return !events.empty();
    };
    const bool knows_signal =
        add_recent(health::Event::Kind::signal) || (past.known && link.signal.since_clear);
    const bool knows_pause = add_recent(health::Event::Kind::paused);
    for (const auto& complaints : {health::signal_complaints(knows_signal ? Signal() : link.signal, {}),
                                   health::cable_complaints(link.port),
                                   health::pause_complaints(knows_pause ? Pause() : link.pause),
                                   {{"", health::pcie_complaint(link.port, past.known)}}})
        std::ranges::transform(complaints, std::back_inserter(warnings), &health::Complaint::message);
    std::erase(warnings, "");
    return warnings;
}

bool is_dead_cable(const PortRecord& port) {
    return port.link.down() && !is_unused(port);
}

std::string ratio_cell(const std::optional<Ratio>& ratio) {
    std::string text = ratio ? ratio_text(*ratio) : "-";
    return text.starts_with("below ") ? text.replace(0, 6, "<") : text;
}

} // namespace

std::vector<LinkLine> link_lines(const LinkReport& health, LinkPast past) {
    const PortRecord& port = health.port;
    const Physical& physical = *port.physical;
    const Signal& signal = health.signal;
    std::vector<LinkLine> lines;
    const auto add = [&](std::string_view label, std::string text) {
        if (!text.empty())
            lines.push_back({std::string(label), std::move(text)});
    };

    if (signal.seconds)
        add("counted", (signal.since_clear ? "in the " : "in ") + seconds_text(*signal.seconds) +
                           (signal.since_clear ? " since the counters were cleared" : ""));
    add("raw BER", signal.raw ? ratio_text(*signal.raw) : "");
    add("by day", days_text(past));
    std::vector<std::string> lanes;
    std::ranges::transform(signal.lanes, std::back_inserter(lanes),
                           [](const Ratio& lane) { return ratio_text(lane); });
    add("by lane", join(lanes));
    add("after FEC", join_known({named_ratio("effective BER", signal.effective),
                                 named_ratio("symbol BER", signal.symbol)}));
    add("FEC", join_known({physical.fec, histogram_text(signal.histogram)}, "; "));
    add("codewords",
        join_known({named_ratio("resent", signal.resent), named_ratio("rejected", signal.rejected)}));
    add("advice", physical.advice_code > 0U && physical.advice_code != 1023U ? physical.advice : "");

    const CableModule& cable = physical.cable;
    add("cable", join_known({cable.kind, join_known({cable.vendor, cable.part}, " "),
                             cable.serial.empty() ? "" : "serial " + cable.serial}));
    if (const auto celsius = port.level(kCelsius))
        add("heat", fmt::format("{:.3g} C{}", *celsius, bounds_text(cable.celsius)));
    add("rx light", light_text(port.lane_levels(kRxLight), cable.rx_dbm));
    add("tx light", light_text(port.lane_levels(kTxLight), cable.tx_dbm));
    add("last down", last_down_text(physical.last_down));
    if (const auto& pcie = physical.pcie)
        add("PCIe", pcie_text(pcie->lanes, pcie->gt_per_second) +
                        fmt::format(" ({:.0f} Gb/s)", pcie->bits_per_second() / 1e9) +
                        (!pcie->best_lanes  ? "; what the slot offers is unknown"
                         : pcie->degraded() ? ""
                                            : ", the most that both ends offer"));
    add("pause", join_known({share_text(health.pause.shares[0], "was paused"),
                             share_text(health.pause.shares[1], "paused its peer"),
                             health.pause.storms ? counted(*health.pause.storms, "storm") : ""}));
    add("totals", ethernet_totals(port));

    for (std::string& warning : warnings_of(health, past))
        add(kWarnLabel, std::move(warning));
    for (const Problem& problem : physical.absent)
        add(kAbsentLabel, problem.what + ": " + problem.message);
    add(kAbsentLabel, signal.why_not.empty() ? "" : "bit error rates: " + std::string(signal.why_not));
    add(kAbsentLabel,
        health.pause.why_not.empty() ? "" : "time paused: " + std::string(health.pause.why_not));
    return lines;
}

std::string link_text(const PortRecord& port, const std::vector<LinkLine>& lines) {
    std::string text = printable(port_label(port) + (port.peer ? " - " + port_label(*port.peer) : "") + "  " +
                                 identity_text(port)) +
                       "\n";
    for (const LinkLine& line : lines)
        text += fmt::format("  {:<10} {}\n", line.label, printable(line.text));
    return text;
}

void rank_by_signal(Report& report) {
    // Each ratio counts as a share of its own limit.
    using Rank = std::pair<bool, std::optional<double>>;
    std::unordered_map<const PortRecord*, Rank> ranks;
    for (const Report::Row& row : report.rows) {
        const LinkReport link(row);
        const auto share = [](const std::optional<Ratio>& ratio, double limit) {
            return ratio.value_or(Ratio()).value() / limit;
        };
        Rank& rank = ranks[row.port] = {!warnings_of(link).empty() || is_dead_cable(*row.port), {}};
        if (link.signal.seconds)
            rank.second = std::max({share(link.signal.symbol, health::kMaxResidualBer),
                                    share(link.signal.effective, health::kMaxResidualBer),
                                    share(link.signal.raw, health::kMaxRawBer)});
        for (const Ratio& lane : link.signal.lanes)
            rank.second = std::max<std::optional<double>>(rank.second, share(lane, health::kMaxRawBer));
    }
    std::ranges::stable_sort(report.rows, std::greater(),
                             [&](const Report::Row& row) { return ranks[row.port]; });
}

std::string signal_ranking_text(const Report& report, size_t maximum) {
    Table table({"PORT", ">RAW", ">EFFECTIVE", ">SYMBOL", ">OVER", "SERIAL", "NOTE"});
    const auto add = [&](const Report::Row& row, const char* indent) {
        const PortRecord& port = *row.port;
        const LinkReport health(row);
        const Signal& signal = health.signal;
        std::vector<std::string> notes = warnings_of(health);
        if (!port.link.active())
            notes.insert(notes.begin(),
                         join_known({state_text(port), last_down_text(port.physical->last_down)}, " "));
        if (!signal.seconds)
            notes.push_back(!port.physical ? "it does not answer"
                            : !signal.why_not.empty() || port.physical->absent.empty()
                                ? std::string(signal.why_not)
                                : port.physical->absent.front().message);
        const std::string& serial = port.physical->cable.serial;
        table.add({indent + port_label(port), ratio_cell(signal.raw), ratio_cell(signal.effective),
                   ratio_cell(signal.symbol), signal.seconds ? seconds_text(*signal.seconds) : "-",
                   serial.empty() ? "-" : serial, join_known(std::move(notes), "; ")});
    };
    const std::vector<Cable> all = cables(report);
    const size_t links = all.size();
    for (const Cable& cable : std::span(all).first(std::min(links, maximum))) {
        add(*cable.near, "");
        if (cable.far)
            add(*cable.far, "  ");
    }
    const auto down =
        std::ranges::count_if(all, [](const Cable& cable) { return is_dead_cable(*cable.near->port); });
    const auto unread = std::ranges::count_if(report.rows, [](const Report::Row& row) {
        return !row.port->link.down() && !LinkReport(row).signal.seconds;
    });
    return table.text() +
           fmt::format(
               "\n{} of {}, the worst first; {} past a limit{}. Each end counts what it receives.\n{}",
               std::min(links, maximum), counted(links, "link"),
               std::ranges::count_if(
                   all, [](const Cable& cable) { return !warnings_of(LinkReport(*cable.near)).empty(); }),
               down == 0 ? "" : fmt::format(", and {} down", down),
               unread == 0 ? "" : fmt::format("No ratio could be read of {}.\n", counted(unread, "port")));
}

} // namespace ibpma::cli
