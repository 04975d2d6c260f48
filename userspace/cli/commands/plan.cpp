// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fmt/format.h>

#include <algorithm>

#include "command.hpp"
#include "console.hpp"
#include "health/plan.hpp"
#include "model/graph.hpp"
#include "model/names.hpp"

namespace ibpma::cli {
namespace {

Figures plan_row(const health::PlannedEnd& a, const health::PlannedEnd& b) {
    return {{"a_node", a.node}, {"a_port", a.port}, {"b_node", b.node}, {"b_port", b.port}};
}

struct PlanWriter {
    fabric::Connection connection;
    std::string cache;

    int run() const {
        // As for a verdict, a cache is held against the cables.
        const Record record = fabric::Fabric(connection, cache, Wanted(), true).read();
        const Graph graph(record.ports);
        const health::PlanIndex index(ports_of(record.ports));
        std::vector<Figures> rows;
        std::vector<std::string> left_out;
        for (size_t near = 0; near < record.ports.size(); ++near) {
            const PortRecord& port = record.ports[near];
            const size_t far = graph.peer(near).value_or(near);
            const Node& beyond = *record.ports[far].node;
            // A cable is listed once, and a host's from its switch.
            if (std::pair(!port.node->is_switch, near) >= std::pair(!beyond.is_switch, far) ||
                port.link.down() || is_aggregation_node(beyond.own_name()))
                continue;
            if (const auto a = index.spell(near), b = index.spell(far); a && b)
                rows.push_back(plan_row(*a, *b));
            else
                left_out.push_back(port_label(port));
        }
        print(csv_table(plan_row({}, {}), rows));

        // A plan needs no counter, and so no subnet manager.
        const auto may_hide_a_cable = [](const PortRecord& port) {
            return !port.link.state || (port.link.up() && !port.peer);
        };
        const bool has_holes = std::ranges::any_of(record.ports, may_hide_a_cable);
        if (has_holes)
            tell_problems(record);
        if (!left_out.empty())
            tell(
                fmt::format("left out {} to nodes with no name of their own, at {}; start rdma-ndd on the "
                            "hosts, or give --node-name-map",
                            counted(left_out.size(), "cable"), join_some(left_out, 3)));
        return has_holes || !left_out.empty() ? kFailure : kSuccess;
    }
};

} // namespace

Command plan_command() {
    const auto writer = std::make_shared<PlanWriter>();
    Command command{"plan", "Today's cabling, as a plan for check",
                    "  ibpma plan >plan.csv\n"
                    "  ibpma check --fabric --plan plan.csv     later: is it still so?\n\n"
                    "Exit status: 1 if a cable may be lacking; the rest is still printed.",
                    sweep_flags(writer->connection, writer->cache), [writer] { return writer->run(); }};
    command.add({mad_timeout_flag(writer->connection)});
    return command;
}

} // namespace ibpma::cli
