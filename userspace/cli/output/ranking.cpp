// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The links of a fabric as a table, the worst first.
#include <fmt/format.h>

#include <algorithm>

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
    return !port.link.state || port.link.active() ? link_rate_text(port)
                                                  : std::string(state_name(port.link.state));
}

std::vector<std::string> link_cells(const Cable& link, bool with_shares) {
    const Report::Row& near = *link.near;
    const PortRecord& port = *near.port;
    std::vector<std::string> cells{port_label(port), port.lid ? std::to_string(*port.lid) : "-",
                                   port.peer ? port_label(*port.peer) : "-", link_cell(port)};
    for (const Traffic traffic : {Traffic::tx_bytes, Traffic::rx_bytes}) {
        cells.push_back(score_cell(score(near, traffic), near.interval ? "B/s" : "B"));
        if (near.interval)
            cells.push_back(percent(near.interval->utilization(traffic)));
    }
    for (const RankBy key : {RankBy::wait, RankBy::errors}) {
        cells.push_back(score_cell(score(near, key)));
        cells.push_back(link.far ? score_cell(score(*link.far, key)) : "-");
    }
    if (with_shares)
        for (const Report::Row* end : {link.near, link.far})
            cells.push_back(percent(end && end->interval ? end->interval->wait_share() : std::nullopt));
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
        return ports.empty() ? "" : printable(heading + ": " + join_some(ports, max_named)) + "\n";
    };
    return line(stuck, "Saturated, so perhaps worse than shown, until 'ibpma reset' clears the counter") +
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

std::string ranking_text(const Report& report, RankBy key, size_t maximum) {
    std::vector<std::string> headings{"PORT", ">LID",  "PEER",       ">LINK",   ">TX",
                                      ">RX",  ">WAIT", ">PEER-WAIT", ">ERRORS", ">PEER-ERRORS"};
    if (report.with_rates)
        headings = {"PORT", ">LID",    "PEER",    ">LINK",        ">TX",     ">TX-USE",
                    ">RX",  ">RX-USE", ">WAIT/s", ">PEER-WAIT/s", ">ERRORS", ">PEER-ERRORS"};
    const bool with_shares =
        report.with_rates && std::ranges::any_of(report.record->ports, [](const PortRecord& port) {
            return port.link.bytes_per_wait_tick.has_value();
        });
    if (with_shares)
        headings.insert(headings.end(), {">WAITING", ">PEER-WAITING"});
    Table table(headings);
    const std::vector<Cable> all = cables(report);
    const size_t shown = std::min(all.size(), maximum);
    for (size_t index = 0; index < shown; ++index)
        table.add(link_cells(all[index], with_shares));
    return fmt::format("{}\n{} of {} links, by {}{}.\n{}{}", table.text(), shown, all.size(),
                       key_name(key, report.with_rates),
                       report.with_rates ? "" : " since each counter was last reset; -i 1s gives rates",
                       blind_spots(report, key), via_text(*report.record));
}

} // namespace ibpma::cli
