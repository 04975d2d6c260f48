// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "console.hpp"
#include "examination.hpp"
#include "readings.hpp"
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

constexpr const char* kOneReading = "one reading shows no rise of errors; give an earlier one with --since";

struct ReportCommand {
    Examination exam;
    std::string output;
    std::string from;
    bool anonymous = false;
    bool with_cables = false;
    health::Memory past;

    void check() const {
        if (from.empty() && with_cables && !exam.request.whole_fabric)
            refuse("--link needs --fabric; a host's report has its links already");
        const std::string& flag = exam.request.fabric_flag;
        if (!from.empty() &&
            (!exam.request.options.ports.empty() || exam.interval.count() != 0 ||
             !exam.judging.accepted.empty() || with_cables || exam.routes || !exam.request.cache.empty() ||
             !(flag.empty() || flag == "--plan" || flag == "--nodes")))
            refuse(
                "--from reads no port, so it takes only --since, --state, --expect, --limit, "
                "--nodes, --exclude and --plan");
        exam.check(from.empty());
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
        load_past();
        return {std::move(verdict)};
    }

    /// Gives the verdict that is stored beside the reading, if there is one.
    std::optional<store::StoredVerdict> read_stored() try {
        const io::UniqueFd file = open_input(from);
        const std::string text = io::read_all(io::file_input(file.get(), store::kLargestJsonMib));
        exam.now = store::parse_record(text);
        std::optional<store::StoredVerdict> stored = store::parse_verdict(text);
        const auto refuse_if = [](bool wrong, const char* why) {
            if (wrong)
                refuse(why);
        };
        const Scope& scope = exam.now.scope;
        const bool excludes = !exam.request.options.exclude.empty();
        refuse_if(exam.now.is_totals, "it holds the totals of a job, and not a reading");
        refuse_if(!scope.fabric && (exam.request.whole_fabric || !exam.request.fabric_flag.empty()),
                  "it has a host's own ports, and not a fabric's");
        refuse_if(!scope.fabric && excludes, "--exclude cannot narrow a host's stored reading");
        refuse_if(stored && (excludes || !exam.judging.policy.hosts.empty()),
                  "it holds a verdict, which --nodes and --exclude cannot narrow");
        refuse_if(scope.narrowed && exam.judging.policy.plan,
                  "it has only some of the fabric's links, and --plan needs them all");
        return stored;
    } catch (const Error& error) {
        refuse(fmt::format("--from {}: {}", from, error.what()));
    }

    /// The state's own file never takes in a stored reading. It judges only one that is news to it.
    bool past_is_earlier() const { return past.last && elapsed(*past.last, *exam.now.moment) > 1ms; }

    health::Verdict judge_afresh() {
        if (std::optional<Since> since = open_since(exam.since_path))
            exam.before = since->whole(exam.now);
        health::Policy& policy = exam.judging.policy;
        policy.ports_named = !exam.now.scope.named.empty();
        if (!exam.request.options.exclude.empty())
            exam.now.scope.exclude = exam.request.options.exclude;
        health::Memory blank;
        health::Memory& memory = past_is_earlier() ? past : blank;
        const bool is_alone = memory.ports.empty() && !exam.before;
        if (exam.before)
            memory.advance(*exam.before, policy);
        health::Verdict verdict = health::judge(memory, memory.advance(exam.now, policy), policy);
        if (verdict.severity != health::Severity::fail)
            policy.check_limits(exam.now, "--limit");

        const auto lacks_only_that = [](const health::Finding& found) {
            return found.message.starts_with(health::kNoEarlierCount);
        };
        const auto first = std::ranges::find_if(verdict.findings, lacks_only_that);
        if (is_alone && first != verdict.findings.end()) {
            *first = {.kind = first->kind, .severity = first->severity, .message = kOneReading};
            std::erase_if(verdict.findings, lacks_only_that);
        }
        return verdict;
    }

    /// What a check found stands. Other flags can only add to it.
    store::StoredVerdict judge_stored() {
        std::optional<store::StoredVerdict> stored = read_stored();
        load_past();
        const health::Policy& policy = exam.judging.policy;
        const bool has_new_limits = !std::ranges::all_of(policy.limits, &health::Limit::is_default);
        if (stored && exam.since_path.empty() && !policy.plan && policy.expectations.empty() &&
            !has_new_limits && !past_is_earlier()) {
            stored->verdict.ports = ports_of(exam.now.ports);
            return std::move(*stored);
        }
        health::Verdict verdict = judge_afresh();
        if (!stored)
            return {std::move(verdict)};
        // The check had its earlier reading, but not these limits.
        std::erase_if(verdict.findings, [&](const health::Finding& found) {
            return !has_new_limits && found.message == kOneReading;
        });
        verdict.add_findings_of(stored->verdict);
        return {std::move(verdict)};
    }

    void load_past() try {
        if (!exam.judging.state_path.empty())
            past = store::State::read(exam.judging.state_path, exam.now);
    } catch (const Error& error) {
        // A live check has made a finding of it.
        if (!from.empty())
            refuse(fmt::format("--state {}: {}", exam.judging.state_path, error.what()));
    }

    int run() {
        const OutputFile file = exam.open_output(output, from);
        const store::StoredVerdict judged = from.empty() ? judge_live() : judge_stored();
        const Report report = exam.before ? Report(*exam.before, exam.now) : Report(exam.now);
        report::Case page{report, judged.verdict, judged.summary.value_or(judged.verdict.summary()),
                          past.last ? &past : nullptr};
        if (exam.before)
            page.interval = duration_text(elapsed(*exam.before->moment, *exam.now.moment));
        if (anonymous)
            page.pseudonyms.emplace(page, exam.judging.policy);
        file.replace_with(report::html_page(page));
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
