// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// This process's signals, timing, limits and children.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "command.hpp"

namespace ibpma::cli {

/// SIGINT, SIGTERM, SIGQUIT and, unless under nohup, SIGHUP.
sigset_t stop_signals();
/// Whether one of them has come while they were blocked.
bool stop_is_pending();

/// Takes one of these signals, which must be blocked, or nothing at the deadline.
std::optional<siginfo_t> wait_for_signal(const sigset_t& signals, Clock::time_point deadline);

/// Lets the library keep every counter file open. Returns the new limit.
size_t raise_descriptor_limit();

/// Gives times at whole intervals from a start, so that the time a sample takes causes no drift.
class Ticker {
public:
    Ticker(Clock::time_point start, Clock::duration interval) : due_(start + interval), interval_(interval) {}

    Clock::time_point due() const { return due_; }

    /// Moves to the first tick after `now`. Those missed are dropped, not made up in a burst.
    void advance(Clock::time_point now) {
        due_ += interval_ * (now < due_ ? 0 : (now - due_) / interval_ + 1);
    }

private:
    Clock::time_point due_;
    Clock::duration interval_;
};

/// What signals do to a command.
enum class OnStop : std::uint8_t {
    die,
    finish, // The command takes the stop signals with wait_for_signal(). If it is slow to end, it is killed.
    restore_terminal, // The same, but the command also has time to finish a read.
    pass_to_job,      // Every signal is meant for the command's JobProcess.
};

/// Runs a command that reads local ports, and returns its exit status even if a read never ends.
///
/// A process cannot end while one of its threads is in an uninterruptible wait for firmware. So the command
/// runs in a child, and the parent leaves a hung child behind. The function returns in both processes.
/// `read_timeout` is the longest that the command waits for a device.
int run_detached(OnStop on_stop, Clock::duration read_timeout, const std::function<int()>& command);
int run_detached(const Request& request, OnStop on_stop,
                 const std::function<int(local::Collector&)>& command);

/// Ends a command under run_detached() at once, whatever its threads are doing.
[[noreturn]] void leave(int status);

/// Makes a Command of `work`, which has a `request` and a run(local::Collector&). It may also have a
/// `format`, and a check() that refuses bad flags before anything is read.
template <class Work>
Command local_command(Command command, const std::shared_ptr<Work>& work, OnStop on_stop) {
    command.add(work->request.flags());
    if constexpr (requires { work->format; })
        command.add(work->format.flags());
    command.run = [work, on_stop] {
        if constexpr (requires { work->check(); })
            work->check();
        return run_detached(work->request, on_stop,
                            [&](local::Collector& collector) { return work->run(collector); });
    };
    return command;
}

/// The command that `stat` runs, under OnStop::pass_to_job. It starts with the signals and limits that ibpma
/// was given, and gets each signal once, whether that was sent to ibpma or to the whole process group.
class JobProcess {
public:
    /// If the command cannot start, tells why. Its exit status is then 126 or 127, as in a shell.
    explicit JobProcess(const std::vector<std::string>& words);

    bool started() const { return started_; }
    /// Passes signals on until the command ends, and gives its exit status.
    int wait() const;

private:
    pid_t pid_ = 0;
    bool started_ = true;
};

} // namespace ibpma::cli
