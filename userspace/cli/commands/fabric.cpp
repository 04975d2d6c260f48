// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/fabric.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <thread>

#include "commands/commands.hpp"
#include "console.hpp"
#include "fabric/ranking.hpp"
#include "output/csv.hpp"
#include "output/json.hpp"
#include "output/text.hpp"
#include "values.hpp"

namespace ibpma::cli {
namespace {

using namespace std::chrono_literals;

constexpr size_t kLinksInTable = 20;

constexpr const char* kFabricExamples =
    R"(  ibpma fabric -i 1s                       the links that wait the most, now
  ibpma fabric -i 5s --sort utilization    the busiest
  ibpma fabric --sort errors --top 50      the most errors since they were last reset
  ibpma fabric --load-cache topo.cache --csv

Exit status: 1 if any node did not answer; the rest is still printed.)";

/// One line on standard error, if that is a terminal, gone again afterwards.
class ProgressLine {
public:
    ProgressLine() = default;
    ProgressLine(const ProgressLine&) = delete;
    ProgressLine& operator=(const ProgressLine&) = delete;
    ~ProgressLine() { show(""); }

    void show(const std::string& text) {
        if (!on_terminal_)
            return;
        // With the cursor left at the start, a library's message overwrites the line.
        std::fputs(fmt::format("{:{}}\r", text, width_).c_str(), stderr);
        width_ = std::max<size_t>(text.size(), 1);
    }

    SweepHooks hooks(const char* title) {
        return {.progress = [this, title](size_t done, size_t ports) {
            if (!on_terminal_ || (done < ports && Clock::now() < next_))
                return;
            next_ = Clock::now() + 100ms;
            show(fmt::format("{}: {} of {} ports", title, done, ports));
        }};
    }

private:
    bool on_terminal_ = isatty(STDERR_FILENO) != 0;
    size_t width_ = 1;
    Clock::time_point next_;
};

struct Survey {
    FabricOptions options;
    std::vector<std::string> counters;
    std::chrono::nanoseconds interval{};
    RankBy key = RankBy::wait;
    std::optional<size_t> top;
    Format format = Format::table;

    int run();
    void check() const;
    void sweep(Record& before, Record& record) const;
};

void Survey::check() const {
    if (key == RankBy::utilization && interval.count() == 0)
        throw Error(std::errc::invalid_argument, "--sort utilization needs two sweeps; add -i 1s");
    if (format == Format::table && (options.wanted.lanes || options.wanted.details || !counters.empty()))
        throw Error(
            std::errc::invalid_argument,
            "--lanes, --details and --counters need --json or --csv; for one node, see 'ibpma query'");
}

void Survey::sweep(Record& before, Record& record) const {
    ProgressLine progress;
    Fabric fabric(options);
    progress.show(options.cache.empty() ? "Discovering the fabric" : "Loading the topology");
    fabric.discover();
    if (interval.count() == 0) {
        record = fabric.sweep(progress.hooks("Sweeping"));
        return;
    }
    const Clock::time_point start = Clock::now();
    before = fabric.sweep(progress.hooks("First sweep"));
    progress.show("Waiting for the second sweep");
    std::this_thread::sleep_until(start + interval);
    record = fabric.sweep(progress.hooks("Second sweep"));

    // A hole in the first sweep is a hole in the rates.
    std::set<std::string> listed;
    for (const Problem& problem : record.errors)
        listed.insert(problem.what);
    for (const Problem& problem : before.errors)
        if (!listed.contains(problem.what))
            record.errors.push_back({problem.what, problem.message + " in the first sweep"});
}

int Survey::run() {
    check();
    const Selection selection(counters, options.wanted);
    options.wanted = selection.wanted();
    Record before;
    Record record;
    sweep(before, record);

    const std::vector<Interval> rates =
        interval.count() != 0 ? intervals(before, record) : std::vector<Interval>();
    Report report = interval.count() != 0 ? Report(record, rates) : Report(record);
    rank(report, key);
    selection.apply(before);
    selection.apply(record);
    if (format == Format::table) {
        print(ranking_text(report, key, top.value_or(kLinksInTable)));
    } else {
        if (top && *top < report.rows.size())
            report.rows.resize(*top);
        print(format == Format::json ? json_text(report) : CsvWriter(selection.filter()).text(report));
    }
    for (const Problem& problem : record.errors)
        tell(problem.what + ": " + problem.message);
    return record.errors.empty() ? kSuccess : kFailure;
}

} // namespace

Command fabric_command() {
    const auto survey = std::make_shared<Survey>();
    Command command{"fabric", "Every link of the fabric, worst first", kFabricExamples, {}, [survey] {
                        return survey->run();
                    }};
    command.add(
        {interval_flag("Sweep twice, this far apart, and rank by rates", survey->interval),
         {"--sort", Flag::Takes::value, "KEY", "wait (the default), utilization or errors",
          [survey](const std::string& value) { survey->key = parse_rank(value); }},
         {"--top", Flag::Takes::value, "N",
          "Only the worst N (default: 20 links; every port in JSON and CSV)",
          [survey](const std::string& value) { survey->top = parse_count("--top", value, 1, 10'000'000); }},
         list_flag("--counters", "LIST", "Only these counters: names or shell patterns", survey->counters)});
    command.add(group_flags(survey->options.wanted));
    command.add(format_flags(survey->format));
    command.add(fabric_flags(survey->options));
    command.add({mad_timeout_flag(survey->options.mad)});
    return command;
}

} // namespace ibpma::cli
