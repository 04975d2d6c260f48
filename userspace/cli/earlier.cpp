// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "earlier.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include <thread>

#include "console.hpp"
#include "model/pairing.hpp"

namespace ibpma::cli {

using namespace std::chrono_literals;

namespace {

[[noreturn]] void refuse_file(std::string_view flag, const std::string& path, std::string_view cause) {
    throw Error(std::errc::invalid_argument,
                fmt::format("{} {}: {}", flag, path == "-" ? "(standard input)" : path, cause));
}

/// Throws Error with the bare cause.
std::string read_all(int descriptor) {
    const auto fail = [](const std::string& cause) { throw Error(std::errc::invalid_argument, cause); };
    struct stat status {};
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        fail(std::generic_category().message(errno));
    std::string text;
    std::array<char, 1 << 16> block;
    for (auto size = static_cast<size_t>(status.st_size); size <= kLargestJsonFile; size = text.size()) {
        text.reserve(size);
        const ssize_t got = read(descriptor, block.data(), block.size());
        if (got < 0)
            fail(std::generic_category().message(errno));
        if (got == 0)
            return text;
        text.append(block.data(), static_cast<size_t>(got));
    }
    throw Error(std::errc::invalid_argument, "it is larger than 256 MiB");
}

/// Throws Error with the bare cause if the record is of the other kind of port.
std::vector<std::string> align(StoredRecord& stored, const Record& now, const Scope& scope) {
    std::vector<PortRecord>& ports = stored.record.ports;
    if (std::erase_if(ports, [&](const PortRecord& port) { return port.remote() != scope.remote; }) > 0 &&
        ports.empty())
        throw Error(std::errc::invalid_argument, scope.remote
                                                     ? "it has a host's own ports, and not a fabric's"
                                                     : "it has a fabric's ports, and not a host's own");
    Boot boot = current_boot();
    if (scope.other_host)
        boot.began.reset();
    return stored.align(now, boot);
}

void keep_to(const Scope& scope, Record& earlier, const Record& now) {
    if (scope.only_those_read) {
        std::vector<PortRecord> kept;
        for (const PortRecord* port : counterparts(earlier, now))
            if (port)
                kept.push_back(*port);
        earlier.ports = std::move(kept);
    } else if (scope.excludes) {
        std::erase_if(earlier.ports, scope.excludes);
    }
}

} // namespace

Flag since_flag(std::string& path) {
    return file_flag("--since", "Compare with what --json printed earlier; - is standard input", path);
}

Scope Scope::of(const LocalRequest& request) {
    return {false, !request.options.ports.empty(), !request.options.sysfs_root.empty(),
            [excluded = local::exclusion(request.options.exclude)](const PortRecord& port) {
                return excluded && excluded(port.device);
            }};
}

Since::Since(std::string path) : path_(std::move(path)) {
    try {
        const int descriptor = path_ == "-" ? dup(STDIN_FILENO) : open(path_.c_str(), O_RDONLY | O_CLOEXEC);
        std::string text = read_all(descriptor);
        close(descriptor);
        // A file that is small, or plainly cut short, is parsed now, so that its fault is told at once.
        if (text.size() > (size_t{4} << 20) && trim(text).ends_with('}')) {
            stored_ = std::async(std::launch::async, parse_record, std::move(text));
        } else {
            std::promise<StoredRecord> parsed;
            parsed.set_value(parse_record(std::move(text)));
            stored_ = parsed.get_future();
        }
    } catch (const Error& error) {
        refuse_file("--since", path_, error.what());
    }
}

Record Since::aligned_with(const Record& now, const Scope& scope) try {
    StoredRecord stored = stored_.get();
    for (const std::string& note : align(stored, now, scope))
        tell(fmt::format("--since {}: {}", path_, note));
    keep_to(scope, stored.record, now);
    return std::move(stored.record);
} catch (const Error& error) {
    refuse_file("--since", path_, error.what());
}

std::optional<Since> open_since(const std::string& path) {
    return path.empty() ? std::nullopt : std::optional<Since>(path);
}

void check_one_earlier_reading(std::chrono::nanoseconds interval, const std::string& since,
                               const std::string& state) {
    std::vector<std::string_view> given{interval.count() != 0 ? "-i" : "", since.empty() ? "" : "--since",
                                        state.empty() ? "" : "--state"};
    std::erase(given, "");
    if (given.size() > 1)
        throw Error(std::errc::invalid_argument, fmt::format("give {} or {}, not both", given[0], given[1]));
}

StateFile::StateFile(const std::string& path) : path_(path) {
    // Another run may replace the file while this one waits for the lock, which is then on the old file.
    for (const Clock::time_point deadline = Clock::now() + 60s; Clock::now() < deadline;
         std::this_thread::sleep_for(5ms)) {
        descriptor_ = open(path.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
        struct stat opened {};
        struct stat named {};
        if (descriptor_ < 0 || fstat(descriptor_, &opened) != 0)
            refuse_file("--state", path, std::generic_category().message(errno));
        if (!S_ISREG(opened.st_mode))
            refuse_file("--state", path, "it is not a regular file");
        const bool locked = flock(descriptor_, LOCK_EX | LOCK_NB) == 0;
        if (!locked && errno != EWOULDBLOCK)
            refuse_file("--state", path, "it cannot be locked: " + std::generic_category().message(errno));
        if (locked && stat(path.c_str(), &named) == 0 && named.st_ino == opened.st_ino)
            return;
        close(descriptor_);
    }
    throw Error(std::errc::timed_out, "another run has held " + path + " for a minute");
}

StateFile::~StateFile() {
    close(descriptor_);
}

std::vector<Record> StateFile::advance(const Record& now, const Scope& scope, health::Policy& policy) {
    std::string old;
    std::vector<std::string_view> lines;
    std::vector<StoredRecord> stored;
    try {
        old = read_all(descriptor_);
        lines = split(old, '\n');
        std::erase_if(lines, [](std::string_view line) { return trim(line).empty(); });
        for (const std::string_view line : lines)
            stored.push_back(parse_record(std::string(line)));
    } catch (const Error& error) {
        // The name may have been mistyped, so the file is kept. A link keeps the lock on the name meanwhile.
        const std::string aside = path_ + ".damaged";
        unlink(aside.c_str());
        const bool kept = link(path_.c_str(), aside.c_str()) == 0;
        policy.doubts.push_back(
            {"the state file was damaged", fmt::format("{}; a new one is begun{}", error.what(),
                                                       kept ? ", and the old one is " + aside : "")});
        stored.clear();
    }

    std::vector<Record> earlier;
    try {
        for (StoredRecord& one : stored) {
            align(one, now, scope);
            earlier.push_back(std::move(one.record));
        }
    } catch (const Error& error) {
        refuse_file("--state", path_, error.what());
    }

    // Only the counters that are judged are kept, since each run reads the whole file.
    Record judged = now;
    for (PortRecord& port : judged.ports)
        std::erase_if(port.counters, [&](const Counter& counter) { return !policy.watches(counter.name); });
    const std::string boot_id = current_boot().id;
    const std::string newest = json_text(Report(judged), boot_id);
    constexpr size_t most_readings = 64;
    constexpr size_t most_bytes = size_t{96} << 20;
    const health::Memory memory =
        remember(earlier, now, policy, std::clamp<size_t>(most_bytes / newest.size(), 1, most_readings));
    std::string text = json_text(Report(memory.roster), boot_id);
    for (const size_t place : memory.kept)
        text.append(lines[place]) += '\n';
    try {
        OutputFile(path_).replace_with(text + newest);
    } catch (const std::system_error& error) {
        policy.doubts.push_back({"the state was not saved", error.what()});
    }
    for (Record& record : earlier)
        keep_to(scope, record, now);
    return earlier;
}

} // namespace ibpma::cli
