// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "console.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include <ibpma/error.hpp>

#include "model/words.hpp"
#include "output/text.hpp"
#include "progress.hpp"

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

} // namespace

void reserve_standard_streams() {
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
        if (fcntl(stream, F_GETFD) < 0)
            open("/", O_PATH | O_CLOEXEC);
}

void print(std::string_view text) {
    end_progress();
    if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
        throw std::system_error(errno, std::generic_category(), "cannot write the output");
}

void tell(std::string_view message) {
    end_progress();
    std::fprintf(stderr, "ibpma: %s\n", printable(message).c_str());
}

void tell_if_no_device(const Record& record) {
    if (record.ports.empty() && record.faults.empty() && !record.scope.fabric)
        tell(record.scope.exclude.empty() ? "no RDMA devices found"
                                          : "no RDMA devices found, but for any excluded");
}

void tell_problems(const Record& record) {
    for (const Fault& fault : record.faults)
        tell(fault.text());
    tell_if_no_device(record);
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

void ProblemLog::tell_news(const Record& record, const std::vector<Problem>& others) {
    std::set<std::string> present;
    const auto note = [&](const std::string& line) {
        if (present.insert(line).second && !known_.contains(line))
            tell(line);
    };
    for (const Fault& fault : record.faults)
        note(fault.text());
    for (const PortRecord& port : record.ports)
        for (const Fault& fault : port.errors())
            note(port_label(port) + ": " + fault.text());
    for (const Problem& problem : others)
        note(problem.what + ": " + problem.message);
    known_ = std::move(present);
}

io::UniqueFd open_input(const std::string& path) {
    return path == "-" ? io::UniqueFd(dup(STDIN_FILENO)) : io::open_file(path, O_RDONLY);
}

OutputFile::OutputFile(const std::string& path) : typed_(path.empty() ? "-" : path) {
    if (typed_ == "-") {
        stream_ = STDOUT_FILENO;
        in_place_ = true;
        return;
    }
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (fs::is_directory(status))
        refuse("cannot write '" + path + "': it is a folder");
    // Renaming over a stream would replace a device, or a log that is still being written.
    for (const int stream : {STDERR_FILENO, STDOUT_FILENO})
        if (leads_to(path, stream))
            stream_ = stream;
    in_place_ =
        stream_ >= 0 || (fs::exists(status) && (!fs::is_regular_file(status) || names_descriptor(path)));
    if (in_place_)
        return;
    // A link that leads nowhere yet is followed too, and never replaced. stat() has shown that the kernel
    // would.
    path_ = fs::absolute(path);
    for (std::error_code absent; status.type() == fs::file_type::not_found && fs::is_symlink(path_, absent);)
        path_ = path_.parent_path() / fs::read_symlink(path_);
    if (fs::exists(status))
        path_ = fs::canonical(path_, error);
    else if (status.type() == fs::file_type::not_found)
        path_ = fs::canonical(path_.parent_path(), error) / path_.filename();
    if (error || access(path_.parent_path().c_str(), W_OK | X_OK) != 0)
        throw std::system_error(error ? error.value() : errno, std::generic_category(),
                                "cannot write '" + path + "'");
}

void OutputFile::replace_with(const std::function<void(int fd)>& fill) const try {
    if (!in_place_)
        io::replace_file(path_, fill);
    else
        fill(stream_ >= 0 ? stream_ : io::open_file(typed_, O_WRONLY | O_APPEND).get());
} catch (const Error& error) {
    throw std::runtime_error("cannot write " + (typed_ == "-" ? "the output" : "'" + typed_ + "'") + ": " +
                             error.what());
}

void OutputFile::replace_with(std::string_view text) const {
    typed_ == "-" ? print(text) : replace_with([&](int fd) { io::write_all(fd, text); });
}

} // namespace ibpma::cli
