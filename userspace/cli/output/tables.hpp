// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Text for people. In a cell, "-" is unknown, ">=" marks a lower bound and "?" a value that is out of date.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/ranking.hpp"
#include "model/totals.hpp"
#include "output/text.hpp"

namespace ibpma::cli {

std::string cell(const Amount<double>& amount, std::string_view unit = {});
std::string cell(std::optional<double> number, std::string_view unit = {});
/// Gives all digits, where cell() gives three.
std::string exact_cell(const Count& count);

std::string percent(std::optional<double> share);
/// Such as "ACTIVE" or "DOWN (Polling)". Empty if the state is unknown.
std::string state_text(const PortRecord& port);
/// The port's label, indented if it is a plane of the port above it.
std::string row_label(const PortRecord& port);
std::string link_rate_text(const PortRecord& port);

/// Whatever is known of the port's state, link layer, rate, netdev, bus address and GUID.
std::string identity_text(const PortRecord& port);

/// Says what is wrong with the port, and why it lacks any of its traffic, wait and error rates.
std::string rate_note(const Interval& interval);

/// A line for each fault of each port, with like faults together. Empty if there are none.
std::string port_errors_text(const Record& record);

/// Says which optional attributes each device has and lacks. Empty if it has all that were asked for.
std::string support_text(const Record& record);

/// Joins the parts that are not empty, with a blank line between them.
std::string paragraphs(std::vector<std::string> parts);

/// Which counters are listed under the table of ports. Each choice includes those before it.
enum class Listed : std::uint8_t {
    notable, // Errors and symptoms that are not 0, and whatever is marked.
    lanes,
    all,
};

/// A line for each port, then its counters, then what could not be read.
std::string totals_text(const Record& record, Listed listing);

/// Writes rates a sample at a time, in columns that stay where they are.
class RateTable {
public:
    enum class Rows : std::uint8_t { ports, counters, lanes };

    /// `with_milliseconds` is for intervals that are not whole seconds.
    RateTable(Rows rows, bool with_milliseconds);

    std::string operator()(const Report& report);

private:
    void add_port(const std::string& time, const Interval& interval);
    void add_counters(const std::string& time, const Interval& interval);

    Rows rows_;
    bool with_milliseconds_;
    bool with_loss_ = false;
    std::optional<Table> table_; // The first sample decides its columns.
    size_t rows_until_heading_ = 0;
};

/// With `all_counters`, every counter that moved is listed. Otherwise only errors and symptoms are.
std::string job_text(const JobTotals& job, bool all_counters);

/// A last paragraph that names the local port by which remote ports were asked. Empty if none was.
std::string via_text(const Record& record);

/// A line for each port that waited and whose tick is known.
std::string wait_shares_text(const Report& report);

/// A line for each link. Some columns are left out if the rest then fit the width.
std::string links_text(std::span<const Cable> links, bool with_rates, size_t width);

/// A line for each of the first `maximum` links of a ranked report, the counters behind their
/// errors, and then the ports with no rank.
std::string ranking_text(const Report& report, RankBy key, size_t maximum);

} // namespace ibpma::cli
