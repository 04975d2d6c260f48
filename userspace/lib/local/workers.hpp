// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "model/record.hpp"

namespace ibpma::local {

/// Runs jobs that may never return, since a read that is stuck in firmware cannot be interrupted.
///
/// A few threads take the jobs in turn, which costs a host least. Jobs that sleep get a thread each, since
/// they can overlap; no thread can make up for a lack of CPU.
class Workers {
public:
    enum class JobState : std::uint8_t { finished, abandoned, not_started };

    Workers();
    Workers(const Workers&) = delete;
    Workers& operator=(const Workers&) = delete;
    ~Workers();

    /// Returns by the deadline. An abandoned job runs on, so a job must own what it touches and not throw.
    std::vector<JobState> run(std::vector<std::function<void()>> jobs, Clock::time_point deadline);

private:
    struct Batch;
    struct Pool;
    static void work(const std::shared_ptr<Pool>& pool);
    bool add_thread();

    std::shared_ptr<Pool> pool_;
    bool jobs_sleep_ = false;
};

} // namespace ibpma::local
