// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "process.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <system_error>

#include "console.hpp"
#include "io/files.hpp"

namespace ibpma::cli {

using namespace std::chrono_literals;

namespace {

/// What ibpma was started with, and so what a job must be started with.
struct Inherited {
    std::optional<rlimit> descriptors;
    sigset_t mask;
    sighandler_t on_child;
} inherited;

pid_t parent_pid;

/// The parent and the child talk by this signal. Its value is the child's exit status in one direction, and
/// a signal for the job in the other.
int message_signal() {
    return SIGRTMAX;
}

/// Every signal but those that suspend a process, since a shell must see ibpma stop with its job.
sigset_t job_signals() {
    sigset_t signals;
    sigfillset(&signals);
    for (const int signal : {SIGTSTP, SIGTTIN, SIGTTOU})
        sigdelset(&signals, signal);
    return signals;
}

/// Gives the child's exit status as a shell would, if it has ended.
std::optional<int> reap(pid_t child) {
    int status = 0;
    if (waitpid(child, &status, WNOHANG) != child)
        return std::nullopt;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

pid_t fork_or_throw() {
    const pid_t child = fork();
    if (child < 0)
        throw std::system_error(errno, std::generic_category(), "cannot start a process");
    return child;
}

int await_child(pid_t child, const sigset_t& signals, OnStop on_stop, Clock::duration grace) {
    auto deadline = Clock::time_point::max();
    std::optional<int> reported;
    int stopped_by = 0;
    while (const auto info = wait_for_signal(signals, deadline)) {
        if (info->si_signo == SIGCHLD) {
            if (const auto status = reap(child))
                return reported.value_or(*status);
        } else if (info->si_signo == message_signal() && info->si_pid == child) {
            // The child is about to end, unless one of its threads is hung.
            reported = info->si_value.sival_int;
            deadline = Clock::now() + 200ms;
        } else if (on_stop == OnStop::pass_to_job) {
            sigqueue(child, message_signal(), sigval{.sival_int = info->si_signo});
        } else {
            kill(child, stopped_by = info->si_signo);
            deadline = std::min(deadline, Clock::now() + grace);
        }
    }
    kill(child, SIGKILL);
    return reported.value_or(128 + stopped_by);
}

/// Runs in the job's own process. If the command cannot start, writes errno to `report`.
[[noreturn]] void become_job(char* const* argv, int report) {
    if (inherited.descriptors)
        setrlimit(RLIMIT_NOFILE, &*inherited.descriptors);
    std::signal(SIGCHLD, inherited.on_child);
    sigprocmask(SIG_SETMASK, &inherited.mask, nullptr);
    execvp(argv[0], argv);
    const int error = errno;
    std::ignore = write(report, &error, sizeof error);
    _exit(error == ENOENT ? 127 : 126);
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

bool stop_is_pending() {
    const sigset_t stop = stop_signals();
    sigset_t pending;
    sigpending(&pending);
    sigandset(&pending, &pending, &stop);
    return sigisemptyset(&pending) == 0;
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

size_t raise_descriptor_limit() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    inherited.descriptors = inherited.descriptors.value_or(limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur;
}

int run_detached(OnStop on_stop, Clock::duration read_timeout, const std::function<int()>& command) {
    sigset_t signals = on_stop == OnStop::pass_to_job ? job_signals() : stop_signals();
    if (on_stop == OnStop::die)
        sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, message_signal());
    // While SIGCHLD is ignored, a child cannot be waited for.
    inherited.on_child = std::signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, &inherited.mask);

    parent_pid = getpid();
    if (const pid_t child = fork_or_throw(); child > 0)
        return await_child(child, signals, on_stop,
                           2s + (on_stop == OnStop::restore_terminal ? read_timeout : Clock::duration()));

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent_pid)
        _exit(kFailure);
    // Under another name, "pkill ibpma" reaches only the parent, and so counts as meant for the job.
    if (on_stop == OnStop::pass_to_job)
        prctl(PR_SET_NAME, "port-sampler");
    raise_descriptor_limit();
    // An arena takes 64 MiB of address space, and each thread that waits on a hung device would get one.
    mallopt(M_ARENA_MAX, 1);
    return command();
}

int run_detached(const Request& request, OnStop on_stop,
                 const std::function<int(local::Collector&)>& command) {
    return run_detached(on_stop, request.options.timeout, [&] {
        local::Collector collector(request.options, request.extras);
        if (request.names_must_fit)
            collector.require_named_ports();
        const int status = report_failure([&] { return command(collector); });
        if (collector.has_abandoned_read())
            leave(status);
        return status;
    });
}

void leave(int status) {
    // A hung thread would keep the descriptors open, and so keep a pipe's reader waiting.
    closefrom(0);
    sigqueue(parent_pid, message_signal(), sigval{.sival_int = status});
    _exit(status);
}

JobProcess::JobProcess(const std::vector<std::string>& words) {
    std::vector<char*> argv;
    argv.reserve(words.size() + 1);
    for (const std::string& word : words)
        argv.push_back(const_cast<char*>(word.c_str()));
    argv.push_back(nullptr);

    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0)
        throw std::system_error(errno, std::generic_category(), "cannot start a process");
    const io::UniqueFd from_child(ends[0]);
    io::UniqueFd to_parent(ends[1]);
    // A signal that came before the job existed did not reach it, so it must not count as delivered.
    sigset_t early = job_signals();
    sigdelset(&early, message_signal());
    while (wait_for_signal(early, Clock::now())) {
    }
    pid_ = fork_or_throw();
    if (pid_ == 0)
        become_job(argv.data(), to_parent.get());
    to_parent = io::UniqueFd();
    int error = 0;
    started_ = read(from_child.get(), &error, sizeof error) != sizeof error;
    if (!started_)
        tell("cannot run '" + words[0] + "': " + std::generic_category().message(error));
}

// The parent reports each signal that it gets. If this process got the same signal, the sender addressed the
// whole group or every process of a batch job, and the job has its own copy. Otherwise it is passed on.
int JobProcess::wait() const {
    constexpr auto spread = 100ms; // How long a sender may take to signal each process in turn.
    const sigset_t signals = job_signals();
    std::multimap<int, Clock::time_point> received;
    std::multimap<Clock::time_point, int> reported;
    for (;;) {
        const auto info = wait_for_signal(
            signals, reported.empty() ? Clock::time_point::max() : reported.begin()->first + spread);
        if (!info) {
            const auto [when, signal] = *reported.begin();
            reported.erase(reported.begin());
            std::erase_if(received,
                          [limit = when - 10 * spread](const auto& copy) { return copy.second < limit; });
            const auto copy = received.find(signal);
            if (copy == received.end() || getpgid(pid_) != getpgrp())
                kill(pid_, signal);
            if (copy != received.end())
                received.erase(copy);
        } else if (info->si_signo == message_signal() && info->si_pid == parent_pid) {
            reported.emplace(Clock::now(), info->si_value.sival_int);
        } else if (info->si_signo != SIGCHLD) {
            received.emplace(info->si_signo, Clock::now());
        } else if (const auto status = reap(pid_)) {
            return *status;
        }
    }
}

} // namespace ibpma::cli
