// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What each driver's PMA really counts. kmod/quirks.c has the same facts for the module.
#pragma once

#include <string>
#include <vector>

#include "local/inventory.hpp"

namespace ibpma::local {

/// Several drivers build their PMA's replies themselves, and leave at 0 what they do not count.
struct Driver {
    static constexpr std::uint64_t kEveryCounter = UINT64_MAX;

    std::uint64_t filled = kEveryCounter; // A mask by counter id, like `wrapping`.
    std::uint64_t wrapping = 0;
    bool doubtful_wait = false; // A wait of 0 may mean that the PMA has no such counter.
    bool omni_path = false;
    bool ethernet = false;
};

/// Knows a driver by its bus driver or by the names of its own counters, since devices get renamed.
/// `live` says that the files are a kernel's, which has a file for wait whether the PMA counts it or not.
Driver recognise(const Device& device, const std::vector<std::string>& own_counters, bool ethernet,
                 bool live);

} // namespace ibpma::local
