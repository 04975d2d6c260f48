// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "output/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/words.hpp"
#include "output/text.hpp"

namespace ibpma::cli {
namespace {

using health::Finding;
using health::Kind;
using health::Severity;
using health::Verdict;

/// Cuts printable text to a number of bytes, between characters, and shows that it did.
std::string shorten(std::string text, size_t maximum) {
    if (text.size() <= maximum)
        return text;
    for (size_t width = maximum; text.size() + 3 > maximum; --width)
        text = clip(text, width);
    return text + "...";
}

std::string summary(const Verdict& verdict, size_t room) {
    const std::string checked = counted(verdict.checked, verdict.of_fabric ? "link" : "port");
    if (verdict.findings.empty())
        return fmt::format("{} of {} active{}", verdict.active, checked,
                           verdict.unmeasured == 0
                               ? ", no new errors"
                               : fmt::format("; {} had no earlier count of errors", verdict.unmeasured));
    const Finding& worst = verdict.findings.front();
    const size_t others = verdict.findings.size() - 1;
    const std::string rest = others == 0 ? "" : fmt::format(", and {} more of {}", others, checked);
    if (worst.port.empty())
        return shorten(printable(worst.message), room - rest.size()) + rest;
    const std::string_view what = worst.kind == Kind::errors  ? "has errors"
                                  : worst.kind == Kind::blind ? "cannot be judged"
                                                              : to_string(worst.kind);
    return fmt::format("{} {}{}", shorten(printable(worst.port), room - rest.size() - what.size() - 1), what,
                       rest);
}

std::string headline(std::string_view status, const Verdict& verdict) {
    constexpr size_t longest = 79; // With its newline, the line has 80 bytes.
    return fmt::format("{}: {}", status, summary(verdict, longest - status.size() - 2));
}

std::string finding_lines(const Verdict& verdict) {
    Table table({"", "", "", ""});
    for (const Finding& finding : verdict.findings)
        table.add({std::string(to_string(finding.severity)), std::string(to_string(finding.kind)),
                   finding.peer.empty() ? finding.port : finding.port + " - " + finding.peer,
                   finding.message});
    return table.text(false);
}

/// To Nagios, a vertical bar starts the performance data.
std::string without_bars(std::string text) {
    std::ranges::replace(text, '|', '!');
    return text;
}

} // namespace

std::string verdict_text(const Verdict& verdict) {
    constexpr std::array<std::string_view, 4> words{"OK", "WARN", "UNKNOWN", "FAIL"};
    return headline(words[static_cast<size_t>(verdict.severity)], verdict) + "\n" + finding_lines(verdict);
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
