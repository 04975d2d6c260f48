// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <string>
#include <vector>

#include "fabric/remote_node.hpp"

namespace ibpma::cli {

/// What became of one counter that was to be cleared.
struct Clearing {
    enum class Result : std::uint8_t {
        cleared,
        kept,    // the firmware did not clear it
        unknown, // it could not be read back, or counts too fast to tell
    };

    std::string counter;
    std::uint64_t last = 0;
    std::optional<std::uint64_t> now;
    Result result = Result::unknown;
};

struct ResetReport {
    Record last; // the named counters as they were; whatever went wrong is in each port's `errors`
    std::vector<std::vector<Clearing>> clearings; // for each port
};

/// Reads the node's ports, clears the selected counters of those that answered, and reads back.
/// This is the only code in userspace that sends a Set.
ResetReport reset_counters(mad::Exchange& exchange, RemoteNode& node, const Selection& selection,
                           const std::vector<std::string>& words);

} // namespace ibpma::cli
