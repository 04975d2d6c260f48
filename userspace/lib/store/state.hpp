// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The file of --state. Failures are thrown as Error, with the bare cause, and leave the file as it was.
#pragma once

#include <ibpma/error.hpp>

#include "health/memory.hpp"
#include "io/files.hpp"
#include "store/database.hpp"

namespace ibpma::store {

/// One run's turn at a state. Other runs wait for as long as this object lives.
class State {
public:
    /// Makes the file if there is none. One that can only be read fails no sooner than in save().
    State(std::string path, const health::Policy& policy, std::chrono::milliseconds patience);

    /// Gives the memory of the host or the fabric that was read, or a new one.
    const health::Memory& load(const Record& now);
    /// Takes what has become of that memory. Call it once.
    void save(const health::Memory& memory);

    /// Every memory in a file, which is neither made nor changed.
    static std::vector<health::Memory> read_all(const std::string& path);
    /// Only the one that load() would give.
    static health::Memory read(const std::string& path, const Record& now);

private:
    /// Opens a file only to read it.
    explicit State(std::string path);
    void open(const health::Policy& policy, std::chrono::milliseconds patience);
    bool lock_lines(Clock::time_point deadline);

    std::string path_;
    io::UniqueFd lines_; // A state of release 0.2.0, locked. The database is then a copy of it in memory.
    bool was_other_ = false;
    Database database_;
    std::optional<Error> unwritable_;
    health::Memory loaded_;
};

} // namespace ibpma::store
