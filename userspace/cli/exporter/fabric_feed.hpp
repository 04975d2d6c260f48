// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <memory>
#include <mutex>

#include "exporter/page.hpp"
#include "fabric/fabric.hpp"
#include "problem_log.hpp"

namespace ibpma::cli {

/// The page of the latest sweep. One thread refreshes it while any number serve it.
class FabricFeed {
public:
    /// Makes the first sweep. Throws Error if it cannot, so that a bad setup fails at the start.
    FabricFeed(FabricOptions options, Selection selection, Clock::duration rediscovery, SweepHooks hooks);

    /// Sweeps again, after a new discovery if one is due. A failure is logged, and leaves no old counters.
    void refresh();

    std::shared_ptr<const Page> page() const;

private:
    void sweep(std::vector<Problem> problems);
    void publish(std::string text);

    Fabric fabric_;
    Selection selection_;
    Clock::duration rediscovery_;
    Clock::time_point discovered_ = Clock::now();
    SweepHooks hooks_;
    ProblemLog log_;

    mutable std::mutex mutex_;
    std::shared_ptr<const Page> page_;
};

} // namespace ibpma::cli
