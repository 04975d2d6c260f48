// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include "command.hpp"

namespace ibpma::cli {

Command show_command();
Command watch_command();
Command top_command();
Command stat_command();
Command doctor_command();
Command metrics_command();
Command serve_command();

Command query_command();
Command reset_command();
Command fabric_command();

} // namespace ibpma::cli
