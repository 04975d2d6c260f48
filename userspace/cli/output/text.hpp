// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Makes text safe for a terminal, measures it and aligns it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ibpma::cli {

/// Turns text from a device or a user into valid UTF-8 that cannot steer a terminal. Control characters,
/// direction overrides and stray bytes become \xNN. A format that has its own escape for newlines keeps them.
std::string printable(std::string_view text, bool keep_newlines = false);

/// Text that is printable already, with what HTML would take for markup escaped.
std::string html_escaped(std::string_view text);
inline std::string html_text(std::string_view text) {
    return html_escaped(printable(text));
}

/// The columns that printable text takes on a terminal.
size_t display_width(std::string_view text);

/// As much of printable text as fits in that many columns.
std::string clip(std::string_view text, size_t width);

/// The most columns that a table of a fabric should take.
inline constexpr size_t kTableWidth = 120;

/// Aligned columns of text. Cells are made printable here.
class Table {
public:
    /// A heading that begins with '>' aligns its column to the right, and one with '<' to the left.
    explicit Table(const std::vector<std::string>& headings);

    void add(std::vector<std::string> cells);
    bool empty() const { return rows_.size() == 1; }

    /// Keeps a column from shifting when rows are printed a few at a time.
    void widen(size_t column, size_t width);

    /// Drops these columns, in this order, until the table is no wider than `width`.
    void fit(size_t width, const std::vector<std::string_view>& spare);

    std::string text(bool with_heading = true) const;
    std::string html() const;
    /// Drops the rows and keeps the widths.
    void clear() { rows_.resize(1); }

private:
    std::vector<std::vector<std::string>> rows_;
    std::vector<size_t> widths_;
    std::vector<bool> to_right_;
};

} // namespace ibpma::cli
