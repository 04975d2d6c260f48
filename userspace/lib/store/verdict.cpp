// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Reads back the verdict that `check --json` printed beside its record.
#include <algorithm>

#include "store/json.hpp"
#include "store/slots.hpp"

namespace ibpma::store {

std::optional<StoredVerdict> parse_verdict(std::string_view json) {
    using health::Finding;
    StoredVerdict stored;
    health::Verdict& verdict = stored.verdict;
    std::optional<health::Severity> severity;
    std::optional<double> covered;
    Finding finding{health::Kind::blind, health::Severity::unknown};
    Slot findings =
        list("findings",
             object(kAny,
                    {choice<health::Kind>("kind", finding.kind, health::kKindNames),
                     choice<health::Severity>("severity", finding.severity, health::kSeverityNames),
                     text("port", finding.port), text("peer", finding.peer), text("counter", finding.counter),
                     text("message", finding.message), text("action", finding.action),
                     text("from", finding.from), text("to", finding.to)},
                    [&](Text) {
                        verdict.findings.push_back(
                            std::exchange(finding, {health::Kind::blind, health::Severity::unknown}));
                    }));
    JsonInput(io::text_input(json))
        .read({object(kAny, {choice<health::Severity>("verdict", severity, health::kSeverityNames),
                             text("summary", stored.summary), number<size_t>("checked", verdict.checked),
                             number<size_t>("active", verdict.active), real("covered_seconds", covered),
                             std::move(findings)})});
    // Before there was a summary, ok needed no evidence.
    if (!severity || !stored.summary)
        return std::nullopt;
    verdict.severity = *severity;
    if (covered)
        verdict.covered = round<health::Time>(std::chrono::duration<double>(std::clamp(*covered, 0.0, 1e9)));
    return stored;
}

} // namespace ibpma::store
