// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <cstdint>
#include <string>

#include "model/record.hpp"

namespace ibpma::cli {

/// Which counters are listed under the table of ports. Each includes those before it.
enum class Listing : std::uint8_t {
    notable, // errors that are not 0, and whatever is marked
    lanes,
    all,
};

/// Totals for people: a line for each port, then counters, then what could not be read.
std::string totals_text(const Record& record, Listing listing);

/// Which of the lanes and details that were asked for each device has. Empty if it has them all.
std::string support_text(const Record& record);

/// A line for each fault of each port, with like faults together. Empty if there are none.
std::string port_errors_text(const Record& record);

} // namespace ibpma::cli
