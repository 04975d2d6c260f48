// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <functional>
#include <future>
#include <memory>
#include <mutex>

#include "exporter/page.hpp"

namespace ibpma::cli {

/// Lets requests that overlap share one read. Nothing is kept after it, so no scrape gets an old page.
class SharedRead {
public:
    using Result = std::shared_future<std::shared_ptr<const Page>>;

    /// Runs `read` here unless one is under way, in which case it returns at once with that one's result to
    /// come.
    Result join_or_run(const std::function<std::string()>& read) {
        std::unique_lock lock(mutex_);
        if (running_.valid() && running_.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
            return running_;
        std::packaged_task<std::shared_ptr<const Page>()> task(
            [&] { return std::make_shared<const Page>(read()); });
        Result result = running_ = task.get_future();
        const size_t mine = ++reads_;
        lock.unlock();
        task();
        lock.lock();
        if (mine == reads_)
            running_ = {};
        return result;
    }

private:
    std::mutex mutex_;
    Result running_;
    size_t reads_ = 0;
};

} // namespace ibpma::cli
