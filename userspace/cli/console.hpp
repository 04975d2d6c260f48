// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Where text goes: standard output, standard error and files.
#pragma once

#include <filesystem>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "io/files.hpp"
#include "model/record.hpp"

namespace ibpma::cli {

enum ExitStatus : int { kSuccess = 0, kFailure = 1, kUsage = 2, kUnknown = 3 };

/// Keeps a file that is opened later from taking the number of a closed stream, and so getting its text. Such
/// a stream still fails, and is still closed for a job.
void reserve_standard_streams();

/// Writes to standard output at once. Throws std::system_error if it cannot.
void print(std::string_view text);

/// Writes one line to standard error, after "ibpma: ". The message is made printable.
void tell(std::string_view message);

inline int exit_status(const Record& record) {
    return record.failed ? kFailure : kSuccess;
}

void tell_if_no_device(const Record& record);
/// Tells that, and the problems that belong to no port.
void tell_problems(const Record& record);

/// Changes what report_failure() returns for a failure and for bad usage.
void set_failure_statuses(ExitStatus failure, ExitStatus usage);

/// Returns the work's exit status. If the work throws, tells why and returns kUsage or kFailure.
int report_failure(const std::function<int()>& work);

/// Tells a long-running command's problems once, and again only if they have gone and come back.
class ProblemLog {
public:
    void tell_news(const Record& record, const std::vector<Problem>& others = {});

private:
    std::set<std::string> known_;
};

/// "-" is standard input. Throws Error with the bare cause.
io::UniqueFd open_input(const std::string& path);

/// A file that readers see whole or not at all. Failures throw, naming it, and leave an older one as it was.
/// A stream, such as /dev/stdout or a pipe, is written to and never replaced.
class OutputFile {
public:
    /// Fails now, before any work is done, if the file could not be written. "-" and "" are standard output.
    explicit OutputFile(const std::string& path);

    void replace_with(std::string_view text) const;
    /// `fill` writes the content to a descriptor, and throws Error if it cannot.
    void replace_with(const std::function<void(int fd)>& fill) const;

private:
    std::string typed_;
    std::filesystem::path path_;
    int stream_ = -1; // The descriptor of standard output or error, if the path leads there.
    bool in_place_ = false;
};

} // namespace ibpma::cli
