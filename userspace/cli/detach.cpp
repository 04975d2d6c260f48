// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "detach.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

#include "console.hpp"
#include "process.hpp"

namespace ibpma::cli {
namespace {

int leave_behind_signal() {
    return SIGRTMIN;
}

int await_child(pid_t child, const sigset_t& signals) {
    for (;;) {
        siginfo_t info{};
        if (sigwaitinfo(&signals, &info) < 0)
            continue;
        if (info.si_signo == leave_behind_signal() && info.si_pid == child)
            return info.si_value.sival_int;
        if (const auto status = relay_to_child(child, info))
            return *status;
    }
}

} // namespace

int run_detached(const LocalRequest& request, OnStop on_stop,
                 const std::function<int(local::Collector&)>& command) {
    sigset_t signals;
    sigemptyset(&signals);
    if (on_stop == OnStop::finish)
        signals = stop_signals();
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, leave_behind_signal());
    std::signal(SIGCHLD, SIG_DFL); // if it came ignored, there would be no child to wait for
    sigprocmask(SIG_BLOCK, &signals, nullptr);

    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child < 0)
        throw std::system_error(errno, std::generic_category(), "cannot start a process");
    if (child > 0)
        return await_child(child, signals);

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        return kFailure;
    raise_descriptor_limit();
    local::Collector collector(request.options, request.extras);
    const int status = report_failure([&] { return command(collector); });
    if (collector.has_abandoned_read()) {
        closefrom(0);
        sigqueue(parent, leave_behind_signal(), sigval{.sival_int = status});
        _exit(status);
    }
    return status;
}

} // namespace ibpma::cli
