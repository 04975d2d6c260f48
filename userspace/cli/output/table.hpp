// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <string>
#include <vector>

namespace ibpma::cli {

/// Aligned columns of text. Cells are made printable here.
class Table {
public:
    /// A heading that begins with '>' aligns its column to the right.
    explicit Table(const std::vector<std::string>& headings);

    void add(std::vector<std::string> cells);
    bool empty() const { return rows_.size() == 1; }

    /// Keeps a column from shifting when rows are printed a few at a time.
    void widen(size_t column, size_t width);

    std::string text(bool with_heading = true) const;
    /// Drops the rows and keeps the widths.
    void clear() { rows_.resize(1); }

private:
    std::vector<std::vector<std::string>> rows_;
    std::vector<size_t> widths_;
    std::vector<bool> to_right_;
};

} // namespace ibpma::cli
