// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Commands for an operator to paste. `via` is the local port that reaches a remote one, or is empty.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/record.hpp"

namespace ibpma::health {

/// Quotes text from a device, so that it is one harmless word.
std::string shell_word(std::string_view text);

bool can_be_cleared(const PortRecord& port);

/// The command that clears these counters. Empty for a port that takes no reset.
std::string reset_command(const PortRecord& port, const std::vector<std::string_view>& counters,
                          std::string_view via = {});

/// Ends a message with the command that says more about a port.
std::string run_inquiry(const PortRecord& port, std::string_view via);

} // namespace ibpma::health
