// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Rates as Chrome trace events.
#pragma once

#include <array>
#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "model/report.hpp"

namespace ibpma::cli {

/// Gives each port a counter track for rx, tx, wait and loss. Each event is one line, with no comma, and its
/// time is in microseconds since 1970.
///
/// A viewer holds a value until the next one, so a rate is stamped with the start of its interval. The format
/// has no gaps, so an interval with no rate gets no value, and a slice that says why.
class TraceWriter {
public:
    /// `boot` is the Unix time at which Clock was 0. The events go under the process `pid`.
    TraceWriter(std::chrono::nanoseconds boot, unsigned pid) : boot_(boot), pid_(pid) {}

    std::string begin() const;
    std::string operator()(const Report& report);
    /// Repeats the last values at the end of their interval, and marks that they hold no further.
    std::string end() const;

private:
    struct Track {
        bool shown = false;
        std::optional<double> last;
    };

    struct Timeline {
        unsigned thread = 0;
        std::chrono::nanoseconds end{};
        std::array<Track, 4> tracks{};
    };

    void add(const std::string& port, Timeline& timeline, const Interval* interval, const Record& record,
             std::string& events) const;
    std::string sample(const std::string& port, size_t track, std::chrono::nanoseconds time,
                       double rate) const;

    std::chrono::nanoseconds boot_;
    unsigned pid_;
    std::map<std::string, Timeline> timelines_;
};

/// One of TraceWriter's events, with its time counted from `base` instead.
std::string rebase_event(std::string_view event, std::chrono::nanoseconds base);

} // namespace ibpma::cli
