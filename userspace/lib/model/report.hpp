// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A record as named values, which is all that a machine-readable format needs to know.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/interval.hpp"

namespace ibpma {

/// A named value beside a port's counters: a JSON key and a CSV column. Unknown is std::monostate.
struct Figure {
    /// A number with more digits than a double has.
    struct Decimal {
        std::string digits;
    };

    using Value =
        std::variant<std::monostate, bool, std::uint64_t, double, Decimal, std::string,
                     std::vector<std::string>, std::vector<Problem>, std::vector<Figure>,
                     std::vector<std::vector<Figure>>, std::vector<double>>; // In a list, NaN is unknown.

    std::string name;
    Value value;
};

using Figures = std::vector<Figure>;

// Each of these is unknown for what is empty, or false.
Figure::Value known_text(std::string_view text);
Figure::Value known_guid(std::optional<std::uint64_t> guid);
Figure::Value if_set(bool flag);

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

/// Takes the start of a writer's text as it grows, so that a fabric's is never held whole.
struct Spill {
    std::function<void(std::string_view)> write{};

    void take_from(std::string& text) const {
        if (write && text.size() >= 1 << 16) {
            write(text);
            text.clear();
        }
    }
};

/// What a writer prints: ports, their rates if there are two readings, and figures that a command adds.
struct Report {
    struct Row {
        const PortRecord* port;
        std::optional<Interval> interval{};
        Figures extra{};

        /// Local ports all have the same names in the same order, and so have remote ports.
        Figures port_figures() const;
        /// The rates, if any, and then `extra`.
        Figures later_figures() const;
    };

    /// The records must outlive the report.
    explicit Report(const Record& record);
    Report(const Record& before, const Record& after);

    /// Leaves out the rows of the other ports. There is a flag for each port of the record.
    void keep_rows(const std::vector<bool>& chosen);
    /// Leaves the other counters out from now on, without changing the records.
    void keep_only(const CounterFilter& filter);

    const Record* record;
    bool with_rates = false;
    std::vector<Row> rows;
    Figures extra; // Figures about the whole report.

private:
    Shared<Record> filtered_;
};

} // namespace ibpma
