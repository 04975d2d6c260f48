// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/ranking.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "model/counter_table.hpp"
#include "model/words.hpp"
#include "output/table.hpp"
#include "output/text.hpp"

namespace ibpma::cli {
namespace {

using Row = Report::Row;

/// A figure that may be only a lower bound.
struct Amount {
    std::optional<double> value;
    bool at_least = false;
    bool stuck = false; // a counter behind it is saturated

    std::string text(std::string_view unit = {}) const {
        return value ? (at_least ? ">=" : "") + human(*value, unit) : stuck ? "stuck" : "-";
    }
};

Amount wait_of(const Row& row) {
    const Counter* wait = row.port->find(kXmitWait);
    if (!wait)
        return {};
    if (row.interval)
        return {row.interval->per_second(*wait), false, wait->saturated};
    return {static_cast<double>(wait->value), wait->saturated, wait->saturated};
}

Amount errors_of(const Row& row) {
    Amount amount;
    for (const Counter& counter : row.port->counters) {
        if (const PmaCounter* kind = find_pma_counter(counter.name); kind && kind->is_error()) {
            amount.value = amount.value.value_or(0) + static_cast<double>(counter.value);
            amount.at_least = amount.stuck = amount.stuck || counter.saturated;
        }
    }
    if (!row.interval)
        return amount;
    const auto fresh = row.interval->new_errors();
    if (!fresh)
        return {std::nullopt, false, amount.stuck};
    return {static_cast<double>(fresh->count), !fresh->complete, amount.stuck};
}

Amount traffic_of(const Row& row, Traffic traffic) {
    const auto terms = traffic_terms(*row.port, traffic);
    if (!terms)
        return {};
    const bool stuck = terms->any(&Counter::saturated);
    if (row.interval)
        return {row.interval->per_second(traffic), false, stuck};
    return {static_cast<double>(terms->total()), stuck, stuck};
}

Amount utilization_of(const Row& row, Traffic traffic = Traffic::tx_bytes) {
    return {row.interval ? row.interval->utilization(traffic) : std::nullopt, false,
            traffic_of(row, traffic).stuck};
}

Amount amount_of(const Row& row, RankBy key) {
    return key == RankBy::wait ? wait_of(row) : key == RankBy::errors ? errors_of(row) : utilization_of(row);
}

std::string_view key_name(RankBy key, bool rates) {
    if (key == RankBy::utilization)
        return "utilization";
    if (key == RankBy::wait)
        return rates ? "wait per second" : "total wait";
    return rates ? "new errors" : "total errors";
}

using PortKey = std::pair<std::uint64_t, unsigned>;

PortKey key_of(const PortRecord& port) {
    return {port.guid.value_or(0), port.port};
}

std::optional<PortKey> peer_key_of(const PortRecord& port) {
    return port.peer ? std::optional(PortKey(port.peer->guid.value_or(0), port.peer->port)) : std::nullopt;
}

std::vector<std::string> link_cells(const Row& near, const Row* far) {
    const PortRecord& port = *near.port;
    const std::string_view unit = near.interval ? "B/s" : "B";
    std::vector<std::string> cells{port_label(port), port.lid ? std::to_string(*port.lid) : "-",
                                   port.peer ? peer_label(*port.peer) : "-", link_rate_text(port)};
    for (const Traffic traffic : {Traffic::tx_bytes, Traffic::rx_bytes}) {
        cells.push_back(traffic_of(near, traffic).text(unit));
        if (near.interval)
            cells.push_back(percent(utilization_of(near, traffic).value));
    }
    for (const auto figure : {wait_of, errors_of}) {
        cells.push_back(figure(near).text());
        cells.push_back(far ? figure(*far).text() : "-");
    }
    return cells;
}

/// A port that cannot be ranked may be the worst of all, so it must not just sink out of sight.
std::string blind_spots(const Report& report, RankBy key) {
    constexpr size_t most_named = 8;
    std::vector<std::string> stuck;
    std::vector<std::string> unknown;
    for (const Row& row : report.rows) {
        const Amount amount = amount_of(row, key);
        if (amount.stuck)
            stuck.push_back(port_label(*row.port));
        else if (!amount.value && row.port->errors.empty())
            unknown.push_back(port_label(*row.port));
    }
    std::string text;
    const auto list = [&](std::vector<std::string>& ports, std::string_view heading) {
        if (const size_t count = ports.size(); count > most_named) {
            ports.resize(most_named);
            ports.back() += fmt::format(" and {} more", count - most_named);
        }
        if (!ports.empty())
            text += printable(fmt::format("{}: {}", heading, join(ports))) + "\n";
    };
    list(stuck, "Saturated, so perhaps worse than shown, until 'ibpma reset' clears the counter");
    list(unknown, fmt::format("Not ranked, for lack of a figure for {}", key_name(key, report.with_rates)));
    return text;
}

} // namespace

RankBy parse_rank(std::string_view text) {
    const std::string word = fold_name(trim(text));
    if (word == "wait" || word == "xmitwait" || word == "portxmitwait")
        return RankBy::wait;
    if (word == "utilization" || word == "utilisation" || word == "util")
        return RankBy::utilization;
    if (word == "errors" || word == "error")
        return RankBy::errors;
    throw Error(std::errc::invalid_argument,
                fmt::format("--sort: '{}' is not wait, utilization or errors", text));
}

void rank(Report& report, RankBy key) {
    std::vector<std::pair<double, size_t>> order;
    order.reserve(report.rows.size());
    for (const Row& row : report.rows)
        order.emplace_back(-amount_of(row, key).value.value_or(-1), order.size());
    std::ranges::sort(order);
    std::vector<Row> rows;
    rows.reserve(order.size());
    for (const auto& place : order)
        rows.push_back(std::move(report.rows[place.second]));
    report.rows = std::move(rows);
}

std::string ranking_text(const Report& report, RankBy key, size_t most) {
    std::map<PortKey, const Row*> rows;
    for (const Row& row : report.rows)
        rows.emplace(key_of(*row.port), &row);

    Table table(report.with_rates
                    ? std::vector<std::string>{"PORT", ">LID", "PEER", ">LINK", ">TX", ">TX-USE", ">RX",
                                               ">RX-USE", ">WAIT/s", ">PEER-WAIT/s", ">ERRORS",
                                               ">PEER-ERRORS"}
                    : std::vector<std::string>{"PORT", ">LID", "PEER", ">LINK", ">TX", ">RX", ">WAIT",
                                               ">PEER-WAIT", ">ERRORS", ">PEER-ERRORS"});
    std::set<const Row*> far_ends;
    size_t links = 0;
    for (const Row& row : report.rows) {
        if (far_ends.contains(&row))
            continue;
        const auto peer = peer_key_of(*row.port);
        const Row* far = peer && rows.contains(*peer) ? rows.at(*peer) : nullptr;
        far_ends.insert(far);
        if (++links <= most)
            table.add(link_cells(row, far));
    }
    return fmt::format("{}\n{} of {} links, by {}{}.\n{}", table.text(), std::min(links, most), links,
                       key_name(key, report.with_rates),
                       report.with_rates ? "" : " since each counter was last reset; -i 1s gives rates",
                       blind_spots(report, key));
}

} // namespace ibpma::cli
