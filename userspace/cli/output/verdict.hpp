// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A verdict for people and for Nagios.
#pragma once

#include <string>

#include "health/check.hpp"

namespace ibpma::cli {

/// The first line stands alone and fits in 80 bytes. A line for each finding follows.
std::string verdict_text(const health::Verdict& verdict);

/// The same under Nagios's words, with performance data on the first line.
std::string nagios_text(const health::Verdict& verdict);

} // namespace ibpma::cli
