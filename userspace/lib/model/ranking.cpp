// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/ranking.hpp"

#include <algorithm>
#include <map>

namespace ibpma {

Amount<double> score(const Report::Row& row, Traffic traffic) {
    const Amount<double> sum = total(*row.port, traffic).real();
    return row.interval ? Amount<double>{row.interval->per_second(traffic), false, sum.stuck} : sum;
}

Amount<double> score(const Report::Row& row, RankBy key) {
    if (key == RankBy::utilization)
        return {row.interval ? row.interval->utilization(Traffic::tx_bytes) : std::nullopt, false,
                total(*row.port, Traffic::tx_bytes).stuck};
    if (key == RankBy::errors)
        return (row.interval ? row.interval->increase(Group::error) : total(*row.port, Group::error)).real();
    const Counter* wait = row.port->find(kXmitWait);
    if (!wait)
        return {};
    return row.interval ? Amount<double>{row.interval->per_second(*wait), false, wait->saturated}
                        : total(*wait).real();
}

void rank(Report& report, RankBy key) {
    std::vector<std::pair<double, size_t>> order;
    order.reserve(report.rows.size());
    for (const Report::Row& row : report.rows)
        order.emplace_back(-score(row, key).value.value_or(-1), order.size());
    std::ranges::sort(order);
    std::vector<Report::Row> rows;
    rows.reserve(order.size());
    for (const auto& place : order)
        rows.push_back(std::move(report.rows[place.second]));
    report.rows = std::move(rows);
}

std::vector<Link> links(const Report& report) {
    std::map<std::pair<std::uint64_t, unsigned>, const Report::Row*> rows;
    for (const Report::Row& row : report.rows)
        rows.emplace(std::pair(row.port->guid.value_or(0), row.port->port), &row);

    std::vector<Link> all;
    std::vector<bool> is_far_end(report.rows.size());
    for (const Report::Row& row : report.rows) {
        if (is_far_end[&row - report.rows.data()])
            continue;
        const std::optional<Peer>& peer = row.port->peer;
        const auto far = peer ? rows.find({peer->guid.value_or(0), peer->port}) : rows.end();
        all.push_back({&row, far == rows.end() ? nullptr : far->second});
        if (all.back().far)
            is_far_end[all.back().far - report.rows.data()] = true;
    }
    return all;
}

} // namespace ibpma
