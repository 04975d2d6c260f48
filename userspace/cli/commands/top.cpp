// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <unistd.h>

#include "console.hpp"
#include "fabric_top.hpp"
#include "output/users.hpp"
#include "process.hpp"
#include "top/terminal.hpp"

namespace ibpma::cli {
namespace {

using namespace std::chrono_literals;

/// Reads the links' health while a port's details are on the screen, and not otherwise.
class LinkFeed {
public:
    explicit LinkFeed(Request request) : request_(std::move(request)) {
        request_.options.link = true;
        request_.options.counters.clear();
    }

    void refresh(top::View& view) {
        if (!view.detail || view.paused || Clock::now() < due_)
            return;
        const Record now =
            (collector_ ? *collector_ : collector_.emplace(request_.options, request_.extras)).read();
        due_ = Clock::now() + 2 * kRegisterCache;
        view.links.clear();
        const Report report = first_ ? Report(*first_, now) : Report(now);
        for (const Report::Row& row : report.rows)
            view.links[port_label(*row.port)] = link_lines(LinkReport(row));
        if (!first_)
            first_ = now;
    }

    bool has_abandoned_read() const { return collector_ && collector_->has_abandoned_read(); }

private:
    Request request_;
    std::optional<local::Collector> collector_;
    std::optional<Record> first_;
    Clock::time_point due_;
};

struct Top {
    Request request;
    std::chrono::nanoseconds interval = 1s;

    health::Policy policy;

    void check() const {
        request.check_fabric_flags();
        if (request.whole_fabric &&
            (request.extras.lanes || !request.options.counters.empty() || !request.options.exclude.empty()))
            refuse("--fabric takes no --lanes, --counters or --exclude");
        if (isatty(STDIN_FILENO) == 0 || isatty(STDOUT_FILENO) == 0)
            refuse("top needs a terminal; use 'ibpma watch' in a pipe or a script");
    }

    int run_fabric() {
        check();
        fabric::Fabric fabric(request.connection, request.cache, Wanted());
        watch_fabric(fabric, policy, interval);
        return kSuccess;
    }

    static void list_users(local::Collector& collector, top::View& view) {
        view.users.clear();
        for (const User& user : collector.users().processes)
            view.users[user.device].push_back(user_text(user));
    }

    int run(local::Collector& collector) const {
        LinkFeed links(request);
        watch(collector, links);
        if (links.has_abandoned_read())
            leave(kSuccess);
        return kSuccess;
    }

    void watch(local::Collector& collector, LinkFeed& links) const {
        constexpr size_t samples_in_plots = 400;
        Totals live({}, samples_in_plots);
        Record first = collector.read();
        request.check_counter_names(first);
        live.add(std::move(first));
        std::optional<Totals> frozen;
        top::View view;
        list_users(collector, view);
        Ticker listing(Clock::now(), 2s);

        const top::Terminal terminal(stop_signals());
        for (Ticker ticker(Clock::now(), interval);;) {
            terminal.paint(render(frozen ? *frozen : live, view, terminal.canvas()));
            const std::optional<top::Key> key = terminal.wait_for_key(ticker.due());
            if (key == top::Key::quit)
                return;
            if (key)
                view.press(*key, frozen ? *frozen : live);
            links.refresh(view);
            if (view.paused != frozen.has_value())
                frozen = view.paused ? std::optional(live) : std::nullopt;
            if (Clock::now() >= ticker.due()) {
                live.add(collector.read());
                live.forget_absent();
                if (Clock::now() >= listing.due() && !view.paused) {
                    list_users(collector, view);
                    listing.advance(Clock::now());
                }
                ticker.advance(Clock::now());
            }
        }
    }
};

} // namespace

Command top_command() {
    const auto top = std::make_shared<Top>();
    Command command{"top", "A live view of this host's ports, or of the fabric",
                    "  ibpma top                     every port, and who holds it; press ? for the keys\n"
                    "  ibpma top -i 250ms --lanes    faster, with lanes in the details\n"
                    "  ibpma top --fabric --nodes 'gpu[01-16]'"};
    command.add({interval_flag("Time between samples, from 10ms (default: 1s)", top->interval)});
    command = local_command(std::move(command), top, OnStop::restore_terminal);
    command.add(
        top->request.fabric_flags("Show the fabric's links, by MAD", {nodes_flag(top->policy.hosts)}));
    command.run = [top, on_host = command.run] {
        return top->request.whole_fabric ? top->run_fabric() : on_host();
    };
    return command;
}

} // namespace ibpma::cli
