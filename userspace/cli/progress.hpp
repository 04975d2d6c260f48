// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// One line of progress, for work on a fabric that takes over a second.
#pragma once

#include <string>

#include "model/stage.hpp"

namespace ibpma::cli {

/// Is empty if there is no terminal to show progress on.
StageWatcher progress_watcher();

/// Shows the line now.
void show_progress(const std::string& text);

/// Erases the line, and gives the next work a second of its own.
void end_progress();

/// While this lasts, the line goes to `show` in place of standard error. Empty text erases it.
class ProgressElsewhere {
public:
    explicit ProgressElsewhere(std::function<void(const std::string&)> show);
    ProgressElsewhere(const ProgressElsewhere&) = delete;
    ProgressElsewhere& operator=(const ProgressElsewhere&) = delete;
    ~ProgressElsewhere();
};

} // namespace ibpma::cli
