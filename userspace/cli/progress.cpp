// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "progress.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>

#include "model/block.hpp"

namespace ibpma::cli {
namespace {

using namespace std::chrono_literals;

std::atomic<size_t> width_on_terminal;

/// The signal's own action has been restored, and follows once this returns.
void erase_and_die(int signal) {
    std::array<char, 128> blank{};
    blank.fill(' ');
    const size_t width = std::min(width_on_terminal.load(), blank.size() - 2);
    blank[0] = blank[width + 1] = '\r';
    if (width != 0)
        std::ignore = write(STDERR_FILENO, blank.data(), width + 2);
    raise(signal);
}

void write_on_terminal(const std::string& text) {
    for (const int signal : {SIGINT, SIGTERM}) {
        if (struct sigaction action{};
            sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_DFL) {
            action.sa_handler = erase_and_die;
            action.sa_flags = SA_RESETHAND;
            sigaction(signal, &action, nullptr);
        }
    }
    const size_t width = width_on_terminal.exchange(text.size());
    std::fputs(fmt::format("{:{}}\r", text, std::max<size_t>(width, 1)).c_str(), stderr);
}

class ProgressLine {
public:
    void watch(const Stage& stage) {
        const Clock::time_point now = Clock::now();
        // A discovery and its sweep are one piece of work, unlike two sweeps with an interval between them.
        if (!began_ || now - last_ > 500ms)
            began_ = now;
        last_ = now;
        if (stage.doing.empty())
            return show("");
        if (now - *began_ < 1s || now < next_)
            return;
        next_ = now + 100ms;
        std::string text(stage.doing);
        if (!stage.things.empty())
            text += fmt::format(": {}{} {}", stage.done,
                                stage.total == 0 ? "" : fmt::format(" of {}", stage.total), stage.things);
        show(std::move(text));
    }

    void show(std::string text) {
        if (text.empty() && !is_shown_)
            return;
        // A line that wraps could not be erased.
        if (winsize size{}; ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1)
            text.resize(std::min<size_t>(text.size(), size.ws_col - 1));
        // A job in the background would write over what is being typed.
        if (elsewhere)
            elsewhere(text);
        else if (tcgetpgrp(STDERR_FILENO) == getpgrp())
            write_on_terminal(text);
        is_shown_ = !text.empty();
    }

    void end() {
        show("");
        began_.reset();
    }

    std::mutex mutex; // Any thread may print, which ends the line.
    std::function<void(const std::string&)> elsewhere;

private:
    bool is_shown_ = false;
    std::optional<Clock::time_point> began_;
    Clock::time_point last_;
    Clock::time_point next_;
};

void with_progress_line(const std::function<void(ProgressLine&)>& work) {
    // It is never destroyed, because a thread that waits on a hung device may outlive main().
    static ProgressLine& line = *new ProgressLine();
    const std::lock_guard lock(line.mutex);
    work(line);
}

} // namespace

StageWatcher progress_watcher() {
    if (isatty(STDERR_FILENO) == 0)
        return {};
    return [](const Stage& stage) { with_progress_line([&](ProgressLine& line) { line.watch(stage); }); };
}

void show_progress(const std::string& text) {
    with_progress_line([&](ProgressLine& line) { line.show(text); });
}

void end_progress() {
    with_progress_line([](ProgressLine& line) { line.end(); });
}

ProgressElsewhere::ProgressElsewhere(std::function<void(const std::string&)> show) {
    end_progress();
    with_progress_line([&](ProgressLine& line) { line.elsewhere = std::move(show); });
}

ProgressElsewhere::~ProgressElsewhere() {
    end_progress();
    with_progress_line([](ProgressLine& line) { line.elsewhere = nullptr; });
}

} // namespace ibpma::cli
