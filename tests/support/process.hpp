// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <string>

#include "support/files.hpp"

namespace ibpma::test {

struct Outcome {
    int status; // the exit status, or 128 + the signal
    std::string out;
    std::string err;
};

/// A shell command in the background, killed with its children on destruction.
/// Begin the command with `exec` to signal the program and not the shell.
class Process {
public:
    explicit Process(const std::string& command);
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    ~Process();

    pid_t pid() const { return pid_; }
    std::string out() const;
    std::string err() const;
    /// Throws if the command has not ended by the deadline.
    Outcome wait(std::chrono::seconds deadline = std::chrono::seconds(120));

private:
    std::string command_;
    TempDir streams_;
    pid_t pid_ = 0;
};

Outcome run(const std::string& command);

/// The standard output of a command that must succeed; throws otherwise.
std::string output_of(const std::string& command);

/// Polls until the condition holds; false at the deadline.
bool eventually(const std::function<bool()>& condition,
                std::chrono::seconds deadline = std::chrono::seconds(30));

} // namespace ibpma::test
