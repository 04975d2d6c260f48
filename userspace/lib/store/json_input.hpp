// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Reads JSON of any size a piece at a time, into the variables that a description of it names.
#pragma once

#include <cstdint>
#include <vector>

#include "io/files.hpp"

namespace ibpma::store {

/// Says what to do with one JSON value. Null is passed over, and so is whatever has no slot.
struct Slot {
    enum class Type : std::uint8_t { flag, number, text, object, list };

    std::string_view key; // In the object that holds it. kAny fits every key, and each item of a list.
    Type type;
    std::string_view expected; // Such as "a GUID".
    /// Takes a plain value's text, and returns false if that is not what was expected. For an object or a
    /// list, it takes the key once the members have been read.
    std::function<bool(std::string_view)> take{};
    std::vector<Slot> members{};
};

inline constexpr std::string_view kAny = "*";

class JsonInput {
public:
    explicit JsonInput(io::Input input) : input_(std::move(input)), buffer_(1 << 16) {}

    /// Reads one value into the first slot that has its type. Throws Error (invalid_argument) with the cause.
    /// NaN, stray bytes in text and a byte-order mark are taken.
    void read(const std::vector<Slot>& slots);

    /// These are for a slot of a list: where its closing bracket is, and whether it has no item.
    std::uint64_t list_end() const { return offset_ - 1; }
    bool list_is_empty() const { return list_is_empty_; }

private:
    class Reader;

    io::Input input_;
    std::vector<char> buffer_;
    std::uint64_t offset_ = 0;
    bool list_is_empty_ = false;
};

} // namespace ibpma::store
