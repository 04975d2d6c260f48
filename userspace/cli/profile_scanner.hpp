// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ibpma::cli {

/// What adding events to a Chrome trace depends on.
struct ProfileLayout {
    std::uint64_t events_end = 0; // The offset of the bracket that closes the list of events.
    bool has_events = false;
    std::chrono::nanoseconds base{}; // The Unix time at which the trace's clock is 0.
};

/// Finds the layout of a trace of any size, a piece at a time.
///
/// It follows only brackets, strings and the outermost keys. A JSON parser would refuse profiles that viewers
/// open, such as those with NaN or with stray bytes in a kernel's name.
class ProfileScanner {
public:
    /// Both throw std::runtime_error, with the reason why this is not a whole trace.
    void scan(std::string_view piece);
    ProfileLayout finish() const;

private:
    void take(char byte);
    void take_outer(char byte);

    std::uint64_t offset_ = 0;
    std::string closers_; // One for each bracket that is open.
    bool begun_ = false;
    bool in_string_ = false;
    bool escaped_ = false;
    bool in_events_ = false;
    bool has_events_ = false;
    std::string key_;   // Of the outermost object.
    std::string token_; // The start of the key or of the plain value that is being read there.
    std::optional<std::uint64_t> events_end_;
    std::chrono::nanoseconds base_{};
};

} // namespace ibpma::cli
