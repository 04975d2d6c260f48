// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "local/workers.hpp"

#include <pthread.h>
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
    static const size_t most = std::clamp(std::thread::hardware_concurrency(), 1U, 4U);
    return std::clamp<size_t>(jobs / jobs_per_thread, 1, most);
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
    std::vector<Outcome> outcomes;
    std::vector<pid_t> threads; // Which thread took each job.
    size_t started = 0;
    size_t finished = 0;
    size_t to_wake = 0;

    size_t waiting() const { return jobs.size() - started; }

    std::vector<pid_t> busy_threads() const {
        std::vector<pid_t> busy;
        for (size_t place = 0; place < started; ++place)
            if (outcomes[place] != Outcome::finished)
                busy.push_back(threads[place]);
        return busy;
    }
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
    const pid_t self = gettid();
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
        batch->threads[place] = self;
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
    // Each hung device holds a thread, so the usual stack of 8 MiB would soon reach a limit on address space.
    constexpr size_t stack_size = size_t{512} * 1024;
    pthread_attr_t small_stack;
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, stack_size);

    using Owner = std::unique_ptr<std::shared_ptr<Shared>>;
    const auto start = [](void* shared) -> void* {
        work(*Owner(static_cast<std::shared_ptr<Shared>*>(shared)));
        return nullptr;
    };
    pthread_t thread{};
    auto* shared = new std::shared_ptr<Shared>(shared_);
    int error = pthread_create(&thread, &small_stack, start, shared);
    if (error == EINVAL) // The program's thread-local storage does not fit in that stack.
        error = pthread_create(&thread, nullptr, start, shared);
    pthread_attr_destroy(&small_stack);
    const bool added = error == 0; // Jobs that get no thread are reported as not started.
    if (added)
        pthread_detach(thread);
    else
        delete shared;
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return added;
}

std::vector<Workers::Outcome> Workers::run(std::vector<std::function<void()>> jobs,
                                           Clock::time_point deadline) {
    if (jobs.empty())
        return {};
    const auto batch = std::make_shared<Batch>();
    batch->outcomes.assign(jobs.size(), Outcome::not_started);
    batch->threads.resize(jobs.size());
    batch->jobs = std::move(jobs);
    // Doubling at this pace reaches a thousand threads well before the deadline.
    const Clock::duration patience = std::clamp<Clock::duration>((deadline - Clock::now()) / 16, 100us, 50ms);

    std::unique_lock lock(shared_->mutex);
    shared_->batch = batch;
    const size_t enough = threads_for(batch->jobs.size());
    size_t threads = enough;
    shared_->most_idle = std::max(shared_->most_idle, threads);
    batch->to_wake = threads - 1;
    shared_->for_workers.notify_one();
    for (size_t thread = shared_->idle; thread < enough; ++thread)
        threads -= add_thread() ? 0 : 1;

    const auto all_finished = [&] { return batch->finished == batch->jobs.size(); };
    for (;;) {
        const auto next_look = batch->waiting() > 0 ? std::min(Clock::now() + patience, deadline) : deadline;
        if (shared_->for_caller.wait_until(lock, next_look, all_finished) || Clock::now() >= deadline)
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
    shared_->batch = nullptr;
    return batch->outcomes;
}

} // namespace ibpma::local
