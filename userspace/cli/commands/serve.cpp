// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <malloc.h>

#include <algorithm>
#include <memory>

#include "commands/commands.hpp"
#include "console.hpp"
#include "exporter/fabric_feed.hpp"
#include "exporter/host_metrics.hpp"
#include "exporter/http_server.hpp"
#include "exporter/shared_read.hpp"
#include "local/collector.hpp"
#include "local_flags.hpp"
#include "problem_log.hpp"
#include "process.hpp"
#include "ticker.hpp"
#include "values.hpp"

namespace ibpma::cli {
namespace {

using namespace std::chrono_literals;

/// Leaves the scraper time to receive the page, yet lets no scraper's haste fail the reads that others share.
std::chrono::milliseconds read_timeout(std::optional<std::chrono::milliseconds> patience) {
    return patience ? std::max(*patience / 2, 100ms) : std::chrono::milliseconds::max();
}

bool stop_is_pending() {
    const sigset_t stop = stop_signals();
    sigset_t pending;
    sigpending(&pending);
    sigandset(&pending, &pending, &stop);
    return sigisemptyset(&pending) == 0;
}

struct Serve {
    LocalRequest request;
    ListenAddress address{"127.0.0.1", "9415"};

    bool fabric = false;
    FabricOptions fabric_options;
    std::chrono::nanoseconds interval = 30s;
    std::chrono::nanoseconds rediscovery = 15min;
    std::string fabric_flag; // one that was given and needs --fabric

    void check() const {
        const Options& options = request.options;
        if (!fabric && !fabric_flag.empty())
            throw Error(std::errc::invalid_argument, fabric_flag + " needs --fabric");
        if (fabric && (!options.ports.empty() || !options.exclude.empty() || !options.sysfs_root.empty() ||
                       options.route == Route::netlink || options.route == Route::sysfs))
            throw Error(std::errc::invalid_argument,
                        "--fabric reads every port by MAD, so it takes no DEV/PORT, --exclude, --source or "
                        "--sysfs-root; -C and -P choose the port that sends");
    }

    HttpServer listen(HttpServer::Scrape scrape) const {
        HttpServer server(address, std::move(scrape));
        tell("listening on http://" + server.address() + "/metrics");
        return server;
    }

    void serve_host() const {
        local::Collector collector(request.options, request.extras);
        ProblemLog problems;
        SharedRead reads;
        const HttpServer server = listen([&](std::optional<std::chrono::milliseconds> patience) {
            const auto read = [&] {
                const Record record = collector.snapshot(read_timeout(patience));
                problems.tell_news(record);
                return host_metrics(record);
            };
            return reads.join_or_run(read).get();
        });
        const sigset_t stop = stop_signals();
        int signal = 0;
        sigwait(&stop, &signal);
    }

    void serve_fabric() const {
        const Selection selection(request.options.counters, {.lanes = request.extras.lanes});
        FabricOptions options = fabric_options;
        options.wanted = selection.wanted();
        options.mad.limits.timeout = request.options.timeout;

        Ticker ticker(Clock::now(), interval);
        FabricFeed feed(options, selection, rediscovery, {.stop = stop_is_pending});
        const HttpServer server = listen([&](auto /*patience*/) { return feed.page(); });
        for (; !wait_for_signal(stop_signals(), ticker.due()); ticker.advance(Clock::now()))
            feed.refresh();
    }

    int run() const {
        check();
        const sigset_t stop = stop_signals();
        sigprocmask(SIG_BLOCK, &stop, nullptr);
        std::signal(SIGPIPE, SIG_IGN); // a log reader that goes away must not end the service
        raise_descriptor_limit();
        // Each connection has a thread, and an arena for each would keep a scrape's worth of memory.
        mallopt(M_ARENA_MAX, 1);
        // Nor should each scrape fault in again what the last one gave back.
        mallopt(M_TRIM_THRESHOLD, 4 << 20);
        mallopt(M_MMAP_THRESHOLD, 4 << 20);

        if (fabric)
            serve_fabric();
        else
            serve_host();
        return kSuccess;
    }
};

std::vector<Flag> sweep_flags(Serve& serve) {
    std::vector<Flag> flags = fabric_flags(serve.fabric_options);
    flags.push_back(interval_flag("Sweep this often (default: 30s)", serve.interval));
    flags.push_back({"--rediscover", Flag::Takes::value, "TIME",
                     "Discover, or read the cache, again this often (default: 15m)",
                     [&serve](const std::string& value) {
                         serve.rediscovery = parse_duration("--rediscover", value, 10ms, 24h * 30);
                     }});
    for (Flag& flag : flags)
        flag.handle = [&serve, name = flag.names.substr(flag.names.find("--")),
                       handle = flag.handle](const std::string& value) {
            serve.fabric_flag = name;
            handle(value);
        };
    return flags;
}

} // namespace

Command serve_command() {
    const auto serve = std::make_shared<Serve>();
    Command command{"serve", "A Prometheus exporter",
                    "  ibpma serve                    http://127.0.0.1:9415/metrics\n"
                    "  ibpma serve --listen :9415     on every interface\n"
                    "  ibpma serve --fabric -i 15s    every port of the fabric, in place of this host's"};
    command.add({{"--listen", Flag::Takes::value, "ADDR:PORT", "Where to listen (default: 127.0.0.1:9415)",
                  [serve](const std::string& value) { serve->address = parse_listen_address(value); }}});
    command.add(local_flags(serve->request));
    command.add(
        {switch_flag("--fabric", "Export the whole fabric, by MAD; the flags below need it", serve->fabric)});
    command.add(sweep_flags(*serve));
    command.run = [serve] { return serve->run(); };
    return command;
}

} // namespace ibpma::cli
