// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <algorithm>
#include <thread>
#include <utility>

#include "console.hpp"
#include "earlier.hpp"
#include "output/verdict.hpp"
#include "process.hpp"
#include "store/earlier.hpp"
#include "store/json.hpp"

namespace ibpma::cli {
namespace {

using namespace std::chrono_literals;

constexpr const char* kCheckExamples =
    R"(  ibpma check --expect 8x400G                  is this node fit for a job?
  ibpma check --state /var/lib/ibpma/state     for a check that runs every so often
  ibpma check --fabric --since monday.json     which cables went bad since then?
  ibpma check --fabric --nodes 'gpu[01-16]'    only the links that these hosts use

Exit status: 0 for ok and warn, 1 for fail, 3 for unknown, 2 for bad usage.)";

struct CheckCommand {
    LocalRequest request;
    health::Policy policy;
    std::chrono::nanoseconds interval{};
    std::string since_path;
    std::string state_path;
    bool json = false;
    bool nagios = false;

    bool whole_fabric = false;
    fabric::Connection connection;
    std::string cache;
    std::vector<std::string> hosts;
    std::string fabric_flag;

    void check() const {
        check_one_earlier_reading(interval, since_path, state_path);
        if (json && nagios)
            throw Error(std::errc::invalid_argument, "give --json or --nagios, not both");
        request.check_fabric_flags(whole_fabric, fabric_flag);
    }

    std::unique_ptr<RecordReader> open_reader() {
        connection.timeout = request.options.timeout;
        if (whole_fabric)
            return std::make_unique<fabric::Fabric>(connection, cache, Wanted());
        // A name that matches nothing is a finding here, where other commands refuse it.
        policy.ports_named = !request.options.ports.empty();
        return std::make_unique<local::Collector>(request.options);
    }

    void read(std::vector<Record>& earlier, Record& now) {
        std::optional<Since> since = open_since(since_path);
        std::optional<store::StateFile> state;
        if (!state_path.empty())
            state.emplace(state_path, "--state");
        const std::unique_ptr<RecordReader> reader = open_reader();

        now = reader->read();

        if (since) {
            earlier.push_back(since->compared_with(now));
        } else if (state) {
            earlier = state->advance({&now, 1}, policy);
        } else if (!now.ports.empty()) {
            std::this_thread::sleep_for(interval.count() != 0 ? interval : 1s);
            earlier.push_back(std::exchange(now, reader->read()));
            // A named port that has only just come has not been watched.
            for (const Fault& fault : earlier.back().faults)
                if (fault.cause == Cause::not_found &&
                    std::ranges::count(now.faults, fault.what, &Fault::what) == 0)
                    now.faults.push_back(fault);
        }
    }

    int run() {
        std::vector<Record> earlier;
        Record now{Moment::now()};
        try {
            read(earlier, now);
            if (!hosts.empty())
                health::keep_hosts(earlier, now, hosts);
        } catch (const Error& error) {
            if (error.code() == std::errc::invalid_argument)
                throw;
            policy.doubts.push_back({"nothing was read", error.what()});
            now.ports.clear();
        }
        policy.check_limits(now, "--limit");

        const health::Verdict verdict = judge(earlier, now, policy);
        if (json) {
            Report report(now);
            report.extra = verdict.figures();
            print(store::json_text(report));
        } else {
            print(nagios ? nagios_text(verdict) : verdict_text(verdict));
            // Standard output has only the verdict and its findings, for the programs that cut it short.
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
    command.add({{"--expect", Flag::Takes::value, "RATE",
                  "The least rate, such as 400G or ndr; 8x400G for 8 such ports",
                  [check](const std::string& value) { check->policy.expect(value, "--expect"); }},
                 {"--limit", Flag::Takes::list, "LIMIT", "COUNTER=N/TIME: fail at more than N within TIME",
                  [check](const std::string& value) { check->policy.limit(value, "--limit"); }},
                 interval_flag("Read twice, this far apart (default: 1s)", check->interval),
                 since_flag(check->since_path),
                 file_flag("--state", "Keep readings here from one run to the next", check->state_path),
                 switch_flag("--json", "Print JSON", check->json),
                 switch_flag("--nagios", "Give Nagios's statuses and performance data", check->nagios)});
    command.add(check->request.port_flags());
    command.add({switch_flag("--fabric", "Judge the whole fabric, by MAD; the flags below need it",
                             check->whole_fabric)});
    std::vector<Flag> flags = sweep_flags(check->connection, check->cache);
    flags.push_back({"--nodes", Flag::Takes::value, "HOSTLIST",
                     "Only these hosts' links and those between them",
                     [check](const std::string& value) { check->hosts = health::parse_host_list(value); }});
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
