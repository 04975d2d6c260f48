// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "output/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/words.hpp"
#include "output/formats.hpp"
#include "output/short_names.hpp"
#include "output/text.hpp"

namespace ibpma::cli {
namespace {

using health::Finding;
using health::Severity;
using health::Verdict;

/// Cuts printable text to a number of bytes, between characters, and shows that it did.
std::string shorten(const std::string& text, size_t maximum) {
    if (text.size() <= maximum)
        return text;
    size_t size = maximum - 3;
    while (size > 0 && (text[size] & 0xc0) == 0x80)
        --size;
    return text.substr(0, size) + "...";
}

std::string headline(std::string_view status, const Verdict& verdict) {
    constexpr size_t longest = 79; // With its newline, the line has 80 bytes.
    constexpr size_t least_subject = 16;
    const size_t room = longest - status.size() - 2;
    const auto [subject, predicate] = verdict.summary_parts();
    const std::string shown = printable(subject);
    const std::string rest = shorten(printable(predicate), room - std::min(shown.size(), least_subject));
    return fmt::format("{}: {}{}", status, shorten(shown, room - rest.size()), rest);
}

std::string finding_lines(const Verdict& verdict) {
    Table table({"", "", "", ""});
    for (const Finding& finding : verdict.findings)
        table.add({std::string(to_string(finding.severity)), std::string(to_string(finding.kind)),
                   finding.link_label(), finding.message});
    return table.text(false);
}

/// To Nagios, a vertical bar starts the performance data.
std::string without_bars(std::string text) {
    std::ranges::replace(text, '|', '!');
    return text;
}

} // namespace

void shorten_labels(std::vector<Finding>& findings, const Record& record) {
    if (findings.empty() || !record.scope.fabric)
        return;
    ShortNames shorten(record);
    // A switch that has gone is only in its findings.
    for (const Finding& finding : findings)
        for (const std::string_view label : {std::string_view(finding.port), std::string_view(finding.peer)})
            if (const size_t slash = label.rfind('/');
                label.starts_with("MF") && label.find('@') == label.npos)
                shorten.meet(
                    std::string(parse_digits(label.substr(slash + 1)) ? label.substr(0, slash) : label));
    for (Finding& finding : findings)
        for (std::string* text : {&finding.port, &finding.peer, &finding.message})
            *text = shorten(*text);
}

std::vector<std::string> remarks_on(const health::Verdict& verdict, const Record& record) {
    std::vector<std::string> remarks;
    const auto hides_congestion = [](const PortRecord* port) {
        const Value* wait = port->node->is_switch && port->link.active() ? port->find(kXmitWait) : nullptr;
        return wait && wait->saturated;
    };
    if (const auto stuck = std::ranges::count_if(verdict.ports, hides_congestion))
        remarks.push_back(
            fmt::format("congestion cannot be seen on {} whose wait is stuck; run: sudo ibpma reset "
                        "--fabric --saturated",
                        counted(stuck, "switch port")));
    if (record.scope.fabric && !record.managers && !record.ports.empty())
        remarks.emplace_back("this reading did not ask the subnet managers, so they were not judged");
    if (const auto& routes = record.routes)
        remarks.push_back(
            fmt::format("judged the static paths to {} through {} switch{}; adaptive routing may take others",
                        counted(routes->lids, "LID"), routes->switches, routes->switches == 1 ? "" : "es"));
    if (verdict.planned.all != 0)
        remarks.push_back(fmt::format("found {} of {} in place", verdict.planned.in_place,
                                      counted(verdict.planned.all, "planned cable")));
    return remarks;
}

std::string causes_text(const std::vector<Finding>& congestion) {
    constexpr size_t maximum = 5;
    std::string text;
    size_t count = 0;
    for (const Finding& finding : congestion)
        if (!finding.role_name().empty() && ++count <= maximum)
            text += printable(finding.port + ": " + finding.message) + "\n";
    return count <= maximum
               ? text
               : text + fmt::format("And {} more; 'ibpma check --fabric' lists all.\n", count - maximum);
}

std::string verdict_csv(const Verdict& verdict) {
    std::vector<Figures> rows;
    std::ranges::transform(verdict.findings, std::back_inserter(rows), &Finding::figures);
    return csv_table(Finding{}.figures(), rows);
}

std::string_view verdict_word(const Verdict& verdict) {
    constexpr std::array<std::string_view, 4> words{"OK", "WARN", "UNKNOWN", "FAIL"};
    return words[static_cast<size_t>(verdict.severity)];
}

std::string verdict_text(const Verdict& verdict) {
    return headline(verdict_word(verdict), verdict) + "\n" + finding_lines(verdict);
}

std::string nagios_text(const Verdict& verdict) {
    constexpr std::array<std::string_view, 4> words{"IBPMA OK", "IBPMA WARNING", "IBPMA UNKNOWN",
                                                    "IBPMA CRITICAL"};
    const auto count = [&](Severity severity) {
        return std::ranges::count(verdict.findings, severity, &Finding::severity);
    };
    return fmt::format("{} | checked={};;;0 fail={};;0;0 unknown={};;;0 warn={};0;;0\n{}",
                       without_bars(headline(words[static_cast<size_t>(verdict.severity)], verdict)),
                       verdict.checked, count(Severity::fail), count(Severity::unknown),
                       count(Severity::warn), without_bars(finding_lines(verdict)));
}

} // namespace ibpma::cli
