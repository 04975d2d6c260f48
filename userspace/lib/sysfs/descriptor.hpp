// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <string>
#include <utility>

namespace ibpma::sysfs {

/// A file open for reading, counted against the library's share of the process's descriptors.
class Descriptor {
public:
    Descriptor() = default;
    /// On failure it is not open, and errno says why.
    explicit Descriptor(const std::string& path);
    Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    Descriptor& operator=(Descriptor other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~Descriptor();

    bool is_open() const { return fd_ >= 0; }
    int get() const { return fd_; }

    /// Whether the library now has more than its share, half of the limit, and should keep no more open.
    static bool over_budget();
    /// Takes note of the limit, which a program may change at any time.
    static void refresh_budget();

private:
    int fd_ = -1;
};

} // namespace ibpma::sysfs
