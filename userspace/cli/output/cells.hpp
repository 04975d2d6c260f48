// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <string>

#include "model/interval.hpp"
#include "model/record.hpp"
#include "model/traffic.hpp"

// The cells that tables for people share. "-" is unknown, ">=" a lower bound and "?" out of date.
namespace ibpma::cli {

std::string traffic_cell(const PortRecord& port, Traffic traffic);
std::string wait_cell(const PortRecord& port);
std::string errors_cell(const PortRecord& port);
std::string or_dash(std::string_view text);

/// What is known of state, link layer, rate, netdev, bus address and GUID.
std::string identity_text(const PortRecord& port);

/// "saturated", "reset" and so on. Empty if the counter has a rate.
std::string why_no_rate(const Interval& interval, const Counter& counter);

/// Why the port lacks any of its traffic, wait and error rates.
std::string rate_note(const Interval& interval);

} // namespace ibpma::cli
