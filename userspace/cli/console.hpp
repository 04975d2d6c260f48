// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <functional>
#include <string_view>

namespace ibpma::cli {

enum ExitStatus : int { kSuccess = 0, kFailure = 1, kUsage = 2 };

/// Writes to standard output at once. Throws std::system_error if it cannot.
void print(std::string_view text);

/// One line on standard error, after "ibpma: ". The message is made printable.
void tell(std::string_view message);

/// The work's exit status or, if it throws, kUsage or kFailure once the reason has been told.
int report_failure(const std::function<int()>& work);

} // namespace ibpma::cli
