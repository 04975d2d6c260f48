// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "console.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include <ibpma/error.hpp>

#include "output/text.hpp"

namespace ibpma::cli {

namespace fs = std::filesystem;

namespace {

ExitStatus failure_status = kFailure;
ExitStatus usage_status = kUsage;

bool leads_to(const std::string& path, int descriptor) {
    struct stat named {};
    struct stat open {};
    return stat(path.c_str(), &named) == 0 && fstat(descriptor, &open) == 0 && named.st_dev == open.st_dev &&
           named.st_ino == open.st_ino;
}

/// Recognises /dev/fd/3 and /proc/self/fd/3.
bool names_descriptor(const fs::path& path) {
    std::error_code error;
    return fs::canonical(path.parent_path(), error).string().starts_with("/proc/");
}

void require_success(bool succeeded) {
    if (!succeeded)
        throw std::system_error(errno, std::generic_category());
}

void fill_and_close(int fd, const Fill& fill) {
    try {
        fill(fd);
    } catch (...) {
        close(fd);
        throw;
    }
    require_success(close(fd) == 0);
}

} // namespace

void print(std::string_view text) {
    if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
        throw std::system_error(errno, std::generic_category(), "cannot write the output");
}

void tell(std::string_view message) {
    std::fprintf(stderr, "ibpma: %s\n", printable(message).c_str());
}

void tell_if_no_device(const Options& options, const Record& record) {
    if (record.ports.empty() && record.errors.empty())
        tell(options.exclude.empty() ? "no RDMA devices found"
                                     : "no RDMA devices found, but for any excluded");
}

void tell_problems(const Record& record) {
    for (const Problem& problem : record.errors)
        tell(problem.what + ": " + problem.message);
}

void set_failure_statuses(ExitStatus failure, ExitStatus usage) {
    failure_status = failure;
    usage_status = usage;
}

int report_failure(const std::function<int()>& work) {
    try {
        return work();
    } catch (const Error& error) {
        tell(error.what());
        return error.code() == std::errc::invalid_argument ? usage_status : failure_status;
    } catch (const std::exception& error) {
        tell(error.what());
        return failure_status;
    }
}

std::vector<std::string> ProblemLog::news(const Record& record) {
    std::vector<std::string> lines;
    std::set<std::string> present;
    const auto note = [&](const std::string& prefix, const std::vector<Problem>& problems) {
        for (const Problem& problem : problems) {
            const auto [line, first] = present.insert(prefix + problem.what + ": " + problem.message);
            if (first && !known_.contains(*line))
                lines.push_back(*line);
        }
    };
    note("", record.errors);
    for (const PortRecord& port : record.ports)
        if (!port.errors.empty())
            note(port_label(port) + ": ", port.errors);
    known_ = std::move(present);
    return lines;
}

void ProblemLog::tell_news(const Record& record) {
    for (const std::string& line : news(record))
        tell(line);
}

OutputFile::OutputFile(const std::string& path) : typed_(path) {
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (fs::is_directory(status))
        throw Error(std::errc::invalid_argument, "cannot write '" + path + "': it is a folder");
    // Renaming over a stream would replace a device, or a log that is still being written.
    for (const int stream : {STDERR_FILENO, STDOUT_FILENO})
        if (leads_to(path, stream))
            stream_ = stream;
    in_place_ =
        stream_ >= 0 || (fs::exists(status) && (!fs::is_regular_file(status) || names_descriptor(path)));
    if (in_place_)
        return;
    path_ = fs::weakly_canonical(fs::absolute(path, error), error);
    if (error || access(path_.parent_path().c_str(), W_OK | X_OK) != 0)
        throw std::system_error(error ? error.value() : errno, std::generic_category(),
                                "cannot write '" + path + "'");
}

void replace_file(const fs::path& path, const Fill& fill) {
    // A textfile collector reads only names that end in .prom, and this one does not.
    std::string temporary = path.string() + ".XXXXXX";
    const mode_t mask = umask(0);
    umask(mask);
    const int fd = mkostemp(temporary.data(), O_CLOEXEC);
    require_success(fd >= 0);
    try {
        fill_and_close(fd, [&](int) {
            require_success(fchmod(fd, 0666 & ~mask) == 0);
            fill(fd);
            require_success(fsync(fd) == 0);
        });
        require_success(std::rename(temporary.c_str(), path.c_str()) == 0);
    } catch (...) {
        unlink(temporary.c_str());
        throw;
    }
}

void OutputFile::replace_with(const Fill& fill) const try {
    if (!in_place_)
        return replace_file(path_, fill);
    const int fd = stream_ >= 0 ? dup(stream_) : open(typed_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
    require_success(fd >= 0);
    fill_and_close(fd, fill);
} catch (const std::system_error& error) {
    throw std::system_error(error.code(), "cannot write '" + typed_ + "'");
}

void OutputFile::replace_with(std::string_view text) const {
    replace_with([&](int fd) {
        while (!text.empty()) {
            const ssize_t written = write(fd, text.data(), text.size());
            require_success(written >= 0);
            text.remove_prefix(static_cast<size_t>(written));
        }
    });
}

} // namespace ibpma::cli
