// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <algorithm>

#include "console.hpp"
#include "health/hosts.hpp"
#include "model/graph.hpp"
#include "output/link.hpp"
#include "output/short_names.hpp"
#include "output/tables.hpp"
#include "process.hpp"
#include "readings.hpp"
#include "store/state.hpp"

namespace ibpma::cli {
namespace {

constexpr size_t kRankedLinks = 20;

constexpr const char* kLinkExamples =
    R"(  ibpma link                                 every port, since its counters were cleared
  ibpma link mlx5_3 -i 5m                    over the next five minutes
  ibpma link --state /var/lib/ibpma/state    beside its own earlier days
  ibpma link --fabric                        the links with the most bit errors
  ibpma link --fabric leaf3/25               both ends of one cable)";

/// What a state knows of a host's ports.
class EarlierDays {
public:
    EarlierDays(const std::string& path, const Record& now) try {
        if (path.empty())
            return;
        memory_ = store::State::read(path, now);
        // This pairs the ports, and drops the days of an adapter or a cable that has been replaced.
        sight_ = memory_.advance(now, {});
    } catch (const Error& error) {
        throw std::runtime_error("--state " + path + ": " + error.what());
    }

    LinkPast of(const PortRecord& port) const {
        for (const auto& [index, seen] : sight_.ports)
            if (seen == &port)
                return {&memory_.ports[index], sight_.time};
        return {};
    }

private:
    health::Memory memory_;
    health::Sight sight_;
};

struct LinkCommand {
    Request request;
    FormatChoice format;
    Readings readings;
    std::string state_path;

    health::Policy policy;
    std::vector<std::string> named; // Ports or nodes of the fabric.
    std::optional<size_t> top;

    void check() {
        readings.check();
        if (request.whole_fabric)
            named = std::exchange(request.options.ports, {});
        request.check_fabric_flags();
        if (request.whole_fabric && !state_path.empty())
            refuse("a state has the earlier days only of a host's own ports");
        if (!named.empty() && !policy.hosts.empty())
            refuse("give --nodes or ports, not both");
        request.options.link = true;
    }

    /// CSV has a column for each member of JSON's objects.
    void print_report(Report& report, const Writer& table) const {
        for (Report::Row& row : report.rows)
            for (Figure& object : format.is("--csv") ? LinkReport(row).figures() : Figures())
                for (Figure& member : std::get<Figures>(object.value))
                    row.extra.push_back({object.name + "_" + member.name, std::move(member.value)});
        print(format.writer(CounterFilter(), table, {print})(report));
    }

    static std::string details_text(const Report& report, const EarlierDays* earlier) {
        std::vector<std::string> parts;
        std::string for_want_of_module;
        for (const Report::Row& row : report.rows) {
            const PortRecord& port = *row.port;
            std::vector<LinkLine> lines =
                link_lines(LinkReport(row), earlier ? earlier->of(port) : LinkPast());
            if (std::erase_if(lines,
                              [](const LinkLine& line) { return line.text.ends_with(kModuleWouldAdd); }) != 0)
                for_want_of_module = "Note: " + std::string(kModuleWouldAdd) + ".\n";
            else if (lines.empty() && port.errors().empty())
                lines.push_back({std::string(kAbsentLabel), port.node->adapter->is_virtual
                                                                ? "a virtual function has no cable of its own"
                                                                : "this device tells nothing of its cable"});
            for (const Fault& fault : port.errors())
                lines.push_back({"error", fault.text()});
            parts.push_back(link_text(port, lines));
        }
        parts.push_back(for_want_of_module);
        return paragraphs(std::move(parts));
    }

    int run_host(local::Collector& collector) {
        readings.take([&] { return collector.read(); });
        const Record& now = readings.now;
        Report report = readings.report();
        if (request.options.ports.empty())
            std::erase_if(report.rows, [](const Report::Row& row) {
                return row.port->plane_of() || row.port->node->adapter->is_virtual;
            });
        const EarlierDays earlier(state_path, now);
        for (Report::Row& row : report.rows) {
            std::vector<Figures> days;
            const LinkPast past = earlier.of(*row.port);
            for (const health::Day& day : past.known ? past.known->link->days : std::vector<health::Day>())
                days.push_back(
                    {{"days_ago", static_cast<std::uint64_t>(std::max<std::int64_t>(past.days_ago(day), 0))},
                     {day.errors != 0 ? "raw_ber" : "raw_ber_below", day.raw().bound()}});
            if (!days.empty() && format.is("--json"))
                row.extra.push_back({"days", std::move(days)});
        }
        print_report(report, [&](const Report&) { return details_text(report, &earlier); });
        tell_problems(now);
        return exit_status(now);
    }

    /// Both ends of each cable that was asked for. A name that fits nothing becomes a fault.
    std::vector<bool> choose(Record& sweep) const {
        sweep.scope.exclude = request.options.exclude;
        const std::vector<bool> allowed = health::choose_ports(sweep, policy);
        std::vector<bool> chosen(allowed.size());
        for (size_t index = 0; named.empty() && index < allowed.size(); ++index) {
            const PortRecord& port = sweep.ports[index];
            chosen[index] =
                allowed[index] && (port.peer || port.link.up() || total(port, Group::error).value > 0U);
        }
        const Graph graph(sweep.ports);
        for (const std::string& name : health::join_labels(named, ports_of(sweep.ports))) {
            const NamePattern pattern(name);
            bool found = false;
            for (size_t index = 0; index < allowed.size(); ++index)
                if (allowed[index] && health::is_called(sweep.ports[index], pattern))
                    found = chosen[index] = chosen[graph.peer(index).value_or(index)] = true;
            if (!found)
                throw Error(std::errc::no_such_device, "no port or node '" + name + "' is on this fabric");
        }
        return chosen;
    }

    int run_fabric() {
        fabric::Fabric fabric(request.connection, request.cache, Wanted());
        std::vector<bool> chosen;
        readings.take([&] {
            Record sweep = fabric.read();
            fabric.add_link_health(sweep, chosen = choose(sweep));
            if (format.for_people())
                shorten_labels(sweep);
            return sweep;
        });
        const Record& now = readings.now;
        Report report = readings.report();
        report.keep_rows(chosen);
        rank_by_signal(report);
        print_report(report, [&](const Report&) {
            return (named.empty() ? signal_ranking_text(report, top.value_or(kRankedLinks))
                                  : details_text(report, nullptr)) +
                   via_text(now);
        });
        tell_problems(now);
        return exit_status(now);
    }
};

} // namespace

Command link_command() {
    const auto link = std::make_shared<LinkCommand>();
    Command command{"link", "Bit error rates, cables, PCIe and pause", kLinkExamples};
    command.add(link->readings.flags("Read twice, this far apart"));
    command.add(
        {file_flag("--state", "Take the earlier days from the state of check or serve", link->state_path)});
    command.add(link->request.port_flags());
    command.add(link->format.flags());
    command.add(link->request.fabric_flags(
        "Ask NVIDIA's switches and adapters by vendor MAD",
        {nodes_flag(link->policy.hosts), top_flag("The links in the table (default: 20)", link->top)}));
    command.run = [link] {
        link->check();
        if (link->request.whole_fabric)
            return link->run_fabric();
        return run_detached(link->request, OnStop::die,
                            [&](local::Collector& collector) { return link->run_host(collector); });
    };
    return command;
}

} // namespace ibpma::cli
