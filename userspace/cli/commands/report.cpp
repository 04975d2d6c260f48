// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "console.hpp"
#include "earlier.hpp"
#include "examination.hpp"
#include "health/site.hpp"
#include "report/page.hpp"
#include "store/json.hpp"
#include "store/state.hpp"

namespace ibpma::cli {
namespace {

using namespace std::chrono_literals;

constexpr const char* kReportExamples =
    R"(  ibpma report -o host.html                            this host
  ibpma report --fabric --state FILE -o fabric.html    with its history
  ibpma report --from check.json -o check.html         what 'ibpma check --json' printed
  ibpma report --fabric --anonymous -o bug.html        for a public bug

Exit status: 0 once the page is written, whatever the verdict.)";

struct ReportCommand {
    Examination exam;
    std::string output;
    std::string from;
    bool anonymous = false;
    bool with_cables = false;

    void check() const {
        if (from.empty() && with_cables && !exam.whole_fabric)
            throw Error(std::errc::invalid_argument,
                        "--link needs --fabric; a host's report has its links already");
        if (from.empty())
            return exam.check();
        const std::string& flag = exam.fabric_flag;
        if (!exam.request.options.ports.empty() || exam.interval.count() != 0 ||
            !exam.judging.accepted.empty() || with_cables || exam.routes || !exam.cache.empty() ||
            !(flag.empty() || flag == "--plan" || flag == "--nodes"))
            throw Error(std::errc::invalid_argument,
                        "--from reads no port, so it takes only --since, --state, --expect, --limit, "
                        "--nodes, --exclude and --plan");
    }

    /// Asks only the ports that have a finding, since each takes a dozen MADs.
    void add_cables(const health::Verdict& verdict) {
        std::set<std::string> labels;
        for (const health::Finding& finding : verdict.findings)
            labels.insert({finding.port, finding.peer});
        std::vector<bool> chosen;
        for (const PortRecord& port : exam.now.ports)
            chosen.push_back(labels.contains(port_label(port)));
        if (std::ranges::any_of(exam.now.ports, &Link::active, &PortRecord::link))
            exam.fabric->add_link_health(exam.now, chosen);
    }

    store::StoredVerdict judge_live() {
        // The map needs rates, which a state does not give.
        exam.keeps_before = true;
        if (exam.interval.count() == 0 && exam.since_path.empty())
            exam.interval = 1s;
        health::Verdict verdict = exam.read_and_judge();
        if (with_cables)
            add_cables(verdict);
        return {std::move(verdict)};
    }

    /// A check's own verdict stands, unless the reading is to be judged in some other way.
    std::optional<store::StoredVerdict> read_stored() try {
        const io::UniqueFd file =
            from == "-" ? io::UniqueFd(dup(STDIN_FILENO)) : io::open_file(from, O_RDONLY);
        const std::string text = io::read_all(io::file_input(file.get(), store::kLargestJsonMib));
        exam.now = store::parse_record(text);
        if (exam.now.is_totals)
            throw Error(std::errc::invalid_argument, "it holds the totals of a job, and not a reading");
        const health::Policy& policy = exam.judging.policy;
        if (!exam.now.scope.fabric && (exam.whole_fabric || !exam.fabric_flag.empty()))
            throw Error(std::errc::invalid_argument, "it has a host's own ports, and not a fabric's");
        const bool as_it_was = exam.since_path.empty() && exam.fabric_flag.empty() &&
                               policy.expectations.empty() &&
                               std::ranges::all_of(policy.limits, &health::Limit::is_default) &&
                               exam.request.options.exclude.empty();
        return as_it_was ? store::parse_verdict(text) : std::nullopt;
    } catch (const Error& error) {
        throw Error(std::errc::invalid_argument, fmt::format("--from {}: {}", from, error.what()));
    }

    store::StoredVerdict judge_stored() {
        if (auto stored = read_stored())
            return std::move(*stored);
        if (std::optional<Since> since = open_since(exam.since_path))
            exam.before = since->whole(exam.now);
        // An old reading must not go into the state.
        Judging judging;
        judging.policy = exam.judging.policy;
        judging.prepare(exam.request);
        judging.policy.ports_named = !exam.now.scope.named.empty();
        const Record* before = exam.before ? &*exam.before : nullptr;
        if (!exam.now.scope.fabric && !exam.request.options.exclude.empty())
            throw Error(std::errc::invalid_argument, "--exclude cannot narrow a host's stored reading");
        health::Verdict verdict = exam.now.scope.fabric ? judging.judge_sweep(exam.now, {}, before)
                                                        : judging.judge(exam.now, before);

        const auto lacks_only_that = [](const health::Finding& found) {
            return found.message.starts_with(health::kNoEarlierCount);
        };
        const auto first = std::ranges::find_if(verdict.findings, lacks_only_that);
        if (!before && first != verdict.findings.end()) {
            *first = {.kind = first->kind,
                      .severity = first->severity,
                      .message = "one reading shows no rise of errors; give an earlier one with --since"};
            std::erase_if(verdict.findings, lacks_only_that);
        }
        return {std::move(verdict)};
    }

    std::optional<health::Memory> past() const try {
        std::optional<health::Memory> best;
        if (exam.judging.state_path.empty())
            return best;
        health::SiteMatcher matcher(exam.now);
        for (health::Memory& memory : store::State::read_all(exam.judging.state_path))
            if (matcher.fits_best(memory))
                best = std::move(memory);
        return best;
    } catch (const Error& error) {
        tell(fmt::format("the page has no history: --state {}: {}", exam.judging.state_path, error.what()));
        return std::nullopt;
    }

    int run() {
        const std::optional<OutputFile> file =
            output == "-" ? std::nullopt : std::optional(OutputFile(output));
        const store::StoredVerdict judged = from.empty() ? judge_live() : judge_stored();
        const std::optional<health::Memory> memory = past();
        const Report report = exam.before ? Report(*exam.before, exam.now) : Report(exam.now);
        const auto [subject, rest] = judged.verdict.summary();
        report::Case page{report, judged.verdict, judged.summary.value_or(subject + rest),
                          memory ? &*memory : nullptr};
        if (anonymous)
            page.pseudonyms.emplace(page, exam.judging.policy,
                                    std::vector{exam.judging.state_path, exam.since_path,
                                                exam.request.options.sysfs_root, exam.cache});
        const std::string html = report::html_page(page);
        file ? file->replace_with(html) : print(html);
        return kSuccess;
    }
};

} // namespace

Command report_command() {
    const auto report = std::make_shared<ReportCommand>();
    Command command{"report", "The verdict as one page of HTML, to attach to a ticket", kReportExamples};
    Flag output = file_flag("-o,--output", "Write the page here; - is standard output", report->output);
    output.required = true;
    command.add(
        {std::move(output),
         file_flag("--from", "Read no port, but what --json printed; - is standard input", report->from),
         switch_flag("--anonymous", "Replace names, GUIDs and serials", report->anonymous)});
    command.add(report->exam.flags());
    command.add({switch_flag("--link", "Ask the findings' ports for firmware and cable, by vendor MADs",
                             report->with_cables)});
    command.run = [report] {
        report->check();
        return report->from.empty() ? report->exam.run([&] { return report->run(); }) : report->run();
    };
    return command;
}

} // namespace ibpma::cli
