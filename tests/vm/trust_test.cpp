// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The five pma_* entries: saturation, outside resets and failing queries.
#include <gmock/gmock.h>

#include "support/process.hpp"
#include "vm/hw_counters.hpp"

namespace ibpma::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;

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
                                                      {"pma_lossy", stuck},
                                                      {"link_downed", 256}}));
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
                                                    {"pma_lossy", 0}}));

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

TEST(Trust, WhatCannotBeReadAtFirstIsAbsentAndNotAskedAgain) {
    const Module module;
    const SimDevice device("sim0", "mlx5", {{"plugged", 0}, {"driver_counters", 0}});
    const SimPort port = device.port();
    port.fault("basic=failure");
    const KernelLog log;
    device.plug();

    EXPECT_EQ(names_of(by_sysfs(port)), kMarks + kTraffic + kUnicast + kMulticast);
    EXPECT_THAT(by_netlink(port), IsSupersetOf(Counts{{"pma_query_errors", 3}, {"pma_stale", 0}}));
    EXPECT_THAT(log.take(), ElementsAre(HasSubstr("sim0/1: PortCounters cannot be read")));
}

TEST(Trust, APortWithADeadPmaStaysAsStockBesideOneThatWorks) {
    const Module module;
    for (const std::uint64_t own : {0, 2}) {
        const SimDevice device("sim0", "extended", {{"plugged", 0}, {"ports", 2}, {"driver_counters", own}});
        device.port(1).fault("info=failure");
        device.plug();

        EXPECT_EQ(files_in(device.port(1).sysfs()).count("hw_counters"), own != 0);
        EXPECT_EQ(by_sysfs(device.port(1)).size(), own);
        EXPECT_EQ(by_netlink(device.port(2)).count("port_rcv_data"), 1);
    }
}

TEST(Trust, APmaWithoutClassPortInfoHasTheBasicCounters) {
    const Module module;
    for (const std::string fault : {"unsupported", "silent"}) {
        const SimDevice device("sim0", "mthca", {{"plugged", 0}});
        device.port().fault("info=" + fault);
        const KernelLog log;
        device.plug();
        EXPECT_EQ(names_of(by_netlink(device.port())), kMarks + kTraffic + kErrors);
        EXPECT_THAT(log.take(), IsEmpty());
    }
}

} // namespace
} // namespace ibpma::test
