// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The little of SQLite that a state needs. Failures are thrown as Error, with the bare cause.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

namespace ibpma::store {

/// The code of the Error for a file that is no database at all.
inline constexpr std::errc kNotADatabase = std::errc::illegal_byte_sequence;

class Statement {
public:
    Statement(sqlite3* database, const char* sql);

    /// Starts again with these parameters. Text must last until the rows have been read. An unsigned number
    /// keeps its 64 bits, so a very large one is stored as negative.
    template <class... Values>
    Statement& with(const Values&... values) {
        restart();
        (bind(values), ...);
        return *this;
    }

    /// Moves to the next row, and returns false after the last.
    bool step();

    /// Whether the row has another column.
    bool has_more() const;
    // Each of these takes the row's next column.
    std::int64_t number();
    std::optional<std::uint64_t> optional();
    std::string_view text();

private:
    void restart();
    void bind(std::int64_t number);
    void bind(std::string_view text);
    void bind(std::nullopt_t null);
    template <class Rep, class Period>
    void bind(std::chrono::duration<Rep, Period> time) {
        bind(time.count());
    }
    template <class Number>
    void bind(const std::optional<Number>& number) {
        number ? bind(*number) : bind(std::nullopt);
    }

    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
    int next_ = 0; // The next parameter or column.
};

/// Whatever has not been committed is undone when this is destroyed.
class Database {
public:
    /// Opens a file that exists, for reading alone if it cannot be written. `patience` is for others' locks.
    Database(const std::string& path, std::chrono::milliseconds patience);
    /// An empty one in memory.
    Database();

    void run(const char* sql) const;
    Statement prepare(const char* sql) const { return {connection_.get(), sql}; }
    std::int64_t last_id() const;
    /// Fills an empty file that nobody else has open.
    void copy_to(const std::string& path) const;

private:
    Database(const std::string& name, const char* file_system);

    std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

} // namespace ibpma::store
