// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <thread>

#include "console.hpp"
#include "model/words.hpp"
#include "output/tables.hpp"
#include "output/users.hpp"
#include "process.hpp"
#include "readings.hpp"
#include "trace_files.hpp"

namespace ibpma::cli {
namespace {

using namespace std::chrono_literals;

/// Adds a reading to the totals at every tick. It has a thread of its own, so that a device that hangs delays
/// neither the job's signals nor the moment at which the job is seen to end.
class SamplingThread {
public:
    SamplingThread(local::Collector& collector, Totals& totals, OtherUsers& others, TraceFiles& trace,
                   Clock::duration interval)
        : thread_([this, &collector, &totals, &others, &trace, interval] {
              Ticker listing(Clock::now(), 1s);
              std::unique_lock lock(mutex_);
              for (Ticker ticker(Clock::now(), interval);
                   !changed_.wait_until(lock, ticker.due(), [&] { return stopping_; });
                   ticker.advance(Clock::now())) {
                  reading_ = true;
                  lock.unlock();
                  Record record = collector.read();
                  const Clock::time_point now = Clock::now();
                  const auto users = now < listing.due() ? std::nullopt : std::optional(collector.users());
                  listing.advance(now);
                  lock.lock();
                  reading_ = false;
                  changed_.notify_all();
                  if (abandoned_)
                      return;
                  if (users)
                      others.add(*users, true);
                  trace.add(record);
                  totals.add(std::move(record));
              }
          }) {}

    /// Leaves the totals alone from now on. Returns false if the collector is still busy with a slow read.
    bool stop() {
        std::unique_lock lock(mutex_);
        stopping_ = true;
        changed_.notify_all();
        abandoned_ = !changed_.wait_for(lock, local::kPromptRead, [&] { return !reading_; });
        return !abandoned_;
    }

    /// This is for after stop().
    void join() { thread_.join(); }

private:
    std::mutex mutex_;
    std::condition_variable changed_;
    bool stopping_ = false;
    bool reading_ = false;
    bool abandoned_ = false;

    std::jthread thread_;
};

struct Stat {
    Request request;
    FormatChoice format;
    std::chrono::nanoseconds interval = 100ms;
    std::string output;
    TraceRequest traces;
    std::string since_path;
    std::vector<std::string> command;

    void check() const {
        if (command.empty() == since_path.empty())
            refuse(command.empty()
                       ? "give the command after '--', as in: ibpma stat -- sleep 5; or give --since FILE"
                       : "give a command or --since, not both");
        if (!since_path.empty() && !(traces.file + traces.profile).empty())
            refuse("a trace needs the samples of a command, which --since does not have");
    }

    bool all_counters() const { return !request.options.counters.empty() || request.extras.lanes; }

    std::string summary(const JobTotals& job, const OtherUsers& others, double seconds, int status) const {
        Report report = job.report();
        report.extra = {{"command", join(command, " ")},
                        {"exit_status", static_cast<std::uint64_t>(status)},
                        {"elapsed_seconds", seconds}};
        std::vector<Figures> users;
        std::ranges::transform(others.all(), std::back_inserter(users), user_figures);
        if (!users.empty())
            report.extra.push_back({"other_users", std::move(users)});
        report.extra.push_back({"other_users_unknown", known_text(others.doubt())});
        for (Report::Row& row : report.rows)
            row.extra.push_back({"shared", if_set(others.hold(row.port->node->name))});
        const auto table = [&](const Report&) {
            return fmt::format("\nPort counters for '{}' ({:.3f} s, exit status {}):\n\n{}",
                               printable(join(command, " ")), seconds, status,
                               paragraphs({job_text(job, all_counters()), sharing_text(others)}));
        };
        return format.writer(request.filter(), table)(report);
    }

    /// The reading at the job's end cannot wait for a collector that is held up by one device.
    Record read_last(local::Collector& collector, SamplingThread& sampling, OtherUsers& others) const {
        if (!sampling.stop()) {
            std::this_thread::sleep_until(collector.cache_end());
            local::Collector spare(request.options, request.extras);
            if (Record record = spare.read();
                std::ranges::count(record.faults, Cause::not_found, &Fault::cause) == 0) {
                others.add(spare.users(), false);
                return record;
            }
            sampling.join(); // A port that was named has gone, which only the first collector can report.
        }
        Record record = collector.read_last();
        others.add(collector.users(), false);
        return record;
    }

    std::string summary_since(local::Collector& collector) const {
        Since since(since_path);
        Record now = collector.read();
        request.check_counter_names(now);
        tell_problems(now);
        Record earlier = since.compared_with(now);
        earlier.keep_only(request.filter());
        const std::string began = utc_text(earlier.moment->time);
        const double seconds = in_seconds(elapsed(*earlier.moment, *now.moment));

        const JobTotals job = totals_between(std::move(earlier), std::move(now));
        Report report = job.report();
        report.extra = {{"elapsed_seconds", seconds}};
        const auto table = [&](const Report&) {
            return fmt::format("Port counters since {} ({:.3f} s):\n\n{}", began, seconds,
                               job_text(job, all_counters()));
        };
        return format.writer(request.filter(), table)(report);
    }

    int run(local::Collector& collector) const {
        const OutputFile file(output);
        if (!since_path.empty()) {
            file.replace_with(summary_since(collector));
            return kSuccess;
        }
        TraceFiles trace(traces);

        OtherUsers others;
        others.add(collector.users(), false);
        Record first = collector.read_first();
        request.check_counter_names(first);
        tell_problems(first);

        Totals totals(interval);
        trace.add(first);
        totals.add(std::move(first));

        const Clock::time_point start = Clock::now();
        const JobProcess job(command);
        if (!job.started())
            return job.wait();
        SamplingThread sampling(collector, totals, others, trace, interval);
        const int status = job.wait();
        const double seconds = in_seconds(Clock::now() - start);
        Record last = read_last(collector, sampling, others);
        trace.add(last);
        totals.add(std::move(last));

        const std::string text = summary(totals.result(), others, seconds, status);
        trace.find_profiles();
        const int written = report_failure([&] {
            if (!output.empty())
                file.replace_with(text);
            return kSuccess;
        });
        // The job may have run for days: if its figures cannot be saved, show them.
        if (output.empty() || written != kSuccess)
            std::fputs(text.c_str(), stderr);
        trace.save();
        leave(status);
    }
};

} // namespace

Command stat_command() {
    const auto stat = std::make_shared<Stat>();
    Command command{"stat", "Run a command, then print what each port did meanwhile",
                    "  ibpma stat -- mpirun ./job                      a summary on standard error\n"
                    "  ibpma stat mlx5_0 --json -o job.json -- ./job   one device, to a file\n"
                    "  ibpma stat --trace-into logs/ -- torchrun ...   into each rank's profile\n"
                    "  ibpma stat --since before.json                  since 'ibpma --json >before.json'\n\n"
                    "The exit status is the command's."};
    command.add(
        {interval_flag("Time between samples, for the peak (default: 100ms)", stat->interval),
         text_flag("-o,--output", "FILE", "Write the summary here; - is standard output", stat->output),
         stat->traces.file_flag(), stat->traces.profile_flag(), since_flag(stat->since_path)});
    command.take_rest = [stat](std::vector<std::string> words) { stat->command = std::move(words); };
    command = local_command(std::move(command), stat, OnStop::pass_to_job);
    // With --since there is no job to take the signals.
    command.run = [stat, with_job = command.run, without = local_command({}, stat, OnStop::die).run] {
        return stat->command.empty() ? without() : with_job();
    };
    return command;
}

} // namespace ibpma::cli
