// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <malloc.h>

#include <algorithm>
#include <memory>

#include "commands/commands.hpp"
#include "console.hpp"
#include "exporter/host_metrics.hpp"
#include "exporter/http_server.hpp"
#include "exporter/shared_read.hpp"
#include "local/collector.hpp"
#include "local_flags.hpp"
#include "problem_log.hpp"
#include "process.hpp"

namespace ibpma::cli {
namespace {

using namespace std::chrono_literals;

/// Leaves the scraper time to receive the page, yet lets no scraper's haste fail the reads that others share.
std::chrono::milliseconds read_timeout(std::optional<std::chrono::milliseconds> patience) {
    return patience ? std::max(*patience / 2, 100ms) : std::chrono::milliseconds::max();
}

struct Serve {
    LocalRequest request;
    ListenAddress address{"127.0.0.1", "9415"};

    void serve_until_stopped(HttpServer::Scrape scrape) const {
        const HttpServer server(address, std::move(scrape));
        tell("listening on http://" + server.address() + "/metrics");
        const sigset_t stop = stop_signals();
        int signal = 0;
        sigwait(&stop, &signal);
    }

    void serve_host() const {
        local::Collector collector(request.options, request.extras);
        ProblemLog problems;
        SharedRead reads;
        serve_until_stopped([&](std::optional<std::chrono::milliseconds> patience) {
            const auto read = [&] {
                const Record record = collector.snapshot(read_timeout(patience));
                problems.tell_news(record);
                return host_metrics(record);
            };
            return reads.join_or_run(read).get();
        });
    }

    int run() const {
        const sigset_t stop = stop_signals();
        sigprocmask(SIG_BLOCK, &stop, nullptr);
        std::signal(SIGPIPE, SIG_IGN); // a log reader that goes away must not end the service
        raise_descriptor_limit();
        // Each connection has a thread, and an arena for each would keep a scrape's worth of memory.
        mallopt(M_ARENA_MAX, 1);
        serve_host();
        return kSuccess;
    }
};

} // namespace

Command serve_command() {
    const auto serve = std::make_shared<Serve>();
    Command command{"serve", "A Prometheus exporter",
                    "  ibpma serve                    http://127.0.0.1:9415/metrics\n"
                    "  ibpma serve --listen :9415     on every interface"};
    command.add({{"--listen", Flag::Takes::value, "ADDR:PORT", "Where to listen (default: 127.0.0.1:9415)",
                  [serve](const std::string& value) { serve->address = parse_listen_address(value); }}});
    command.add(local_flags(serve->request));
    command.run = [serve] { return serve->run(); };
    return command;
}

} // namespace ibpma::cli
