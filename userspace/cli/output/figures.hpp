// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "model/interval.hpp"
#include "model/record.hpp"

namespace ibpma::cli {

/// A named value beside a port's counters: a JSON key and a CSV column. Unknown is std::monostate.
struct Figure {
    using Value =
        std::variant<std::monostate, bool, std::uint64_t, double, std::string, std::vector<Problem>>;

    std::string name;
    Value value;
};

using Figures = std::vector<Figure>;

template <class T>
Figure::Value known(const std::optional<T>& value) {
    if (!value)
        return {};
    if constexpr (std::is_floating_point_v<T>)
        return *value;
    else if (*value > UINT64_MAX)
        return {};
    else
        return static_cast<std::uint64_t>(*value);
}

/// Each gives the same names, in the same order, for every port of a kind (local or remote).
Figures port_figures(const PortRecord& port);
Figures rate_figures(const Interval& interval);

/// What a writer prints: ports, each with any figures that a command adds.
struct Report {
    struct Row {
        const PortRecord* port;
        const Interval* interval = nullptr; // adds the rates
        Figures extra{};
    };

    /// Every port of the record. It, and the intervals, must outlive the report.
    explicit Report(const Record& record);
    Report(const Record& record, const std::vector<Interval>& intervals);

    const Record* record;
    bool with_rates = false;
    std::vector<Row> rows;
    Figures extra; // at the top level of the JSON
};

} // namespace ibpma::cli
