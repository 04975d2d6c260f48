// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <csignal>
#include <optional>

#include "io/files.hpp"
#include "top/view.hpp"

struct screen;

namespace ibpma::cli::top {

/// Reads keys and paints screens through ncurses. The destructor restores the terminal.
class Terminal {
public:
    /// The `stop` signals must be blocked. Throws if the terminal's type is unknown.
    explicit Terminal(const sigset_t& stop);
    Terminal(const Terminal&) = delete;
    Terminal& operator=(const Terminal&) = delete;
    ~Terminal();

    Canvas canvas() const;
    void paint(const Screen& lines) const;

    /// Gives nothing at the deadline or after a resize. A stop signal or a hangup is Key::quit.
    std::optional<Key> wait_for_key(Clock::time_point deadline) const;

private:
    ::screen* screen_ = nullptr;
    io::UniqueFd signals_;
    bool unicode_ = false;
    bool colour_ = false;
};

} // namespace ibpma::cli::top
