// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <cstdint>
#include <functional>

#include "local/collector.hpp"
#include "local_flags.hpp"

namespace ibpma::cli {

/// What SIGINT, SIGTERM, SIGHUP and SIGQUIT do to a command.
enum class OnStop : std::uint8_t {
    die,
    finish, // they are blocked, and the command takes them with wait_for_signal()
};

/// Runs a command that reads local ports, and returns its exit status even if a read never ends.
///
/// A process cannot end while one of its threads is in an uninterruptible wait for firmware. So the command
/// runs in a child, which is left behind with nothing open if it comes to that. Returns in both processes.
int run_detached(const LocalRequest& request, OnStop on_stop,
                 const std::function<int(local::Collector&)>& command);

} // namespace ibpma::cli
