// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "store/state.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "model/words.hpp"
#include "store/json.hpp"
#include "store/tables.hpp"

namespace ibpma::store {

using namespace std::chrono_literals;

namespace {

[[noreturn]] void refuse_other_file() {
    throw Error(std::errc::io_error, "it is not a state, or is damaged; name another file or move it aside");
}

/// Closing any descriptor of a database would undo the locks of another thread, so this opens none.
void create_if_missing(const std::string& path) {
    if (struct stat status{}; stat(path.c_str(), &status) == 0 || errno != ENOENT)
        return;
    if (mknod(path.c_str(), S_IFREG | 0666, 0) != 0 && (errno != EEXIST || access(path.c_str(), F_OK) != 0))
        io::open_file(path, O_RDONLY | O_CREAT); // The name is a link, or the file system has no mknod().
}

/// What release 0.2.0 kept: a line of JSON for the expected ports, and then one for each reading.
health::Memory memory_of_lines(std::string_view text, health::Policy policy) {
    std::vector<std::string_view> lines = split(text, '\n');
    std::erase_if(lines, [](std::string_view line) { return trim(line).empty(); });
    const Record roster = parse_record(lines.size() < 2 ? "" : lines.front());
    if (std::ranges::any_of(roster.ports, &PortRecord::has_values))
        refuse_other_file();

    health::Memory memory;
    for (const std::string_view line : std::span(lines).subspan(1)) {
        Record reading = parse_record(line);
        // A line does not say which ports were asked for, so one that it lacks may have been there.
        reading.scope = {.fabric = roster.scope.fabric, .named = {"some"}};
        // Other counters than these were kept only for a limit on them.
        for (const PortRecord& port : reading.ports)
            for (const Value* value : port.values())
                if (const CounterKind& kind = value->id.kind(); !health::is_trouble(kind.group) &&
                                                                kind.group != Group::wait &&
                                                                policy.limits_on(kind).empty())
                    policy.limits.push_back({kind.name, UINT64_MAX, 1h});
        memory.advance(reading, policy);
    }
    memory.expect(roster);
    return memory;
}

} // namespace

State::State(std::string path, const health::Policy& policy, std::chrono::milliseconds patience)
    : path_(std::move(path)) {
    create_if_missing(path_);
    open(policy, patience);
    try {
        database_.run("BEGIN IMMEDIATE");
    } catch (const Error& error) {
        unwritable_ = error;
        database_.run("BEGIN");
    }
    if (!has_tables(database_))
        create_tables(database_);
}

void State::open(const health::Policy& policy, std::chrono::milliseconds patience) {
    const Clock::time_point deadline = Clock::now() + patience;
    do {
        struct stat status {};
        io::check_call(stat(path_.c_str(), &status) == 0);
        if (!S_ISREG(status.st_mode))
            throw Error(std::errc::io_error, "it is not a regular file");
        // SQLite takes a file of one byte for an empty one.
        if (status.st_size == 1)
            refuse_other_file();
        try {
            database_ = Database(path_, patience);
            has_tables(database_);
            return;
        } catch (const Error& error) {
            database_ = Database();
            if (error.code() != kNotADatabase)
                throw;
        }
    } while (!lock_lines(deadline));

    health::Memory memory;
    try {
        memory = memory_of_lines(io::read_all(io::file_input(lines_.get(), kLargestJsonMib)), policy);
    } catch (const Error&) {
        refuse_other_file();
    }
    create_tables(database_);
    save_memory(database_, memory, {});
}

/// Returns false if another run holds the file, or has replaced it by a database.
bool State::lock_lines(Clock::time_point deadline) {
    io::UniqueFd file = io::open_file(path_, O_RDONLY | O_NONBLOCK);
    const bool held = flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    struct stat opened {};
    struct stat named {};
    io::check_call(fstat(file.get(), &opened) == 0 && stat(path_.c_str(), &named) == 0);
    char first = 0;
    const bool is_json = pread(file.get(), &first, 1, 0) == 1 && first == '{';
    if (is_json && !held && opened.st_ino == named.st_ino) {
        lines_ = std::move(file);
        return true;
    }
    // A database that has only just been put there gets one more try.
    if (!is_json && std::exchange(was_other_, true))
        refuse_other_file();
    if (Clock::now() > deadline)
        throw Error(std::errc::timed_out, "another program holds it");
    std::this_thread::sleep_for(is_json ? 5ms : 0ms);
    return false;
}

const health::Memory& State::load(const Record& now) {
    return loaded_ = load_memory(database_, now);
}

void State::save(const health::Memory& memory) {
    if (unwritable_)
        throw Error(*unwritable_);
    save_memory(database_, memory, loaded_);
    database_.run("COMMIT");
    if (!lines_)
        return;
    std::error_code unresolved;
    const std::string target = std::filesystem::canonical(path_, unresolved);
    io::Replacement file(unresolved ? path_ : target);
    database_.copy_to(file.name());
    file.commit();
}

State::State(std::string path) : path_(std::move(path)) {
    open({}, 1min);
    database_.run("BEGIN");
}

health::Memory State::read(const std::string& path, const Record& now) {
    const State state(path);
    return has_tables(state.database_) ? load_memory(state.database_, now) : health::Memory();
}

std::vector<health::Memory> State::read_all(const std::string& path) {
    const State state(path);
    if (!has_tables(state.database_))
        return {};
    std::vector<health::Memory> memories = load_sites(state.database_);
    for (health::Memory& memory : memories)
        load_ports(state.database_, memory);
    return memories;
}

} // namespace ibpma::store
