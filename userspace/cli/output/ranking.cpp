// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The links of a fabric as a table, the worst first.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "model/words.hpp"
#include "output/tables.hpp"

namespace ibpma::cli {
namespace {

std::string_view key_name(RankBy key, bool rates) {
    if (key == RankBy::utilization)
        return "utilization";
    if (key == RankBy::wait)
        return rates ? "wait per second" : "total wait";
    return rates ? "new errors" : "total errors";
}

std::string score_cell(const Amount<double>& amount, std::string_view unit = {}) {
    return !amount.value && amount.stuck ? "stuck" : cell(amount, unit);
}

std::string link_cell(const PortRecord& port) {
    if (!port.link.state || port.link.active())
        return link_rate_text(port);
    return (port.link.rate ? link_rate_text(port) + " " : "") + std::string(state_name(port.link.state));
}

/// A share of the link's capacity where the tick is known, and else ticks.
std::string wait_cell(const Report::Row& row) {
    const auto share = row.interval ? row.interval->wait_share() : std::nullopt;
    const Amount<double> ticks = score(row, RankBy::wait);
    return share ? percent(share) : score_cell(ticks) + (row.interval && ticks.value > 0 ? "/s" : "");
}

/// Adds the counters behind the port's errors, on as many rows as they need.
void add_errors(Table& table, const Report::Row& row, size_t width) {
    std::string line;
    const std::vector<const Value*> values = row.port->values();
    for (size_t index = 0; index < values.size(); ++index) {
        const Value* value = values[index];
        const Count count = row.interval ? row.interval->steps()[index].rise() : total(*value);
        if (value->id->group != Group::error || count.value.value_or(0) == 0)
            continue;
        const std::string item = value->id->name + " " + exact_cell(count);
        if (!line.empty() && line.size() + 2 + item.size() > width)
            table.add({port_label(*row.port), std::exchange(line, {})});
        line.append(line.empty() ? "" : ", ").append(item);
    }
    if (!line.empty())
        table.add({port_label(*row.port), line});
}

std::string errors_text(std::span<const Cable> links, bool with_rates) {
    std::vector<const Report::Row*> ends;
    size_t longest_label = 0;
    for (const Cable& link : links) {
        for (const Report::Row* end : {link.near, link.far}) {
            if (end && score(*end, RankBy::errors).value > 0) {
                ends.push_back(end);
                longest_label = std::max(longest_label, printable(port_label(*end->port)).size());
            }
        }
    }
    Table table({"PORT", with_rates ? "NEW ERRORS" : "ERRORS"});
    for (const Report::Row* end : ends)
        add_errors(table, *end, kTableWidth - std::min(longest_label + 2, kTableWidth));
    return table.empty() ? "" : table.text() + "\n";
}

std::vector<std::string> link_cells(const Cable& link) {
    const Report::Row& near = *link.near;
    const PortRecord& port = *near.port;
    std::vector<std::string> cells{port_label(port), port.lid ? std::to_string(*port.lid) : "-",
                                   port.peer ? port_label(*port.peer) : "-", link_cell(port)};
    for (const Traffic traffic : {Traffic::tx_bytes, Traffic::rx_bytes}) {
        cells.push_back(score_cell(score(near, traffic), near.interval ? "B/s" : "B"));
        if (near.interval)
            cells.push_back(percent(near.interval->utilization(traffic)));
    }
    cells.insert(cells.end(), {wait_cell(near), link.far ? wait_cell(*link.far) : "-",
                               score_cell(score(near, RankBy::errors)),
                               link.far ? score_cell(score(*link.far, RankBy::errors)) : "-"});
    return cells;
}

/// Names the ports that cannot be ranked, because one of them may be the worst of all.
std::string blind_spots(const Report& report, RankBy key) {
    constexpr size_t max_named = 8;
    std::vector<std::string> stuck;
    std::vector<std::string> unknown;
    for (const Report::Row& row : report.rows) {
        const Amount<double> amount = score(row, key);
        if (amount.stuck)
            stuck.push_back(port_label(*row.port));
        else if (!amount.value && !row.port->has_read_errors() && !row.port->link.down())
            unknown.push_back(port_label(*row.port));
    }
    const auto line = [](const std::vector<std::string>& ports, const std::string& heading) {
        std::string text;
        for (size_t named = max_named; named > 0 && (text.empty() || text.size() > kTableWidth); --named)
            text = printable(heading + ": " + join_some(ports, named));
        return ports.empty() ? "" : text + "\n";
    };
    return line(stuck, "Stuck, so perhaps worse than shown, until 'ibpma reset --fabric --saturated'") +
           line(unknown,
                fmt::format("Not ranked, for lack of a figure for {}", key_name(key, report.with_rates)));
}

} // namespace

std::string via_text(const Record& record) {
    return record.scope.via.empty() ? "" : "\nAsked from " + printable(record.scope.via) + ".\n";
}

std::string wait_shares_text(const Report& report) {
    std::vector<std::string> shares;
    for (const Report::Row& row : report.rows)
        if (const auto share = row.interval ? row.interval->wait_share() : std::nullopt; share > 0)
            shares.push_back(fmt::format("{} lost {} of its capacity to waiting",
                                         printable(port_label(*row.port)), percent(share)));
    return shares.empty() ? "" : join(shares, "\n") + "\n";
}

std::string links_text(std::span<const Cable> links, bool with_rates, size_t width) {
    std::vector<std::string> headings{"PORT", ">LID",  "PEER",       ">LINK",   ">TX",
                                      ">RX",  ">WAIT", ">PEER-WAIT", ">ERRORS", ">PEER-ERRORS"};
    if (with_rates) {
        headings.insert(std::ranges::find(headings, ">RX"), ">TX-USE");
        headings.insert(std::ranges::find(headings, ">WAIT"), ">RX-USE");
    }
    Table table(headings);
    for (const Cable& link : links)
        table.add(link_cells(link));
    const bool all_active =
        std::ranges::all_of(links, [](const Cable& link) { return link.near->port->link.active(); });
    table.fit(width, {"LID", "RX", "TX", all_active ? "LINK" : "", "RX-USE", "TX-USE"});
    return table.text();
}

std::string ranking_text(const Report& report, RankBy key, size_t maximum) {
    const std::vector<Cable> all = cables(report);
    const auto shown = std::span(all).first(std::min(all.size(), maximum));
    return fmt::format(
        "{}\n{}{} of {} links, by {}{}.\n{}{}", links_text(shown, report.with_rates, kTableWidth),
        errors_text(shown, report.with_rates), shown.size(), all.size(), key_name(key, report.with_rates),
        report.with_rates ? "" : " since each counter was last reset; -i 1s gives rates",
        blind_spots(report, key), via_text(*report.record));
}

} // namespace ibpma::cli
