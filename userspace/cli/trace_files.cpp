// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "trace_files.hpp"

#include <fcntl.h>
#include <glob.h>
#include <sys/file.h>

#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <set>
#include <utility>

#include "model/names.hpp"
#include "profile.hpp"

namespace ibpma::cli {
namespace {

/// In the temporary file, this comes before each event's text.
struct SpoolHeader {
    std::optional<std::chrono::nanoseconds> time;
    size_t size = 0;
};

/// zlib reads and writes plain files as well as gzipped ones.
using Stream = std::unique_ptr<gzFile_s, int (*)(gzFile)>;

Stream open_stream(int fd, const char* mode) {
    Stream stream(gzdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), mode), gzclose);
    io::check_call(stream != nullptr);
    return stream;
}

Stream read_from_start(int fd) {
    lseek(fd, 0, SEEK_SET);
    return open_stream(fd, "r");
}

void check_stream(gzFile stream) {
    int error = Z_OK;
    gzerror(stream, &error);
    io::check_call(error != Z_ERRNO);
    if (error != Z_OK)
        throw std::runtime_error("the gzip data is damaged or cut short");
}

void put(gzFile stream, std::string_view text) {
    gzfwrite(text.data(), 1, text.size(), stream);
    check_stream(stream);
}

io::Input stream_input(gzFile stream) {
    return [stream](std::span<char> buffer) {
        const size_t size = gzfread(buffer.data(), 1, buffer.size(), stream);
        check_stream(stream);
        return size;
    };
}

/// Copies the next `max_bytes`, or as many as there are.
void copy_stream(gzFile in, gzFile out, std::uint64_t max_bytes) {
    std::vector<char> piece(1 << 16);
    while (const size_t size =
               stream_input(in)({piece.data(), std::min<std::uint64_t>(piece.size(), max_bytes)})) {
        put(out, {piece.data(), size});
        max_bytes -= size;
    }
}

void write_stream(int fd, bool gzip, const std::function<void(gzFile)>& fill) {
    Stream stream = open_stream(fd, gzip ? "w" : "wT");
    fill(stream.get());
    io::check_call(gzclose(stream.release()) == Z_OK);
}

std::filesystem::file_time_type time_written(const std::string& path) {
    std::error_code absent;
    return std::filesystem::last_write_time(path, absent);
}

bool means_many(const std::string& typed) {
    std::error_code absent;
    return std::filesystem::is_directory(typed, absent) ||
           (is_pattern(typed) && !std::filesystem::exists(typed, absent));
}

/// The file of that name, the JSON in or below a folder, or the files that fit a pattern.
std::vector<std::string> profiles_in(const std::string& typed) {
    if (!means_many(typed))
        return {typed};
    std::vector<std::string> names;
    std::error_code error;
    if (std::filesystem::is_directory(typed, error)) {
        using Walk = std::filesystem::recursive_directory_iterator;
        for (Walk entry(typed, std::filesystem::directory_options::skip_permission_denied, error);
             !error && entry != Walk(); entry.increment(error))
            if (const std::string name = entry->path(); name.ends_with(".json") || name.ends_with(".json.gz"))
                names.push_back(name);
    } else if (glob_t found{}; glob(typed.c_str(), GLOB_NOSORT, nullptr, &found) == 0) {
        names.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
        globfree(&found);
    }
    std::ranges::sort(names, natural_less);
    return names;
}

std::chrono::nanoseconds unix_time_of_boot() {
    return std::chrono::system_clock::now().time_since_epoch() - Clock::now().time_since_epoch();
}

} // namespace

Flag TraceRequest::file_flag() {
    return text_flag("--trace", "FILE", "Also write the rates as a Chrome trace, for Perfetto", file);
}

Flag TraceRequest::profile_flag() {
    return text_flag("--trace-into", "FILE",
                     "Add the rates to the command's profile, or a folder or pattern of them", profile);
}

TraceFiles::TraceFiles(const TraceRequest& request)
    : request_(request), writer_(unix_time_of_boot(), kBeyondProcessIds + static_cast<unsigned>(getpid())) {
    if (request.file.empty() && request.profile.empty())
        return;
    if (!request.file.empty())
        file_.emplace(request.file);
    if (!request.profile.empty()) {
        const std::filesystem::path profile =
            std::filesystem::weakly_canonical("." / std::filesystem::path(request.profile));
        for (const std::string& name : profiles_in(request.profile))
            written_.emplace(name, time_written(name));
        if (file_ && profile == std::filesystem::weakly_canonical("." / std::filesystem::path(request.file)))
            refuse("--trace would overwrite the profile of --trace-into");
    }

    std::string name = std::filesystem::temp_directory_path() / "ibpma-trace.XXXXXX";
    spool_ = io::UniqueFd(mkostemp(name.data(), O_CLOEXEC));
    if (!spool_)
        throw std::system_error(errno, std::generic_category(), "cannot keep the trace in '" + name + "'");
    unlink(name.c_str());
    spooling_ = open_stream(spool_.get(), "w1");
    spool(writer_.begin());
}

// An error stays with the stream, so save() learns of it.
void TraceFiles::spool(const TraceEvents& events) {
    for (const TraceEvent& event : events) {
        const SpoolHeader header{event.time, event.json.size()};
        gzfwrite(&header, sizeof header, 1, spooling_.get());
        gzfwrite(event.json.data(), 1, header.size, spooling_.get());
    }
}

void TraceFiles::add(const Record& record) {
    if (!spooling_)
        return;
    if (before_)
        spool(writer_({*before_, record}));
    before_ = record;
}

void TraceFiles::write_events(gzFile out, bool after_others, std::chrono::nanoseconds base) const {
    const Stream in = read_from_start(spool_.get());
    for (SpoolHeader header; gzfread(&header, sizeof header, 1, in.get()) == 1;) {
        TraceEvent event{header.time, std::string(header.size, ' ')};
        stream_input(in.get())(event.json);
        put(out, (std::exchange(after_others, true) ? ",\n" : "\n") + event.text(base));
    }
    check_stream(in.get());
    put(out, "\n");
}

void TraceFiles::save_alone() const {
    file_->replace_with([&](int fd) {
        write_stream(fd, request_.file.ends_with(".gz"), [&](gzFile out) {
            put(out, R"({"traceEvents":[)");
            write_events(out, false, {});
            put(out, "]}\n");
        });
    });
}

/// Reads the profile twice, because the time base may follow the events.
bool TraceFiles::add_to_profile(const std::string& name, bool one_of_many) const try {
    const std::filesystem::path path = std::filesystem::weakly_canonical("." / std::filesystem::path(name));
    if (!is_regular_file(path))
        throw std::runtime_error(exists(path) ? "it is not a regular file"
                                              : "the command wrote no such file");
    // Each rank may have an ibpma of its own. Not every file system has locks, so one that fails is done
    // without.
    const io::UniqueFd folder(one_of_many ? open(path.parent_path().c_str(), O_RDONLY | O_CLOEXEC) : -1);
    flock(folder.get(), LOCK_EX);
    const auto written = last_write_time(path);
    const io::UniqueFd profile = io::open_file(path, O_RDONLY);
    const ProfileLayout layout = scan_profile(stream_input(read_from_start(profile.get()).get()));
    if (one_of_many && (!layout.is_surely_trace || layout.has_our_tracks))
        return layout.is_surely_trace;
    if (!layout.events_end)
        throw std::runtime_error("it has no traceEvents list, so it is not a Chrome trace");
    // The ranks of other hosts may write to the same folder, and these are not their ports.
    if (one_of_many && !layout.host.empty() && host_name(layout.host) != host_name(Moment::now().host)) {
        tell("'" + name + "' is left alone, since it is from " + layout.host);
        return true;
    }

    // Some profilers count from their own start or from the boot, and do not say when that was.
    constexpr std::chrono::years tolerance{1};
    if (layout.base.count() == 0 && layout.latest.count() != 0 &&
        std::chrono::abs(layout.latest - WallClock::now().time_since_epoch()) > tolerance)
        throw std::runtime_error(
            "its times are not on the wall clock, and it has no baseTimeNanoseconds; use --trace for a file "
            "of its own");

    const Stream in = read_from_start(profile.get());
    io::replace_file(path, [&](int fd) {
        write_stream(fd, gzdirect(in.get()) == 0, [&](gzFile out) {
            copy_stream(in.get(), out, *layout.events_end);
            write_events(out, layout.has_events, layout.base);
            copy_stream(in.get(), out, UINT64_MAX);
        });
        if (last_write_time(path) != written)
            throw std::runtime_error("another process is still writing it");
    });
    if (const auto old = written_.find(name); old != written_.end() && old->second == written)
        tell("'" + name + "' is older than the command, so its own events come before the rates");
    return true;
} catch (const std::runtime_error& error) {
    throw std::runtime_error("nothing was added to '" + name + "': " + error.what());
}

void TraceFiles::find_profiles() {
    if (request_.profile.empty())
        return;
    profiles_ = profiles_in(request_.profile);
    if (!means_many(request_.profile))
        return;
    std::set<std::filesystem::path> seen;
    std::erase_if(profiles_, [&](const std::string& name) {
        const auto old = written_.find(name);
        std::error_code error;
        return (old != written_.end() && old->second == time_written(name)) ||
               !std::filesystem::is_regular_file(name, error) ||
               !seen.insert(std::filesystem::canonical(name, error)).second;
    });
}

int TraceFiles::save() {
    if (!spooling_)
        return kSuccess;
    spool(writer_.end());
    if (gzflush(spooling_.get(), Z_FINISH) != Z_OK) {
        tell("the trace is lost: its temporary file could not be written; set TMPDIR to a folder with room");
        return kFailure;
    }
    int status = kSuccess;
    const auto attempt = [&](const std::function<void()>& work) {
        status = report_failure([&] { return work(), kSuccess; }) == kSuccess ? status : kFailure;
    };
    if (file_)
        attempt([&] { save_alone(); });
    size_t others = 0;
    for (const std::string& name : profiles_)
        attempt([&] { others += add_to_profile(name, means_many(request_.profile)) ? 0 : 1; });
    if (others == profiles_.size() && !request_.profile.empty()) {
        tell("nothing was added to '" + request_.profile + "': the command wrote no profile there");
        return kFailure;
    }
    return status;
}

} // namespace ibpma::cli
