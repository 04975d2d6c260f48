// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// An earlier reading, judged against itself.
#include <cstdlib>

#include "health/check.hpp"
#include "json/json.hpp"
#include "output/verdict.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) try {
    using namespace ibpma;
    // A fuzzer would be slow to find the keys by itself, so an input may also be the inside of the ports'
    // list.
    const std::string text(data, size);
    const bool whole = text.starts_with(' ');
    StoredRecord stored = parse_record(
        whole ? text
              : R"({"version":1,"time":"2026-01-31T12:00:00.005Z","ports":[{"port":1,"counters":{},)" + text +
                    "}]}");
    Record now = stored.record;
    now.time += std::chrono::seconds(1);
    if (!now.ports.empty())
        now.ports.pop_back();
    stored.align(now, {"boot"});
    const std::string verdict = cli::verdict_text(health::judge({&stored.record, 1}, now, {}));
    if (verdict.find('\n') >= 80 ||
        parse_record(json_text(Report(now))).record.ports.size() != now.ports.size())
        std::abort();
    return 0;
} catch (const ibpma::Error&) {
    return 0;
}
