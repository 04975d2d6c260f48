// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fabric/sweeper.hpp"

namespace ibpma::cli {

struct FabricOptions {
    MadOptions mad;     // the local port, the timeout and the window
    std::string cache;  // from `ibnetdiscover --cache`, in place of discovery
    mad::Wanted wanted; // lanes and details
};

/// -C, -P, --load-cache and --window. --timeout and --lanes are left to the command, which may have its own:
/// see mad_timeout_flag and group_flags.
std::vector<Flag> fabric_flags(FabricOptions& options);

/// A whole fabric, for one thread to sweep for as long as it likes. It holds no descriptor between calls,
/// so it outlives a restart of the adapter. Failures are thrown as Error and leave it usable.
class Fabric {
public:
    explicit Fabric(FabricOptions options) : options_(std::move(options)) {}

    /// Walks the fabric, or reads the cache again. If that fails, the last topology stays.
    /// libibnetdisc cannot be stopped part way, and reports silent nodes on standard error.
    void discover();

    /// Every connected port, in the same order until the next discover(), which it calls if nobody has.
    /// A port that gave nothing is `unreadable`. The record has `errors` if, and only if, it has holes.
    Record sweep(const SweepHooks& hooks = {});

private:
    FabricOptions options_;
    std::optional<Sweeper> sweeper_;
};

} // namespace ibpma::cli
