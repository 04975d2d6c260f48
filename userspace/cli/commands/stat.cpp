// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <thread>

#include "console.hpp"
#include "model/words.hpp"
#include "output/tables.hpp"
#include "process.hpp"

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
    FormatChoice format;
    std::chrono::nanoseconds interval = 100ms;
    std::string output;
    std::vector<std::string> command;

    void check() const {
        if (command.empty())
            throw Error(std::errc::invalid_argument,
                        "give the command after '--', as in: ibpma stat -- sleep 5");
    }

    std::string summary(const JobTotals& job, double seconds, int status) const {
        Report report = job.report();
        report.extra = {{"command", join(command, " ")},
                        {"exit_status", static_cast<std::uint64_t>(status)},
                        {"elapsed_seconds", seconds}};
        const auto table = [&](const Report&) {
            return fmt::format("\nPort counters for '{}' ({:.3f} s, exit status {}):\n\n{}",
                               printable(join(command, " ")), seconds, status,
                               job_text(job, !request.options.counters.empty() || request.extras.lanes));
        };
        return format.writer(request.filter(), table)(report);
    }

    int run(local::Collector& collector) const {
        std::optional<OutputFile> file;
        if (!output.empty() && output != "-")
            file.emplace(output);

        Record first = collector.read();
        request.check_counter_names(first);
        tell_problems(first);
        tell_if_no_device(request.options, first);
        const Clock::duration settle = cache_time(first);

        Tally tally(interval);
        tally.add(std::move(first));

        const Clock::time_point start = Clock::now();
        Clock::time_point sampled = start;
        Child child(command);
        std::optional<int> status;
        for (Ticker ticker(start, interval); !(status = child.wait_until(ticker.due()));
             ticker.advance(sampled)) {
            tally.add(collector.read());
            sampled = Clock::now();
        }
        if (!child.started())
            return *status;
        const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
        std::this_thread::sleep_until(sampled + settle);
        tally.add(collector.read());

        const std::string text = summary(tally.result(), seconds, *status);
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
        return *status;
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
    command.take_rest = [stat](std::vector<std::string> words) { stat->command = std::move(words); };
    return local_command(std::move(command), stat, OnStop::finish);
}

} // namespace ibpma::cli
