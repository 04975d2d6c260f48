// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <algorithm>

#include "console.hpp"
#include "output/tables.hpp"
#include "process.hpp"
#include "trace_files.hpp"

namespace ibpma::cli {
namespace {

using namespace std::chrono_literals;

bool has_lanes(const Record& record) {
    return std::ranges::any_of(record.ports, [](const PortRecord& port) {
        return std::ranges::any_of(port.values(),
                                   [](const Value* value) { return value->id->origin == Origin::lane; });
    });
}

struct Watch {
    Request request;
    FormatChoice format;
    std::chrono::nanoseconds interval = 1s;
    std::uint64_t samples = UINT64_MAX;
    TraceRequest traces;

    RateTable::Rows rows(const Record& first) const {
        if (!request.options.counters.empty())
            return RateTable::Rows::counters;
        return request.extras.lanes && has_lanes(first) ? RateTable::Rows::lanes : RateTable::Rows::ports;
    }

    int run(local::Collector& collector) const {
        ProblemLog problems;
        TraceFiles trace(traces);
        Record before = collector.read();
        trace.add(before);
        // The ticks start after the first sample, which opens every file and so takes longest.
        Ticker ticker(Clock::now(), interval);
        request.check_counter_names(before);
        problems.tell_news(before);
        tell_if_no_device(before);

        const Writer write = format.writer(request.filter(), RateTable(rows(before), interval % 1s != 0s));
        const sigset_t stop = stop_signals();
        for (std::uint64_t done = 0; done < samples && !wait_for_signal(stop, ticker.due()); ++done) {
            Record after = collector.read();
            trace.add(after);
            print(write({before, after}));
            problems.tell_news(after);
            before = std::move(after);
            ticker.advance(Clock::now());
        }
        return std::max(trace.save(), exit_status(before));
    }
};

} // namespace

Command watch_command() {
    const auto watch = std::make_shared<Watch>();
    Command command{"watch", "Rates, a line for each port and sample",
                    "  ibpma watch                           every second, until Ctrl-C\n"
                    "  ibpma watch mlx5_0 -i 10ms -n 500     five seconds in fine detail\n"
                    "  ibpma watch --counters symbol_error   the increase of chosen counters\n"
                    "  ibpma watch --json                    one JSON object a line"};
    command.add({interval_flag("Time between samples, from 10ms (default: 1s)", watch->interval),
                 {"-n,--count", Flag::Takes::value, "N", "Stop after this many samples",
                  [watch](const std::string& value) {
                      watch->samples = parse_count("--count", value, 1, UINT32_MAX);
                  }},
                 watch->traces.file_flag()});
    return local_command(std::move(command), watch, OnStop::finish);
}

} // namespace ibpma::cli
