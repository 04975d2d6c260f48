// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <algorithm>
#include <thread>
#include <utility>

#include "commands/commands.hpp"
#include "console.hpp"
#include "fabric/remote_node.hpp"
#include "model/words.hpp"
#include "output/csv.hpp"
#include "output/json.hpp"
#include "output/rate_table.hpp"
#include "output/totals.hpp"

namespace ibpma::cli {
namespace {

constexpr const char* kQueryExamples =
    R"(  ibpma query 7                            every port of a switch, or the adapter port with that LID
  ibpma query 7 1,3,5-8 --json             some ports
  ibpma query 7 all --sum                  a whole switch added up
  ibpma query 0x0002c90300a1b2c3 25 --lanes --details
  ibpma query 7 25 -i 1s                   rates over one second)";

struct Query {
    Target target;
    PortList ports;
    MadOptions mad;
    mad::Wanted wanted;
    std::vector<std::string> counters;
    bool sum = false;
    std::chrono::nanoseconds interval{};
    Format format = Format::table;

    int run() const;
    std::string table_text(const Record& record, const std::vector<Interval>& rates) const;
};

std::string Query::table_text(const Record& record, const std::vector<Interval>& rates) const {
    const bool each_counter = wanted.lanes || wanted.details || !counters.empty();
    if (interval.count() == 0)
        return totals_text(record,
                           each_counter || record.ports.size() == 1 ? Listing::all : Listing::notable);
    RateTable table(each_counter ? RateTable::Rows::counters : RateTable::Rows::ports, false);
    const std::string notes = support_text(record) + port_errors_text(record);
    return table.text(record, rates) + (notes.empty() ? "" : "\n" + notes);
}

int Query::run() const {
    const Selection selection(counters, wanted);
    const LocalPort local = choose_local_port(mad);
    const mad::Address address = locate(target, local, mad.limits);
    mad::Exchange exchange = open_exchange(local, mad.limits);
    RemoteNode node(exchange, address, target, ports);
    if (!sum)
        node.find_peers();

    const auto read = [&] {
        Record record = sum ? node.read_sum(selection.wanted()) : node.read(selection.wanted());
        selection.apply(record);
        return record;
    };
    Record before;
    Record record = read();
    if (interval.count() != 0 && !std::ranges::all_of(record.ports, &PortRecord::unreadable)) {
        std::this_thread::sleep_for(interval);
        before = std::exchange(record, read());
        for (size_t i = 0; i < record.ports.size(); ++i)
            if (record.ports[i].errors.empty())
                record.ports[i].errors = before.ports[i].errors;
    }

    const std::vector<Interval> rates = intervals(before, record);
    Report report = interval.count() != 0 ? Report(record, rates) : Report(record);
    if (sum) {
        std::vector<std::string> numbers;
        for (const unsigned number : node.port_numbers())
            numbers.push_back(std::to_string(number));
        report.rows[0].extra = {{"summed_ports", join(numbers, " ")}};
    }
    print(format == Format::json  ? json_text(report)
          : format == Format::csv ? CsvWriter(selection.filter()).text(report)
                                  : table_text(record, rates));
    return std::ranges::any_of(record.ports, has_read_errors) ? kFailure : kSuccess;
}

} // namespace

Command query_command() {
    const auto query = std::make_shared<Query>();
    Command command{"query", "Counters of any port on the fabric, by MAD", kQueryExamples, {}, [query] {
                        return query->run();
                    }};
    command.add(
        {{"node", Flag::Takes::value, "LID|GUID", "The switch or adapter port to ask",
          [query](const std::string& value) { query->target = parse_target(value); }, true},
         {"ports", Flag::Takes::list, "PORTS", "Such as 3, 1,3,5-8 or all (default: all of a switch)",
          [query](const std::string& value) { query->ports.add(value); }},
         switch_flag("--sum", "Add the ports up", query->sum),
         interval_flag("Read twice, this far apart, and give rates", query->interval),
         list_flag("--counters", "LIST", "Only these counters: names or shell patterns", query->counters)});
    command.add(group_flags(query->wanted));
    command.add(format_flags(query->format));
    command.add(local_port_flags(query->mad));
    command.add({mad_timeout_flag(query->mad)});
    return command;
}

} // namespace ibpma::cli
