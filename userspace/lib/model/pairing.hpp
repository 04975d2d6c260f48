// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Finds the same physical port in two records that may be days apart.
#pragma once

#include <vector>

#include "model/record.hpp"

namespace ibpma {

/// For each port of `after`, the same port in `before`, or null. Ports pair by GUID or bus address, and by
/// name only where they have neither. They never pair by LID, which a subnet manager may reassign.
std::vector<const PortRecord*> counterparts(const Record& before, const Record& after);

} // namespace ibpma
