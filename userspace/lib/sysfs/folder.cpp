// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sysfs/folder.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <memory>

#include "model/words.hpp"

namespace ibpma::sysfs {
namespace {

constexpr std::uint64_t kSecond = 1'000'000'000;

template <class Time>
std::uint64_t nanoseconds(const Time& time) {
    return static_cast<std::uint64_t>(time.tv_sec) * kSecond + static_cast<std::uint64_t>(time.tv_nsec);
}

std::pair<Identity, std::uint64_t> identity_and_time(const std::string& path) {
    struct statx status {};
    if (statx(AT_FDCWD, path.c_str(), 0, STATX_INO | STATX_BTIME | STATX_MTIME, &status) != 0)
        return {};
    return {{status.stx_ino, nanoseconds(status.stx_btime)}, nanoseconds(status.stx_mtime)};
}

} // namespace

bool Listing::has(std::string_view name) const {
    return std::ranges::find(names, name) != names.end();
}

void Listing::report(const std::string& what, std::vector<Problem>& errors) const {
    if (error != 0 && error != ENOENT)
        errors.push_back({what, std::generic_category().message(error)});
}

Listing list_folder(const std::string& path) {
    Listing listing;
    // Not std::filesystem: ibsim's stand-in for sysfs is seen only by opendir() and open().
    const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
    if (!folder) {
        listing.error = errno;
        return listing;
    }
    while (const dirent* entry = readdir(folder.get()))
        if (entry->d_name[0] != '.')
            listing.names.emplace_back(entry->d_name);
    std::ranges::sort(listing.names, natural_less);
    return listing;
}

std::string link_name(const std::string& path) {
    std::error_code no_link;
    return std::filesystem::read_symlink(path, no_link).filename();
}

Identity identify(const std::string& path) {
    return identity_and_time(path).first;
}

void FolderWatch::add(std::string path) {
    timespec tick{};
    clock_gettime(CLOCK_REALTIME_COARSE, &tick);
    const auto [identity, modified] = identity_and_time(path);
    // A second change within the same timer tick would leave the time as it is.
    const bool settled = modified < nanoseconds(tick) || modified > nanoseconds(tick) + kSecond;
    folders_.push_back({std::move(path), identity, modified, settled});
}

bool FolderWatch::changed() const {
    return std::ranges::any_of(folders_, [](const Folder& folder) {
        return !folder.settled ||
               identity_and_time(folder.path) != std::pair(folder.identity, folder.modified);
    });
}

} // namespace ibpma::sysfs
