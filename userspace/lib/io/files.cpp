// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "io/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstdio>
#include <filesystem>
#include <random>

#include <ibpma/error.hpp>

namespace ibpma::io {
namespace {

/// A writer holds a lock on its temporary file. Some file systems keep locks within a host, so one that was
/// meant for another name must also be old.
void remove_leftovers(const std::filesystem::path& target) {
    constexpr time_t day = 86400;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(("." / target).parent_path(), error), end; entry != end;
         entry.increment(error)) {
        const std::filesystem::path& path = entry->path();
        if (fnmatch("*.ibpma-????????.tmp", path.c_str(), 0) != 0)
            continue;
        const UniqueFd file(open(path.c_str(), O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
        if (struct stat status{};
            file && fstat(file.get(), &status) == 0 &&
            (path.stem().stem() == target.filename() || status.st_mtime < time(nullptr) - day) &&
            flock(file.get(), LOCK_EX | LOCK_NB) == 0)
            unlink(path.c_str());
    }
}

} // namespace

void check_call(bool succeeded) {
    if (const int error = errno; !succeeded)
        throw Error(static_cast<std::errc>(error), std::generic_category().message(error));
}

UniqueFd open_file(const std::string& path, int flags) {
    UniqueFd file(open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, 0666));
    check_call(file.get() >= 0);
    return file;
}

Input file_input(int fd, size_t max_mib) {
    const auto check_size = [max_mib](size_t size) {
        if (size > max_mib << 20)
            throw Error(std::errc::file_too_large, "it is larger than " + std::to_string(max_mib) + " MiB");
    };
    struct stat status {};
    check_call(fstat(fd, &status) == 0);
    check_size(static_cast<size_t>(status.st_size));
    return [=, size = size_t{0}](std::span<char> buffer) mutable {
        const ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer.data(), buffer.size()));
        check_call(got >= 0);
        check_size(size += static_cast<size_t>(got));
        return static_cast<size_t>(got);
    };
}

Input text_input(std::string_view text) {
    return [text](std::span<char> buffer) mutable {
        const size_t size = text.copy(buffer.data(), buffer.size());
        text.remove_prefix(size);
        return size;
    };
}

std::string read_all(const Input& input) {
    std::string text;
    std::array<char, 1 << 14> piece;
    while (const size_t size = input(piece))
        text.append(piece.data(), size);
    return text;
}

std::string read_file(const std::string& path, size_t max_mib) {
    return read_all(file_input(open_file(path, O_RDONLY).get(), max_mib));
}

std::string read_line(const std::string& path) try {
    const std::string text = read_file(path, 1);
    return text.substr(0, text.find('\n'));
} catch (const Error&) {
    return {};
}

void write_all(int fd, std::string_view text) {
    while (!text.empty()) {
        const ssize_t written = TEMP_FAILURE_RETRY(write(fd, text.data(), text.size()));
        check_call(written >= 0);
        text.remove_prefix(static_cast<size_t>(written));
    }
}

Replacement::Replacement(std::string path) : path_(std::move(path)) {
    remove_leftovers(path_);
    // Another writer may take the file for a leftover until it is locked.
    for (struct stat status{}; status.st_nlink == 0; check_call(fstat(fd(), &status) == 0)) {
        // A textfile collector reads only names that end in .prom, and this one does not.
        temporary_ = fmt::format("{}.ibpma-{:08x}.tmp", path_, std::random_device()());
        const mode_t mode = access(path_.c_str(), F_OK) == 0 ? 0600 : 0666;
        file_ = UniqueFd(open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
        check_call(fd() >= 0);
        flock(fd(), LOCK_EX);
    }
}

Replacement::~Replacement() {
    if (!temporary_.empty())
        unlink(temporary_.c_str());
}

void Replacement::commit() {
    if (struct stat old{}; stat(path_.c_str(), &old) == 0) {
        // Only root may keep another user as the owner. The old group's rights go to no other group.
        const bool same_group =
            fchown(fd(), old.st_uid, old.st_gid) == 0 || fchown(fd(), -1, old.st_gid) == 0;
        const mode_t as_others = (old.st_mode & 0707) | (old.st_mode & 07) << 3;
        check_call(fchmod(fd(), same_group ? old.st_mode & 0777 : as_others) == 0);
    }
    check_call(fsync(fd()) == 0 && std::rename(temporary_.c_str(), path_.c_str()) == 0);
    temporary_.clear();
}

void replace_file(const std::string& path, const std::function<void(int fd)>& fill) {
    Replacement file(path);
    fill(file.fd());
    file.commit();
}

} // namespace ibpma::io
