// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <string>
#include <vector>

#include "model/counter_filter.hpp"
#include "output/figures.hpp"

namespace ibpma::cli {

/// A row for each port, a column for each figure and counter. Unknown is an empty cell.
///
/// The first report fixes the columns and is preceded by their names. They include every standard counter
/// that the filter wants, so that a device that appears later has its place.
class CsvWriter {
public:
    explicit CsvWriter(CounterFilter filter = CounterFilter()) : filter_(std::move(filter)) {}

    std::string text(const Report& report);

private:
    std::string heading(const Report& report);
    void append_row(std::string& text, const std::string& time, const Report::Row& row) const;

    CounterFilter filter_;
    bool started_ = false;
    std::vector<std::string> figure_columns_;
    std::vector<std::string> counter_columns_;
};

} // namespace ibpma::cli
