// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "local/workers.hpp"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <string>
#include <thread>
#include <utility>

#include "sysfs/descriptor.hpp"

namespace ibpma::local {

using namespace std::chrono_literals;

namespace {

/// Waking a thread costs about as much as reading a device from memory, so few jobs get one thread.
size_t threads_for(size_t jobs) {
    constexpr size_t jobs_per_thread = 8;
    static const size_t maximum = std::clamp(std::thread::hardware_concurrency(), 1U, 4U);
    return std::clamp<size_t>(jobs / jobs_per_thread, 1, maximum);
}

/// Runs a job, and says whether it slept for long enough to be worth a thread of its own.
bool run_and_see_if_it_sleeps(const std::function<void()>& job) {
    rusage before{};
    rusage after{};
    const Clock::time_point start = Clock::now();
    getrusage(RUSAGE_THREAD, &before);
    job();
    getrusage(RUSAGE_THREAD, &after);
    return after.ru_nvcsw > before.ru_nvcsw && Clock::now() - start > 200us;
}

/// False also if /proc does not say.
bool is_runnable(pid_t thread) {
    std::array<char, 64> start{};
    const ssize_t size =
        sysfs::Descriptor().read("/proc/self/task/" + std::to_string(thread) + "/stat", start, false);
    // The state follows the thread's name, which is in brackets and at most 15 bytes long.
    const std::string_view text(start.data(), static_cast<size_t>(std::max<ssize_t>(size, 0)));
    const size_t name_end = text.rfind(')');
    return name_end != std::string_view::npos && text.substr(name_end).starts_with(") R");
}

} // namespace

struct Workers::Batch {
    std::vector<std::function<void()>> jobs;
    std::vector<JobState> states;
    std::vector<pid_t> threads; // Which thread took each job.
    size_t started = 0;
    size_t finished = 0;
    size_t to_wake = 0;
    size_t sleepers = 0;

    size_t waiting() const { return jobs.size() - started; }

    std::vector<pid_t> busy_threads() const {
        std::vector<pid_t> busy;
        for (size_t index = 0; index < started; ++index)
            if (states[index] != JobState::finished)
                busy.push_back(threads[index]);
        return busy;
    }
};

struct Workers::Pool {
    std::mutex mutex;
    std::condition_variable for_workers;
    std::condition_variable for_caller;
    std::shared_ptr<Batch> batch;
    size_t idle = 0;
    size_t max_idle = 1;
    bool stopping = false;

    bool has_work() const { return batch && batch->waiting() > 0; }
};

Workers::Workers() : pool_(std::make_shared<Pool>()) {}

Workers::~Workers() {
    std::unique_lock lock(pool_->mutex);
    pool_->stopping = true;
    pool_->for_workers.notify_all();
    pool_->for_caller.wait(lock, [&] { return pool_->idle == 0; });
}

void Workers::work(const std::shared_ptr<Pool>& pool) {
    const pid_t self = gettid();
    std::unique_lock lock(pool->mutex);
    while (!pool->stopping) {
        if (!pool->has_work()) {
            if (pool->idle >= pool->max_idle)
                return;
            ++pool->idle;
            pool->for_workers.wait(lock, [&] { return pool->stopping || pool->has_work(); });
            --pool->idle;
            continue;
        }
        const std::shared_ptr<Batch> batch = pool->batch;
        const size_t index = batch->started++;
        batch->threads[index] = self;
        batch->states[index] = JobState::abandoned; // This stands unless the job returns.
        // Workers wake each other, since a thread that the caller woke would queue on the caller's CPU.
        if (batch->to_wake > 0) {
            --batch->to_wake;
            pool->for_workers.notify_one();
        }
        lock.unlock();
        const bool slept = run_and_see_if_it_sleeps(std::exchange(batch->jobs[index], nullptr));
        lock.lock();
        batch->states[index] = JobState::finished;
        batch->sleepers += slept ? 1 : 0;
        if (++batch->finished == batch->jobs.size())
            pool->for_caller.notify_all();
    }
    pool->for_caller.notify_all();
}

bool Workers::add_thread() {
    // The thread inherits this mask, and so never takes a signal meant for the program.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    // Each hung device holds a thread, so the usual stack of 8 MiB would soon reach a limit on address space.
    constexpr size_t stack_size = size_t{512} * 1024;
    pthread_attr_t small_stack;
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, stack_size);

    using Owner = std::unique_ptr<std::shared_ptr<Pool>>;
    const auto start = [](void* pool) -> void* {
        work(*Owner(static_cast<std::shared_ptr<Pool>*>(pool)));
        return nullptr;
    };
    pthread_t thread{};
    auto* pool = new std::shared_ptr<Pool>(pool_);
    int error = pthread_create(&thread, &small_stack, start, pool);
    if (error == EINVAL) // The program's thread-local storage does not fit in that stack.
        error = pthread_create(&thread, nullptr, start, pool);
    pthread_attr_destroy(&small_stack);
    const bool added = error == 0; // Jobs that get no thread are reported as not started.
    if (added)
        pthread_detach(thread);
    else
        delete pool;
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return added;
}

std::vector<Workers::JobState> Workers::run(std::vector<std::function<void()>> jobs,
                                            Clock::time_point deadline) {
    if (jobs.empty())
        return {};
    const auto batch = std::make_shared<Batch>();
    batch->states.assign(jobs.size(), JobState::not_started);
    batch->threads.resize(jobs.size());
    batch->jobs = std::move(jobs);
    // Doubling at this pace reaches a thousand threads well before the deadline.
    const Clock::duration patience = std::clamp<Clock::duration>((deadline - Clock::now()) / 16, 100us, 50ms);

    std::unique_lock lock(pool_->mutex);
    pool_->batch = batch;
    // Where most jobs slept the last time, they will again.
    constexpr size_t max_sleepers = 16;
    const size_t for_sleepers = std::min(batch->jobs.size(), max_sleepers);
    const size_t enough = jobs_sleep_ ? for_sleepers : threads_for(batch->jobs.size());
    size_t threads = enough;
    pool_->max_idle = batch->jobs.size() > 1 ? threads : pool_->max_idle;
    batch->to_wake = threads - 1;
    pool_->for_workers.notify_one();
    for (size_t thread = pool_->idle; thread < enough; ++thread)
        threads -= add_thread() ? 0 : 1;

    const auto all_finished = [&] { return batch->finished == batch->jobs.size(); };
    for (;;) {
        const auto next_look = batch->waiting() > 0 ? std::min(Clock::now() + patience, deadline) : deadline;
        if (pool_->for_caller.wait_until(lock, next_look, all_finished) || Clock::now() >= deadline)
            break;
        if (batch->waiting() == 0)
            continue;
        const std::vector<pid_t> busy = batch->busy_threads();
        lock.unlock();
        const auto asleep = static_cast<size_t>(std::ranges::count_if(busy, std::not_fn(is_runnable)));
        lock.lock();
        if (threads >= asleep + enough)
            continue;
        for (size_t more = std::min(std::max<size_t>(asleep, 1), batch->waiting()); more > 0 && add_thread();
             --more)
            ++threads;
    }
    pool_->batch = nullptr;
    if (batch->jobs.size() > 1)
        jobs_sleep_ = 2 * batch->sleepers > batch->jobs.size();
    return batch->states;
}

} // namespace ibpma::local
