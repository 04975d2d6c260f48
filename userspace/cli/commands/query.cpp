// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "command.hpp"
#include "console.hpp"
#include "output/short_names.hpp"
#include "output/tables.hpp"
#include "readings.hpp"

namespace ibpma::cli {
namespace {

constexpr const char* kQueryExamples =
    R"(  ibpma query leaf3/25                     one port, as any table names it
  ibpma query gpu07                        each of a host's adapters
  ibpma query 7 1,3,5-8 --json             some ports of the switch with that LID
  ibpma query leaf3 all --sum              a whole switch added up
  ibpma query 0x0002c90300a1b2c3 25 --lanes --details
  ibpma query leaf3/25 -i 1s               rates over one second)";

struct Query {
    fabric::NodeRequest request;
    std::vector<std::string> words;
    Wanted wanted;
    std::vector<std::string> counters;
    Readings readings;
    FormatChoice format;

    std::string table_text(const Report& report) const {
        const Record& record = *report.record;
        const bool each_counter = wanted.lanes || wanted.details || !counters.empty();
        if (!report.with_rates)
            return totals_text(record,
                               each_counter || record.ports.size() == 1 ? Listed::all : Listed::notable);
        RateTable table(each_counter ? RateTable::Rows::counters : RateTable::Rows::ports, false);
        return paragraphs(
            {table(report), wait_shares_text(report), support_text(record) + port_errors_text(record)});
    }

    int run() {
        parse_node(words, request);
        request.selection = fabric::Selection(counters, wanted);
        std::unique_ptr<RecordReader> node;
        readings.take([&] { return (node ? node : node = fabric::open_node(request))->read(); });
        Record& record = readings.now;
        if (format.for_people())
            shorten_labels(record);
        const Writer write = format.writer(request.selection.filter, [&](const Report& report) {
            return table_text(report) + via_text(record);
        });
        print(write(readings.report()));
        return exit_status(record);
    }
};

} // namespace

Command query_command() {
    const auto query = std::make_shared<Query>();
    Command command{"query", "Counters of any port, node or host on the fabric", kQueryExamples, {}, [query] {
                        return query->run();
                    }};
    command.add({switch_flag("--sum", "Add the ports up", query->request.sum)});
    command.add(query->readings.flags("Read twice, this far apart, and give rates"));
    command.add(
        {list_flag("--counters", "LIST", "Only these counters: names or shell patterns", query->counters)});
    command.add(wanted_flags(query->wanted));
    command.add(query->format.flags());
    command.add(local_port_flags(query->request.connection));
    command.add({mad_timeout_flag(query->request.connection)});
    command.add(node_flags(query->words, "(default: all of a switch)"));
    return command;
}

} // namespace ibpma::cli
