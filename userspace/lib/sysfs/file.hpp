// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/attempt.hpp"
#include "model/backoff.hpp"
#include "sysfs/descriptor.hpp"

namespace ibpma::sysfs {

/// One sysfs file, read again and again. A failure is named in every sample, but retried only after back-off.
class File {
public:
    enum class Kind : std::uint8_t {
        counter,   // was listed, so it is a fault if it is missing
        attribute, // optional
        constant,  // optional, and read only once
    };

    /// `what` is the path below `folder`, and names the file in errors.
    File(const std::string& folder, std::string_view what, Kind kind);

    template <class Value>
    std::optional<Value> read(const Attempt& attempt, std::optional<Value> (*parse)(std::string_view)) {
        Buffer buffer;
        const auto text = fetch(attempt, buffer);
        if (!text)
            return std::nullopt;
        std::optional<Value> value = parse(*text);
        if (value)
            accept(*text);
        else
            reject(attempt, *text);
        return value;
    }

    /// Whether the file has turned out not to exist, or to say that there is no PMA.
    bool absent() const { return absent_; }

    /// For when its folder has changed: opens it afresh next time. Back-off goes on.
    void reopen();

private:
    using Buffer = std::array<char, 256>;

    std::string_view what() const { return std::string_view(path_).substr(what_start_); }
    std::optional<std::string_view> fetch(const Attempt& attempt, Buffer& buffer);
    void accept(std::string_view text);
    void reject(const Attempt& attempt, std::string_view text);
    void fail(const Attempt& attempt, std::string message);

    std::string path_;
    std::string remembered_; // a constant's text, or while backing off the reason
    Backoff backoff_;
    Descriptor descriptor_;
    std::uint16_t what_start_;
    Kind kind_;
    bool absent_ = false;
    bool have_constant_ = false;
};

/// For a file whose failure means only that there is nothing to tell.
std::string read_quietly(const std::string& folder, std::string_view what, const Attempt& attempt);

} // namespace ibpma::sysfs
