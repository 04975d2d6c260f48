// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <stdexcept>
#include <string>
#include <system_error>

#define IBPMA_API __attribute__((visibility("default")))

namespace ibpma {

/// Thrown for a request that cannot be met. what() is one sentence for a user, and names the cause.
/// A device's faults are never thrown: each becomes a Problem.
class IBPMA_API Error : public std::runtime_error {
public:
    Error(std::errc code, const std::string& message) : std::runtime_error(message), code_(code) {}

    /// `std::errc::invalid_argument` for a bad option, and `std::errc::no_such_device` for an unknown port.
    std::errc code() const noexcept { return code_; }

private:
    std::errc code_;
};

/// Something that could not be read. The rest of the snapshot is still right. Both texts are for people, may
/// change between releases, and may hold bytes from a device.
struct Problem {
    std::string what;    ///< Such as "counters/VL15_dropped"
    std::string message; ///< Such as "Invalid argument"

    bool operator==(const Problem&) const = default;
};

} // namespace ibpma
