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

/// For a process that stands in for its child: passes a signal on or, for SIGCHLD, gives the child's exit
/// status as a shell would, if it has ended.
std::optional<int> relay_to_child(pid_t child, const siginfo_t& info);

/// Lets the library keep every counter file open.
void raise_descriptor_limit();
/// For a child, which may not be ready for large descriptors.
void restore_descriptor_limit();

} // namespace ibpma::cli
