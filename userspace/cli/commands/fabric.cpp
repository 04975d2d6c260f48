// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "command.hpp"
#include "console.hpp"
#include "earlier.hpp"
#include "health/hosts.hpp"
#include "judging.hpp"
#include "model/words.hpp"
#include "output/short_names.hpp"
#include "output/tables.hpp"
#include "output/verdict.hpp"
#include "progress.hpp"

namespace ibpma::cli {
namespace {

constexpr size_t kLinksInTable = 20;

constexpr const char* kFabricExamples =
    R"(  ibpma fabric -i 1s                       the cause of congestion, and the links that wait the most
  ibpma fabric -i 5s --nodes 'gpu[01-16]'  the same for one job
  ibpma fabric -i 5s --sort utilization    the busiest
  ibpma fabric --sort errors --top 50      the most errors since they were last reset
  ibpma fabric --since monday.json --sort errors
  ibpma fabric --load-cache topo.cache --csv

Exit status: 1 if a node did not answer or a host was not found; the rest is still printed.)";

RankBy parse_rank(std::string_view text) {
    const std::string word = fold_name(trim(text));
    if (word == "wait" || word == "xmitwait" || word == "portxmitwait")
        return RankBy::wait;
    if (word == "utilization" || word == "utilisation" || word == "util")
        return RankBy::utilization;
    if (word == "errors" || word == "error")
        return RankBy::errors;
    throw Error(std::errc::invalid_argument,
                fmt::format("--sort: '{}' is not wait, utilization or errors", text));
}

struct Survey {
    fabric::Connection connection;
    std::string cache;
    health::Policy policy;
    Wanted wanted;
    std::vector<std::string> counters;
    std::chrono::nanoseconds interval{};
    std::string since_path;
    RankBy key = RankBy::wait;
    std::optional<size_t> top;
    FormatChoice format;

    bool with_rates() const { return interval.count() != 0 || !since_path.empty(); }
    int run() const;
    void check() const;
    void sweep(Wanted attributes, Record& before, Record& record) const;
};

void Survey::check() const {
    check_one_earlier_reading(interval, since_path);
    if (key == RankBy::utilization && !with_rates())
        throw Error(std::errc::invalid_argument, "--sort utilization needs two sweeps; add -i 1s");
    if (format.for_people() && (wanted.lanes || wanted.details || !counters.empty()))
        throw Error(
            std::errc::invalid_argument,
            "--lanes, --details and --counters need --json or --csv; for one node, see 'ibpma query'");
}

void Survey::sweep(Wanted attributes, Record& before, Record& record) const {
    fabric::Fabric fabric(connection, cache, attributes);
    fabric.discover();
    if (interval.count() == 0) {
        record = fabric.read();
        return;
    }
    const Clock::time_point start = Clock::now();
    before = fabric.read();
    show_progress("Waiting for the second sweep");
    std::this_thread::sleep_until(start + interval);
    end_progress();
    record = fabric.read();
    inherit_faults(before, record);
}

int Survey::run() const {
    check();
    const fabric::Selection selection(counters, wanted);
    std::optional<Since> since = open_since(since_path);
    Record before;
    Record record;
    sweep(selection.wanted, before, record);
    if (since)
        before = since->compared_with(record);

    std::vector<health::Finding> congestion;
    if (with_rates() && !format.is("--csv"))
        congestion = congestion_between(before, record, policy);
    const std::vector<bool> chosen = health::choose_ports(record, policy);
    if (format.for_people()) {
        shorten_labels(congestion, record);
        shorten_labels(record);
    }

    // The ranking may go by a counter that is not to be printed.
    Report report = with_rates() ? Report(before, record) : Report(record);
    std::erase_if(report.rows,
                  [&](const Report::Row& row) { return !chosen[row.port - record.ports.data()]; });
    if (with_rates()) {
        std::vector<Figures> objects;
        std::ranges::transform(congestion, std::back_inserter(objects), &health::Finding::figures);
        report.extra = {{"congestion", std::move(objects)}};
    }
    rank(report, key);
    report.keep_only(selection.filter);
    if (!format.for_people() && top && *top < report.rows.size())
        report.rows.resize(*top);
    const auto table = [&](const Report&) {
        return paragraphs({causes_text(congestion), ranking_text(report, key, top.value_or(kLinksInTable))});
    };
    print(format.writer(selection.filter, table, {print})(report));
    tell_problems(record);
    return exit_status(record);
}

} // namespace

Command fabric_command() {
    const auto survey = std::make_shared<Survey>();
    Command command{"fabric", "Every link of the fabric, worst first", kFabricExamples, {}, [survey] {
                        return survey->run();
                    }};
    command.add(
        {interval_flag("Sweep twice, this far apart, and rank by rates", survey->interval),
         since_flag(survey->since_path),
         nodes_flag(survey->policy.hosts),
         {"--sort", Flag::Takes::value, "KEY", "wait (the default), utilization or errors",
          [survey](const std::string& value) { survey->key = parse_rank(value); }},
         {"--top", Flag::Takes::value, "N",
          "Only the worst N (default: 20 links; every port in JSON and CSV)",
          [survey](const std::string& value) { survey->top = parse_count("--top", value, 1, 10'000'000); }},
         list_flag("--counters", "LIST", "Only these counters: names or shell patterns", survey->counters)});
    command.add(wanted_flags(survey->wanted));
    command.add(survey->format.flags());
    command.add(sweep_flags(survey->connection, survey->cache));
    command.add({mad_timeout_flag(survey->connection)});
    return command;
}

} // namespace ibpma::cli
