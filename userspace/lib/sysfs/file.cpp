// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sysfs/file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <memory>

#include "model/words.hpp"
#include "sysfs/parse.hpp"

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

File::File(const std::string& folder, std::string_view what, Kind kind)
    : what_start_(static_cast<std::uint16_t>(folder.size() + 1)), kind_(kind) {
    path_.reserve(what_start_ + what.size());
    path_.append(folder).append("/").append(what);
}

void File::reopen() {
    descriptor_ = {};
    absent_ = false;
    have_constant_ = false;
}

std::optional<std::string_view> File::fetch(const Attempt& attempt, Buffer& buffer) {
    if (absent_)
        return std::nullopt;
    if (have_constant_)
        return remembered_;
    if (!backoff_.due(attempt.now)) {
        report(attempt);
        return std::nullopt;
    }

    attempt.progress.begin(what());
    const ssize_t size = descriptor_.read(path_, buffer, kind_ != Kind::constant);
    const int error = errno;
    const bool missing = size < 0 && (error == ENOENT || error == ENOTDIR);
    refused_ = size < 0 && !missing;
    blank_ = false;

    if (missing && (kind_ == Kind::attribute || kind_ == Kind::constant))
        absent_ = true;
    else if (size < 0)
        fail(attempt, std::generic_category().message(error));
    else if (static_cast<size_t>(size) == buffer.size())
        fail(attempt, "longer than " + std::to_string(buffer.size() - 1) + " bytes");
    else
        return std::string_view(buffer.data(), static_cast<size_t>(size));
    return std::nullopt;
}

void File::accept(std::string_view text) {
    backoff_.succeed();
    had_value_ = true;
    if (kind_ == Kind::constant && !std::exchange(have_constant_, true))
        remembered_ = text;
}

void File::reject(const Attempt& attempt, std::string_view text) {
    constexpr size_t max_quoted = 40;
    if (says_no_pma(text)) {
        descriptor_ = {};
        absent_ = true;
    } else if (trim(text).empty() && kind_ == Kind::pma_counter && !had_value_) {
        blank_ = true;
    } else if (trim(text).empty()) {
        fail(attempt, "the file is empty");
    } else {
        fail(attempt, "unexpected text '" + std::string(trim(text).substr(0, max_quoted)) + "'");
    }
}

void File::fail(const Attempt& attempt, std::string message) {
    descriptor_ = {};
    backoff_.fail(attempt.now);
    remembered_ = std::move(message);
    report(attempt);
}

void File::report(const Attempt& attempt) const {
    const bool counts = kind_ == Kind::counter || kind_ == Kind::pma_counter;
    attempt.faults.push_back({counts ? Cause::unread : Cause::incomplete, std::string(what()), remembered_});
}

std::string read_quietly(const std::string& folder, std::string_view what, const Attempt& attempt) {
    return File(folder, what, File::Kind::constant)
        .peek(attempt.progress, attempt.now, parse_text)
        .value_or("");
}

std::string read_quietly(const std::string& folder, std::string_view what) {
    Progress progress;
    return File(folder, what, File::Kind::constant).peek(progress, {}, parse_text).value_or("");
}

bool Listing::has(std::string_view name) const {
    return std::ranges::find(names, name) != names.end();
}

void Listing::report(const std::string& what, std::vector<Fault>& faults) const {
    if (error != 0 && error != ENOENT)
        faults.push_back({Cause::unread, what, std::generic_category().message(error)});
}

Listing list_folder(const std::string& path) {
    Listing listing;
    // ibsim's stand-in for sysfs intercepts opendir() and open(), but not std::filesystem.
    std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
    for (unsigned tries = 0; !folder && make_room(errno, tries); ++tries)
        folder.reset(opendir(path.c_str()));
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
    // A second change within the same timer tick would not change the modification time.
    const bool settled = modified < nanoseconds(tick) || modified > nanoseconds(tick) + kSecond;
    folders_.push_back({std::move(path), identity, modified, settled});
}

bool FolderWatch::changed() const {
    return std::ranges::any_of(folders_, [](const Folder& folder) {
        return !folder.settled ||
               identity_and_time(folder.path) != std::pair(folder.identity, folder.modified);
    });
}

void FileSet::list(FolderWatch& watch, const std::function<bool(std::string_view)>& may_go) {
    const std::string path = port_folder_ + "/" + folder_;
    // The watch on the port's own folder notices this one if it appears later.
    if (exists(path))
        watch.add(path);
    listing_ = list_folder(path);

    std::erase_if(files_, [&](const auto& entry) {
        return may_go && !listing_.has(entry.first) && may_go(entry.first);
    });
    for (auto& [name, file] : files_) {
        file.reopen();
        if (!listing_.has(name))
            listing_.names.push_back(name);
    }
}

void FileSet::try_one_refused(const Attempt& attempt) {
    std::vector<File*> refused;
    for (auto& [name, file] : files_)
        if (file.refused())
            refused.push_back(&file);

    bool answered = refused.empty();
    if (!answered && probe_backoff_.due(attempt.now)) {
        File& file = *refused[probes_++ % refused.size()];
        file.retry();
        file.peek(attempt.progress, attempt.now, parse_counter);
        answered = !file.refused();
        probe_backoff_.fail(attempt.now);
    }
    if (answered)
        probe_backoff_.succeed();
    for (File* file : refused)
        answered ? file->retry() : file->hold();
}

File* FileSet::file(const std::string& name) {
    return &files_.try_emplace(name, port_folder_, folder_ + "/" + name, kind_).first->second;
}

} // namespace ibpma::sysfs
