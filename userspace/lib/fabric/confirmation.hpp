// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Checks a topology against the fabric, right after the counters were read by it.
#pragma once

#include "fabric/layout.hpp"

namespace ibpma::fabric {

struct ConfirmationPlan {
    bool links_known = false;     // The record has the links of a discovery that has only just ended.
    bool directed = false;        // Subnet management may not be routed by LID on this fabric.
    bool cables_in_doubt = false; // Only a walk shows two cables that were swapped.
    bool swap_ends = false;       // A link between two switches is asked first at its second end.
};

/// Takes the counters from every port whose node is not seen to hold its LID, and gives each port the present
/// state of its link, or none. Duplicates, and cables that the topology has wrong, go into the record's
/// faults.
///
/// If most nodes are there and their PMAs are silent, returns how many. Otherwise returns 0.
size_t confirm(Layout& layout, const ConfirmationPlan& plan, mad::Exchange& exchange, Record& record,
               const std::function<bool()>& stop);

} // namespace ibpma::fabric
