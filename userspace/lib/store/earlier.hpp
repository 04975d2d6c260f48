// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Fits a stored reading to a later one.
#pragma once

#include "model/record.hpp"

namespace ibpma::store {

/// Keeps a host's ports or a fabric's, whichever `now` has. Throws Error (invalid_argument) with the bare
/// cause if the two cannot be compared at all.
void keep_comparable(Record& earlier, const Record& now);

/// Leaves out the earlier ports that `now` did not ask for, since they have not gone.
void narrow_to_scope(Record& earlier, const Record& now);

/// A sentence for each thing that cannot be known between the two, or that costs rates.
std::vector<std::string> comparison_notes(const Record& earlier, const Record& now);

} // namespace ibpma::store
