// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <algorithm>
#include <cstdio>
#include <memory>
#include <thread>

#include "commands/commands.hpp"
#include "console.hpp"
#include "detach.hpp"
#include "job/child.hpp"
#include "job/summary.hpp"
#include "local_flags.hpp"
#include "output_file.hpp"
#include "ticker.hpp"

namespace ibpma::cli {
namespace {

using namespace std::chrono_literals;

/// How long sysfs may go on answering from what it read for this record.
Clock::duration cache_time(const Record& record) {
    std::chrono::milliseconds longest{0};
    for (const PortRecord& port : record.ports)
        longest = std::max(longest, port.lifespan.value_or(0ms));
    return std::min<Clock::duration>(2 * longest, 1s);
}

struct Stat {
    LocalRequest request;
    Format format = Format::table;
    std::chrono::nanoseconds interval = 100ms;
    std::string output;
    std::vector<std::string> command;

    int run(local::Collector& collector) const {
        std::optional<OutputFile> file;
        if (!output.empty() && output != "-")
            file.emplace(output);

        Record first = collector.snapshot();
        check_counter_names(request.options.counters, first);
        tell_host_problems(request.options, first);
        const Clock::duration settle = cache_time(first);
        JobSummary job{command, first.time};
        Tally tally(interval);
        tally.add(std::move(first));

        const Clock::time_point start = Clock::now();
        Clock::time_point sampled = start;
        Child child(command);
        std::optional<int> status;
        for (Ticker ticker(start, interval); !(status = child.wait_until(ticker.due()));
             ticker.advance(sampled)) {
            tally.add(collector.snapshot());
            sampled = Clock::now();
        }
        if (!child.started())
            return *status;
        job.exit_status = *status;
        job.seconds = std::chrono::duration<double>(Clock::now() - start).count();
        std::this_thread::sleep_until(sampled + settle);
        tally.add(collector.snapshot());
        job.ports = tally.result();

        const std::string text = summary_text(job, format, CounterFilter(request.options.counters),
                                              !request.options.counters.empty() || request.extras.lanes);
        const int written = report_failure([&] {
            if (file)
                file->replace_with(text);
            else if (output == "-")
                print(text);
            return kSuccess;
        });
        // The job may have run for days: if its figures cannot be saved, show them.
        if (output.empty() || written != kSuccess)
            std::fputs(text.c_str(), stderr);
        return job.exit_status;
    }
};

} // namespace

Command stat_command() {
    const auto stat = std::make_shared<Stat>();
    Command command{"stat", "Run a command, then print what each port did meanwhile",
                    "  ibpma stat -- mpirun ./job                    a summary on standard error\n"
                    "  ibpma stat mlx5_0 --json -o job.json -- ./job one device, to a file\n\n"
                    "The exit status is the command's."};
    command.add(
        {interval_flag("Time between samples, for the peak (default: 100ms)", stat->interval),
         text_flag("-o,--output", "FILE", "Write the summary here; - is standard output", stat->output)});
    command.add(local_flags(stat->request));
    command.add(format_flags(stat->format));
    command.take_rest = [stat](std::vector<std::string> words) { stat->command = std::move(words); };
    command.run = [stat] {
        if (stat->command.empty())
            throw Error(std::errc::invalid_argument,
                        "give the command after '--', as in: ibpma stat -- sleep 5");
        return run_detached(stat->request, OnStop::finish,
                            [&](auto& collector) { return stat->run(collector); });
    };
    return command;
}

} // namespace ibpma::cli
