// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "process.hpp"

#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>

namespace ibpma::cli {
namespace {

std::optional<rlimit> inherited_limit;

} // namespace

sigset_t stop_signals() {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int signal : {SIGINT, SIGTERM, SIGQUIT})
        sigaddset(&signals, signal);
    struct sigaction hangup {};
    sigaction(SIGHUP, nullptr, &hangup);
    if (hangup.sa_handler != SIG_IGN)
        sigaddset(&signals, SIGHUP);
    return signals;
}

std::optional<siginfo_t> wait_for_signal(const sigset_t& signals, Clock::time_point deadline) {
    for (;;) {
        const std::chrono::nanoseconds left = std::max(deadline - Clock::now(), Clock::duration::zero());
        const timespec timeout{left.count() / std::nano::den, left.count() % std::nano::den};
        siginfo_t info{};
        if (sigtimedwait(&signals, &info, &timeout) > 0)
            return info;
        if (errno != EINTR)
            return std::nullopt;
    }
}

std::optional<int> relay_to_child(pid_t child, const siginfo_t& info) {
    int status = 0;
    if (info.si_signo == SIGCHLD && waitpid(child, &status, WNOHANG) == child)
        return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    // The terminal sends Ctrl-C to the child as well, but a hangup to the session leader alone.
    if (info.si_signo != SIGCHLD && (info.si_code != SI_KERNEL || info.si_signo == SIGHUP))
        kill(child, info.si_signo);
    return std::nullopt;
}

void raise_descriptor_limit() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    inherited_limit = limit;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

void restore_descriptor_limit() {
    if (inherited_limit)
        setrlimit(RLIMIT_NOFILE, &*inherited_limit);
}

} // namespace ibpma::cli
