// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "store/earlier.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <thread>

#include "model/words.hpp"
#include "store/json.hpp"

namespace ibpma::store {

using namespace std::chrono_literals;

namespace {

void keep_comparable(Record& earlier, const Record& now) {
    if (earlier.is_totals)
        throw Error(std::errc::invalid_argument,
                    "it holds the totals of a job, from 'ibpma stat', and not a reading");
    const auto other_kind = [&](const PortRecord& port) { return port.remote() != now.scope.fabric; };
    if (std::erase_if(earlier.ports, other_kind) > 0 && earlier.ports.empty())
        throw Error(std::errc::invalid_argument, now.scope.fabric
                                                     ? "it has a host's own ports, and not a fabric's"
                                                     : "it has a fabric's ports, and not a host's own");
}

/// Whether both clocks say that `other` was read no earlier than `record`. One alone may have been set.
bool is_no_earlier(const Record& other, const Record& record) {
    const auto latest_read = [](const Record& of) {
        std::chrono::microseconds latest{};
        for (const PortRecord& port : of.ports)
            latest = std::max(latest, port.taken.middle);
        return latest;
    };
    return other.moment->boot_id == record.moment->boot_id && other.moment->time >= record.moment->time &&
           latest_read(other).count() != 0 && latest_read(other) >= latest_read(record);
}

} // namespace

void narrow_to_scope(Record& earlier, const Record& now) {
    keep_comparable(earlier, now);
    if (now.scope.named.empty()) {
        const auto excludes = exclusion(now.scope.exclude);
        std::erase_if(earlier.ports, [&](const PortRecord& port) { return excludes(port.node->name); });
        return;
    }
    std::vector<PortRecord> kept;
    for (const Pair& pair : match(earlier, now))
        if (pair.change == Change::same || pair.change == Change::restarted)
            kept.push_back(*pair.before);
    earlier.ports = std::move(kept);
}

std::vector<std::string> comparison_notes(const Record& earlier, const Record& now) {
    const Moment &was = *earlier.moment, &is = *now.moment;
    const bool boots_known = !was.boot_id.empty() && !is.boot_id.empty();
    std::vector<std::string> notes;
    if (rebooted(was, is) && !now.scope.fabric && !earlier.ports.empty())
        notes.emplace_back(
            "this host has restarted since that reading, or it is another's, so its counters have no "
            "increase");
    else if (!boots_known)
        notes.emplace_back(
            "that reading has no boot_id, so it is timed by the wall clock, and a driver or a node that "
            "restarted since shows only if a counter fell");
    if ((!boots_known || was.boot_id != is.boot_id) && is.time <= was.time)
        notes.emplace_back("that reading is dated " + utc_text(was.time) +
                           ", which is not in the past, so counters have no increase");
    return notes;
}

void StateFile::refuse(std::string_view cause) const {
    throw Error(std::errc::invalid_argument, fmt::format("{} {}: {}", option_, path_, cause));
}

StateFile::StateFile(const std::string& path, std::string_view option) : path_(path), option_(option) {
    // Another run may replace the file while this one waits for the lock, which is then on the old file.
    for (const Clock::time_point deadline = Clock::now() + 60s; Clock::now() < deadline;
         std::this_thread::sleep_for(5ms)) {
        struct stat opened {};
        struct stat named {};
        try {
            file_ = io::open_file(path, O_RDONLY | O_CREAT | O_NONBLOCK);
            io::check_call(fstat(file_.get(), &opened) == 0);
        } catch (const Error& error) {
            refuse(error.what());
        }
        if (!S_ISREG(opened.st_mode))
            refuse("it is not a regular file");
        const bool locked = flock(file_.get(), LOCK_EX | LOCK_NB) == 0;
        if (!locked && errno != EWOULDBLOCK)
            refuse("it cannot be locked: " + std::generic_category().message(errno));
        if (locked && stat(path.c_str(), &named) == 0 && named.st_ino == opened.st_ino)
            return;
    }
    throw Error(std::errc::timed_out, "another run has held " + path + " for a minute");
}

std::vector<Record> StateFile::advance(std::span<const Record> readings, health::Policy& policy) {
    const Record& now = readings.back();
    std::string old;
    std::vector<std::string_view> lines;
    std::vector<Record> earlier;
    try {
        old = io::read_all(io::file_input(file_.get(), kLargestJsonMib));
        lines = split(old, '\n');
        std::erase_if(lines, [](std::string_view line) { return trim(line).empty(); });
        for (const std::string_view line : lines)
            earlier.push_back(parse_record(line));
    } catch (const Error& error) {
        // The name may have been mistyped, so the file is kept. A link keeps the lock on the name meanwhile.
        const std::string aside = path_ + ".damaged";
        unlink(aside.c_str());
        const bool kept = link(path_.c_str(), aside.c_str()) == 0;
        policy.doubts.push_back(
            {"the state file was damaged", fmt::format("{}; a new one is begun{}", error.what(),
                                                       kept ? ", and the old one is " + aside : "")});
        earlier.clear();
        lines.clear();
    }
    try {
        for (Record& record : earlier)
            keep_comparable(record, now);
    } catch (const Error& error) {
        refuse(error.what());
    }

    std::deque<std::string> new_lines;
    std::ptrdiff_t position = 0;
    for (Record reading : readings) {
        // Only the counters that are judged are kept, since each run reads the whole file.
        for (PortRecord& port : reading.ports)
            port.keep_only([&](const CounterKind& kind) { return policy.watches(kind); });
        const auto next =
            std::ranges::find_if(earlier, [&](const Record& other) { return is_no_earlier(other, reading); });
        position = next - earlier.begin();
        if (next != earlier.end() && next->moment->time == reading.moment->time)
            continue;
        lines.insert(lines.begin() + position, new_lines.emplace_back(json_text(Report(reading))));
        earlier.insert(next, std::move(reading));
    }
    earlier.erase(earlier.begin() + position, earlier.end());

    constexpr size_t max_readings = 64;
    constexpr size_t max_bytes = size_t{96} << 20;
    health::Memory memory = remember(
        earlier, now, policy, std::clamp<size_t>(max_bytes / lines[earlier.size()].size(), 1, max_readings));
    std::string text = json_text(Report(memory.roster));
    for (size_t index = earlier.size(); index < lines.size(); ++index)
        memory.kept.push_back(index);
    for (const size_t index : memory.kept)
        text.append(trim(lines[index])) += '\n';
    try {
        std::error_code unresolved;
        const std::string target = std::filesystem::canonical(path_, unresolved);
        io::replace_file(unresolved ? path_ : target, [&](int fd) { io::write_all(fd, text); });
    } catch (const Error& error) {
        policy.doubts.push_back(
            {"the state was not saved", fmt::format("cannot write '{}': {}", path_, error.what())});
    }
    for (Record& record : earlier)
        narrow_to_scope(record, now);
    return earlier;
}

} // namespace ibpma::store
