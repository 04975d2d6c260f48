// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// --trace and --trace-into.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "command.hpp"
#include "console.hpp"
#include "io/files.hpp"
#include "output/trace.hpp"

struct gzFile_s;

namespace ibpma::cli {

struct TraceRequest {
    std::string file;
    std::string profile;

    Flag file_flag();
    Flag profile_flag();
};

/// Gathers the events of a run in a temporary file, since a run may last for days, and saves them at its end.
/// It does nothing if no trace was asked for.
class TraceFiles {
public:
    /// Throws now, before any work is done, if it is plain that the trace could not be saved.
    explicit TraceFiles(const TraceRequest& request);

    /// Takes each reading in turn. A failure to keep it is told by save().
    void add(const Record& record);

    /// Notes the profiles that the command wrote, each once. This comes before any file of our own is
    /// written.
    void find_profiles();

    /// Tells why if a file could not be saved, leaves that file as it was, and returns kFailure.
    int save();

private:
    void spool(const TraceEvents& events);
    void write_events(gzFile_s* out, bool after_others, std::chrono::nanoseconds base) const;
    void save_alone() const;
    /// Returns false for one of many files that is no profile.
    bool add_to_profile(const std::string& name, bool one_of_many) const;

    TraceRequest request_;
    std::optional<OutputFile> file_;
    std::map<std::string, std::filesystem::file_time_type> written_; // The profiles from before the command.
    std::vector<std::string> profiles_;
    TraceWriter writer_;
    std::optional<Record> before_;
    io::UniqueFd spool_;
    std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> spooling_{nullptr, nullptr};
};

} // namespace ibpma::cli
