// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/ranking.hpp"

#include <algorithm>
#include <limits>

#include "model/graph.hpp"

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
    const Value* wait = row.port->find(kXmitWait);
    if (!wait)
        return {};
    return row.interval ? Amount<double>{row.interval->per_second(kXmitWait), false, wait->saturated}
                        : total(*wait).real();
}

void rank(Report& report, RankBy key) {
    const PortRecord* const first = report.record->ports.data();
    std::vector<double> scores(report.record->ports.size());
    for (const Report::Row& row : report.rows) {
        const Amount<double> amount = score(row, key);
        const Link& link = row.port->link;
        const bool in_trouble = amount.stuck || (row.port->peer && link.state && !link.active());
        const double least = in_trouble ? std::numeric_limits<double>::min() : -1;
        scores[row.port - first] = std::max(amount.value.value_or(-1), least);
    }
    std::ranges::sort(report.rows, {},
                      [&](const Report::Row& row) { return std::pair(-scores[row.port - first], row.port); });
}

std::vector<Cable> cables(const Report& report) {
    const Graph graph(ports_of(report.rows, &Report::Row::port));

    std::vector<Cable> all;
    std::vector<bool> is_far_end(report.rows.size());
    for (size_t index = 0; index < report.rows.size(); ++index) {
        if (is_far_end[index] || is_unused(*report.rows[index].port))
            continue;
        const auto far = graph.peer(index);
        all.push_back({&report.rows[index], far ? &report.rows[*far] : nullptr});
        is_far_end[far.value_or(index)] = true;
    }
    return all;
}

} // namespace ibpma
