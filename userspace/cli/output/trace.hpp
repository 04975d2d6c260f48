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

struct TraceEvent {
    /// Kept apart from the rest, since its text depends on the clock of a profile that may not exist yet.
    std::optional<std::chrono::nanoseconds> time; // Since 1970.
    std::string json;

    /// The JSON object, with its time counted from `base`.
    std::string text(std::chrono::nanoseconds base) const;
};

using TraceEvents = std::vector<TraceEvent>;

/// Gives each port a counter track for rx, tx, wait and loss.
///
/// A viewer holds a value until the next one, so a rate is stamped with the start of its interval. The format
/// has no gaps, so where there is no rate the track drops to its axis, under a slice that says why.
class TraceWriter {
public:
    /// `boot` is the Unix time at which Clock was 0. The events go under the process `pid`.
    TraceWriter(std::chrono::nanoseconds boot, unsigned pid) : boot_(boot), pid_(pid) {}

    TraceEvents begin() const;
    TraceEvents operator()(const Report& report);
    /// Repeats the last values at the end of their interval, and marks that they hold no further.
    TraceEvents end() const;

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
             TraceEvents& events) const;
    TraceEvent event(std::optional<std::chrono::nanoseconds> time, const char* phase, const std::string& name,
                     Figures more) const;
    TraceEvent sample(const std::string& port, size_t track, std::chrono::nanoseconds time,
                      double rate) const;

    std::chrono::nanoseconds boot_;
    unsigned pid_;
    std::map<std::string, Timeline> timelines_;
};

} // namespace ibpma::cli
