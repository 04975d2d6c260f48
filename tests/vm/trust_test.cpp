// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The pma_* entries: saturation, outside resets and failing queries.
#include <gmock/gmock.h>

#include <optional>

#include "support/process.hpp"
#include "vm/hw_counters.hpp"

namespace ibpma::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Pair;

constexpr std::uint64_t kErrorsAndWait = 0x1fff;
constexpr std::uint64_t kTrafficMask = 0xff << IBPMA_XMIT_DATA;

TEST(Trust, SaturatedIsNowAndLossyIsEver) {
    const Module module;
    const SimDevice device("sim0", "mlx5");
    const SimPort port = device.port();
    port.advance({{"port_xmit_wait", 1ULL << 40},
                  {"port_xmit_discards", 65535},
                  {"link_downed", 256},
                  {"excessive_buffer_overrun_errors", 99},
                  {"symbol_error", 65534},
                  {"port_rcv_data", 0xffff'ffff}});
    const std::uint64_t stuck =
        mask({IBPMA_XMIT_WAIT, IBPMA_XMIT_DISCARDS, IBPMA_LINK_DOWNED, IBPMA_EXCESSIVE_BUFFER_OVERRUNS});
    EXPECT_THAT(by_netlink(port),
                IsSupersetOf(Counts{{"pma_saturated", stuck}, {"pma_lossy", stuck}, {"link_downed", 255}}));

    port.set_reading({{"link_downed", 1}});
    EXPECT_THAT(by_netlink(port), IsSupersetOf(Counts{{"pma_saturated", stuck & ~mask({IBPMA_LINK_DOWNED})},
                                                      {"link_downed", 256}}));
    EXPECT_EQ(by_netlink(port).at("pma_lossy") & stuck, stuck);
}

TEST(Trust, ASecondLossShowsThoughLossyIsAlreadySet) {
    const Module module("clear=traffic");
    const SimDevice device("sim0", "basic", {{"verbs", 0}});
    const SimPort port = device.port();
    const auto marks_after = [&](std::uint64_t words) {
        port.advance({{"port_rcv_data", words}});
        const Counts counts = by_netlink(port);
        return std::pair(counts.at("pma_lossy"), counts.at("pma_losses"));
    };
    EXPECT_THAT(marks_after(kWords), Pair(0xf << IBPMA_XMIT_DATA, 1));
    EXPECT_THAT(marks_after(3'000'000'000), Pair(0xf << IBPMA_XMIT_DATA, 1));
    EXPECT_THAT(marks_after(kWords), Pair(0xf << IBPMA_XMIT_DATA, 2));
}

TEST(Trust, ValuesStartAtTheHardwaresAndSurvivePerfqueryResets) {
    const SimDevice device("sim0", "extended");
    const SimPort port = device.port();
    port.advance({{"port_rcv_data", 50'000'000'000}, {"symbol_error", 100}, {"link_downed", 3}});
    const Module module;

    output_of("perfquery -C sim0 -P 1 -R && perfquery -C sim0 -P 1 -R -x");
    EXPECT_EQ(read_file(port.sysfs() / "counters/port_rcv_data"), "0\n");
    port.advance({{"port_rcv_data", 7}, {"symbol_error", 1}});
    EXPECT_THAT(by_sysfs(port), IsSupersetOf(Counts{{"port_rcv_data", 50'000'000'007},
                                                    {"symbol_error", 101},
                                                    {"link_downed", 3},
                                                    {"pma_resets", 1},
                                                    {"pma_losses", 1},
                                                    {"pma_lossy", kErrorsAndWait | kTrafficMask}}));

    // A partial reset must not make the others count twice.
    port.advance({{"link_downed", 2}});
    output_of("perfquery -C sim0 -P 1 -R " + std::to_string(port.lid()) + " 1 0x0001");
    EXPECT_THAT(by_sysfs(port), IsSupersetOf(Counts{{"port_rcv_data", 50'000'000'007},
                                                    {"symbol_error", 101},
                                                    {"link_downed", 5},
                                                    {"pma_resets", 2}}));
}

TEST(Trust, EachAttributeFailsOnItsOwnAndRecovers) {
    const Module module;
    for (const std::string fault : {"failure", "errno", "silent", "busy", "unsupported"}) {
        for (const bool wide : {false, true}) {
            SCOPED_TRACE(fault + (wide ? " of extended" : " of basic"));
            const std::string request = wide ? "extended=" : "basic=";
            const SimDevice device("sim0", "mlx5", {{"verbs", 0}});
            const SimPort port = device.port();
            port.advance({{"port_rcv_data", 1}, {"symbol_error", 1}});
            by_netlink(port);

            port.fault(request + fault);
            port.advance({{"port_rcv_data", 1}, {"symbol_error", 1}});
            EXPECT_THAT(by_netlink(port),
                        IsSupersetOf(Counts{{"port_rcv_data", wide ? 1 : 2},
                                            {"symbol_error", wide ? 2 : 1},
                                            {"pma_stale", wide ? kTrafficMask : kErrorsAndWait},
                                            {"pma_query_errors", 1}}));
            port.fault(request + "none");
            ASSERT_TRUE(eventually([&] { return by_netlink(port).at("pma_stale") == 0; }));
            EXPECT_THAT(
                by_netlink(port),
                IsSupersetOf(Counts{
                    {"port_rcv_data", 2}, {"symbol_error", 2}, {"pma_resets", 0}, {"pma_query_errors", 1}}));
        }
    }
}

TEST(Trust, AFailingPmaFailsNoReadBacksOffAndIsLoggedOnce) {
    const Module module;
    const SimDevice device("sim0", "full");
    const SimPort port = device.port();
    const KernelLog log;
    const std::uint64_t gets = port.gets();
    port.fault("extended=failure");

    // Without back-off, four reads would be enough.
    int reads = 0;
    ASSERT_TRUE(eventually([&] { return ++reads, by_netlink(port).at("pma_query_errors") >= 4; }));
    EXPECT_GT(reads, 4);
    write_file(port.sysfs() / "hw_counters/lifespan", "10000");
    const Counts files = by_sysfs(port);
    EXPECT_EQ(files.at("pma_stale"), (1 << 22) - 1);
    EXPECT_EQ(cached_file(port, "pma_query_errors"), port.gets() - gets);
    EXPECT_THAT(log.take(),
                ElementsAre("sim0/1: PortCountersExtended query failed; see pma_stale and pma_query_errors"));
}

TEST(Trust, WhatCannotBeReadAtFirstIsAbsentUntilItAnswers) {
    const Module module;
    const SimDevice device("sim0", "mlx5_core", {{"plugged", 0}, {"driver_counters", 0}});
    const SimPort port = device.port();
    port.fault("basic=failure");
    port.advance({{"symbol_error", 70000}});
    const KernelLog log;
    device.plug();

    const Names without_errors = kMlx5Marks + Names{"pma_unprobed"} + kTraffic + kUnicast + kMulticast;
    EXPECT_EQ(names_of(by_sysfs(port)), without_errors);
    EXPECT_EQ(names_of(by_netlink(port)), without_errors);
    EXPECT_THAT(by_netlink(port), IsSupersetOf(Counts{{"pma_unprobed", kErrorsAndWait}, {"pma_stale", 0}}));

    // Nobody asks for this probe.
    port.fault("basic=none");
    ASSERT_TRUE(eventually([&] { return cached_file(port, "pma_unprobed") == 0; }));
    const Counts files = by_sysfs(port);
    EXPECT_EQ(names_of(files), without_errors + kErrors + kWait);
    EXPECT_THAT(files, IsSupersetOf(Counts{{"symbol_error", 70000}, {"pma_unprobed", 0}, {"pma_lossy", 0}}));
    EXPECT_EQ(by_netlink(port), files);
    EXPECT_THAT(log.take(), ElementsAre(HasSubstr("sim0/1: PortCounters cannot be read")));
}

TEST(Trust, ADeadPmaShowsOneEntryAndIsWidenedOnceItAnswers) {
    for (const bool late : {false, true}) {
        std::optional<Module> module;
        if (!late)
            module.emplace("clear=traffic");
        const SimDevice device("sim0", "basic", {{"plugged", 0}, {"ports", 2}, {"driver_counters", 1}});
        const SimPort dead = device.port(1);
        dead.fault("info=failure");
        device.plug();
        if (late)
            module.emplace("clear=traffic");
        EXPECT_EQ(by_sysfs(dead), (Counts{{"driver_000", 0}, {"pma_unprobed", (1 << 22) - 1}}));
        EXPECT_EQ(names_of(by_sysfs(device.port(2))),
                  kClearingMarks + kTraffic + kErrors + kWait + Names{"driver_000"});

        dead.fault("info=none");
        Module::reprobe();
        ASSERT_TRUE(eventually([&] { return cached_file(dead, "pma_unprobed") == 0; }));
        EXPECT_EQ(names_of(by_sysfs(dead)), names_of(by_sysfs(device.port(2))) + Names{"pma_unprobed"});
        dead.advance({{"port_rcv_data", 3'000'000'000}});
        EXPECT_TRUE(eventually([&] { return dead.sets() == 1; }));
        EXPECT_EQ(fresh_file(dead, "port_rcv_data"), 3'000'000'000);
    }
}

TEST(Trust, APmaWithoutClassPortInfoHasTheBasicCounters) {
    const Module module;
    for (const std::string fault : {"unsupported", "silent"}) {
        const SimDevice device("sim0", "mthca", {{"plugged", 0}});
        device.port().fault("info=" + fault);
        const KernelLog log;
        device.plug();
        EXPECT_EQ(names_of(by_netlink(device.port())), kClearingMarks + kTraffic + kErrors);
        EXPECT_THAT(log.take(), IsEmpty());
    }
}

} // namespace
} // namespace ibpma::test
