// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "support/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <stdexcept>
#include <system_error>
#include <thread>

namespace ibpma::test {

Process::Process(const std::string& command) : command_(command) {
    const std::string out = streams_.path() / "out";
    const std::string err = streams_.path() / "err";
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, out.c_str(), O_WRONLY | O_CREAT, 0600);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, err.c_str(), O_WRONLY | O_CREAT, 0600);

    // A test started in the background inherits SIGINT ignored; its commands must not.
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);

    const std::array<const char*, 4> argv{"sh", "-c", command.c_str(), nullptr};
    const int error =
        posix_spawn(&pid_, "/bin/sh", &files, &attributes, const_cast<char**>(argv.data()), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    if (error != 0)
        throw std::system_error(error, std::generic_category(), command);
}

Process::~Process() {
    if (pid_ == 0)
        return;
    kill(-pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
}

std::string Process::out() const {
    return read_file(streams_.path() / "out");
}

std::string Process::err() const {
    return read_file(streams_.path() / "err");
}

Outcome Process::wait(std::chrono::seconds deadline) {
    pollfd exit{static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)), POLLIN, 0};
    const int ready = poll(&exit, 1, static_cast<int>(std::chrono::milliseconds(deadline).count()));
    close(exit.fd);
    if (ready != 1)
        throw std::runtime_error("did not end: " + command_ + "\n" + err());
    int status = 0;
    waitpid(pid_, &status, 0);
    pid_ = 0;
    return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), out(), err()};
}

Outcome run(const std::string& command) {
    return Process(command).wait();
}

std::string output_of(const std::string& command) {
    Outcome outcome = run(command);
    if (outcome.status != 0)
        throw std::runtime_error(command + ": status " + std::to_string(outcome.status) + "\n" + outcome.out +
                                 outcome.err);
    return std::move(outcome.out);
}

bool eventually(const std::function<bool()>& condition, std::chrono::seconds deadline) {
    const auto end = std::chrono::steady_clock::now() + deadline;
    while (!condition()) {
        if (std::chrono::steady_clock::now() > end)
            return false;
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    return true;
}

} // namespace ibpma::test
