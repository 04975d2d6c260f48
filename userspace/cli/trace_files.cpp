// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "trace_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

#include "profile_scanner.hpp"

namespace ibpma::cli {
namespace {

/// No process has an id this high, so the events cannot land in one of the profile's own.
constexpr unsigned kBeyondProcessIds = 1U << 22;

/// zlib reads and writes plain files as well as gzipped ones.
using Stream = std::unique_ptr<gzFile_s, int (*)(gzFile)>;

[[noreturn]] void throw_errno() {
    throw std::system_error(errno, std::generic_category());
}

Stream open_stream(int fd, const char* mode) {
    Stream stream(gzdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), mode), gzclose);
    if (!stream)
        throw_errno();
    return stream;
}

Stream read_from_start(int fd) {
    lseek(fd, 0, SEEK_SET);
    return open_stream(fd, "r");
}

void check_stream(gzFile stream) {
    int error = Z_OK;
    gzerror(stream, &error);
    if (error == Z_ERRNO)
        throw_errno();
    if (error != Z_OK)
        throw std::runtime_error("the gzip data is damaged or cut short");
}

void put(gzFile stream, std::string_view text) {
    gzfwrite(text.data(), 1, text.size(), stream);
    check_stream(stream);
}

/// Passes on the stream's next `most` bytes, or as many as there are.
void read_pieces(gzFile stream, std::uint64_t most, const std::function<void(std::string_view)>& take) {
    std::vector<char> piece(1 << 16);
    while (const size_t size =
               gzfread(piece.data(), 1, std::min<std::uint64_t>(piece.size(), most), stream)) {
        take({piece.data(), size});
        most -= size;
    }
    check_stream(stream);
}

void write_stream(int fd, bool gzip, const std::function<void(gzFile)>& fill) {
    Stream stream = open_stream(fd, gzip ? "w" : "wT");
    fill(stream.get());
    if (gzclose(stream.release()) != Z_OK)
        throw_errno();
}

std::filesystem::file_time_type time_written(const std::string& path) {
    std::error_code absent;
    return std::filesystem::last_write_time(path, absent);
}

std::chrono::nanoseconds unix_time_of_boot() {
    return std::chrono::system_clock::now().time_since_epoch() - Clock::now().time_since_epoch();
}

} // namespace

Flag TraceRequest::file_flag() {
    return text_flag("--trace", "FILE", "Also write the rates as a Chrome trace, for Perfetto", file);
}

Flag TraceRequest::profile_flag() {
    return text_flag("--trace-into", "FILE", "Add the rates to the profile that the command writes", profile);
}

TraceFiles::TraceFiles(const TraceRequest& request)
    : request_(request),
      profile_written_(time_written(request.profile)),
      writer_(unix_time_of_boot(), kBeyondProcessIds + static_cast<unsigned>(getpid())) {
    if (request.file.empty() && request.profile.empty())
        return;
    if (!request.file.empty())
        file_.emplace(request.file == "-" ? "/dev/stdout" : request.file);
    if (!request.profile.empty()) {
        const std::filesystem::path profile =
            std::filesystem::weakly_canonical("." / std::filesystem::path(request.profile));
        if (is_directory(profile))
            throw Error(std::errc::invalid_argument,
                        "--trace-into: '" + request.profile + "' is a folder; name the profile's file");
        if (file_ && profile == std::filesystem::weakly_canonical("." / std::filesystem::path(request.file)))
            throw Error(std::errc::invalid_argument, "--trace would overwrite the profile of --trace-into");
    }

    std::string name = std::filesystem::temp_directory_path() / "ibpma-trace.XXXXXX";
    spool_ = mkostemp(name.data(), O_CLOEXEC);
    if (spool_ < 0)
        throw std::system_error(errno, std::generic_category(), "cannot keep the trace in '" + name + "'");
    unlink(name.c_str());
    spooling_ = open_stream(spool_, "w1").release();
    gzputs(spooling_, writer_.begin().c_str());
}

TraceFiles::~TraceFiles() {
    if (spooling_)
        gzclose(spooling_);
    if (spool_ >= 0)
        close(spool_);
}

void TraceFiles::add(const Record& record) {
    if (!spooling_)
        return;
    if (before_)
        gzputs(spooling_, writer_({*before_, record}).c_str());
    before_ = record;
}

void TraceFiles::write_events(gzFile out, bool after_others, std::chrono::nanoseconds base) const {
    std::string line;
    read_pieces(read_from_start(spool_).get(), UINT64_MAX, [&](std::string_view piece) {
        for (size_t end = 0; (end = piece.find('\n')) != std::string_view::npos;
             piece.remove_prefix(end + 1)) {
            put(out, std::exchange(after_others, true) ? ",\n" : "\n");
            put(out, rebase_event(line.append(piece.substr(0, end)), base));
            line.clear();
        }
        line += piece;
    });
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
void TraceFiles::add_to_profile() const try {
    const std::filesystem::path path = std::filesystem::weakly_canonical(request_.profile);
    if (!is_regular_file(path))
        throw std::runtime_error(exists(path) ? "it is not a regular file"
                                              : "the command wrote no such file");
    const auto written = last_write_time(path);
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> profile(std::fopen(path.c_str(), "re"),
                                                                  std::fclose);
    struct stat old {};
    if (!profile || fstat(fileno(profile.get()), &old) != 0)
        throw_errno();

    ProfileScanner scanner;
    read_pieces(read_from_start(fileno(profile.get())).get(), UINT64_MAX,
                [&](std::string_view piece) { scanner.scan(piece); });
    const ProfileLayout layout = scanner.finish();

    const Stream in = read_from_start(fileno(profile.get()));
    replace_file(path, [&](int fd) {
        // Only root may keep another user as the owner; for anyone else the file becomes their own.
        if ((fchown(fd, old.st_uid, old.st_gid) != 0 && errno != EPERM && errno != EINVAL) ||
            fchmod(fd, old.st_mode & 0777) != 0)
            throw_errno();
        write_stream(fd, gzdirect(in.get()) == 0, [&](gzFile out) {
            const auto copy = [&](std::string_view piece) { put(out, piece); };
            read_pieces(in.get(), layout.events_end, copy);
            write_events(out, layout.has_events, layout.base);
            read_pieces(in.get(), UINT64_MAX, copy);
        });
        if (last_write_time(path) != written)
            throw std::runtime_error("another process is still writing it");
    });
    if (written == profile_written_)
        tell("'" + request_.profile + "' is older than the command, so its own events come before the rates");
} catch (const std::runtime_error& error) {
    throw std::runtime_error("nothing was added to '" + request_.profile + "': " + error.what());
}

int TraceFiles::save() {
    if (!spooling_)
        return kSuccess;
    gzputs(spooling_, writer_.end().c_str());
    // An error stays with the stream, so this covers every earlier write.
    if (gzflush(spooling_, Z_FINISH) != Z_OK) {
        tell("the trace is lost: its temporary file could not be written; set TMPDIR to a folder with room");
        return kFailure;
    }
    const auto attempt = [this](void (TraceFiles::*work)() const) {
        return report_failure([&] {
                   (this->*work)();
                   return kSuccess;
               }) == kSuccess;
    };
    const bool saved = !file_ || attempt(&TraceFiles::save_alone);
    const bool added = request_.profile.empty() || attempt(&TraceFiles::add_to_profile);
    return saved && added ? kSuccess : kFailure;
}

} // namespace ibpma::cli
