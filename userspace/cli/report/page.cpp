// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/page.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/words.hpp"
#include "output/text.hpp"
#include "output/verdict.hpp"
#include "store/json.hpp"

namespace ibpma::cli::report {
namespace {

using health::Finding;
using health::Kind;

// The build makes these from page.html, page.css and page.js.
#include "report_files.inc"

/// Some errors are no sign of a bad cable.
std::string_view advice_for(const Finding& finding) {
    const CounterKind& counter = kind_of(finding.kind == Kind::errors ? finding.counter : "");
    const auto names = [&](std::string_view part) { return counter.name.find(part) != std::string::npos; };
    if (counter.group == Group::no_buffer)
        return "Look at the application, which posts receive buffers too slowly.";
    if (names("constraint") || names("relay") || names("dropped"))
        return "Packets were filtered or had no route: look at the partitions, the routes and who sends "
               "them.";
    if (counter.group == Group::loss || counter.group == Group::congestion || counter.group == Group::wait ||
        names("discards") || names("remote_physical"))
        return "Look for congestion, or for a bad link elsewhere on the path; this cable may be sound.";
    return health::kKindAdvice[static_cast<size_t>(finding.action.empty() ? finding.kind : Kind::miswired)];
}

/// A plan's own words say what to do, past what the link was.
std::string step_text(const Finding& finding) {
    if (finding.action.empty())
        return finding.port.empty() ? finding.message : finding.port;
    const size_t start = finding.kind == Kind::down ? finding.message.find("; connect ") : std::string::npos;
    return start == std::string::npos ? finding.message : finding.message.substr(start + 2);
}

std::string steps_html(Case& page) {
    std::vector<std::pair<std::string_view, std::vector<const Finding*>>> steps;
    for (const Finding& finding : page.verdict.findings) {
        auto step =
            std::ranges::find(steps, advice_for(finding), [](const auto& each) { return each.first; });
        (step != steps.end() ? *step : steps.emplace_back(advice_for(finding), 0)).second.push_back(&finding);
    }
    constexpr size_t max_named = 4;
    std::string html;
    for (const auto& [advice, findings] : steps) {
        std::string items;
        for (const Finding* finding : std::span(findings).first(std::min(findings.size(), max_named)))
            items += fmt::format("<li><a href=\"#finding-{}\">{}</a>",
                                 std::min<size_t>(finding - page.verdict.findings.data(), kMaxInFull),
                                 html_text(page.shown(step_text(*finding))));
        if (findings.size() > max_named)
            items += fmt::format("<li>and {} more", findings.size() - max_named);
        html += fmt::format("<li>{}<ul>{}</ul>\n", advice, items);
    }
    return steps.empty() ? "<p>Nothing.</p>" : "<ol>\n" + html + "</ol>";
}

std::string scope_text(Case& page) {
    const Record& record = *page.report.record;
    const health::Verdict& verdict = page.verdict;
    const std::string host = record.moment->host.empty() ? "a host" : page.shown(record.moment->host);
    return fmt::format(
        "{} of {} at {} UTC.{}", counted(verdict.checked, record.scope.fabric ? "link" : "port"),
        record.scope.fabric ? fmt::format("the fabric, as {} saw it{},", host,
                                          record.scope.via.empty() ? "" : " from " + record.scope.via)
                            : host,
        time_text(record.moment->time),
        verdict.covered ? " Errors were compared over " + duration_text(*verdict.covered) + "." : "");
}

std::string remarks_html(const Case& page) {
    std::string html;
    for (const std::string& remark : remarks_on(page.verdict, *page.report.record))
        html += "<p>Note: " + html_text(remark) + "</p>\n";
    return html;
}

/// Nothing in a script's text may look like its end.
std::string data_text(const Figures& figures) {
    std::string safe;
    for (const char letter : store::json_object(figures))
        letter == '<' ? safe += "\\u003c" : safe += letter;
    return safe;
}

} // namespace

std::string firmware_of(const PortRecord& port) {
    return port.remote() ? port.physical->firmware : port.node->adapter->firmware;
}

std::string time_text(WallClock::time_point time) {
    return utc_text(time).substr(0, 19).replace(10, 1, " ");
}

std::string html_page(Case& page) {
    return fmt::format(
        fmt::runtime(kPageHtml), fmt::arg("style", kPageCss), fmt::arg("script", kPageJs),
        fmt::arg("severity", to_string(page.verdict.severity)),
        fmt::arg("verdict", verdict_word(page.verdict)),
        fmt::arg("summary", html_text(page.shown(page.summary))),
        fmt::arg("scope", html_text(scope_text(page))), fmt::arg("remarks", remarks_html(page)),
        fmt::arg("steps", steps_html(page)), fmt::arg("findings", findings_html(page)),
        fmt::arg("plots", plots_html(page)), fmt::arg("data", data_text(port_data(page))),
        fmt::arg("version", IBPMA_VERSION),
        fmt::arg("note", page.pseudonyms ? " Names, GUIDs and serials have been replaced." : ""));
}

} // namespace ibpma::cli::report
