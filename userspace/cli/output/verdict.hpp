// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A verdict for people and for Nagios.
#pragma once

#include <string>

#include "health/check.hpp"

namespace ibpma::cli {

/// Such as "FAIL".
std::string_view verdict_word(const health::Verdict& verdict);

/// The first line stands alone and fits in 80 bytes. A line for each finding follows.
std::string verdict_text(const health::Verdict& verdict);

/// The same under Nagios's words, with performance data on the first line.
std::string nagios_text(const health::Verdict& verdict);
/// A row for each finding.
std::string verdict_csv(const health::Verdict& verdict);

/// What a verdict on this record does and does not cover.
std::vector<std::string> remarks_on(const health::Verdict& verdict, const Record& record);

/// A line for each of the first few causes and candidates.
std::string causes_text(const std::vector<health::Finding>& congestion);

/// Does for the findings about a record what the function of this name does for the record.
void shorten_labels(std::vector<health::Finding>& findings, const Record& record);

} // namespace ibpma::cli
