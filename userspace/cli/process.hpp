// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <csignal>
#include <optional>

#include "model/record.hpp"

// This process's signals and limits.
namespace ibpma::cli {

/// SIGINT, SIGTERM, SIGQUIT and, unless under nohup, SIGHUP.
sigset_t stop_signals();

/// Takes one of these signals, which must be blocked, or nothing at the deadline.
std::optional<siginfo_t> wait_for_signal(const sigset_t& signals, Clock::time_point deadline);

/// A wait status as a shell reports it: 128 + the signal for a process that was killed.
int shell_status(int wait_status);

/// Lets the library keep every counter file open.
void raise_descriptor_limit();
/// For a child, which may not be ready for large descriptors. Safe after fork().
void restore_descriptor_limit();

} // namespace ibpma::cli
