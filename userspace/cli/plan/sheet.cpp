// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Plans in CSV: our own, NVIDIA's NDT and P2P, and NetBox's.
#include <csv.h>
#include <fmt/format.h>

#include <algorithm>
#include <span>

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

constexpr std::array<std::string_view, 4> kParts{"first node", "first port", "second node", "second port"};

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

/// So is one with a port that begins with one of these.
constexpr std::array<std::string_view, 14> kOtherPorts{"bmc",  "console", "eno",   "enp", "ens",
                                                       "eth",  "gigabit", "idrac", "ilo", "ipmi",
                                                       "mgmt", "power",   "psu",   "swp"};

/// And one with this for a node, which marks a port that is to have no cable.
constexpr std::array<std::string_view, 9> kNoNode{"-",    "--",       "empty", "n/a",   "nc",
                                                  "none", "reserved", "spare", "unused"};

constexpr size_t kMaxLinesAboveHeading = 100;

std::string letters_and_digits(std::string_view text) {
    std::string kept = lower_case(text);
    std::erase_if(kept, [](unsigned char letter) { return std::isalnum(letter) == 0; });
    return kept;
}

/// The columns of a node and its port at each end.
using EndColumns = std::array<size_t, 4>;

struct Columns {
    std::vector<EndColumns> tables; // Several may stand side by side.
    bool counts_adapters = false;
    Cells headings{};
};

/// In the first P2P format, headings repeat, and a node is the last "Name" before its port.
std::vector<EndColumns> repeated_columns(const Cells& headings) {
    std::vector<size_t> found;
    std::optional<size_t> name;
    for (size_t column = 0; column < headings.size(); ++column) {
        if (headings[column] == "name")
            name = column;
        if (name && (headings[column] == "port" || headings[column] == "hcaport"))
            found.insert(found.end(), {std::exchange(name, {}).value(), column});
    }
    std::vector<EndColumns> tables;
    for (size_t first = 0; found.size() % 4 == 0 && first < found.size(); first += 4)
        tables.push_back({found[first], found[first + 1], found[first + 2], found[first + 3]});
    return tables;
}

std::vector<EndColumns> named_columns(const Cells& headings, const Headings& known) {
    std::vector<EndColumns> tables;
    for (EndColumns from{};;) {
        EndColumns table{};
        for (size_t index = 0; index < table.size(); ++index) {
            table[index] = std::find(headings.begin() + static_cast<std::ptrdiff_t>(from[index]),
                                     headings.end(), known.names[index]) -
                           headings.begin();
            if (table[index] == headings.size())
                return tables;
            from[index] = table[index] + 1;
        }
        tables.push_back(table);
    }
}

std::optional<Columns> columns_of(const Cells& cells) {
    const auto is_about_ports = [](const std::string& cell) {
        return cell.size() < 20 && cell.find_first_of("0123456789") == cell.npos && cell.size() >= 4;
    };
    if (std::ranges::count_if(cells, is_about_ports) < 2)
        return std::nullopt;
    Cells headings;
    std::ranges::transform(cells, std::back_inserter(headings), letters_and_digits);
    for (const Headings& known : kHeadings)
        if (auto tables = named_columns(headings, known); !tables.empty())
            return Columns{std::move(tables), known.counts_adapters, std::move(headings)};
    if (std::ranges::count(headings, "terminationa") != 0)
        refuse("it does not name the devices; in NetBox, add the columns Device A and Device B to the table");
    if (auto tables = repeated_columns(headings); !tables.empty())
        return Columns{std::move(tables), true, std::move(headings)};
    const auto lacks = [&](std::string_view name) { return std::ranges::count(headings, name) == 0; };
    for (const Headings& known : kHeadings)
        if (std::ranges::count_if(known.names, lacks) == 1)
            refuse(fmt::format("its heading lacks a column for the {}",
                               kParts[std::ranges::find_if(known.names, lacks) - known.names.begin()]));
    return std::nullopt;
}

/// Calls take(line, cells) for each row. Returns the line of a last row whose quote is never closed.
std::optional<size_t> each_row(std::span<const std::string_view> lines, char separator,
                               const std::function<void(size_t, Cells)>& take) {
    // Nothing is thrown through the library's C.
    struct Rows {
        Cells cells;
        bool ended = false;
    } row;
    const auto on_cell = [](void* text, size_t size, void* own) {
        static_cast<Rows*>(own)->cells.emplace_back(std::string_view(static_cast<const char*>(text), size));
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
        take(std::exchange(first, index + 2), std::move(row.cells));
        row = {};
    }
    return first <= lines.size() ? std::optional(first) : std::nullopt;
}

/// Such as "#REF!" or "#N/A", which a spreadsheet leaves where a lookup fails.
bool is_failed_formula(std::string_view cell) {
    return cell == "#N/A" || (cell.starts_with('#') && cell.find(' ') == cell.npos &&
                              (cell.ends_with('!') || cell.ends_with('?') || cell.ends_with("##")));
}

class SheetReader {
public:
    explicit SheetReader(char separator) : separator_(separator) {}

    /// A heading may come again, where sheets were joined.
    void take(size_t line, Cells cells) {
        if (std::ranges::any_of(cells, [this](const std::string& cell) { return holds_a_row(cell); }))
            add_bad(line, "a quote takes in the rows after it, up to the next quote");
        for (std::string& cell : cells)
            cell = std::string(trim(cell));
        if (auto columns = columns_of(cells)) {
            columns_ = std::move(columns);
            for (const auto& [above, earlier] : std::exchange(above_heading_, {}))
                take_row(above, earlier, *columns_, true);
        } else if (columns_) {
            take_row(line, cells, *columns_, false);
        } else {
            above_heading_.emplace_back(line, std::move(cells));
        }
    }

    bool has_heading() const { return columns_.has_value(); }

    PlanFile file;

private:
    using Ends = std::array<std::string_view, 4>;

    bool holds_a_row(std::string_view cell) const {
        return std::ranges::count(cell.substr(std::min(cell.find('\n'), cell.size())), separator_) >= 3;
    }

    void add_bad(size_t line, std::string why) { file.plan.bad_rows.push_back({line, std::move(why)}); }

    /// Above the heading are titles, and perhaps cables that a sort has put there.
    void take_row(size_t line, const Cells& cells, const Columns& columns, bool is_above) {
        const auto has_digit = [](std::string_view cell) {
            return cell.find_first_of("0123456789") != cell.npos;
        };
        for (const EndColumns& table : columns.tables) {
            if (std::ranges::min(table) >= cells.size())
                break;
            Ends ends;
            for (size_t index = 0; index < ends.size(); ++index) {
                ends[index] = table[index] < cells.size() ? cells[table[index]] : std::string_view();
                // The quote keeps a spreadsheet from taking text for a formula or a date.
                ends[index].remove_prefix(ends[index].starts_with('\'') ? 1 : 0);
            }
            const auto empty = std::ranges::count(ends, "");
            if (empty == std::ssize(ends) ||
                (is_above && (empty != 0 || !has_digit(ends[1]) || !has_digit(ends[3]))))
                continue;
            // A first column of cables' numbers may begin with the sign of a comment too.
            if (cells.front().starts_with('#') && !is_failed_formula(cells.front()) &&
                (empty != 0 || std::ranges::count(columns.tables.front(), 0) != 0))
                file.other_rows += empty == 0 ? 1 : 0;
            else if (is_other_cable(cells, columns, ends))
                ++file.other_rows;
            else
                take_cable(line, ends, columns.counts_adapters, cells.size());
        }
    }

    static bool is_other_cable(const Cells& cells, const Columns& columns, const Ends& ends) {
        const auto is_marked = [&](const auto& other) {
            for (size_t column = 0; column < std::min(cells.size(), columns.headings.size()); ++column)
                if (columns.headings[column] == other.first)
                    return letters_and_digits(cells[column]).starts_with(other.second);
            return false;
        };
        const auto is_other_end = [&](size_t first) {
            const std::string port = lower_case(ends[first + 1]);
            // NDT puts the host's own name before its adapter's, and P2P may name an adapter by its netdev.
            return std::ranges::count(kNoNode, lower_case(ends[first])) != 0 ||
                   (!port.starts_with(lower_case(ends[first]) + " ") &&
                    std::ranges::any_of(kOtherPorts,
                                        [&](std::string_view kind) { return port.starts_with(kind); }) &&
                    !(columns.counts_adapters && port.starts_with('e')));
        };
        return (columns.tables.size() == 1 && std::ranges::any_of(kOtherCables, is_marked)) ||
               is_other_end(0) || is_other_end(2);
    }

    void take_cable(size_t line, const Ends& ends, bool counts_adapters, size_t cells) {
        if (cells == 1)
            return add_bad(line, "it has one cell; its separator may differ from the heading's");
        if (const auto* empty = std::ranges::find(ends, ""); empty != ends.end())
            return add_bad(line, fmt::format("it has no {}", kParts[empty - ends.begin()]));
        if (const auto* failed = std::ranges::find_if(ends, is_failed_formula); failed != ends.end())
            return add_bad(line,
                           fmt::format("its {} is a formula that has failed", kParts[failed - ends.begin()]));
        // NetBox puts all of the ends of a split cable in one cell.
        if (const auto is_list =
                [](std::string_view port) { return port.find(',') != port.npos && !port.ends_with(",0"); };
            is_list(ends[1]) || is_list(ends[3]))
            return add_bad(line, "an end has several ports; give each link a row of its own");
        file.plan.cables.push_back(
            {{{{std::string(ends[0]), std::string(ends[1])}, {std::string(ends[2]), std::string(ends[3])}}},
             line,
             counts_adapters});
    }

    char separator_;
    std::optional<Columns> columns_;
    std::vector<std::pair<size_t, Cells>> above_heading_;
};

} // namespace

std::optional<PlanFile> plan_from_csv(const Lines& lines) {
    for (const char separator : {',', ';', '\t', '|'}) {
        SheetReader reader(separator);
        const auto take = [&reader](size_t line, Cells cells) { reader.take(line, std::move(cells)); };
        each_row(std::span(lines).first(std::min(lines.size(), kMaxLinesAboveHeading)), separator, take);
        if (!std::exchange(reader, SheetReader(separator)).has_heading())
            continue;
        if (const auto unclosed = each_row(lines, separator, take))
            reader.file.plan.bad_rows.push_back(
                {*unclosed, "a quote is never closed, so nothing after it was read"});
        return std::move(reader.file);
    }
    return std::nullopt;
}

} // namespace ibpma::cli
