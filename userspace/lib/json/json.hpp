// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A record as JSON, and back again. Documentation/formats.rst describes the keys.
#pragma once

#include <string>
#include <vector>

#include "model/report.hpp"

namespace ibpma {

inline constexpr int kJsonVersion = 1;
inline constexpr size_t kLargestJsonFile = size_t{256} << 20;

/// One run of the kernel. Monotonic times and the identity of sysfs folders mean nothing outside their own.
struct Boot {
    std::string id; // Empty if it is unknown.
    std::optional<std::chrono::system_clock::time_point> began;
};

Boot current_boot();

/// The text is one line of ASCII, and ends with a newline. With a boot's id, it also holds what is needed to
/// take rates from it later.
std::string json_text(const Report& report, const std::string& boot_id = {});

/// A record that was read back.
struct StoredRecord {
    Record record;
    std::string boot_id;

    /// Makes the record comparable with `now`, which was read during `boot`, as if both had come from one
    /// source. Returns a sentence for each thing that could not be known, or that costs rates.
    std::vector<std::string> align(const Record& now, const Boot& boot);
};

/// Reads one record from this release or an earlier one, whatever its white space.
/// Throws Error (invalid_argument) with the cause, which does not name the file.
StoredRecord parse_record(std::string text);

} // namespace ibpma
