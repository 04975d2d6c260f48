// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "process.hpp"

#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <system_error>

#include "console.hpp"

namespace ibpma::cli {
namespace {

std::optional<rlimit> inherited_limit;

/// A job may not be ready for descriptors with large numbers.
void restore_descriptor_limit() {
    if (inherited_limit)
        setrlimit(RLIMIT_NOFILE, &*inherited_limit);
}

/// Passes a signal on to the child. For SIGCHLD, gives the child's exit status as a shell would, if it has
/// ended.
std::optional<int> relay_to_child(pid_t child, const siginfo_t& info) {
    int status = 0;
    if (info.si_signo == SIGCHLD && waitpid(child, &status, WNOHANG) == child)
        return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    // The terminal sends Ctrl-C to the child as well, but a hangup to the session leader alone.
    if (info.si_signo != SIGCHLD && (info.si_code != SI_KERNEL || info.si_signo == SIGHUP))
        kill(child, info.si_signo);
    return std::nullopt;
}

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

void raise_descriptor_limit() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    inherited_limit = limit;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

int run_detached(const LocalRequest& request, OnStop on_stop,
                 const std::function<int(local::Collector&)>& command) {
    sigset_t signals;
    sigemptyset(&signals);
    if (on_stop == OnStop::finish)
        signals = stop_signals();
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, leave_behind_signal());
    std::signal(SIGCHLD, SIG_DFL); // While SIGCHLD is ignored, a child cannot be waited for.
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

Child::Child(const std::vector<std::string>& words) {
    std::vector<char*> argv;
    argv.reserve(words.size() + 1);
    for (const std::string& word : words)
        argv.push_back(const_cast<char*>(word.c_str()));
    argv.push_back(nullptr);

    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    restore_descriptor_limit();
    const int error = posix_spawnp(&pid_, argv[0], nullptr, &attributes, argv.data(), environ);
    raise_descriptor_limit();
    posix_spawnattr_destroy(&attributes);

    if (error != 0) {
        tell("cannot run '" + words[0] + "': " + std::generic_category().message(error));
        pid_ = 0;
        status_ = error == ENOENT ? 127 : 126;
    }
}

std::optional<int> Child::wait_until(Clock::time_point deadline) {
    sigset_t signals = stop_signals();
    sigaddset(&signals, SIGCHLD);
    while (!status_) {
        const auto info = wait_for_signal(signals, deadline);
        if (!info)
            break;
        status_ = relay_to_child(pid_, *info);
    }
    return status_;
}

} // namespace ibpma::cli
