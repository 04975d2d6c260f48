// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <unistd.h>

#include "console.hpp"
#include "process.hpp"
#include "top/terminal.hpp"

namespace ibpma::cli {
namespace {

using namespace std::chrono_literals;

struct Top {
    LocalRequest request;
    std::chrono::nanoseconds interval = 1s;

    static void check() {
        if (isatty(STDIN_FILENO) == 0 || isatty(STDOUT_FILENO) == 0)
            throw Error(std::errc::invalid_argument,
                        "top needs a terminal; use 'ibpma watch' in a pipe or a script");
    }

    int run(local::Collector& collector) const {
        constexpr size_t samples_in_plots = 400;
        Totals live({}, samples_in_plots);
        Record first = collector.read();
        request.check_counter_names(first);
        live.add(std::move(first));
        std::optional<Totals> frozen;
        top::View view;

        const top::Terminal terminal(stop_signals());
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
                live.add(collector.read());
                live.forget_absent();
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
    return local_command(std::move(command), top, OnStop::restore_terminal);
}

} // namespace ibpma::cli
