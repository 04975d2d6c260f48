// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sysfs/descriptor.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <thread>

namespace ibpma::sysfs {
namespace {

constexpr size_t kFewestKept = 8;

// For each descriptor, the id of the open file that is idle there, or 0. Whoever swaps the id for 0 owns it.
// There is no lock, so a hung thread or a fork() cannot leave one held.
std::array<std::atomic<std::uint64_t>, 1 << 17> idle_files;
std::atomic<std::uint64_t> last_file_id;

std::atomic<size_t> kept_count;
std::atomic<size_t> budget;
std::atomic<size_t> room_seen = idle_files.size(); // What proved to fit beside the rest of the program.
std::atomic<rlim_t> last_limit;
thread_local std::uint64_t shortage_count;

/// Closes half of the files that are kept open. Returns false if there was none.
bool give_back_half() {
    const size_t wanted = (kept_count + 1) / 2;
    size_t closed = 0;
    for (size_t fd = 0; fd < idle_files.size() && closed < wanted; ++fd) {
        if (idle_files[fd] != 0 && idle_files[fd].exchange(0) != 0) {
            close(static_cast<int>(fd));
            --kept_count;
            ++closed;
        }
    }
    budget = room_seen = kept_count.load();
    return closed > 0;
}

} // namespace

Descriptor::~Descriptor() {
    if (!claim())
        return;
    close(fd_);
    --kept_count;
}

bool Descriptor::claim() {
    std::uint64_t file_id = file_id_;
    return fd_ >= 0 && idle_files[static_cast<size_t>(fd_)].compare_exchange_strong(file_id, 0);
}

ssize_t Descriptor::read(const std::string& path, std::span<char> buffer, bool worth_keeping) {
    bool kept = claim();
    for (unsigned tries = 0; !kept && (fd_ = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY)) < 0;
         ++tries)
        if (!make_room(errno, tries))
            return -1;
    // A read at offset 0 makes sysfs produce the value anew.
    const ssize_t size = pread(fd_, buffer.data(), buffer.size(), 0);
    const int error = errno;

    if (!kept && worth_keeping && std::cmp_less(fd_, idle_files.size())) {
        file_id_ = ++last_file_id;
        kept = ++kept_count <= budget;
        if (!kept)
            --kept_count;
    }
    if (kept)
        idle_files[static_cast<size_t>(fd_)].store(file_id_, std::memory_order_release);
    else
        close(std::exchange(fd_, -1));
    errno = error;
    return size;
}

void refresh_budget(size_t elsewhere) {
    constexpr size_t for_passing_use = 16;
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    // After a shortage the share grows back slowly.
    room_seen = last_limit.exchange(limit.rlim_cur) == limit.rlim_cur ? std::max(room_seen + 1, kFewestKept)
                                                                      : idle_files.size();
    const size_t all = limit.rlim_cur;
    budget = std::min({all / 2, all - std::min(all, elsewhere + for_passing_use), room_seen.load()});
}

bool make_room(int error, unsigned tries_so_far) {
    constexpr unsigned max_tries = 4;
    if (error != EMFILE && error != ENFILE)
        return false;
    if (tries_so_far == max_tries) {
        ++shortage_count;
        return false;
    }
    if (!give_back_half())
        std::this_thread::sleep_for(
            std::chrono::milliseconds(1)); // Another worker may be about to close one.
    return true;
}

std::uint64_t shortages() {
    return shortage_count;
}

} // namespace ibpma::sysfs
