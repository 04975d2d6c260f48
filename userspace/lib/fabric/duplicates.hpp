// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include "fabric/layout.hpp"

namespace ibpma::fabric {

/// A fault for each node whose GUID or LID another has too. The topology must be fresh from a walk, and the
/// layout gives the names.
std::vector<Fault> duplicates_in(const Topology& topology, Layout& layout);

} // namespace ibpma::fabric
