// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <unistd.h>

#include <memory>

#include "commands/commands.hpp"
#include "console.hpp"
#include "detach.hpp"
#include "local_flags.hpp"
#include "ticker.hpp"
#include "top/terminal.hpp"

namespace ibpma::cli {
namespace {

using namespace std::chrono_literals;

struct Top {
    LocalRequest request;
    std::chrono::nanoseconds interval = 1s;

    int run(local::Collector& collector) const {
        top::History live;
        live.add(collector.snapshot());
        check_counter_names(request.options.counters, live.record());
        std::optional<top::History> frozen;
        top::View view;

        const top::Terminal terminal;
        for (Ticker ticker(Clock::now(), interval);;) {
            terminal.paint(render(frozen ? *frozen : live, view, terminal.canvas()));
            const std::optional<top::Key> key = terminal.wait_for_key(ticker.due());
            if (key == top::Key::quit)
                return kSuccess;
            if (key)
                view.press(*key, frozen ? *frozen : live);
            if (view.paused != frozen.has_value())
                frozen = view.paused ? std::optional(live) : std::nullopt;
            if (Clock::now() >= ticker.due()) {
                live.add(collector.snapshot());
                ticker.advance(Clock::now());
            }
        }
    }
};

} // namespace

Command top_command() {
    const auto top = std::make_shared<Top>();
    Command command{"top", "A live view with plots",
                    "  ibpma top                     every port; press ? for the keys\n"
                    "  ibpma top -i 250ms --lanes    faster, with lanes in the details"};
    command.add({interval_flag("Time between samples, from 10ms (default: 1s)", top->interval)});
    command.add(local_flags(top->request));
    command.run = [top] {
        if (isatty(STDIN_FILENO) == 0 || isatty(STDOUT_FILENO) == 0)
            throw Error(std::errc::invalid_argument,
                        "top needs a terminal; use 'ibpma watch' in a pipe or a script");
        return run_detached(top->request, OnStop::finish,
                            [&](auto& collector) { return top->run(collector); });
    };
    return command;
}

} // namespace ibpma::cli
