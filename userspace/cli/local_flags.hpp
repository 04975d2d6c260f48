// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <vector>

#include <ibpma/reader.hpp>

#include "command.hpp"
#include "local/settings.hpp"
#include "model/record.hpp"

namespace ibpma::cli {

/// What every command that reads local ports is told.
struct LocalRequest {
    Options options;
    local::Extras extras;
};

/// DEV[/PORT]..., --source, --sysfs-root, --exclude, --counters, --timeout and --lanes.
std::vector<Flag> local_flags(LocalRequest& target);

/// Throws Error for a --counters word that is neither standard nor on any port, which is likely a typing
/// error.
void check_counter_names(const std::vector<std::string>& words, const Record& record);

void tell_if_no_device(const Options& options, const Record& record);

/// Tells of problems that belong to no port, or that there is no port.
void tell_host_problems(const Options& options, const Record& record);

/// kFailure if every port, or one asked for by name, could not be read.
int exit_status(const Options& options, const Record& record);

} // namespace ibpma::cli
