// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>

#include "command.hpp"
#include "console.hpp"
#include "health/hosts.hpp"
#include "output/short_names.hpp"
#include "output/tables.hpp"

namespace ibpma::cli {
namespace {

using fabric::Clearing;
using fabric::ResetReport;

constexpr const char* kResetExamples =
    R"(  ibpma reset leaf3/25 --counters port_xmit_wait
  ibpma reset leaf3 1-8 --counters symbol_error,link_downed
  ibpma reset mlx5_0 --all                 this host's own port
  ibpma reset --fabric --saturated         all that is stuck, once you have seen it and said yes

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
    std::vector<std::string> words;
    std::vector<std::string> counters;
    bool all = false;
    FormatChoice format;

    bool whole_fabric = false;
    bool saturated = false;
    bool yes = false;
    std::string cache;
    health::Policy policy;
    std::string fabric_flag;

    void check() const;
    int run();
    int run_fabric() const;
    bool confirm(const Record& stuck) const;
    int print_result(ResetReport result) const;
};

void Reset::check() const {
    const auto stop = [](const std::string& why) { refuse(why + "; nothing was reset"); };
    if (!whole_fabric && !fabric_flag.empty())
        stop(fabric_flag + " needs --fabric");
    if (whole_fabric && (!saturated || all || !words.empty()))
        stop("--fabric clears only what is stuck, so give --saturated, and no node or --all");
    if (!whole_fabric && all == !counters.empty())
        stop(all ? "give --counters or --all, not both"
                 : "name what to clear with --counters LIST, or give --all");
}

int Reset::print_result(ResetReport result) const {
    // A sweep knew more nodes, and has chosen the labels already.
    if (format.for_people() && !whole_fabric)
        shorten_labels(result.last);
    Report report(result.last);
    for (size_t i = 0; i < report.rows.size(); ++i) {
        const std::optional<bool> cleared = result.all_cleared(i);
        report.rows[i].extra = {{"cleared", cleared ? Figure::Value(*cleared) : Figure::Value()}};
    }
    print(format.writer(request.selection.filter, [&](const Report&) { return table_text(result); })(report));
    return exit_status(result.last);
}

bool Reset::confirm(const Record& stuck) const {
    Table table({"PORT", "STUCK"});
    size_t count = 0;
    for (const PortRecord& port : stuck.ports) {
        table.add({port_label(port), join(marked_counters(port, &Value::saturated))});
        count += port.values().size();
    }
    // Standard output is for the result.
    const std::string what = counted(count, "counter") + " of " + counted(stuck.ports.size(), "port");
    fmt::print(
        stderr, "{}\n{}", table.text(),
        yes ? "Clearing " + what + ".\n" : "Clear " + what + "? Every other monitor will see it. [yes/no] ");
    if (yes)
        return true;
    std::array<char, 64> line{};
    const bool answered = std::fgets(line.data(), line.size(), stdin) != nullptr;
    const std::string answer = lower_case(trim(line.data()));
    if (!answered || isatty(STDIN_FILENO) == 0)
        fmt::print(stderr, "{}\n", printable(answer));
    return answer == "yes" || answer == "y";
}

int Reset::run_fabric() const {
    Record sweep = fabric::Fabric(request.connection, cache, request.selection.wanted).read();
    const std::vector<bool> chosen = health::choose_ports(sweep, policy);
    if (format.for_people())
        shorten_labels(sweep);
    tell_problems(sweep);
    Record stuck{.moment = sweep.moment, .scope = sweep.scope};
    for (size_t index = 0; index < chosen.size(); ++index) {
        PortRecord& port = sweep.ports[index];
        for (Block& block : port.blocks)
            std::erase_if(block.values, [&](const Value& value) {
                return !value.saturated || !request.selection.filter.wants(value.id->name);
            });
        if (chosen[index] && port.has_values())
            stuck.ports.push_back(std::move(port));
    }
    if (stuck.ports.empty()) {
        print(format.writer(request.selection.filter, [&](const Report&) {
            return (sweep.failed ? "No counter that could be read is stuck.\n" : "No counter is stuck.\n") +
                   via_text(sweep);
        })(Report(stuck)));
        return exit_status(sweep);
    }
    if (!confirm(stuck))
        throw std::runtime_error("nothing was reset; answer yes, or give --yes");
    return std::max(print_result(reset_counters(request.connection, stuck.ports)), exit_status(sweep));
}

int Reset::run() {
    check();
    request.selection = fabric::Selection(counters);
    if (whole_fabric)
        return run_fabric();
    parse_node(words, request);
    return print_result(reset_counters(request));
}

} // namespace

Command reset_command() {
    const auto reset = std::make_shared<Reset>();
    Command command{"reset", "Clear counters of a port, or all that are stuck", kResetExamples, {}, [reset] {
                        return reset->run();
                    }};
    command.add(
        {list_flag("--counters", "LIST", "The counters to clear: names or shell patterns", reset->counters),
         switch_flag("--all", "Clear every counter but lanes and details", reset->all)});
    command.add(reset->format.flags());
    command.add(local_port_flags(reset->request.connection));
    command.add({mad_timeout_flag(reset->request.connection)});
    command.add(node_flags(reset->words, "(a switch needs them)"));
    command.add(
        {switch_flag("--fabric", "Clear on many nodes; the flags below need it", reset->whole_fabric)});
    command.add(noting_use(
        {switch_flag("--saturated", "Clear the counters that are stuck at their maximum", reset->saturated),
         switch_flag("--yes", "Do not ask", reset->yes), nodes_flag(reset->policy.hosts),
         cache_flag(reset->cache)},
        reset->fabric_flag));
    return command;
}

} // namespace ibpma::cli
