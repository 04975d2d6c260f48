// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <string>
#include <vector>

#include "top/history.hpp"

namespace ibpma::cli::top {

/// Rows of bars, top row first, the newest sample at the right. A full column is `top` or more.
/// Any traffic at all shows, no traffic is blank, and a sample with no rate is '?'.
std::vector<std::string> plot(const Series& series, double top, size_t width, size_t height, bool unicode);

/// The largest of the last `width` samples.
double recent_peak(const Series& series, size_t width);

} // namespace ibpma::cli::top
