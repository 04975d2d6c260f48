// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <optional>

#include "model/record.hpp"
#include "top/render.hpp"

struct screen;

namespace ibpma::cli::top {

/// All that ncurses does for `top`: keys, size and painting. Gives the terminal back on destruction.
class Terminal {
public:
    /// The stop signals must be blocked. Throws if the terminal's type is unknown.
    Terminal();
    Terminal(const Terminal&) = delete;
    Terminal& operator=(const Terminal&) = delete;
    ~Terminal();

    Canvas canvas() const;
    void paint(const Screen& lines) const;

    /// Nothing at the deadline or after a resize. A stop signal or a hangup is Key::quit.
    std::optional<Key> wait_for_key(Clock::time_point deadline) const;

private:
    ::screen* screen_ = nullptr;
    int signals_ = -1;
    bool unicode_ = false;
    bool colour_ = false;
};

} // namespace ibpma::cli::top
