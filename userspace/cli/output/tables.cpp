// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "output/tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "model/link.hpp"
#include "model/words.hpp"

namespace ibpma::cli {
namespace {

constexpr size_t kRowsBetweenHeadings = 22;

std::string or_dash(std::string_view text) {
    return text.empty() ? "-" : std::string(text);
}

template <class What>
std::string total_cell(const PortRecord& port, What what, std::string_view unit = {}) {
    return cell(total(port, what).real(), unit);
}

/// To the digits that human() shows, since a lower bound that was rounded up would be false.
double rounded_down(double amount) {
    double step = 1;
    while (amount >= 1000 * step)
        step *= 10;
    const double parts = amount < 10 ? 100 : amount < 100 ? 10 : 1;
    return std::floor(amount * parts / step) * step / parts;
}

std::string marks_text(const Value& value) {
    std::vector<std::string_view> names;
    for (const Mark& mark : kMarks)
        if (value.*mark.flag)
            names.push_back(mark.name);
    return join(names);
}

/// Whether a table needs a column for loss, because InfiniBand's errors say little of one of its ports.
bool shows_loss(const Record& record) {
    return std::ranges::any_of(record.ports,
                               [](const PortRecord& port) { return !is_infiniband(port.link_layer()); });
}

/// Adds a cell before the last `from_end` cells of a row, if the table has that column.
std::vector<std::string> with_cell(std::vector<std::string> cells, bool wanted, std::string cell,
                                   std::ptrdiff_t from_end = 0) {
    if (wanted)
        cells.insert(cells.end() - from_end, std::move(cell));
    return cells;
}

bool is_sign_of_trouble(const Value& value) {
    const Group group = value.id->group;
    return value.number != 0 && (group == Group::error || symptom_of(group));
}

std::string symptom_words(const Value& value) {
    const Symptom* symptom = symptom_of(value.id->group);
    return symptom && value.number != 0 ? std::string(symptom->words) : "";
}

bool has_symptom(const Record& record) {
    return std::ranges::any_of(record.ports, [](const PortRecord& port) {
        return std::ranges::any_of(port.values(),
                                   [](const Value* value) { return !symptom_words(*value).empty(); });
    });
}

std::string plane_text(const std::string& parent) {
    return "plane of " + (parent.empty() ? "another port" : parent);
}

std::string planes_text(const Record& record) {
    std::string text;
    std::string_view last_device;
    for (const PortRecord& port : record.ports)
        if (port.plane_of() && std::exchange(last_device, port.node->name) != port.node->name)
            text += printable(fmt::format("{}: each port is a {}, which counts its traffic too",
                                          port.node->name, plane_text(*port.plane_of()))) +
                    "\n";
    return text;
}

std::string ports_table(const Record& record) {
    const bool with_peers =
        std::ranges::any_of(record.ports, [](const PortRecord& p) { return p.peer.has_value(); });
    const std::vector<std::string> headings{"PORT",     "STATE",    ">LINK", ">RX",     ">TX",
                                            ">RX-PKTS", ">TX-PKTS", ">WAIT", ">ERRORS", "SOURCE"};
    const bool with_loss = shows_loss(record);
    Table table(with_cell(with_cell(headings, with_loss, ">LOSS", 1), with_peers, "PEER"));
    for (const PortRecord& port : record.ports)
        table.add(
            with_cell({row_label(port), or_dash(state_text(port)), link_rate_text(port),
                       total_cell(port, Traffic::rx_bytes, "B"), total_cell(port, Traffic::tx_bytes, "B"),
                       total_cell(port, Traffic::rx_packets), total_cell(port, Traffic::tx_packets),
                       total_cell(port, Group::wait), total_cell(port, Group::error),
                       or_dash(source_name(port)), port.peer ? port_label(*port.peer) : "-"},
                      with_loss, total_cell(port, Group::loss), 2));
    if (record.scope.fabric)
        table.fit(kTableWidth, {"SOURCE", "RX-PKTS", "TX-PKTS"});
    return table.text();
}

bool listed(const Value& value, Listed listing) {
    return listing == Listed::all || (listing == Listed::lanes && value.id->origin == Origin::lane) ||
           !marks_text(value).empty() || is_sign_of_trouble(value);
}

std::string legend(const Record& record) {
    constexpr std::array<std::string_view, kMarks.size()> meanings{
        "stuck at its hardware maximum; the true count is at least this (>=)",
        "its last query failed; this is the last value known (?)",
        "it has lost counts; the true count is at least this (>=)"};
    std::string text;
    for (size_t i = 0; i < kMarks.size(); ++i)
        if (std::ranges::any_of(record.ports, [&](const PortRecord& port) {
                return !marked_counters(port, kMarks[i].flag).empty();
            }))
            text += fmt::format("{}: {}\n", kMarks[i].name, meanings[i]);
    return text;
}

std::string counters_table(const Record& record, Listed listing) {
    Table table(with_cell({"PORT", "COUNTER", ">VALUE", "SOURCE", "MARK"}, has_symptom(record), "SIGN-OF"));
    for (const PortRecord& port : record.ports)
        for (const Block& block : port.blocks)
            for (const Value& value : block.values)
                if (listed(value, listing))
                    table.add({port_label(port), value.id->name, std::to_string(value.number),
                               std::string(to_string(block.source)), marks_text(value),
                               symptom_words(value)});
    return table.empty() ? "" : table.text();
}

Table make_table(RateTable::Rows rows, bool with_loss) {
    if (rows != RateTable::Rows::ports) {
        Table table({"TIME(UTC)", "PORT", "COUNTER", ">INCREASE", ">PER-SECOND", "NOTE"});
        table.widen(3, 12);
        return table;
    }
    Table table(with_cell({"TIME(UTC)", "PORT", ">RX", ">TX", ">RX-USE", ">TX-USE", ">RX-PKT/s", ">TX-PKT/s",
                           ">WAIT/s", ">ERRORS", "NOTE"},
                          with_loss, ">LOSS", 1));
    for (const size_t column : {2U, 3U})
        table.widen(column, std::string_view("12.5 GB/s").size());
    return table;
}

} // namespace

std::string cell(const Amount<double>& amount, std::string_view unit) {
    if (!amount.value)
        return "-";
    return (amount.at_least ? ">=" + human(rounded_down(*amount.value), unit) : human(*amount.value, unit)) +
           (amount.stale ? "?" : "");
}

std::string cell(std::optional<double> number, std::string_view unit) {
    return cell(Amount<double>{number}, unit);
}

std::string exact_cell(const Count& count) {
    return count.value ? fmt::format("{}{}", count.at_least ? ">=" : "", *count.value) : "-";
}

std::string percent(std::optional<double> share) {
    return share ? fmt::format("{:.1f}%", *share * 100) : "-";
}

std::string state_text(const PortRecord& port) {
    const std::string_view physical = physical_state_name(port.link.physical_state);
    if (port.link.down() && !physical.empty())
        return fmt::format("{} ({})", state_name(port.link.state), physical);
    return std::string(state_name(port.link.state));
}

std::string row_label(const PortRecord& port) {
    return (port.plane_of() ? "  " : "") + port_label(port);
}

std::string link_rate_text(const PortRecord& port) {
    return port.link.rate ? rate_text(*port.link.rate) : "-";
}

std::string identity_text(const PortRecord& port) {
    return join_known({state_text(port), port.plane_of() ? plane_text(*port.plane_of()) : "",
                       port.link_layer(), port.link.rate ? link_rate_text(port) : "", port.host->netdev,
                       port.node->adapter->bus_address, guid_text(port.guid)});
}

std::string rate_note(const Interval& interval) {
    constexpr size_t max_named = 2;
    const PortRecord& port = interval.port();
    if (port.unreadable())
        return port.gone() ? "the device has gone" : "unreadable";

    std::vector<std::string> notes;
    if (port.link.state && port.link.state != kStateActive)
        notes.push_back(state_text(port));
    if (port.plane_of())
        notes.push_back(plane_text(*port.plane_of()));
    for (const Symptom& symptom : kSymptoms)
        if (const Count rise = interval.increase(symptom.group); rise.value > 0U)
            notes.push_back(fmt::format("{} ({})", symptom.words, exact_cell(rise)));

    std::map<std::string_view, std::vector<std::string_view>> by_reason;
    const auto note = [&](const Step* step) {
        if (step && step->why && step->why != NoRate::down)
            by_reason[to_string(*step->why)].push_back(step->after->id->name);
    };
    for (const Traffic traffic : kTraffic)
        if (const Value* term = traffic_terms(port, traffic).values[0])
            note(interval.find(term->id->name));
    for (const Step& step : interval.steps())
        if (const Group group = step.after->id->group; group != Group::traffic && group != Group::other)
            note(&step);

    notes.reserve(notes.size() + by_reason.size());
    for (const auto& [reason, names] : by_reason)
        notes.push_back(names.size() > max_named ? fmt::format("{} ({} counters)", reason, names.size())
                                                 : fmt::format("{}: {}", reason, join(names)));
    return join(notes, "; ");
}

std::string port_errors_text(const Record& record) {
    constexpr size_t max_named = 3;
    std::string text;
    for (const PortRecord& port : record.ports) {
        std::map<std::string, std::vector<std::string>> by_message;
        for (const Fault& fault : port.errors())
            by_message[fault.message].push_back(fault.what);
        for (const auto& [message, names] : by_message)
            text +=
                printable(fmt::format("{}: {}: {}", port_label(port), join_some(names, max_named), message)) +
                "\n";
    }
    return text;
}

std::string support_text(const Record& record) {
    std::string text;
    std::string last;
    for (const PortRecord& port : record.ports) {
        if (!port.has(Cause::unsupported))
            continue;
        const std::string label = printable(node_label(port));
        std::vector<std::string_view> supported;
        for (const Value* value : port.values())
            if (const std::string_view holder = value->id->attribute.name;
                !holder.empty() && std::ranges::count(supported, holder) == 0)
                supported.push_back(holder);
        std::map<std::string_view, std::vector<std::string_view>> by_reason;
        for (const Fault& fault : port.faults)
            if (fault.cause == Cause::unsupported)
                by_reason[fault.message].push_back(fault.what);
        std::string lines = supported.empty() ? "" : fmt::format("{} has {}\n", label, join(supported));
        for (const auto& [reason, names] : by_reason)
            lines += fmt::format("{} lacks {} ({})\n", label, join(names), reason);
        // The ports of one node mostly say the same.
        if (std::exchange(last, lines) != lines)
            text += lines;
    }
    return text;
}

std::string paragraphs(std::vector<std::string> parts) {
    return join_known(std::move(parts), "\n");
}

std::string totals_text(const Record& record, Listed listing) {
    if (record.ports.empty())
        return "";
    return paragraphs({ports_table(record), planes_text(record), counters_table(record, listing),
                       legend(record), support_text(record), port_errors_text(record)});
}

RateTable::RateTable(Rows rows, bool with_milliseconds)
    : rows_(rows), with_milliseconds_(with_milliseconds) {}

void RateTable::add_port(const std::string& time, const Interval& interval) {
    table_->add(with_cell(
        {time, row_label(interval.port()), cell(interval.per_second(Traffic::rx_bytes), "B/s"),
         cell(interval.per_second(Traffic::tx_bytes), "B/s"),
         percent(interval.utilization(Traffic::rx_bytes)), percent(interval.utilization(Traffic::tx_bytes)),
         cell(interval.per_second(Traffic::rx_packets)), cell(interval.per_second(Traffic::tx_packets)),
         cell(interval.per_second(kXmitWait)), exact_cell(interval.increase(Group::error)),
         rate_note(interval)},
        with_loss_, exact_cell(interval.increase(Group::loss)), 1));
}

void RateTable::add_counters(const std::string& time, const Interval& interval) {
    if (interval.port().unreadable())
        table_->add({time, port_label(interval.port()), "-", "-", "-", rate_note(interval)});
    for (const Step& step : interval.steps()) {
        if (rows_ == Rows::lanes && step.after->id->origin != Origin::lane)
            continue;
        table_->add({time, port_label(interval.port()), step.after->id->name, exact_cell(step.rise()),
                     cell(step.per_second()), std::string(step.why ? to_string(*step.why) : "")});
    }
}

std::string RateTable::operator()(const Report& report) {
    const std::string time = time_of_day(report.record->moment->time, with_milliseconds_);
    if (!table_) {
        with_loss_ = shows_loss(*report.record);
        table_ = make_table(rows_, with_loss_);
    }
    table_->clear();
    for (const Report::Row& row : report.rows) {
        if (rows_ == Rows::ports)
            add_port(time, *row.interval);
        else
            add_counters(time, *row.interval);
    }
    if (table_->empty())
        return "";

    const bool with_heading = rows_until_heading_ == 0;
    std::string text = table_->text(with_heading);
    if (with_heading)
        rows_until_heading_ = kRowsBetweenHeadings;
    rows_until_heading_ -= std::min<size_t>(rows_until_heading_, std::ranges::count(text, '\n'));
    return text;
}

std::string job_text(const JobTotals& job, bool all_counters) {
    Table ports(with_cell({"PORT", ">RX", ">TX", ">RX-PKTS", ">TX-PKTS", ">RX-MEAN", ">RX-PEAK", ">TX-MEAN",
                           ">TX-PEAK", ">WAIT", ">ERRORS"},
                          shows_loss(job.record), ">LOSS"));
    Table counters(with_cell({"PORT", "COUNTER", ">INCREASE"}, has_symptom(job.record), "SIGN-OF"));
    for (size_t index = 0; index < job.means.size(); ++index) {
        const PortRecord& port = job.record.ports[index];
        const Bandwidths &mean = job.means[index], &peak = job.peaks[index];
        ports.add({row_label(port), total_cell(port, Traffic::rx_bytes, "B"),
                   total_cell(port, Traffic::tx_bytes, "B"), total_cell(port, Traffic::rx_packets),
                   total_cell(port, Traffic::tx_packets), cell(mean[0], "B/s"), cell(peak[0], "B/s"),
                   cell(mean[1], "B/s"), cell(peak[1], "B/s"), total_cell(port, Group::wait),
                   total_cell(port, Group::error), total_cell(port, Group::loss)});
        for (const Value* value : port.values())
            if (is_sign_of_trouble(*value) || (all_counters && value->number != 0))
                counters.add(
                    {port_label(port), value->id->name, exact_cell(total(*value)), symptom_words(*value)});
    }
    return paragraphs({ports.empty() ? "no RDMA ports\n" : ports.text(), planes_text(job.record),
                       counters.empty() ? "" : counters.text(), port_errors_text(job.record)});
}

} // namespace ibpma::cli
