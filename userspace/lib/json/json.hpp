// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A record as JSON. Documentation/formats.rst describes the keys.
#pragma once

#include <string>

#include "model/report.hpp"

namespace ibpma {

/// The text is one line of ASCII, and ends with a newline.
std::string json_text(const Report& report);

} // namespace ibpma
