// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <malloc.h>

#include <algorithm>
#include <memory>
#include <thread>

#include "console.hpp"
#include "http_server.hpp"
#include "judging.hpp"
#include "output/metrics.hpp"
#include "process.hpp"
#include "progress.hpp"

namespace ibpma::cli {
namespace {

using namespace std::chrono_literals;

/// Reads this host for any number of scrapers, so that none suffers from another's short deadline.
class HostFeed {
public:
    HostFeed(local::Collector& collector, Judging& judging, std::chrono::milliseconds timeout)
        : collector_(collector), judging_(judging), timeout_(timeout) {
        // Only a reading shows whether a limit on a driver's counter is mistyped, which must stop the
        // service.
        if (std::ranges::any_of(judging.policy.limits, [](const health::Limit& limit) {
                return kind_of(limit.counter).name.empty();
            }))
            read(timeout);
    }

    std::shared_ptr<const Page> page(std::optional<std::chrono::milliseconds> patience) {
        // A read gets half of the scraper's time, which leaves the rest for sending the page.
        const auto timeout = patience ? std::min(std::max(*patience / 2, 100ms), timeout_) : timeout_;
        return reads_.join_or_run([&] { return read(timeout); }, timeout).get();
    }

private:
    std::string read(std::chrono::milliseconds timeout) {
        // A device that a hastier read gave up on may only be slow, and cannot be asked until it answers.
        const Clock::time_point overdue = given_up_since_ + std::min<Clock::duration>(timeout, 2s);
        while (Clock::now() < overdue && collector_.has_abandoned_read())
            std::this_thread::sleep_for(2ms);

        const bool all_idle = !collector_.has_abandoned_read();
        const Clock::time_point start = Clock::now();
        Record record = collector_.read({timeout});
        if (all_idle)
            given_up_since_ = start;
        const health::Verdict verdict =
            judging_.judge_host(record, [&] { return collector_.read({timeout}); });
        problems_.tell_news(record, verdict.doubts);
        return host_metrics(record, verdict);
    }

    local::Collector& collector_;
    Judging& judging_;
    std::chrono::milliseconds timeout_;
    Clock::time_point given_up_since_;
    ProblemLog problems_;
    SharedRead reads_;
};

/// Holds the page of the latest sweep. One thread refreshes it, while any number serve it.
class FabricFeed {
public:
    /// Makes the first sweep. Throws Error if it cannot, so that a bad setup fails at the start.
    FabricFeed(fabric::Fabric& fabric, Judging& judging, FabricMetrics metrics, Clock::duration rediscovery)
        : fabric_(fabric), judging_(judging), metrics_(std::move(metrics)), rediscovery_(rediscovery) {
        publish(fabric_verdict_metrics({health::Severity::unknown}, false));
        sweep({});
    }

    /// Sweeps again, after a new discovery if one is due. A failure is logged, and leaves no old counters.
    void refresh() {
        end_progress();
        std::vector<Fault> problems;
        try {
            if (Clock::now() - discovered_ >= rediscovery_) {
                discovered_ = Clock::now();
                fabric_.discover(stop_is_pending);
            }
        } catch (const Error& error) {
            problems.push_back({Cause::outdated, "keeping the last topology", error.what()});
        }
        try {
            sweep(std::move(problems));
        } catch (const Error& error) {
            publish(fabric_verdict_metrics(
                judging_.judge(failed_reading({.fabric = true}, health::kNothingRead, error)), false));
            log_.tell_news({.faults = {{Cause::unread, "sweep", error.what()}}});
        }
    }

    std::shared_ptr<const Page> page() const {
        const std::lock_guard lock(mutex_);
        return page_;
    }

private:
    void sweep(std::vector<Fault> problems, bool is_second = false) {
        const Clock::time_point start = Clock::now();
        Record record = fabric_.read({.stop = stop_is_pending});
        if (stop_is_pending())
            return; // The holes of a sweep that was cut short say nothing about the fabric.
        const Clock::duration sweep_time = Clock::now() - start;
        const health::Verdict verdict = judging_.judge_sweep(record, fabric_.names());
        if (verdict.wants_reading && !is_second) {
            record = {};
            return sweep(std::move(problems), true);
        }
        // The record's errors have a line for each node, where the ports' own errors would give dozens.
        problems.insert(problems.end(), record.faults.begin(), record.faults.end());
        publish(metrics_(std::move(record), verdict, sweep_time));
        log_.tell_news({.faults = std::move(problems)}, verdict.doubts);
    }

    void publish(Exposition metrics) {
        auto page = std::make_shared<const Page>(std::move(metrics));
        const std::lock_guard lock(mutex_);
        page_.swap(page);
    }

    fabric::Fabric& fabric_;
    Judging& judging_;
    FabricMetrics metrics_;
    Clock::duration rediscovery_;
    Clock::time_point discovered_ = Clock::now();
    ProblemLog log_;
    mutable std::mutex mutex_;
    std::shared_ptr<const Page> page_;
};

struct Serve {
    Request request;
    Judging judging;
    ListenAddress address{"127.0.0.1", "9415"};

    HttpLimits limits;

    bool lean = false;
    std::chrono::nanoseconds interval = 30s;
    std::chrono::nanoseconds rediscovery = 15min;

    HttpServer listen(HttpServer::Scrape scrape) const {
        HttpServer server(address, std::move(scrape), limits);
        tell("listening on http://" + server.address() + "/metrics");
        return server;
    }

    [[noreturn]] void serve_host(local::Collector& collector) {
        HostFeed feed(collector, judging, request.options.timeout);
        const HttpServer server = listen([&](auto patience) { return feed.page(patience); });
        const sigset_t stop = stop_signals();
        int signal = 0;
        sigwait(&stop, &signal);
        leave(kSuccess); // Stopping the server would wait for any scrape that a hung device holds up.
    }

    void serve_fabric() {
        if (lean && (request.extras.lanes || !request.options.counters.empty()))
            refuse("--lean takes no --counters or --lanes");
        const fabric::Selection selection(request.options.counters, {.lanes = request.extras.lanes});
        fabric::Fabric fabric(request.connection, request.cache, selection.wanted, true);
        fabric.discover(stop_is_pending);
        if (stop_is_pending())
            return;

        Ticker ticker(Clock::now(), interval);
        FabricFeed feed(fabric, judging, {selection.filter, lean}, rediscovery);
        if (stop_is_pending())
            return;
        const HttpServer server = listen([&](auto /*patience*/) { return feed.page(); });
        for (; !wait_for_signal(stop_signals(), ticker.due()); ticker.advance(Clock::now()))
            feed.refresh();
    }

    int run() {
        request.check_fabric_flags();
        judging.prepare(request);
        const sigset_t stop = stop_signals();
        sigprocmask(SIG_BLOCK, &stop, nullptr);
        std::signal(SIGPIPE, SIG_IGN); // A log reader that goes away must not end the service.

        // Connections must not take the descriptors that reading needs.
        limits.connections = std::min<size_t>(limits.connections, raise_descriptor_limit() / 2);
        request.extras.descriptors_elsewhere = limits.connections;
        // Each connection has a thread, and an arena for each would keep a scrape's worth of memory.
        mallopt(M_ARENA_MAX, 1);
        // Freed memory is kept, so that each scrape need not fault it in again. A fabric's long lists are
        // given back, since the holes that they leave would add a tenth to its memory.
        mallopt(M_TRIM_THRESHOLD, 4 << 20);
        mallopt(M_MMAP_THRESHOLD, request.whole_fabric ? 128 << 10 : 4 << 20);

        if (!request.whole_fabric)
            return run_detached(request, OnStop::finish,
                                [&](local::Collector& collector) -> int { serve_host(collector); });
        serve_fabric();
        return kSuccess;
    }
};

} // namespace

Command serve_command() {
    const auto serve = std::make_shared<Serve>();
    Command command{"serve", "A Prometheus exporter",
                    "  ibpma serve                    http://127.0.0.1:9415/metrics\n"
                    "  ibpma serve --listen :9415     on every interface\n"
                    "  ibpma serve --fabric -i 15s    every port of the fabric, in place of this host's\n"
                    "  ibpma serve --fabric --lean    only their traffic, wait, errors and findings"};
    command.add(
        {{"--listen", Flag::Takes::last_value, "ADDR:PORT", "Where to listen (default: 127.0.0.1:9415)",
          [serve](const std::string& value) { serve->address = parse_listen_address(value); }}});
    command.add(serve->judging.flags());
    command.add(serve->request.flags());
    command.add(serve->request.fabric_flags(
        "Export the whole fabric, by MAD",
        {interval_flag("Sweep this often (default: 30s)", serve->interval),
         {"--rediscover", Flag::Takes::value, "TIME",
          "Discover, or read the cache, again this often (default: 15m)",
          [serve](const std::string& value) {
              serve->rediscovery = parse_duration("--rediscover", value, 10ms, 24h * 30);
          }},
         serve->judging.plan_flag(),
         switch_flag("--lean", "Export at most 10 series a port, for a large fabric", serve->lean)}));
    command.run = [serve] { return serve->run(); };
    return command;
}

} // namespace ibpma::cli
