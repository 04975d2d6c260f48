// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <string>

#include "output/figures.hpp"

namespace ibpma::cli {

/// One line of ASCII, with its newline.
std::string json_text(const Report& report);

} // namespace ibpma::cli
