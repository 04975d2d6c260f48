// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "profile.hpp"

#include <stdexcept>

#include "model/words.hpp"
#include "store/json_input.hpp"

namespace ibpma::cli {

ProfileLayout scan_profile(const io::Input& profile) {
    using Type = store::Slot::Type;
    ProfileLayout layout;
    store::JsonInput json(profile);
    const auto end_events = [&](std::string_view /*key*/) {
        layout.events_end = json.list_end();
        layout.has_events = !json.list_is_empty();
        return true;
    };
    const auto take_base = [&](std::string_view digits) {
        layout.base = std::chrono::nanoseconds(parse_digits(digits).value_or(0));
        return parse_digits(digits).value_or(UINT64_MAX) <= INT64_MAX;
    };
    const std::string_view a_time = "a time in whole nanoseconds";
    json.read({{store::kAny, Type::list, "one JSON object or array", end_events},
               {store::kAny,
                Type::object,
                "",
                {},
                {{"traceEvents", Type::list, "a list", end_events},
                 {"baseTimeNanoseconds", Type::number, a_time, take_base},
                 {"baseTimeNanoseconds", Type::text, a_time, take_base}}}});
    if (!layout.events_end)
        throw std::runtime_error("it has no traceEvents list, so it is not a Chrome trace");
    return layout;
}

} // namespace ibpma::cli
