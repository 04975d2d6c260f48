// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Earlier readings in files: one for --since, and a series for --state.
#pragma once

#include <future>
#include <string>
#include <vector>

#include "command.hpp"
#include "health/check.hpp"
#include "json/json.hpp"

namespace ibpma::cli {

Flag since_flag(std::string& path);

/// Says which of the ports in a file a command is about.
struct Scope {
    bool remote = false;
    bool only_those_read = false; // Ports were chosen by name, so the file's others have not gone.
    bool other_host = false; // The ports are in a tree, so this host's boot time says nothing about them.
    std::function<bool(const PortRecord&)> excludes{};

    static Scope of(const LocalRequest& request);
};

/// The file of --since. Failures are thrown as Error (invalid_argument), and name the file.
class Since {
public:
    /// A large file is parsed on another thread, while the caller takes its own reading.
    explicit Since(std::string path);

    /// Gives the record, comparable with `now`, and tells what could not be known. It may be called once.
    Record aligned_with(const Record& now, const Scope& scope);

private:
    std::string path_;
    std::future<StoredRecord> stored_;
};

/// Gives nothing for an empty path.
std::optional<Since> open_since(const std::string& path);

/// Throws Error (invalid_argument) if more than one of -i, --since and --state was given.
void check_one_earlier_reading(std::chrono::nanoseconds interval, const std::string& since,
                               const std::string& state = {});

/// The file of --state: a line of JSON for the ports that are expected, and then one for each reading.
/// It is locked for as long as this object lives.
class StateFile {
public:
    /// Throws Error (invalid_argument) if the file cannot be made or opened.
    explicit StateFile(const std::string& path);
    StateFile(const StateFile&) = delete;
    StateFile& operator=(const StateFile&) = delete;
    ~StateFile();

    /// Gives the earlier readings, the oldest first, and replaces the file with one that holds `now` too.
    /// If the file is damaged or cannot be replaced, adds that to the policy's doubts.
    std::vector<Record> advance(const Record& now, const Scope& scope, health::Policy& policy);

private:
    std::string path_;
    int descriptor_ = -1;
};

} // namespace ibpma::cli
