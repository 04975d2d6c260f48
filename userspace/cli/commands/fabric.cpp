// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fmt/format.h>

#include <algorithm>

#include "command.hpp"
#include "console.hpp"
#include "health/hosts.hpp"
#include "judging.hpp"
#include "model/words.hpp"
#include "output/short_names.hpp"
#include "output/tables.hpp"
#include "output/verdict.hpp"
#include "readings.hpp"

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
    refuse(fmt::format("--sort: '{}' is not wait, utilization or errors", text));
}

struct Survey {
    fabric::Connection connection;
    std::string cache;
    health::Policy policy;
    Wanted wanted;
    std::vector<std::string> counters;
    Readings readings;
    RankBy key = RankBy::wait;
    std::optional<size_t> top;
    FormatChoice format;

    int run();
    void check() const;
};

void Survey::check() const {
    if (key == RankBy::utilization && !readings.with_rates())
        refuse("--sort utilization needs two sweeps; add -i 1s");
    if (format.for_people() && (wanted.lanes || wanted.details || !counters.empty()))
        refuse("--lanes, --details and --counters need --json or --csv; for one node, see 'ibpma query'");
}

int Survey::run() {
    check();
    const fabric::Selection selection(counters, wanted);
    // The topology is not kept for the ranking, which needs the memory.
    readings.take([fabric = std::make_shared<fabric::Fabric>(connection, cache, selection.wanted)] {
        return fabric->read();
    });
    Record& record = readings.now;

    std::vector<health::Finding> congestion;
    if (readings.with_rates() && !format.is("--csv"))
        congestion = congestion_between(readings.before, record, policy);
    const std::vector<bool> chosen = health::choose_ports(record, policy);
    if (format.for_people()) {
        shorten_labels(congestion, record);
        shorten_labels(record);
    }

    // The ranking may go by a counter that is not to be printed.
    Report report = readings.report();
    report.keep_rows(chosen);
    if (readings.with_rates()) {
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
    command.add(survey->readings.flags("Sweep twice, this far apart, and rank by rates"));
    command.add(
        {nodes_flag(survey->policy.hosts),
         {"--sort", Flag::Takes::value, "KEY", "wait (the default), utilization or errors",
          [survey](const std::string& value) { survey->key = parse_rank(value); }},
         top_flag("Only the worst N (default: 20 links; every port in JSON and CSV)", survey->top),
         list_flag("--counters", "LIST", "Only these counters: names or shell patterns", survey->counters)});
    command.add(wanted_flags(survey->wanted));
    command.add(survey->format.flags());
    command.add(sweep_flags(survey->connection, survey->cache));
    command.add({mad_timeout_flag(survey->connection)});
    return command;
}

} // namespace ibpma::cli
