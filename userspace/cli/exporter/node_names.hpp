// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include "exporter/exposition.hpp"
#include "model/record.hpp"

namespace ibpma::cli {

/// The name that node_exporter gives a counter, after node_infiniband_. Null if it has none.
const Family* node_family(const Counter& counter);

/// The same, for the series that it makes of counters_ext/.
const Family* legacy_node_family(const Counter& counter);

} // namespace ibpma::cli
