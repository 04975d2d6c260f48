// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/interval.hpp"
#include "output/table.hpp"

namespace ibpma::cli {

/// Rates for people, a sample at a time, in columns that stay where they are.
class RateTable {
public:
    enum class Rows : std::uint8_t { ports, counters, lanes };

    /// `with_milliseconds` is for intervals under a second.
    RateTable(Rows rows, bool with_milliseconds);

    std::string text(const Record& record, const std::vector<Interval>& intervals);

private:
    void add_port(const std::string& time, const Interval& interval);
    void add_counters(const std::string& time, const Interval& interval);

    Rows rows_;
    bool with_milliseconds_;
    Table table_;
    size_t rows_until_heading_ = 0;
};

} // namespace ibpma::cli
