// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <string>

#include "model/record.hpp"

namespace ibpma::cli {

/// Local ports: node_exporter's InfiniBand series as they are, and what it lacks under ibpma_.
std::string host_metrics(const Record& record);

} // namespace ibpma::cli
