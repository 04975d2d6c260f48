// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "job/child.hpp"

#include <spawn.h>
#include <unistd.h>

#include <system_error>

#include "console.hpp"
#include "process.hpp"

namespace ibpma::cli {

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
