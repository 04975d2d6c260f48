// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fmt/format.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "console.hpp"
#include "earlier.hpp"
#include "judging.hpp"
#include "output/verdict.hpp"
#include "process.hpp"
#include "store/json.hpp"

namespace ibpma::cli {
namespace {

using namespace std::chrono_literals;

constexpr const char* kCheckExamples =
    R"(  ibpma check --expect 8x400G                  is this node fit for a job?
  ibpma check --state /var/lib/ibpma/state     for a check that runs every so often
  ibpma check --state FILE --accept mlx5_3     it has been repaired or retired
  ibpma check --fabric --since monday.json     which cables went bad since then?
  ibpma check --fabric --nodes 'gpu[01-16]'    why is the job on these hosts slow?
  ibpma check --fabric --routes                can each host reach every other?

Exit status: 0 for ok and warn, 1 for fail, 3 for unknown, 2 for bad usage.)";

struct CheckCommand {
    LocalRequest request;
    Judging judging;
    std::chrono::nanoseconds interval{};
    std::string since_path;
    bool json = false;
    bool csv = false;
    bool nagios = false;

    bool whole_fabric = false;
    fabric::Connection connection;
    std::string cache;
    bool routes = false;
    std::string fabric_flag;

    std::optional<local::Collector> collector;
    std::optional<fabric::Fabric> fabric;

    void check() const {
        if (!since_path.empty() && !judging.state_path.empty())
            throw Error(std::errc::invalid_argument, "give --since or --state, not both");
        if (!judging.accepted.empty() && judging.state_path.empty())
            throw Error(std::errc::invalid_argument, "--accept needs --state");
        if (std::ranges::count(std::array{json, csv, nagios}, true) > 1)
            throw Error(std::errc::invalid_argument, "give only one of --json, --csv and --nagios");
        if (whole_fabric && !judging.accepted.empty() && !request.options.ports.empty())
            throw Error(std::errc::invalid_argument, "--accept: put a name that has a space in quotes");
        request.check_fabric_flags(whole_fabric, fabric_flag);
    }

    Record read() try {
        if (fabric)
            return fabric->read();
        return collector ? collector->read() : collector.emplace(request.options, request.extras).read();
    } catch (const Error& error) {
        if (error.code() == std::errc::invalid_argument)
            throw;
        return failed_reading(whole_fabric, error);
    }

    health::Verdict judge(Record& now, const Record* earlier = nullptr) {
        return fabric ? judging.judge_sweep(now, *fabric, earlier) : judging.judge(now, earlier);
    }

    void add_routes(Record& sweep) try {
        if (routes && std::ranges::any_of(sweep.ports, &Link::active, &PortRecord::link))
            fabric->add_routes(sweep, judging.ports_to_judge(sweep));
    } catch (const Error& error) {
        sweep.faults.push_back({Cause::incomplete, "routes", error.what()});
    }

    /// A file that cannot serve must not hide what the ports themselves show.
    void try_since(const std::function<void()>& work) try { work(); } catch (const Error& error) {
        judging.policy.doubts.push_back({"the earlier reading cannot be used", error.what()});
    }

    health::Verdict read_and_judge(Record& now) {
        std::optional<Since> since;
        std::optional<Record> earlier;
        try_since([&] { since = open_since(since_path); });
        now = read();
        try_since([&] { earlier = since ? std::optional(since->whole(now)) : std::nullopt; });

        const bool has_past = !since_path.empty() || !judging.state_path.empty();
        if (has_past && interval.count() == 0)
            add_routes(now);
        if (health::Verdict verdict = judge(now, earlier ? &*earlier : nullptr);
            now.ports.empty() || (has_past && !verdict.wants_reading && interval.count() == 0))
            return verdict;
        std::this_thread::sleep_for(
            std::max<Clock::duration>(interval.count() != 0 ? interval : 1s, cache_time(now)));
        Record second = read();
        add_routes(second);
        // What the first reading showed still stands.
        if (second.ports.empty() && !second.faults.empty())
            judging.policy.doubts.push_back({"the second reading failed", second.faults.front().text()});
        else
            now = std::move(second);
        return judge(now);
    }

    int run() {
        judging.prepare(request);
        connection.timeout = request.given_timeout;
        if (whole_fabric)
            fabric.emplace(connection, cache, Wanted(), true);
        Record now;
        health::Verdict verdict = read_and_judge(now);
        if (json) {
            Report report(now);
            const std::set judged(verdict.ports.begin(), verdict.ports.end());
            std::erase_if(report.rows,
                          [&](const Report::Row& row) { return whole_fabric && !judged.contains(row.port); });
            report.extra = verdict.figures();
            print(store::json_text(report, {print}));
        } else if (csv) {
            print(verdict_csv(verdict));
        } else {
            shorten_labels(verdict.findings, now);
            print(nagios ? nagios_text(verdict) : verdict_text(verdict));
            // Standard output has only the verdict and its findings, for the programs that cut it short.
            const auto hides_congestion = [](const PortRecord* port) {
                const Value* wait =
                    port->node->is_switch && port->link.active() ? port->find(kXmitWait) : nullptr;
                return wait && wait->saturated;
            };
            if (const auto stuck = std::ranges::count_if(verdict.ports, hides_congestion))
                tell(
                    fmt::format("congestion cannot be seen on {} whose wait is stuck; run: sudo ibpma reset "
                                "--fabric --saturated",
                                counted(stuck, "switch port")));
            if (now.routes)
                tell(fmt::format(
                    "judged the static paths to {} through {} switch{}; adaptive routing may take others",
                    counted(now.routes->lids, "LID"), now.routes->switches,
                    now.routes->switches == 1 ? "" : "es"));
            if (!now.scope.via.empty())
                tell("asked from " + now.scope.via);
        }
        // By Severity: ok, warn, unknown and fail.
        const auto statuses = nagios ? std::array{0, 1, 3, 2} : std::array{0, 0, 3, 1};
        return statuses[static_cast<size_t>(verdict.severity)];
    }
};

} // namespace

Command check_command() {
    const auto check = std::make_shared<CheckCommand>();
    Command command{"check", "A verdict on this host's ports or on the fabric", kCheckExamples};
    command.add(check->judging.flags());
    command.add({list_flag("--accept", "NAMES", "Forget the past of these ports, nodes or hosts, or of all",
                           check->judging.accepted),
                 interval_flag("Read twice, this far apart (default: 1s)", check->interval),
                 since_flag(check->since_path), switch_flag("--json", "Print JSON", check->json),
                 switch_flag("--csv", "Print the findings as CSV", check->csv),
                 switch_flag("--nagios", "Give Nagios's statuses and performance data", check->nagios)});
    command.add(check->request.port_flags());
    command.add({switch_flag("--fabric", "Judge the whole fabric, by MAD; the flags below need it",
                             check->whole_fabric)});
    std::vector<Flag> flags = sweep_flags(check->connection, check->cache);
    flags.push_back(nodes_flag(check->judging.policy.hosts));
    flags.push_back(
        switch_flag("--routes", "Also follow the switches' tables from host to host", check->routes));
    command.add(noting_use(std::move(flags), check->fabric_flag));
    // A failure of the check itself must never read as a failed port.
    command.prepare = [](const std::vector<std::string>& words) {
        set_failure_statuses(kUnknown,
                             std::ranges::find(words, "--nagios") == words.end() ? kUsage : kUnknown);
    };
    command.run = [check] {
        check->check();
        if (check->whole_fabric)
            return check->run();
        return run_detached(OnStop::die, {},
                            [&]() -> int { leave(report_failure([&] { return check->run(); })); });
    };
    return command;
}

} // namespace ibpma::cli
