// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include <ibpma/reader.hpp>

#include "model/counter_filter.hpp"
#include "model/record.hpp"
#include "netlink/socket.hpp"

namespace ibpma::local {

/// What the program and the tests can ask for beyond the public Options.
struct Extras {
    bool lanes = false;
    bool details = false;
    bool explain = false;                        // fill PortRecord::passed_over
    std::optional<std::uint32_t> device_index{}; // the kernel's; where netlink works, it replaces the name
    std::function<Clock::time_point()> now = Clock::now; // for timestamps and back-off, not for deadlines
};

/// Shared by every reader of one Collector, and kept alive by any that hangs.
struct Settings {
    /// Throws Error for a bad option.
    Settings(const Options& options, Extras extras);

    bool may_use(Route wanted) const { return route == wanted || route == Route::automatic; }

    Extras extras;
    Route route;
    std::string root;
    CounterFilter counters;
    std::chrono::milliseconds timeout;
    mutable netlink::SocketPool sockets;
};

} // namespace ibpma::local
