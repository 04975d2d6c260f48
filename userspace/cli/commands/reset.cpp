// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <algorithm>

#include "commands/commands.hpp"
#include "console.hpp"
#include "fabric/clear.hpp"
#include "output/csv.hpp"
#include "output/json.hpp"
#include "output/table.hpp"
#include "output/text.hpp"
#include "output/totals.hpp"

namespace ibpma::cli {
namespace {

constexpr const char* kResetExamples = R"(  ibpma reset 7 25 --counters port_xmit_wait
  ibpma reset 7 1-8 --counters symbol_error,link_downed
  ibpma reset 0x0002c90300a1b2c3 all --all

A port's counters are shared: the subnet manager and every other monitor see the reset too.)";

std::string result_text(const Clearing& clearing) {
    if (clearing.result == Clearing::Result::unknown)
        return clearing.now ? "unknown: it counts too fast to tell" : "unknown";
    return clearing.result == Clearing::Result::cleared ? "cleared" : "NOT CLEARED";
}

std::string table_text(const ResetReport& report) {
    Table table({"PORT", "COUNTER", ">LAST", ">NOW", "RESULT"});
    for (size_t i = 0; i < report.clearings.size(); ++i) {
        const PortRecord& port = report.last.ports[i];
        for (const Clearing& clearing : report.clearings[i])
            table.add({port_label(port), clearing.counter,
                       (port.find(clearing.counter)->saturated ? ">=" : "") + std::to_string(clearing.last),
                       clearing.now ? std::to_string(*clearing.now) : "-", result_text(clearing)});
    }
    const std::string errors = port_errors_text(report.last);
    return table.empty() ? errors : table.text() + (errors.empty() ? "" : "\n" + errors);
}

/// True if every named counter is seen to be cleared, false if one is seen not to be.
Figure::Value all_cleared(const std::vector<Clearing>& clearings) {
    const auto count = [&](Clearing::Result result) {
        return std::ranges::count(clearings, result, &Clearing::result);
    };
    if (clearings.empty() || count(Clearing::Result::kept) != 0)
        return false;
    return count(Clearing::Result::unknown) == 0 ? Figure::Value(true) : Figure::Value();
}

struct Reset {
    Target target;
    PortList ports;
    MadOptions mad;
    std::vector<std::string> counters;
    bool all = false;
    Format format = Format::table;

    int run() const;
};

int Reset::run() const {
    if (all == !counters.empty())
        throw Error(std::errc::invalid_argument,
                    all ? "give --counters or --all, not both"
                        : "name what to clear with --counters LIST, or give --all; nothing was reset");
    const Selection selection(counters, {});
    const LocalPort local = choose_local_port(mad);
    const mad::Address address = locate(target, local, mad.limits);
    mad::Exchange exchange = open_exchange(local, mad.limits);
    RemoteNode node(exchange, address, target, ports);

    const ResetReport result = reset_counters(exchange, node, selection, counters);
    Report report(result.last);
    for (size_t i = 0; i < report.rows.size(); ++i)
        report.rows[i].extra = {{"cleared", all_cleared(result.clearings[i])}};
    print(format == Format::json  ? json_text(report)
          : format == Format::csv ? CsvWriter(selection.filter()).text(report)
                                  : table_text(result));
    return std::ranges::any_of(result.last.ports, has_read_errors) ? kFailure : kSuccess;
}

} // namespace

Command reset_command() {
    const auto reset = std::make_shared<Reset>();
    Command command{
        "reset", "Clear the named counters of a port, and check that it worked", kResetExamples, {}, [reset] {
            return reset->run();
        }};
    command.add(
        {{"node", Flag::Takes::value, "LID|GUID", "The switch or adapter port",
          [reset](const std::string& value) { reset->target = parse_target(value); }, true},
         {"ports", Flag::Takes::list, "PORTS", "Such as 3, 1,3,5-8 or all",
          [reset](const std::string& value) { reset->ports.add(value); }, true},
         list_flag("--counters", "LIST", "The counters to clear: names or shell patterns", reset->counters),
         switch_flag("--all", "Clear every counter but lanes and details", reset->all)});
    command.add(format_flags(reset->format));
    command.add(local_port_flags(reset->mad));
    command.add({mad_timeout_flag(reset->mad)});
    return command;
}

} // namespace ibpma::cli
