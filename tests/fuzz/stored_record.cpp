// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// An earlier reading, judged against itself and stored again.
#include <cstdlib>

#include "health/check.hpp"
#include "output/verdict.hpp"
#include "store/checker.hpp"
#include "store/json.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
    using namespace ibpma;
    // A fuzzer would be slow to find the keys by itself, so an input may also be the inside of a port.
    const std::string text(data, size);
    const std::string start =
        R"({"version":1,"time":"2026-01-31T12:00:00.005Z","ports":[{"port":1,"counters":{},)";
    Record earlier;
    try {
        earlier = store::parse_record(text.starts_with(' ') ? text : start + text + "}]}");
    } catch (const Error&) {
        return 0;
    }
    Record now = earlier;
    now.moment.edit().time += std::chrono::seconds(1);
    now.stamp(now.moment);
    if (now.ports.size() > 1)
        now.ports.pop_back();
    if (cli::verdict_text(store::Checker().judge(std::array<const Record*, 2>{&earlier, &now}, {}))
            .find('\n') >= 80)
        std::abort();
    // The first time, bytes that are not UTF-8 are replaced.
    const Record again = store::parse_record(store::json_text(Report(earlier)));
    if (store::parse_record(store::json_text(Report(again))) != again)
        std::abort();
    return 0;
}
