// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Narrow counters keep counting, by the clear policy and the background poll.
#include <gmock/gmock.h>

#include "support/process.hpp"
#include "vm/hw_counters.hpp"

namespace ibpma::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;

constexpr std::uint64_t kMax32 = 0xffff'ffff;
constexpr std::uint64_t kClearedTogether = 0xf << IBPMA_XMIT_DATA;
constexpr std::uint64_t kPastHalf = 3'000'000'000;

std::uint64_t hardware(const SimPort& port, const std::string& name) {
    return std::stoull(read_file(port.sysfs() / "counters" / name));
}

TEST(Clearing, TrafficPasses32BitsWithNobodyReading) {
    const SimDevice late("sim1", "mthca");
    const Module module("clear=traffic");
    const SimDevice early("sim0", "basic");
    for (const SimPort& port : {early.port(), late.port()}) {
        for (int round = 0; round < 4; ++round) {
            port.advance({{"port_rcv_data", kPastHalf}, {"port_xmit_packets", 10}, {"symbol_error", 10000}});
            ASSERT_TRUE(eventually([&] { return hardware(port, "port_rcv_data") == 0; }));
            // Traffic must not grow back before the poll has read back.
            EXPECT_EQ(fresh_file(port, "pma_losses"), 0);
        }
        EXPECT_THAT(by_sysfs(port), IsSupersetOf(Counts{{"port_rcv_data", 4 * kPastHalf},
                                                        {"port_xmit_packets", 40},
                                                        {"symbol_error", 40000},
                                                        {"pma_lossy", kClearedTogether},
                                                        {"pma_clears", 4},
                                                        {"pma_resets", 0}}));
        EXPECT_EQ(port.sets(), 4);
        EXPECT_EQ(hardware(port, "port_xmit_packets"), 0);
        EXPECT_EQ(hardware(port, "symbol_error"), 40000);
    }
}

TEST(Clearing, ARunningCounterIsNeverOverCounted) {
    const Module module("clear=traffic");
    const SimDevice device("sim0", "basic", {{"rate", 400}, {"pma_delay_us", 97}});
    const SimPort port = device.port();
    port.run({{"port_rcv_data", 12'500'000'000}});
    std::uint64_t last = 0;
    EXPECT_TRUE(eventually([&] {
        const std::uint64_t total = by_netlink(port).at("port_rcv_data");
        EXPECT_GE(total, last);
        EXPECT_LE(total, port.truth("port_rcv_data"));
        last = total;
        return total > 3 * kMax32;
    }));
    EXPECT_EQ(by_netlink(port).at("pma_resets"), 0);
}

TEST(Clearing, ClearAllWidensWaitAndEveryError) {
    const Module module("clear=all");
    const SimDevice device("sim0", "extended", {{"caps", 0x9200}});
    const Counts step{{"symbol_error", 60001},
                      {"link_error_recovery", 201},
                      {"link_downed", 202},
                      {"port_rcv_errors", 60002},
                      {"port_rcv_remote_physical_errors", 60003},
                      {"port_rcv_switch_relay_errors", 60004},
                      {"port_xmit_discards", 60005},
                      {"port_xmit_constraint_errors", 203},
                      {"port_rcv_constraint_errors", 204},
                      {"local_link_integrity_errors", 13},
                      {"excessive_buffer_overrun_errors", 14},
                      {"VL15_dropped", 60006},
                      {"QP1_dropped", 60007},
                      {"port_xmit_wait", kPastHalf},
                      {"port_rcv_data", kPastHalf}};
    Counts expected{{"pma_lossy", (1 << IBPMA_XMIT_DATA) - 1}, {"pma_losses", 0}, {"pma_resets", 0}};
    for (int round = 0; round < 3; ++round) {
        device.port().advance(step);
        for (const auto& [name, amount] : step)
            expected[name] += amount;
        EXPECT_THAT(by_netlink(device.port()), IsSupersetOf(expected));
    }
    EXPECT_EQ(hardware(device.port(), "port_rcv_data"), 3 * kPastHalf);
}

TEST(Clearing, ClearAllTakesOnlyWhatIsPastHalfway) {
    const Module module("clear=all");
    const SimDevice device("sim0", "mlx5");
    const SimPort port = device.port();
    port.advance({{"port_xmit_wait", kPastHalf}, {"link_downed", 127}});
    ASSERT_TRUE(eventually([&] { return hardware(port, "port_xmit_wait") == 0; }));
    EXPECT_EQ(hardware(port, "link_downed"), 127);
}

TEST(Clearing, ByDefaultTrafficSticksAndSaysSo) {
    const Module module;
    const SimDevice device("sim0", "basic");
    device.port().advance({{"port_rcv_data", 50'000'000'000}});
    EXPECT_THAT(by_netlink(device.port()),
                IsSupersetOf(Counts{{"port_rcv_data", kMax32}, {"pma_saturated", mask({IBPMA_RCV_DATA})}}));
    EXPECT_EQ(device.port().sets(), 0);
}

TEST(Clearing, ACounterFoundStuckCountsAgainAsALowerBound) {
    const SimDevice device("sim0", "basic");
    const SimPort port = device.port();
    port.advance({{"port_rcv_data", 50'000'000'000}});
    const Module module("clear=traffic");
    EXPECT_EQ(fresh_file(port, "port_rcv_data"), kMax32);
    port.advance({{"port_rcv_data", 5}});
    EXPECT_THAT(by_sysfs(port), IsSupersetOf(Counts{{"port_rcv_data", kMax32 + 5},
                                                    {"pma_saturated", 0},
                                                    {"pma_lossy", kClearedTogether},
                                                    {"pma_losses", 1}}));
}

TEST(Clearing, AClearThatDoesNothingIsTriedThreeTimesAndNeverCountedTwice) {
    const Module module("clear=traffic");
    for (const auto& [fault, errors] : Counts{{"ignored", 0}, {"unsupported", 3}, {"failure", 3}}) {
        const KernelLog log;
        const SimDevice device("sim0", "basic", {{"rate", 200}});
        const SimPort port = device.port();
        port.fault("set=" + fault);
        port.advance({{"port_rcv_data", kPastHalf}});
        ASSERT_TRUE(eventually([&] { return port.sets() == 3; })) << fault;

        EXPECT_THAT(by_netlink(port),
                    IsSupersetOf(Counts{{"port_rcv_data", kPastHalf},
                                        {"pma_query_errors", errors},
                                        {"pma_lossy", kClearedTogether & ~mask({IBPMA_RCV_DATA})}}));
        port.advance({{"port_rcv_data", kPastHalf}, {"port_xmit_data", kPastHalf}});
        EXPECT_THAT(by_sysfs(port), IsSupersetOf(Counts{{"port_rcv_data", kMax32},
                                                        {"pma_saturated", mask({IBPMA_RCV_DATA})}}));
        EXPECT_EQ(port.sets(), 3) << fault;
        EXPECT_THAT(log.take(), ElementsAre(HasSubstr("sim0/1: PortCounters ignores a clear")));
    }
}

TEST(Clearing, AClearThatWorksDespiteItsStatusIsNoOutsideReset) {
    const Module module("clear=traffic");
    const SimDevice device("sim0", "basic");
    device.port().fault("set=false_alarm");
    for (std::uint64_t round = 1; round <= 5; ++round) {
        device.port().advance({{"port_rcv_data", kPastHalf}});
        EXPECT_THAT(by_netlink(device.port()),
                    IsSupersetOf(Counts{{"port_rcv_data", round * kPastHalf}, {"pma_resets", 0}}));
    }
}

TEST(Clearing, ThePollFollowsTheLinkRate) {
    const Module module("clear=traffic");
    const SimDevice slow("sim0", "basic", {{"rate", 10}}), fast("sim1", "basic", {{"rate", 10}});
    fast.set("rate", 400);
    // 43 ms against 1 s. Polls at one rate would stay level.
    EXPECT_TRUE(eventually([&] { return fast.port().gets() > slow.port().gets() + 10; }));
}

} // namespace
} // namespace ibpma::test
