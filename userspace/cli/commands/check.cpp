// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <algorithm>
#include <thread>
#include <utility>

#include "console.hpp"
#include "earlier.hpp"
#include "output/verdict.hpp"
#include "process.hpp"

namespace ibpma::cli {
namespace {

using namespace std::chrono_literals;

constexpr const char* kCheckExamples =
    R"(  ibpma check --expect 8x400G                  is this node fit for a job?
  ibpma check --state /var/lib/ibpma/state     for a check that runs every so often
  ibpma check --fabric --since monday.json     which cables went bad since then?
  ibpma check --fabric --nodes 'gpu[01-16]'    only the links that these hosts use

Exit status: 0 for ok and warn, 1 for fail, 3 for unknown, 2 for bad usage.)";

struct Check {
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

    /// A name that matches nothing is a finding here, where other commands refuse it. Null if none matches.
    std::unique_ptr<RecordSource> open_host() {
        Options options = request.options;
        policy.ports_named = !options.ports.empty();
        std::erase_if(options.ports, [&](const std::string& name) {
            Options one = request.options;
            one.ports = {name};
            try {
                const local::Collector probe(one);
                return false;
            } catch (const Error& error) {
                if (error.code() != std::errc::no_such_device)
                    throw;
                policy.absent.push_back({name, error.what()});
                return true;
            }
        });
        return policy.ports_named && options.ports.empty() ? nullptr
                                                           : std::make_unique<local::Collector>(options);
    }

    std::unique_ptr<RecordSource> open_fabric() {
        connection.timeout = request.options.timeout;
        return std::make_unique<fabric::Fabric>(connection, cache, Wanted());
    }

    void read(std::vector<Record>& earlier, Record& now) {
        std::optional<Since> since = open_since(since_path);
        std::optional<StateFile> state;

        if (!state_path.empty())
            state.emplace(state_path);
        const std::unique_ptr<RecordSource> source = whole_fabric ? open_fabric() : open_host();
        if (!source)
            return;

        now = source->read();
        const Scope scope = whole_fabric ? Scope{.remote = true} : Scope::of(request);
        if (since) {
            earlier.push_back(since->aligned_with(now, scope));
        } else if (state) {
            earlier = state->advance(now, scope, policy);
        } else {
            std::this_thread::sleep_for(interval.count() != 0 ? interval : 1s);
            earlier.push_back(std::exchange(now, source->read()));
        }
    }

    int run() {
        std::vector<Record> earlier;
        Record now{std::chrono::system_clock::now()};
        try {
            read(earlier, now);
            if (!hosts.empty())
                policy.absent = health::keep_hosts(earlier, now, hosts);
        } catch (const Error& error) {
            if (error.code() == std::errc::invalid_argument)
                throw;
            policy.doubts.push_back({"nothing was read", error.what()});
            now.ports.clear();
        }
        policy.check_limits(now);

        const health::Verdict verdict = judge(earlier, now, policy);
        if (json) {
            Report report(now);
            report.extra = verdict.figures();
            print(json_text(report, current_boot().id));
        } else {
            print(nagios ? nagios_text(verdict) : verdict_text(verdict));
            // Standard output has only the verdict and its findings, for the programs that cut it short.
            if (!now.via.empty())
                tell("asked from " + now.via);
        }
        // By Severity: ok, warn, unknown and fail.
        const auto statuses = nagios ? std::array{0, 1, 3, 2} : std::array{0, 0, 3, 1};
        return statuses[static_cast<size_t>(verdict.severity)];
    }
};

} // namespace

Command check_command() {
    const auto check = std::make_shared<Check>();
    Command command{"check", "A verdict on this host's ports or on the fabric", kCheckExamples};
    command.add({{"--expect", Flag::Takes::value, "RATE",
                  "The least rate, such as 400G or ndr; 8x400G for 8 such ports",
                  [check](const std::string& value) { check->policy.expect(value); }},
                 {"--limit", Flag::Takes::list, "LIMIT", "COUNTER=N/TIME: fail at more than N within TIME",
                  [check](const std::string& value) { check->policy.limit(value); }},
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
