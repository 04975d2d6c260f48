// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "local/workers.hpp"

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

namespace ibpma::local {

using namespace std::chrono_literals;

namespace {

/// Waking a thread costs about as much as reading a device from memory, so few jobs get one thread.
size_t threads_for(size_t jobs) {
    constexpr size_t jobs_per_thread = 8;
    static const size_t most = std::clamp(std::thread::hardware_concurrency(), 1U, 4U);
    return std::clamp<size_t>(jobs / jobs_per_thread, 1, most);
}

} // namespace

struct Workers::Batch {
    std::vector<std::function<void()>> jobs;
    std::vector<Outcome> outcomes;
    size_t started = 0;
    size_t finished = 0;
    size_t to_wake = 0;

    size_t waiting() const { return jobs.size() - started; }
};

struct Workers::Shared {
    std::mutex mutex;
    std::condition_variable for_workers;
    std::condition_variable for_caller;
    std::shared_ptr<Batch> batch;
    size_t idle = 0;
    size_t most_idle = 1;
    bool stopping = false;

    bool has_work() const { return batch && batch->waiting() > 0; }
};

Workers::Workers() : shared_(std::make_shared<Shared>()) {}

Workers::~Workers() {
    std::unique_lock lock(shared_->mutex);
    shared_->stopping = true;
    shared_->for_workers.notify_all();
    shared_->for_caller.wait(lock, [&] { return shared_->idle == 0; });
}

void Workers::work(const std::shared_ptr<Shared>& shared) {
    std::unique_lock lock(shared->mutex);
    while (!shared->stopping) {
        if (!shared->has_work()) {
            if (shared->idle >= shared->most_idle)
                return;
            ++shared->idle;
            shared->for_workers.wait(lock, [&] { return shared->stopping || shared->has_work(); });
            --shared->idle;
            continue;
        }
        const std::shared_ptr<Batch> batch = shared->batch;
        const size_t place = batch->started++;
        batch->outcomes[place] = Outcome::abandoned; // This stands unless the job returns.
        // Workers wake each other. A thread that the caller woke would find the caller's CPU busy and queue
        // here.
        if (batch->to_wake > 0) {
            --batch->to_wake;
            shared->for_workers.notify_one();
        }
        lock.unlock();
        std::exchange(batch->jobs[place], nullptr)();
        lock.lock();
        batch->outcomes[place] = Outcome::finished;
        if (++batch->finished == batch->jobs.size())
            shared->for_caller.notify_all();
    }
    shared->for_caller.notify_all();
}

bool Workers::add_thread() {
    // The thread inherits this mask, and so never takes a signal meant for the program.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool added = true;
    try {
        std::thread(work, shared_).detach();
    } catch (const std::system_error&) {
        added = false; // Jobs that get no thread are reported as not started.
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return added;
}

std::vector<Workers::Outcome> Workers::run(std::vector<std::function<void()>> jobs,
                                           Clock::time_point deadline) {
    if (jobs.empty())
        return {};
    const auto batch = std::make_shared<Batch>();
    batch->outcomes.assign(jobs.size(), Outcome::not_started);
    batch->jobs = std::move(jobs);
    // Doubling at this pace reaches a thousand threads well before the deadline.
    const Clock::duration patience = std::clamp<Clock::duration>((deadline - Clock::now()) / 16, 100us, 50ms);

    std::unique_lock lock(shared_->mutex);
    shared_->batch = batch;
    size_t threads = threads_for(batch->jobs.size());
    shared_->most_idle = std::max(shared_->most_idle, threads);
    batch->to_wake = threads - 1;
    shared_->for_workers.notify_one();
    for (size_t thread = shared_->idle; thread < threads; ++thread)
        add_thread();

    const auto all_finished = [&] { return batch->finished == batch->jobs.size(); };
    for (;;) {
        const auto next_look = batch->waiting() > 0 ? std::min(Clock::now() + patience, deadline) : deadline;
        if (shared_->for_caller.wait_until(lock, next_look, all_finished) || Clock::now() >= deadline)
            break;
        for (size_t more = std::min(threads, batch->waiting()); more > 0 && add_thread(); --more)
            ++threads;
    }
    shared_->batch = nullptr;
    return batch->outcomes;
}

} // namespace ibpma::local
