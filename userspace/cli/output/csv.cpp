// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "model/words.hpp"
#include "output/formats.hpp"
#include "output/text.hpp"

namespace ibpma::cli {
namespace {

void append_value(std::string& text, bool value) {
    text += value ? "true" : "false";
}

void append_value(std::string& text, std::uint64_t value) {
    const fmt::format_int digits(value);
    text.append(digits.data(), digits.size());
}

void append_value(std::string& text, double value) {
    fmt::format_to(std::back_inserter(text), "{}", value);
}

void append_value(std::string& text, std::string_view raw) {
    // Most cells are names or numbers.
    const auto is_plain = [](char letter) {
        return letter >= '/' && letter <= 'z' && letter != ';' && letter != '=' && letter != '@';
    };
    if (std::ranges::all_of(raw, is_plain)) {
        text += raw;
        return;
    }
    std::string cell = printable(raw);
    // A spreadsheet would run these as formulas.
    if (trim(cell).find_first_of("=+-@") == 0)
        cell.insert(0, "'");
    if (std::ranges::none_of(cell,
                             [](char letter) { return letter == ',' || letter == ';' || letter == '"'; })) {
        text += cell;
        return;
    }
    text += '"';
    for (const char letter : cell)
        text.append(letter == '"' ? 2 : 1, letter);
    text += '"';
}

template <class Fault>
void append_faults(std::string& text, const std::vector<Fault>& faults) {
    std::vector<std::string> lines;
    lines.reserve(faults.size());
    for (const Fault& fault : faults)
        lines.push_back(fault.what + ": " + fault.message);
    append_value(text, join(lines, "; "));
}

/// Of the other kinds of figure, only problems and lists of numbers have a form that fits a cell.
template <class Other>
requires(!std::is_convertible_v<Other, std::string_view>) void append_value(std::string& text,
                                                                            const Other& other) {
    if constexpr (std::is_same_v<Other, std::vector<Problem>>)
        append_faults(text, other);
    if constexpr (std::is_same_v<Other, std::vector<double>>)
        for (const double& number : other)
            text += fmt::format("{}{}", &number == other.data() ? "" : " ", number);
}

template <class Value>
void append_cell(std::string& text, const Value& value) {
    text += ',';
    append_value(text, value);
}

Figures row_figures(const Report::Row& row) {
    Figures figures = row.port_figures();
    const auto add = [&](Figures more) { std::ranges::move(more, std::back_inserter(figures)); };
    if (const auto& peer = row.port->peer)
        add({{"peer_node", peer->node->name},
             {"peer_port", std::uint64_t{peer->number}},
             {"peer_guid", known_guid(peer->guid)},
             {"peer_lid", known(peer->lid)}});
    add(row.later_figures());
    return figures;
}

/// Writes a row for each port, and a column for each figure and counter. Unknown is an empty cell.
///
/// The first report fixes the columns and is preceded by their names. They include every standard counter
/// that the filter wants, so that a device that appears later has its place. Any other counter of such
/// a device goes into its `errors`.
class CsvWriter {
public:
    CsvWriter(CounterFilter filter, Spill spill) : filter_(std::move(filter)), spill_(std::move(spill)) {}

    std::string operator()(const Report& report);

private:
    std::string heading(const Report& report);
    std::string without_column(const std::vector<const Value*>& values) const;
    void append_row(std::string& text, const std::string& time, const Report::Row& row) const;

    CounterFilter filter_;
    Spill spill_;
    bool started_ = false;
    std::vector<std::string> figure_columns_;
    std::vector<CounterId> counter_columns_;
    std::set<std::string, std::less<>> counter_names_;
};

std::string CsvWriter::heading(const Report& report) {
    std::set<std::string, std::less<>> seen_figures;
    const auto add_figures = [&](const Report::Row& row) {
        for (const Figure& figure : row_figures(row))
            if (seen_figures.insert(figure.name).second)
                figure_columns_.push_back(figure.name);
    };
    const auto add_counter = [&](std::string_view name) {
        if (!counter_names_.contains(name))
            counter_columns_.emplace_back(*counter_names_.emplace(name).first);
    };

    for (const PmaCounter& counter : kPmaCounters)
        if (filter_.wants(counter.name))
            add_counter(counter.name);
    std::set<std::pair<bool, bool>> kinds;
    std::vector<const Value*> last;
    for (const Report::Row& row : report.rows) {
        if (kinds.emplace(row.port->remote(), row.port->peer.has_value()).second)
            add_figures(row);
        // Most ports have the counters of the one before.
        std::vector<const Value*> values = row.port->values();
        if (!std::ranges::equal(values, last, {}, &Value::id, &Value::id))
            for (const Value* value : values)
                add_counter(value->id->name);
        last = std::move(values);
    }
    if (report.rows.empty()) {
        const PortRecord local{{.node = Node{.adapter = Adapter()}}};
        add_figures({&local, report.with_rates ? std::optional(Interval(nullptr, local)) : std::nullopt});
    }

    std::string text = "time";
    for (const std::string& name : figure_columns_)
        append_cell(text, name);
    text += ",source";
    // EFA has a counter called rx_bytes, and columns must differ.
    for (const CounterId& id : counter_columns_)
        append_cell(text, seen_figures.contains(id->name) ? "driver_" + id->name : id->name);
    for (const Mark& mark : kMarks)
        append_cell(text, mark.name);
    return text + ",errors\n";
}

std::string CsvWriter::without_column(const std::vector<const Value*>& values) const {
    std::vector<std::string> pairs;
    for (const Value* value : values)
        if (!counter_names_.contains(value->id->name))
            pairs.push_back(fmt::format("{}={}", value->id->name, value->number));
    return join(pairs, " ");
}

void CsvWriter::append_row(std::string& text, const std::string& time, const Report::Row& row) const {
    const PortRecord& port = *row.port;
    text += time;

    const Figures figures = row_figures(row);
    for (size_t column = 0; column < figure_columns_.size(); ++column) {
        text += ',';
        const std::string& name = figure_columns_[column];
        // Most rows have their figures in the order of the columns.
        const auto figure = column < figures.size() && figures[column].name == name
                                ? figures.begin() + static_cast<std::ptrdiff_t>(column)
                                : std::ranges::find(figures, name, &Figure::name);
        if (figure != figures.end())
            std::visit([&](const auto& value) { append_value(text, value); }, figure->value);
    }

    append_cell(text, source_name(port));
    const std::vector<const Value*> values = port.values();
    ValueFinder find(values);
    size_t written = 0;
    for (const CounterId& id : counter_columns_) {
        text += ',';
        if (const Value* value = find(id)) {
            append_value(text, value->number);
            ++written;
        }
    }
    std::vector<Fault> errors = port.errors();
    if (written < values.size())
        errors.push_back({.what = "counters with no column", .message = without_column(values)});

    for (const Mark& mark : kMarks)
        append_cell(text, join(marked_counters(port, mark.flag), " "));
    append_faults(text += ',', errors);
    text += '\n';
}

std::string CsvWriter::operator()(const Report& report) {
    std::string text = std::exchange(started_, true) ? "" : heading(report);
    const std::string time = utc_text(report.record->moment->time);
    for (const Report::Row& row : report.rows) {
        append_row(text, time, row);
        spill_.take_from(text);
    }
    return text;
}

} // namespace

std::string csv_table(const Figures& columns, const std::vector<Figures>& rows) {
    std::string line;
    for (const Figure& column : columns)
        append_cell(line, column.name);
    std::string text = line.substr(1) + "\n";
    for (const Figures& row : rows) {
        line.clear();
        for (const Figure& figure : row)
            std::visit([&](const auto& value) { append_cell(line, value); }, figure.value);
        text.append(line, 1).append("\n");
    }
    return text;
}

Writer csv_writer(const CounterFilter& filter, const Spill& spill) {
    return CsvWriter(filter, spill);
}

} // namespace ibpma::cli
