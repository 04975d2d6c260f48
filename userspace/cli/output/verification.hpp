// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <string>

#include "health/verify.hpp"

namespace ibpma::cli {

/// The report of `doctor --verify`, for at least one port. It names no GUID, address or host.
std::string verification_text(const Verification& found);

} // namespace ibpma::cli
