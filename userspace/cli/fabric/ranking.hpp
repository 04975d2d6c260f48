// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <string>
#include <vector>

#include "output/figures.hpp"

namespace ibpma::cli {

enum class RankBy : std::uint8_t { wait, utilization, errors };

/// Throws Error (invalid_argument).
RankBy parse_rank(std::string_view text);

/// Puts the worst port first: by rates if the report has them, else by totals. Unknown comes last.
void rank(Report& report, RankBy key);

/// A line for each of the first `most` links of a ranked report, its worse end first, and then what the
/// ranking cannot see.
std::string ranking_text(const Report& report, RankBy key, size_t most);

} // namespace ibpma::cli
