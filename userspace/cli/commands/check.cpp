// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <algorithm>

#include "console.hpp"
#include "examination.hpp"
#include "output/verdict.hpp"
#include "store/json.hpp"

namespace ibpma::cli {
namespace {

constexpr const char* kCheckExamples =
    R"(  ibpma check --expect 8x400G                  is this node fit for a job?
  ibpma check --state /var/lib/ibpma/state     for a check that runs every so often
  ibpma check --state FILE --accept mlx5_3     it has been repaired or retired
  ibpma check --fabric --since monday.json     which cables went bad since then?
  ibpma check --fabric --nodes 'gpu[01-16]'    why is the job on these hosts slow?
  ibpma check --fabric --plan plan.csv         is the rack cabled as planned?
  ibpma check --fabric --routes                can each host reach every other?

Exit status: 0 for ok and warn, 1 for fail, 3 for unknown, 2 for bad usage.)";

struct CheckCommand {
    Examination exam;
    bool json = false;
    bool csv = false;
    bool nagios = false;

    int run() {
        health::Verdict verdict = exam.read_and_judge();
        const Record& now = exam.now;
        if (json) {
            Report report(now);
            const std::set judged(verdict.ports.begin(), verdict.ports.end());
            std::erase_if(report.rows, [&](const Report::Row& row) {
                return exam.request.whole_fabric && !judged.contains(row.port);
            });
            report.extra = verdict.figures();
            print(store::json_text(report, {print}));
        } else if (csv) {
            print(verdict_csv(verdict));
        } else {
            shorten_labels(verdict.findings, now);
            print(nagios ? nagios_text(verdict) : verdict_text(verdict));
            // Standard output has only the verdict and its findings, for the programs that cut it short.
            for (const std::string& remark : remarks_on(verdict, now))
                tell(remark);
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
    command.add({switch_flag("--json", "Print JSON", check->json),
                 switch_flag("--csv", "Print the findings as CSV", check->csv),
                 switch_flag("--nagios", "Give Nagios's statuses and performance data", check->nagios)});
    command.add(check->exam.flags());
    // A failure of the check itself must never read as a failed port.
    command.prepare = [](const std::vector<std::string>& words) {
        set_failure_statuses(kUnknown,
                             std::ranges::find(words, "--nagios") == words.end() ? kUsage : kUnknown);
    };
    command.run = [check] {
        if (std::ranges::count(std::array{check->json, check->csv, check->nagios}, true) > 1)
            refuse("give only one of --json, --csv and --nagios");
        check->exam.check();
        return check->exam.run([&] { return check->run(); });
    };
    return command;
}

} // namespace ibpma::cli
