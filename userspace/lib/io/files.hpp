// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The one way to own a descriptor, to read a file and to replace one. sysfs has its own, for speed.
#pragma once

#include <unistd.h>

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace ibpma::io {

class UniqueFd {
public:
    explicit UniqueFd(int fd = -1) : fd_(fd) {}
    UniqueFd(UniqueFd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    UniqueFd& operator=(UniqueFd other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~UniqueFd() {
        if (fd_ >= 0)
            close(fd_);
    }

    int get() const { return fd_; }
    int release() { return std::exchange(fd_, -1); }
    explicit operator bool() const { return fd_ >= 0; }

private:
    int fd_;
};

// A failure of any of these throws Error with errno's code and the bare cause, which does not name the file.

void check_call(bool succeeded);
UniqueFd open_file(const std::string& path, int flags);

/// Fills the start of a buffer with the next bytes of something, and says how many. 0 is the end.
using Input = std::function<size_t(std::span<char>)>;

/// The descriptor must outlive the result. A file of more than `max_mib` MiB fails.
Input file_input(int fd, size_t max_mib);
/// The text must outlive the result.
Input text_input(std::string_view text);
std::string read_all(const Input& input);
std::string read_file(const std::string& path, size_t max_mib);
/// A small file without its last newline. It is empty, and throws nothing, if the file cannot be read.
std::string read_line(const std::string& path);

void write_all(int fd, std::string_view text);

/// A new file that is to take the place of `path`, with the mode and if possible the owner of any old one.
/// Until commit(), the old file is as it was. What a killed process left of one is removed by the next.
class Replacement {
public:
    explicit Replacement(std::string path);
    Replacement(const Replacement&) = delete;
    Replacement& operator=(const Replacement&) = delete;
    ~Replacement();

    int fd() const { return file_.get(); }
    const std::string& name() const { return temporary_; }
    void commit();

private:
    std::string path_;
    std::string temporary_;
    UniqueFd file_;
};

void replace_file(const std::string& path, const std::function<void(int fd)>& fill);

} // namespace ibpma::io
