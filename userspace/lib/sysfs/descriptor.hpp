// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Keeping files open while descriptors are plentiful, and giving them back when they are not.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <span>
#include <string>
#include <utility>

namespace ibpma::sysfs {

/// A file that stays open between reads if the library's share of descriptors allows. Between reads, any
/// thread that runs short may close it.
class Descriptor {
public:
    Descriptor() = default;
    Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)), file_id_(other.file_id_) {}
    Descriptor& operator=(Descriptor other) noexcept {
        std::swap(fd_, other.fd_);
        std::swap(file_id_, other.file_id_);
        return *this;
    }
    ~Descriptor();

    /// Reads from the start, opening the file if need be. Returns the size, or -1 with errno set.
    ssize_t read(const std::string& path, std::span<char> buffer, bool worth_keeping);

private:
    bool claim();

    int fd_ = -1;
    std::uint64_t file_id_ = 0;
};

/// Reads the descriptor limit again, which a program may change at any time. The library keeps at most half
/// of it open, and leaves room for `elsewhere` more.
void refresh_budget(size_t elsewhere);

/// Call after a failure to get a descriptor. If they had run out, frees some and says whether to try again.
bool make_room(int error, unsigned tries_so_far);

/// How often make_room() has given up on this thread.
std::uint64_t shortages();

} // namespace ibpma::sysfs
