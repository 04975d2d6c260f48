// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <string>
#include <vector>

#include "command.hpp"
#include "job/tally.hpp"
#include "model/counter_filter.hpp"

namespace ibpma::cli {

struct JobSummary {
    std::vector<std::string> command;
    std::chrono::system_clock::time_point started;
    double seconds = 0;
    int exit_status = 0;
    std::vector<PortTally> ports;
};

/// With `all_counters` the table lists every counter that moved, and not only errors.
std::string summary_text(const JobSummary& job, Format format, const CounterFilter& filter,
                         bool all_counters);

} // namespace ibpma::cli
