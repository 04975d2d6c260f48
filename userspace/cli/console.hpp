// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Where text goes: standard output, standard error and files.
#pragma once

#include <filesystem>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <ibpma/reader.hpp>

#include "model/record.hpp"

namespace ibpma::cli {

enum ExitStatus : int { kSuccess = 0, kFailure = 1, kUsage = 2, kUnknown = 3 };

/// Writes to standard output at once. Throws std::system_error if it cannot.
void print(std::string_view text);

/// Writes one line to standard error, after "ibpma: ". The message is made printable.
void tell(std::string_view message);

inline int exit_status(const Record& record) {
    return record.failed ? kFailure : kSuccess;
}

void tell_if_no_device(const Options& options, const Record& record);
/// Tells the problems that belong to no port.
void tell_problems(const Record& record);

/// Changes what report_failure() returns for a failure and for bad usage.
void set_failure_statuses(ExitStatus failure, ExitStatus usage);

/// Returns the work's exit status. If the work throws, tells why and returns kUsage or kFailure.
int report_failure(const std::function<int()>& work);

/// Keeps a long-running command from repeating itself. A problem is told once, and again only after it has
/// been away.
class ProblemLog {
public:
    /// Lines for the record's problems that the last record did not have.
    std::vector<std::string> news(const Record& record);

    void tell_news(const Record& record);

private:
    std::set<std::string> known_;
};

/// Writes a file's content to a descriptor. It throws std::system_error if it cannot.
using Fill = std::function<void(int fd)>;

/// Fills a new file and renames it to `path`. After any exception, an older file is as it was.
void replace_file(const std::filesystem::path& path, const Fill& fill);

/// A file that readers see whole or not at all. Failures throw, naming it, and leave an older one as it was.
/// A stream, such as /dev/stdout or a pipe, is written to and never replaced.
class OutputFile {
public:
    /// Fails now, before any work is done, if the file could not be written.
    explicit OutputFile(const std::string& path);

    void replace_with(std::string_view text) const;
    void replace_with(const Fill& fill) const;

private:
    std::string typed_;
    std::filesystem::path path_;
    int stream_ = -1; // The descriptor of standard output or error, if the path leads there.
    bool in_place_ = false;
};

} // namespace ibpma::cli
