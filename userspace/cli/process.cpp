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

int shell_status(int wait_status) {
    return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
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
