// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sysfs/file.hpp"

#include <unistd.h>

#include "model/words.hpp"
#include "sysfs/parse.hpp"

namespace ibpma::sysfs {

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
        attempt.errors.push_back({std::string(what()), remembered_});
        return std::nullopt;
    }

    attempt.progress.begin(what());
    const bool opened_now = !descriptor_.is_open();
    if (opened_now)
        descriptor_ = Descriptor(path_);
    // A read at offset 0 makes sysfs produce the value anew.
    const ssize_t size =
        descriptor_.is_open() ? pread(descriptor_.get(), buffer.data(), buffer.size(), 0) : -1;
    const int error = errno;
    if (opened_now && (kind_ == Kind::constant || Descriptor::over_budget()))
        descriptor_ = {};

    if (size < 0 && (error == ENOENT || error == ENOTDIR) && kind_ != Kind::counter)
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
    if (kind_ == Kind::constant && !std::exchange(have_constant_, true))
        remembered_ = text;
}

void File::reject(const Attempt& attempt, std::string_view text) {
    constexpr size_t most_quoted = 40;
    if (says_no_pma(text)) {
        descriptor_ = {};
        absent_ = true;
    } else if (trim(text).empty()) {
        fail(attempt, "the file is empty");
    } else {
        fail(attempt, "unexpected text '" + std::string(trim(text).substr(0, most_quoted)) + "'");
    }
}

void File::fail(const Attempt& attempt, std::string message) {
    descriptor_ = {};
    backoff_.fail(attempt.now);
    remembered_ = std::move(message);
    attempt.errors.push_back({std::string(what()), remembered_});
}

std::string read_quietly(const std::string& folder, std::string_view what, const Attempt& attempt) {
    std::vector<Problem> ignored;
    return File(folder, what, File::Kind::constant)
        .read({attempt.progress, attempt.now, ignored}, parse_text)
        .value_or("");
}

} // namespace ibpma::sysfs
