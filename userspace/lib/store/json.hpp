// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A record as JSON, and back again. Documentation/formats.rst describes the keys.
#pragma once

#include "health/check.hpp"
#include "io/files.hpp"
#include "model/link_health.hpp"

namespace ibpma::store {

inline constexpr int kJsonVersion = 1;
inline constexpr size_t kLargestJsonMib = 256;

/// One object in ASCII, without what is unknown. A byte that is not UTF-8 becomes U+FFFD.
std::string json_object(const Figures& figures);

/// One item of a record's `ports`.
std::string json_object(const PortRecord& port);
std::string json_object(const LinkReport& health);

/// The whole of the report's record, on one line that ends with a newline.
std::string json_text(const Report& report, const Spill& spill = {});

/// Reads one record from this release or an earlier one, whatever its white space. It holds nothing in memory
/// but the record. Throws Error with the cause, which does not name the file.
Record parse_record(const io::Input& input);
Record parse_record(std::string_view text);

struct StoredVerdict {
    health::Verdict verdict; // It has no ports.
    std::optional<std::string> summary{};
};

/// Gives nothing for a record that no check printed.
std::optional<StoredVerdict> parse_verdict(std::string_view json);

} // namespace ibpma::store
