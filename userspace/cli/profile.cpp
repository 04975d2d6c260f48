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
    const auto take_time = [&](std::string_view digits) {
        layout.latest = std::max(layout.latest, decltype(layout.latest)(parse_real(digits).value_or(0)));
        return true;
    };
    const auto take_process = [&](std::string_view digits) {
        layout.has_our_tracks =
            layout.has_our_tracks || parse_digits(digits).value_or(0) / kBeyondProcessIds == 1;
        return true;
    };
    const auto any = [](std::string_view /*text*/) { return true; };
    const std::vector<store::Slot> events{
        {store::kAny,
         Type::object,
         "",
         {},
         {{"ts", Type::number, "a time", take_time},
          {"ts", Type::text, "a time", take_time},
          {"ph", Type::text, "text",
           [&](std::string_view /*phase*/) { return layout.is_surely_trace = true; }},
          {"pid", Type::number, "an id", take_process},
          {"pid", Type::text, "an id", any}}},
        {store::kAny, Type::list, ""},
        {store::kAny, Type::number, "", any},
        {store::kAny, Type::text, "", any},
        {store::kAny, Type::flag, "", any}};
    const std::string_view a_time = "a time in whole nanoseconds";
    json.read(
        {{store::kAny, Type::list, "one JSON object or array", end_events, events},
         {store::kAny,
          Type::object,
          "",
          {},
          {{"traceEvents", Type::list, "a list",
            [&](std::string_view key) { return layout.is_surely_trace = end_events(key); }, events},
           {"host_name", Type::text, "text", [&](std::string_view name) { return layout.host = name, true; }},
           {"baseTimeNanoseconds", Type::number, a_time, take_base},
           {"baseTimeNanoseconds", Type::text, a_time, take_base}}}});
    return layout;
}

} // namespace ibpma::cli
