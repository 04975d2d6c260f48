// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "store/database.hpp"

#include <sqlite3.h>

#include <cerrno>

#include <ibpma/error.hpp>

namespace ibpma::store {
namespace {

void check_result(sqlite3* database, int result) {
    if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE)
        return;
    if (result == SQLITE_NOMEM)
        throw std::bad_alloc();
    std::string cause = sqlite3_errmsg(database);
    if (sqlite3_extended_errcode(database) == SQLITE_READONLY_DIRECTORY)
        cause = "its folder cannot be written";
    else if (result == SQLITE_READONLY)
        cause = "it cannot be written";
    else if (result == SQLITE_BUSY)
        cause = "another program holds it";
    else if (result == SQLITE_CORRUPT)
        cause = "it is damaged; move it aside to begin a new one";
    else if (const int error = sqlite3_system_errno(database);
             error != 0 && (result == SQLITE_IOERR || result == SQLITE_CANTOPEN))
        cause = std::generic_category().message(error);
    throw Error(result == SQLITE_NOTADB ? kNotADatabase : std::errc::io_error, cause);
}

/// To SQLite, ":memory:" and "file:x" are not the names of files.
std::string plain_path(const std::string& path) {
    return path.starts_with('/') ? path : "./" + path;
}

} // namespace

Statement::Statement(sqlite3* database, const char* sql) : statement_(nullptr, sqlite3_finalize) {
    sqlite3_stmt* statement = nullptr;
    check_result(database, sqlite3_prepare_v2(database, sql, -1, &statement, nullptr));
    statement_.reset(statement);
}

void Statement::restart() {
    sqlite3_reset(statement_.get());
    next_ = 1;
}

void Statement::bind(std::int64_t number) {
    sqlite3_bind_int64(statement_.get(), next_++, number);
}

void Statement::bind(std::string_view text) {
    sqlite3_bind_text(statement_.get(), next_++, text.empty() ? "" : text.data(),
                      static_cast<int>(text.size()), SQLITE_STATIC);
}

void Statement::bind(std::nullopt_t /*null*/) {
    sqlite3_bind_null(statement_.get(), next_++);
}

bool Statement::step() {
    const int result = sqlite3_step(statement_.get());
    check_result(sqlite3_db_handle(statement_.get()), result);
    next_ = 0;
    return result == SQLITE_ROW;
}

bool Statement::has_more() const {
    return next_ < sqlite3_data_count(statement_.get());
}

std::int64_t Statement::number() {
    return sqlite3_column_int64(statement_.get(), next_++);
}

std::optional<std::uint64_t> Statement::optional() {
    if (sqlite3_column_type(statement_.get(), next_) != SQLITE_NULL)
        return number();
    ++next_;
    return std::nullopt;
}

std::string_view Statement::text() {
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_.get(), next_));
    return {bytes, static_cast<size_t>(sqlite3_column_bytes(statement_.get(), next_++))};
}

Database::Database(const std::string& name, const char* file_system)
    : connection_(nullptr, sqlite3_close_v2) {
    sqlite3* connection = nullptr;
    const int result =
        sqlite3_open_v2(name.c_str(), &connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, file_system);
    connection_.reset(connection);
    check_result(connection, result);
}

Database::Database(const std::string& path, std::chrono::milliseconds patience)
    : Database(plain_path(path), nullptr) {
    sqlite3_busy_timeout(connection_.get(), static_cast<int>(patience.count()));
}

Database::Database() : Database(":memory:", nullptr) {}

void Database::run(const char* sql) const {
    check_result(connection_.get(), sqlite3_exec(connection_.get(), sql, nullptr, nullptr, nullptr));
}

std::int64_t Database::last_id() const {
    return sqlite3_last_insert_rowid(connection_.get());
}

void Database::copy_to(const std::string& path) const {
    // On NFS, SQLite's lock would wait for the caller's own.
    const Database copy(plain_path(path), "unix-none");
    copy.run("PRAGMA journal_mode = OFF");
    sqlite3* target = copy.connection_.get();
    sqlite3_backup* backup = sqlite3_backup_init(target, "main", connection_.get(), "main");
    check_result(target, sqlite3_errcode(target));
    sqlite3_backup_step(backup, -1);
    check_result(target, sqlite3_backup_finish(backup));
}

} // namespace ibpma::store
