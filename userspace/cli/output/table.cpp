// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "output/table.hpp"

#include <algorithm>

#include "output/text.hpp"

namespace ibpma::cli {

Table::Table(const std::vector<std::string>& headings) : widths_(headings.size()) {
    std::vector<std::string> cells;
    for (const std::string& heading : headings) {
        to_right_.push_back(heading.starts_with('>'));
        cells.push_back(heading.substr(to_right_.back() ? 1 : 0));
    }
    add(std::move(cells));
}

void Table::add(std::vector<std::string> cells) {
    cells.resize(widths_.size());
    for (size_t column = 0; column < cells.size(); ++column) {
        cells[column] = printable(cells[column]);
        widen(column, display_width(cells[column]));
    }
    rows_.push_back(std::move(cells));
}

void Table::widen(size_t column, size_t width) {
    widths_[column] = std::max(widths_[column], width);
}

std::string Table::text(bool with_heading) const {
    std::string text;
    for (size_t row = with_heading ? 0 : 1; row < rows_.size(); ++row) {
        for (size_t column = 0; column < widths_.size(); ++column) {
            const std::string& cell = rows_[row][column];
            const std::string padding(widths_[column] - display_width(cell), ' ');
            text += to_right_[column] ? padding + cell : cell + padding;
            text += "  ";
        }
        text.erase(text.find_last_not_of(' ') + 1);
        text += '\n';
    }
    return text;
}

} // namespace ibpma::cli
