// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <future>
#include <thread>

#include "local/probe.hpp"

namespace ibpma::local {

inline constexpr std::string_view kStillWaiting = "timed out; the read has not returned";

/// Makes a call that may hang on a thread of its own, so that it costs the port no other value.
template <class Result>
class GuardedCall {
public:
    /// Gives nothing if the call has not returned in time, or if the last one still has not. `work` runs on,
    /// so it must own what it touches.
    std::optional<Result> run(const Settings& settings, const ProbeCall& call, std::function<Result()> work) {
        if (result_.valid() && result_.wait_for(Clock::duration()) != std::future_status::ready)
            return std::nullopt;
        std::packaged_task<Result()> task(
            [work = std::move(work), token = settings.calls_in_flight]() mutable {
                const auto held = std::move(token);
                return work();
            });
        std::future<Result> result = task.get_future();
        std::thread(std::move(task)).detach();
        result_ = std::move(result);
        // A port has a few such calls, and each must leave time for the next.
        const auto deadline = std::min(call.deadline, Clock::now() + Clock::duration(settings.timeout) / 2);
        return result_.wait_until(deadline) == std::future_status::ready ? std::optional(result_.get())
                                                                         : std::nullopt;
    }

private:
    std::future<Result> result_;
};

} // namespace ibpma::local
