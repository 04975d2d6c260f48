// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

#include "command.hpp"
#include "console.hpp"
#include "output/tables.hpp"

namespace ibpma::cli {
namespace {

using fabric::Clearing;
using fabric::ResetReport;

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
            table.add({port_label(port), clearing.counter, exact_cell(clearing.last),
                       clearing.now ? std::to_string(*clearing.now) : "-", result_text(clearing)});
    }
    return paragraphs({table.empty() ? "" : table.text(), port_errors_text(report.last)}) +
           via_text(report.last);
}

struct Reset {
    fabric::NodeRequest request;
    std::vector<std::string> counters;
    bool all = false;
    FormatChoice format;

    int run();
};

int Reset::run() {
    if (all == !counters.empty())
        throw Error(std::errc::invalid_argument,
                    all ? "give --counters or --all, not both"
                        : "name what to clear with --counters LIST, or give --all; nothing was reset");
    request.selection = fabric::Selection(counters);

    const ResetReport result = reset_counters(request);
    Report report(result.last);
    for (size_t i = 0; i < report.rows.size(); ++i) {
        const std::optional<bool> cleared = result.all_cleared(i);
        report.rows[i].extra = {{"cleared", cleared ? Figure::Value(*cleared) : Figure::Value()}};
    }
    print(format.writer(request.selection.filter, [&](const Report&) { return table_text(result); })(report));
    return exit_status(result.last);
}

} // namespace

Command reset_command() {
    const auto reset = std::make_shared<Reset>();
    Command command{
        "reset", "Clear the named counters of a port, and check that it worked", kResetExamples, {}, [reset] {
            return reset->run();
        }};
    command.add(
        {list_flag("--counters", "LIST", "The counters to clear: names or shell patterns", reset->counters),
         switch_flag("--all", "Clear every counter but lanes and details", reset->all)});
    command.add(reset->format.flags());
    command.add(node_flags(reset->request, true));
    return command;
}

} // namespace ibpma::cli
