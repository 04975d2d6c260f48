// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "io/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>
#include <random>

#include <ibpma/error.hpp>

namespace ibpma::io {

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

void replace_file(const std::string& path, const std::function<void(int fd)>& fill) {
    // A textfile collector reads only names that end in .prom, and this one does not.
    const std::string temporary = path + "." + std::to_string(std::random_device()());
    const UniqueFd file = open_file(temporary, O_WRONLY | O_CREAT | O_EXCL);
    try {
        // Only root may keep another user as the owner; for anyone else the file becomes their own.
        if (struct stat old{}; stat(path.c_str(), &old) == 0)
            check_call(
                (fchown(file.get(), old.st_uid, old.st_gid) == 0 || errno == EPERM || errno == EINVAL) &&
                fchmod(file.get(), old.st_mode & 0777) == 0);
        fill(file.get());
        check_call(fsync(file.get()) == 0 && std::rename(temporary.c_str(), path.c_str()) == 0);
    } catch (...) {
        unlink(temporary.c_str());
        throw;
    }
}

} // namespace ibpma::io
