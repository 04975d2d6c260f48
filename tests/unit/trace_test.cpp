// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "output/trace.hpp"

#include "host.hpp"
#include "profile.hpp"

namespace ibpma::test {
namespace {

std::vector<std::string> texts(const cli::TraceEvents& events) {
    std::vector<std::string> all;
    for (const cli::TraceEvent& event : events)
        all.push_back(event.text({}));
    return all;
}

class TraceEvents : public Host {
protected:
    TraceEvents() {
        tree.add_port("mlx5_0");
        tree.write(kCounters, {{"port_xmit_data", 1000}, {"port_xmit_wait", 0}});
        tree.write(kHwCounters, {{"packet_seq_err", 1}, {"out_of_sequence", 1}});
        before = snapshot();
    }

    std::vector<std::string> events_after(const SysfsTree::Values& values) {
        tree.write(kCounters, values);
        const Record earlier = std::exchange(before, snapshot(500ms));
        return texts(writer({earlier, before}));
    }

    Record before;
    cli::TraceWriter writer{1'767'225'599'000'000'001ns, 7};
};

TEST_F(TraceEvents, ARateStandsAtTheStartOfItsIntervalAndAgainAtTheEndOfTheRun) {
    tree.write(kHwCounters, {{"packet_seq_err", 3}, {"out_of_sequence", 2}});
    EXPECT_THAT(
        events_after({{"port_xmit_data", 1250}, {"port_xmit_wait", 4}}),
        ElementsAre(
            R"({"ph":"M","name":"thread_name","pid":7,"tid":8,"args":{"name":"mlx5_0/1"}})",
            R"({"ts":1767225600000000.001,"ph":"C","name":"mlx5_0/1 tx","pid":7,"args":{"bytes_per_second":2000}})",
            R"({"ts":1767225600000000.001,"ph":"C","name":"mlx5_0/1 wait","pid":7,"args":{"ticks_per_second":8}})",
            R"({"ts":1767225600000000.001,"ph":"C","name":"mlx5_0/1 loss","pid":7,"args":{"events_per_second":6}})"));
    EXPECT_EQ(
        texts(writer.end()).at(0),
        R"({"ts":1767225600500000.001,"ph":"C","name":"mlx5_0/1 tx","pid":7,"args":{"bytes_per_second":2000}})");
}

TEST_F(TraceEvents, AnIntervalWithNoRateHasAMarkerAndEndsTheOldValue) {
    events_after({});
    const std::vector<std::string> events = events_after({{"port_xmit_wait", UINT32_MAX}});
    EXPECT_THAT(
        events,
        testing::Contains(
            R"({"ts":1767225600500000.001,"ph":"C","name":"mlx5_0/1 wait","pid":7,"args":{"ticks_per_second":0}})"));
    EXPECT_EQ(events.back(),
              R"({"ts":1767225600500000.001,"ph":"X","name":"mlx5_0/1 has no rate for wait: saturated",)"
              R"("pid":7,"tid":8,"dur":500000.000})");

    const Record empty{before.moment};
    EXPECT_THAT(texts(writer({before, empty})),
                ElementsAre(HasSubstr(R"("bytes_per_second":0})"), HasSubstr(R"("events_per_second":0})"),
                            HasSubstr("has no rate for tx, wait, loss: the port has gone")));
}

TEST(TraceClock, TheBaseIsSubtractedAsAnInteger) {
    EXPECT_EQ(
        (cli::TraceEvent{1'767'225'600'000'000'001ns, R"({"ph":"C"})"}).text(1'767'189'312'000'000'000ns),
        R"({"ts":36288000000.001,"ph":"C"})");
    EXPECT_EQ((cli::TraceEvent{1000ns, R"({"ph":"C"})"}).text(1500ns), R"({"ts":-0.500,"ph":"C"})");
}

/// The text before the place for new events, and what else was found; or why the profile was refused.
std::string scanned(std::string_view profile) try {
    size_t offset = 0;
    const cli::ProfileLayout layout = cli::scan_profile([&](std::span<char> buffer) {
        return offset < profile.size() ? profile.copy(buffer.data(), 1, offset++) : 0;
    });
    return std::string(profile.substr(0, *layout.events_end)) + (layout.has_events ? " more " : " first ") +
           std::to_string(layout.base.count());
} catch (const std::runtime_error& error) {
    return error.what();
}

TEST(Profiles, TheListAndTheBaseAreFoundOnlyAtTheTop) {
    EXPECT_EQ(scanned("[ ]\r\n"), "[  first 0");
    EXPECT_EQ(scanned(R"([{"a":[1]},{"b":"]\"\\"}])"), R"([{"a":[1]},{"b":"]\"\\"} more 0)");
    EXPECT_EQ(scanned(R"({"traceEvents":[{"v":NaN}],"z":[],"baseTimeNanoseconds": 1767189312000000001 })"),
              R"({"traceEvents":[{"v":NaN} more 1767189312000000001)");
    EXPECT_EQ(scanned("[{\"kernel\":\"a\tb\xff\",\"v\":-Infinity}]"),
              "[{\"kernel\":\"a\tb\xff\",\"v\":-Infinity} more 0");
    const std::string decoys =
        R"({"a":"traceEvents","b":{"traceEvents":[1],"baseTimeNanoseconds":5},"traceEvents":[)";
    EXPECT_EQ(scanned(decoys + "]}"), decoys + " first 0");
}

TEST(Profiles, WhatIsNotAWholeTraceIsRefused) {
    EXPECT_EQ(scanned(" "), "it is empty");
    EXPECT_EQ(scanned("Traceback"), "it is not one JSON object or array");
    EXPECT_EQ(scanned("7"), "it is not one JSON object or array");
    EXPECT_THAT(scanned("[]\n[]"), HasSubstr("it goes on after its first JSON value"));
    EXPECT_EQ(scanned(R"({"traceEvents":[{}])"), "it is cut short, at byte 19");
    EXPECT_EQ(scanned("[}"), "it is not JSON, at byte 1");
    EXPECT_EQ(scanned(R"({"traceEvents":{}})"), "its 'traceEvents' is not a list");
    EXPECT_THAT(scanned(R"({"baseTimeNanoseconds":1.7e18,"traceEvents":[]})"),
                HasSubstr("whole nanoseconds"));
    EXPECT_EQ(scanned(std::string(2000, '[')), "it is nested over 1000 deep");
}

} // namespace
} // namespace ibpma::test
