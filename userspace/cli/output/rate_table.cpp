// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "output/rate_table.hpp"

#include <algorithm>

#include "model/counter_table.hpp"
#include "output/cells.hpp"
#include "output/text.hpp"

namespace ibpma::cli {
namespace {

constexpr size_t kRowsBetweenHeadings = 22;

Table make_table(RateTable::Rows rows) {
    if (rows != RateTable::Rows::ports) {
        Table table({"TIME(UTC)", "PORT", "COUNTER", ">INCREASE", ">PER-SECOND", "NOTE"});
        table.widen(3, 12);
        return table;
    }
    Table table({"TIME(UTC)", "PORT", ">RX", ">TX", ">RX-USE", ">TX-USE", ">RX-PKT/s", ">TX-PKT/s", ">WAIT/s",
                 ">ERRORS", "NOTE"});
    for (const size_t column : {2U, 3U})
        table.widen(column, std::string_view("12.5 GB/s").size());
    return table;
}

} // namespace

RateTable::RateTable(Rows rows, bool with_milliseconds)
    : rows_(rows), with_milliseconds_(with_milliseconds), table_(make_table(rows)) {}

void RateTable::add_port(const std::string& time, const Interval& interval) {
    table_.add(
        {time, port_label(interval.port()), human(interval.per_second(Traffic::rx_bytes), "B/s"),
         human(interval.per_second(Traffic::tx_bytes), "B/s"),
         percent(interval.utilization(Traffic::rx_bytes)), percent(interval.utilization(Traffic::tx_bytes)),
         human(interval.per_second(Traffic::rx_packets)), human(interval.per_second(Traffic::tx_packets)),
         human(interval.per_second(kXmitWait)), new_errors_text(interval.new_errors()), rate_note(interval)});
}

void RateTable::add_counters(const std::string& time, const Interval& interval) {
    for (const Counter& counter : interval.port().counters) {
        if (rows_ == Rows::lanes && !parse_lane(counter.name))
            continue;
        const auto increase = interval.increase(counter);
        table_.add({time, port_label(interval.port()), counter.name,
                    increase ? std::to_string(*increase) : "-", human(interval.per_second(counter)),
                    why_no_rate(interval, counter)});
    }
}

std::string RateTable::text(const Record& record, const std::vector<Interval>& intervals) {
    const std::string stamp = utc_text(record.time);
    const std::string time = stamp.substr(stamp.find('T') + 1, with_milliseconds_ ? 12 : 8);
    table_.clear();
    for (const Interval& interval : intervals) {
        if (rows_ == Rows::ports)
            add_port(time, interval);
        else
            add_counters(time, interval);
    }
    if (table_.empty())
        return "";

    const bool with_heading = rows_until_heading_ == 0;
    std::string text = table_.text(with_heading);
    if (with_heading)
        rows_until_heading_ = kRowsBetweenHeadings;
    rows_until_heading_ -= std::min<size_t>(rows_until_heading_, std::ranges::count(text, '\n'));
    return text;
}

} // namespace ibpma::cli
