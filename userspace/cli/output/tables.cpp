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

std::string marks_text(const Counter& counter) {
    std::vector<std::string_view> names;
    for (const Mark& mark : kMarks)
        if (counter.*mark.flag)
            names.push_back(mark.name);
    return join(names);
}

/// Whether a table needs a column for loss, because InfiniBand's errors say little of one of its ports.
bool shows_loss(const Record& record) {
    return std::ranges::any_of(record.ports,
                               [](const PortRecord& port) { return !is_infiniband(port.link_layer); });
}

/// Adds a cell before the last `from_end` cells of a row, if the table has that column.
std::vector<std::string> with_cell(std::vector<std::string> cells, bool wanted, std::string cell,
                                   std::ptrdiff_t from_end = 0) {
    if (wanted)
        cells.insert(cells.end() - from_end, std::move(cell));
    return cells;
}

bool is_trouble(const Counter& counter) {
    const Group group = kind_of(counter.name).group;
    return counter.value != 0 && (group == Group::error || symptom_of(group));
}

std::string symptom_words(const Counter& counter) {
    const Symptom* symptom = symptom_of(kind_of(counter.name).group);
    return symptom && counter.value != 0 ? std::string(symptom->words) : "";
}

bool has_symptom(const Record& record) {
    return std::ranges::any_of(record.ports, [](const PortRecord& port) {
        return std::ranges::any_of(port.counters,
                                   [](const Counter& counter) { return !symptom_words(counter).empty(); });
    });
}

std::string plane_text(const std::string& parent) {
    return "plane of " + (parent.empty() ? "another port" : parent);
}

std::string planes_text(const Record& record) {
    std::string text;
    std::string_view last_device;
    for (const PortRecord& port : record.ports)
        if (port.plane_of && std::exchange(last_device, port.device) != port.device)
            text += printable(fmt::format("{}: each port is a {}, which counts its traffic too", port.device,
                                          plane_text(*port.plane_of))) +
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
                       or_dash(source_name(port)), port.peer ? peer_label(*port.peer) : "-"},
                      with_loss, total_cell(port, Group::loss), 2));
    return table.text();
}

bool listed(const Counter& counter, Listing listing) {
    const CounterKind& kind = kind_of(counter.name);
    return listing == Listing::all || (listing == Listing::lanes && kind.origin == Origin::lane) ||
           !marks_text(counter).empty() || is_trouble(counter);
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

std::string counters_table(const Record& record, Listing listing) {
    Table table(with_cell({"PORT", "COUNTER", ">VALUE", "SOURCE", "MARK"}, has_symptom(record), "SIGN-OF"));
    for (const PortRecord& port : record.ports)
        for (const Counter& counter : port.counters)
            if (listed(counter, listing))
                table.add({port_label(port), counter.name, std::to_string(counter.value),
                           std::string(to_string(counter.source)), marks_text(counter),
                           symptom_words(counter)});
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
    const std::string_view physical = physical_state_name(port.physical_state);
    if (port.state == kStateDown && !physical.empty())
        return fmt::format("{} ({})", state_name(port.state), physical);
    return std::string(state_name(port.state));
}

std::string row_label(const PortRecord& port) {
    return (port.plane_of ? "  " : "") + port_label(port);
}

std::string link_rate_text(const PortRecord& port) {
    if (!port.rate_bits_per_second)
        return "-";
    return fmt::format("{:g} Gb/s", static_cast<double>(*port.rate_bits_per_second) / 1e9);
}

std::string identity_text(const PortRecord& port) {
    std::vector<std::string> facts{state_text(port),
                                   port.plane_of ? plane_text(*port.plane_of) : "",
                                   port.link_layer,
                                   port.rate_bits_per_second ? link_rate_text(port) : "",
                                   port.netdev,
                                   port.bus_address,
                                   port.guid ? guid_text(*port.guid) : ""};
    std::erase(facts, "");
    return join(facts);
}

std::string rate_note(const Interval& interval) {
    constexpr size_t most_named = 2;
    const PortRecord& port = interval.port();
    if (port.unreadable)
        return port.gone ? "the device has gone" : "unreadable";

    std::vector<std::string> notes;
    if (port.state && port.state != kStateActive)
        notes.push_back(state_text(port));
    if (port.plane_of)
        notes.push_back(plane_text(*port.plane_of));
    for (const Symptom& symptom : kSymptoms)
        if (const Count rise = interval.increase(symptom.group); rise.value > 0U)
            notes.push_back(fmt::format("{} ({})", symptom.words, exact_cell(rise)));

    std::map<std::string_view, std::vector<std::string_view>> by_reason;
    const auto note = [&](const Counter* counter) {
        if (const auto why = counter ? interval.why_no_rate(*counter) : std::nullopt;
            why && why != NoRate::down)
            by_reason[to_string(*why)].push_back(counter->name);
    };
    for (const Traffic traffic : kTraffic)
        note(traffic_terms(port, traffic).counters[0]);
    for (const Counter& counter : port.counters)
        if (const Group group = kind_of(counter.name).group; group != Group::traffic && group != Group::other)
            note(&counter);

    notes.reserve(notes.size() + by_reason.size());
    for (const auto& [reason, names] : by_reason)
        notes.push_back(names.size() > most_named ? fmt::format("{} ({} counters)", reason, names.size())
                                                  : fmt::format("{}: {}", reason, join(names)));
    return join(notes, "; ");
}

std::string port_errors_text(const Record& record) {
    constexpr size_t most_named = 3;
    std::string text;
    for (const PortRecord& port : record.ports) {
        std::map<std::string_view, std::vector<std::string>> by_message;
        for (const Problem& problem : port.errors)
            by_message[problem.message].push_back(problem.what);
        for (const auto& [message, names] : by_message)
            text += printable(
                        fmt::format("{}: {}: {}", port_label(port), join_some(names, most_named), message)) +
                    "\n";
    }
    return text;
}

std::string support_text(const Record& record) {
    std::string text;
    const PortRecord* last = nullptr;
    for (const PortRecord& port : record.ports) {
        if (port.unsupported.empty() ||
            (last && last->device == port.device && last->node_guid == port.node_guid &&
             last->unsupported == port.unsupported))
            continue;
        last = &port;
        const std::string& name = !port.remote() ? port.device : port.label.empty() ? port.node : port.label;
        const std::string label = printable(name.empty() ? port_label(port) : name);
        std::vector<std::string_view> supported;
        for (const Counter& counter : port.counters)
            if (const std::string_view holder = kind_of(counter.name).attribute.name;
                !holder.empty() && std::ranges::find(supported, holder) == supported.end())
                supported.push_back(holder);
        if (!supported.empty())
            text += fmt::format("{} has {}\n", label, join(supported));
        std::map<std::string_view, std::vector<std::string_view>> by_reason;
        for (const Problem& problem : port.unsupported)
            by_reason[problem.message].push_back(problem.what);
        for (const auto& [reason, names] : by_reason)
            text += fmt::format("{} lacks {} ({})\n", label, join(names), reason);
    }
    return text;
}

std::string paragraphs(std::vector<std::string> parts) {
    std::erase(parts, "");
    return join(parts, "\n");
}

std::string totals_text(const Record& record, Listing listing) {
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
    if (interval.port().unreadable)
        table_->add({time, port_label(interval.port()), "-", "-", "-", rate_note(interval)});
    for (const Counter& counter : interval.port().counters) {
        if (rows_ == Rows::lanes && kind_of(counter.name).origin != Origin::lane)
            continue;
        const auto why = interval.why_no_rate(counter);
        const auto increase = interval.increase(counter);
        table_->add({time, port_label(interval.port()), counter.name,
                     increase ? std::to_string(*increase) : "-", cell(interval.per_second(counter)),
                     std::string(why ? to_string(*why) : "")});
    }
}

std::string RateTable::operator()(const Report& report) {
    const std::string stamp = utc_text(report.record->time);
    const std::string time = stamp.substr(stamp.find('T') + 1, with_milliseconds_ ? 12 : 8);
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
    for (size_t place = 0; place < job.speeds.size(); ++place) {
        const PortRecord& port = job.record.ports[place];
        const auto& [mean, peak] = job.speeds[place];
        ports.add({row_label(port), total_cell(port, Traffic::rx_bytes, "B"),
                   total_cell(port, Traffic::tx_bytes, "B"), total_cell(port, Traffic::rx_packets),
                   total_cell(port, Traffic::tx_packets), cell(mean[0], "B/s"), cell(peak[0], "B/s"),
                   cell(mean[1], "B/s"), cell(peak[1], "B/s"), total_cell(port, Group::wait),
                   total_cell(port, Group::error), total_cell(port, Group::loss)});
        for (const Counter& counter : port.counters)
            if (is_trouble(counter) || (all_counters && counter.value != 0))
                counters.add(
                    {port_label(port), counter.name, exact_cell(total(counter)), symptom_words(counter)});
    }
    return paragraphs({ports.empty() ? "no RDMA ports\n" : ports.text(), planes_text(job.record),
                       counters.empty() ? "" : counters.text(), port_errors_text(job.record)});
}

} // namespace ibpma::cli
