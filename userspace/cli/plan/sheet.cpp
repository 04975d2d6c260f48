// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Plans in CSV: our own, NVIDIA's NDT and P2P, and NetBox's.
#include <csv.h>
#include <fmt/format.h>

#include <algorithm>
#include <span>

#include <ibpma/error.hpp>

#include "model/words.hpp"
#include "plan/formats.hpp"

namespace ibpma::cli {
namespace {

using Cells = std::vector<std::string>;

/// The headings of a node and its port at each end, without case, spaces or punctuation.
struct Headings {
    std::array<std::string_view, 4> names;
    bool counts_adapters = false;
};

constexpr std::array<Headings, 8> kHeadings{{
    {{"anode", "aport", "bnode", "bport"}},
    {{"startdevice", "startport", "enddevice", "endport"}},
    {{"fieldsstartdevice", "startport", "enddevice", "endport"}},
    {{"anode", "aport", "znode", "zport"}, true},
    {{"anodename", "aport", "znodename", "zport"}, true},
    {{"devicea", "terminationa", "deviceb", "terminationb"}},
    {{"sidea", "terminationa", "sideb", "terminationb"}},
    {{"sideadevice", "sideaname", "sidebdevice", "sidebname"}},
}};

/// A row is left out if its cell under this heading begins with this.
constexpr std::array<std::pair<std::string_view, std::string_view>, 9> kOtherCables{{
    {"protocol", "eth"},
    {"protocol", "nvlink"},
    {"status", "decommissioning"},
    {"type", "cat"},
    {"type", "power"},
    {"type", "usb"},
    {"sideatype", "dcimconsole"},
    {"sideatype", "dcimpower"},
    {"linktype", "power"},
}};

constexpr size_t kMostLinesAboveHeading = 100;

std::string letters_and_digits(std::string_view text) {
    std::string kept = lower_case(text);
    std::erase_if(kept, [](unsigned char letter) { return std::isalnum(letter) == 0; });
    return kept;
}

struct Columns {
    std::array<size_t, 4> of_ends{};
    bool counts_adapters = false;
    Cells headings{};
};

/// In the first P2P format, headings repeat, and a node is the last "Name" before its port.
std::optional<Columns> repeated_columns(const Cells& headings) {
    std::vector<size_t> found;
    std::optional<size_t> name;
    for (size_t column = 0; column < headings.size(); ++column) {
        if (headings[column] == "name")
            name = column;
        if (name && (headings[column] == "port" || headings[column] == "hcaport"))
            found.insert(found.end(), {std::exchange(name, {}).value(), column});
    }
    return found.size() == 4
               ? std::optional(Columns{{found[0], found[1], found[2], found[3]}, true, headings})
               : std::nullopt;
}

std::optional<Columns> columns_of(const Cells& cells) {
    const auto is_about_ports = [](const std::string& cell) {
        return cell.size() < 20 && cell.find_first_of("0123456789") == cell.npos && cell.size() >= 4;
    };
    if (std::ranges::count_if(cells, is_about_ports) < 2)
        return std::nullopt;
    Cells headings;
    std::ranges::transform(cells, std::back_inserter(headings), letters_and_digits);
    for (const Headings& known : kHeadings) {
        Columns columns{.counts_adapters = known.counts_adapters};
        std::ranges::transform(known.names, columns.of_ends.begin(), [&](std::string_view name) {
            return std::ranges::find(headings, name) - headings.begin();
        });
        if (std::ranges::count(columns.of_ends, headings.size()) == 0) {
            columns.headings = std::move(headings);
            return columns;
        }
    }
    if (std::ranges::count(headings, "terminationa") != 0)
        throw Error(
            std::errc::invalid_argument,
            "it does not name the devices; in NetBox, add the columns Device A and Device B to the table");
    return repeated_columns(headings);
}

/// Calls take(line, cells) for each row. Returns the line of a last row whose quote is never closed.
std::optional<size_t> each_row(std::span<const std::string_view> lines, char separator,
                               const std::function<void(size_t, const Cells&)>& take) {
    // Nothing is thrown through the library's C.
    struct Rows {
        Cells cells;
        bool ended = false;
    } row;
    const auto on_cell = [](void* text, size_t size, void* own) {
        static_cast<Rows*>(own)->cells.emplace_back(trim({static_cast<const char*>(text), size}));
    };
    const auto on_end = [](int /*last*/, void* own) { static_cast<Rows*>(own)->ended = true; };
    csv_parser parser{};
    csv_init(&parser, CSV_REPALL_NL);
    const std::unique_ptr<csv_parser, void (*)(csv_parser*)> owner(&parser, csv_free);
    csv_set_delim(&parser, static_cast<unsigned char>(separator));

    size_t first = 1;
    for (size_t index = 0; index < lines.size(); ++index) {
        for (const std::string_view text : {lines[index], std::string_view("\n")})
            if (csv_parse(&parser, text.data(), text.size(), on_cell, on_end, &row) != text.size())
                throw std::bad_alloc();
        if (!row.ended)
            continue;
        take(std::exchange(first, index + 2), row.cells);
        row = {};
    }
    return first <= lines.size() ? std::optional(first) : std::nullopt;
}

class SheetReader {
public:
    /// A heading may come again, where sheets were joined.
    void take(size_t line, const Cells& cells) {
        if (auto columns = columns_of(cells))
            columns_ = std::move(columns);
        else if (columns_ && !(cells.empty() || cells.front().starts_with('#')))
            take_cable(line, cells, *columns_);
    }

    bool has_heading() const { return columns_.has_value(); }

    PlanFile file;

private:
    void take_cable(size_t line, const Cells& cells, const Columns& columns) {
        std::array<std::string_view, 4> own;
        for (size_t index = 0; index < own.size(); ++index) {
            own[index] =
                columns.of_ends[index] < cells.size() ? cells[columns.of_ends[index]] : std::string_view();
            // The quote keeps a spreadsheet from taking text for a formula or a date.
            own[index].remove_prefix(own[index].starts_with('\'') ? 1 : 0);
        }
        if (std::ranges::all_of(own, &std::string_view::empty))
            return;
        for (const auto& [heading, value] : kOtherCables) {
            const auto column =
                static_cast<size_t>(std::ranges::find(columns.headings, heading) - columns.headings.begin());
            if (column < std::min(cells.size(), columns.headings.size()) &&
                letters_and_digits(cells[column]).starts_with(value)) {
                ++file.other_rows;
                return;
            }
        }
        if (const auto* empty = std::ranges::find(own, ""); empty != own.end()) {
            const auto index = empty - own.begin();
            return file.plan.bad_rows.push_back(
                {line, fmt::format("its {} end has no {}", index < 2 ? "first" : "second",
                                   index % 2 == 0 ? "node" : "port")});
        }
        // NetBox puts all of the ends of a split cable in one cell.
        if (const auto is_list =
                [](std::string_view port) { return port.find(',') != port.npos && !port.ends_with(",0"); };
            is_list(own[1]) || is_list(own[3]))
            return file.plan.bad_rows.push_back(
                {line, "an end has several ports; give each link a row of its own"});
        file.plan.cables.push_back(
            {{{{std::string(own[0]), std::string(own[1])}, {std::string(own[2]), std::string(own[3])}}},
             line,
             columns.counts_adapters});
    }

    std::optional<Columns> columns_;
};

} // namespace

std::optional<PlanFile> plan_from_csv(const Lines& lines) {
    for (const char separator : {',', ';', '\t', '|'}) {
        SheetReader reader;
        const auto take = [&reader](size_t line, const Cells& cells) { reader.take(line, cells); };
        each_row(std::span(lines).first(std::min(lines.size(), kMostLinesAboveHeading)), separator, take);
        if (!std::exchange(reader, {}).has_heading())
            continue;
        if (const auto unclosed = each_row(lines, separator, take))
            reader.file.plan.bad_rows.push_back(
                {*unclosed, "a quote is never closed, so nothing after it was read"});
        return std::move(reader.file);
    }
    return std::nullopt;
}

} // namespace ibpma::cli
