// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <stdexcept>
#include <string>
#include <system_error>

// Either setting changes the layout of strings or vectors, so the program would link and then crash.
#if defined(__GLIBCXX__) && (!_GLIBCXX_USE_CXX11_ABI || defined(_GLIBCXX_DEBUG))
#error "With _GLIBCXX_USE_CXX11_ABI=0 or _GLIBCXX_DEBUG, use ibpma's C interface: #include <ibpma/ibpma.h>"
#endif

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
