// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// mlx5's wait and errors from PPCNT group 0x21, with each kind of firmware. The simulator
// warns, and so fails the guest, of any register access but a plain read.
#include <gmock/gmock.h>

#include "support/process.hpp"
#include "vm/hw_counters.hpp"

namespace ibpma::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;

constexpr std::uint64_t kTicks = 5'000'000'000;
constexpr std::uint64_t kStuck = 0xffff'ffff;

std::uint64_t queries_of_a_snapshot(const SimPort& port) {
    const std::uint64_t before = port.gets();
    by_netlink(port);
    return port.gets() - before;
}

TEST(WideGroup, GivesWaitAndEveryErrorIn64BitsWithoutASet) {
    const Module module;
    const KernelLog log;
    const SimDevice device("mlx5_0", "mlx5_ib");
    const SimPort port = device.port();
    EXPECT_EQ(by_netlink(port).at("pma_error_source"), IBPMA_SOURCE_UNTESTED);
    port.advance({{"link_downed", 200}});
    EXPECT_EQ(by_netlink(port).at("pma_error_source"), IBPMA_SOURCE_AGREES);

    Counts expected;
    for (const std::string& name : kErrors + kWait)
        expected.emplace(name, 0x0102'0304'0506'0700 + expected.size());
    expected["port_xmit_wait"] = 0x0102'0304'0506; // No link could wait for all of that at once.
    port.advance(expected);
    expected["link_downed"] += 200;
    expected.insert({{"pma_error_source", IBPMA_SOURCE_PROVEN}, {"pma_lossy", 0}, {"pma_losses", 0}});
    EXPECT_THAT(by_netlink(port), IsSupersetOf(expected));
    EXPECT_THAT(by_sysfs(port), IsSupersetOf(expected));
    EXPECT_EQ(
        output_of("cd " + port.sysfs().string() + "/counters; cat port_xmit_wait symbol_error link_downed"),
        "4294967295\n65535\n255\n");
    EXPECT_EQ(port.sets(), 0);
    EXPECT_THAT(log.take(), IsEmpty());
}

TEST(WideGroup, EachPortOfAFunctionHasItsOwn) {
    const Module module;
    const SimDevice device("sim0", "mlx5_core", {{"ports", 2}, {"verbs", 0}});
    device.port(2).advance({{"symbol_error", 70000}});
    EXPECT_EQ(by_netlink(device.port(1)).at("symbol_error"), 0);
    EXPECT_EQ(by_netlink(device.port(2)).at("symbol_error"), 70000);
}

TEST(WideGroup, RecoversWhatStuckBeforeTheModuleCameAndPinsNoDriver) {
    const SimDevice device("mlx5_0", "mlx5_ib");
    device.port().advance({{"port_xmit_wait", kTicks}, {"symbol_error", 9}});
    const std::string users = read_file("/sys/module/ibpma_sim/refcnt");
    const Module module;
    EXPECT_THAT(by_sysfs(device.port()),
                IsSupersetOf(Counts{{"port_xmit_wait", kTicks}, {"symbol_error", 9}, {"pma_lossy", 0}}));
    EXPECT_EQ(read_file("/sys/module/ibpma_sim/refcnt"), users);
}

TEST(WideGroup, ASnapshotCostsTwoQueriesOrThreeWhileWaitOrAnErrorMovesOrIsStuck) {
    const Module module;
    const SimDevice device("mlx5_0", "mlx5_ib");
    const SimPort port = device.port();
    port.advance({{"port_rcv_data", kWords}});
    EXPECT_EQ(queries_of_a_snapshot(port), 2);
    port.advance({{"symbol_error", 1}});
    EXPECT_EQ(queries_of_a_snapshot(port), 3);
    EXPECT_EQ(queries_of_a_snapshot(port), 2);
    port.advance({{"port_xmit_wait", kTicks}});
    EXPECT_EQ(queries_of_a_snapshot(port), 3);
    EXPECT_EQ(queries_of_a_snapshot(port), 3);
}

TEST(WideGroup, ADeadFieldHidesNoErrorAndLeavesWaitIn64Bits) {
    const Module module;
    const SimDevice device("mlx5_0", "mlx5_ib", {{"dead_fields", mask({IBPMA_LINK_DOWNED})}});
    const SimPort port = device.port();
    port.advance({{"port_xmit_wait", kTicks}});
    output_of(IBPMA_PROGRAM " --json --timeout 60s >/run/before.json");

    port.advance({{"link_downed", 3}, {"port_xmit_wait", kTicks}});
    EXPECT_THAT(by_netlink(port), IsSupersetOf(Counts{{"link_downed", 3},
                                                      {"port_xmit_wait", 2 * kTicks},
                                                      {"pma_lossy", 0},
                                                      {"pma_error_source", IBPMA_SOURCE_DISAGREES}}));
    EXPECT_THAT(run(IBPMA_PROGRAM " check --since /run/before.json --timeout 60s").out,
                testing::AllOf(testing::StartsWith("FAIL"), HasSubstr("link_downed")));
}

TEST(WideGroup, WaitThatAManagerClearsAndThatGrowsBackIsExact) {
    const Module module;
    const SimDevice device("mlx5_0", "mlx5_ib");
    const SimPort port = device.port();
    port.advance({{"port_xmit_wait", 5}});
    by_netlink(port);
    for (const std::uint64_t regrowth : {100, 200, 300}) {
        port.advance({{"port_xmit_wait", 2 * kTicks + regrowth}});
        port.set_narrow_reading({{"port_xmit_wait", regrowth}});
        EXPECT_THAT(by_netlink(port), IsSupersetOf(Counts{{"port_xmit_wait", port.truth("port_xmit_wait")},
                                                          {"pma_lossy", 0},
                                                          {"pma_error_source", IBPMA_SOURCE_PROVEN}}));
    }
}

TEST(WideGroup, TotalsSurvivePerfqueryWhetherOrNotItClearsTheGroup) {
    const Module module;
    for (const std::uint64_t clears_group : {0, 1}) {
        SCOPED_TRACE(clears_group);
        const SimDevice device("sim0", "mlx5_core", {{"shared_widths", clears_group}});
        const SimPort port = device.port();
        port.advance({{"port_xmit_wait", kTicks}, {"symbol_error", 100}});
        by_netlink(port);

        // These 20 are lost only if the reset reaches the group.
        port.advance({{"symbol_error", 20}});
        output_of("perfquery -C sim0 -P 1 -R");
        port.advance({{"port_xmit_wait", 7}, {"symbol_error", 1}, {"link_downed", 2}});
        const std::uint64_t symbols = clears_group != 0 ? 101 : 121;
        const std::uint64_t seen_to_count = mask({IBPMA_XMIT_WAIT, IBPMA_SYMBOL_ERROR});
        const Counts after = by_netlink(port);
        EXPECT_THAT(after, IsSupersetOf(Counts{{"port_xmit_wait", kTicks + 7},
                                               {"symbol_error", symbols},
                                               {"link_downed", 2},
                                               {"pma_resets", clears_group}}));
        EXPECT_EQ(after.at("pma_lossy") & seen_to_count, clears_group * seen_to_count);
        port.advance({{"symbol_error", 70000}});
        EXPECT_THAT(by_netlink(port), IsSupersetOf(Counts{{"symbol_error", symbols + 70000},
                                                          {"pma_saturated", 0},
                                                          {"pma_error_source", IBPMA_SOURCE_PROVEN}}));
    }
}

TEST(WideGroup, ARefusedRegisterIsAskedForQuietlyAndRarelyUntilReprobe) {
    const Module module;
    for (const Firmware firmware : {kRefusing, kNoPcam}) {
        const SimDevice device("mlx5_0", "mlx5_ib", {{"firmware", firmware}});
        const SimPort port = device.port();
        port.advance({{"port_xmit_wait", kTicks}});
        ASSERT_TRUE(eventually([&] { return by_netlink(port).at("pma_query_errors") == 2; }));
        // The third and last try is a minute away.
        device.set("firmware", kWide);
        EXPECT_EQ(queries_of_a_snapshot(port), 2);
        EXPECT_EQ(device.logged_refusals(), 0);

        Module::reprobe();
        EXPECT_TRUE(
            eventually([&] { return by_netlink(port).at("pma_error_source") == IBPMA_SOURCE_PROVEN; }));
    }
}

struct BadFirmware {
    std::string name;
    Firmware firmware;
    ibpma_error_source source;
    std::string logged;
};

void PrintTo(const BadFirmware& bad, std::ostream* out) {
    *out << bad.name;
}

class Firmwares : public testing::TestWithParam<BadFirmware> {};

TEST_P(Firmwares, LeaveNarrowValuesMarkedAndOneLineInTheLog) {
    const Module module;
    for (const bool counted_before : {false, true}) {
        SCOPED_TRACE(counted_before);
        const KernelLog log;
        const SimDevice device("mlx5_0", "mlx5_ib", {{"firmware", GetParam().firmware}, {"plugged", 0}});
        const SimPort port = device.port();
        if (!counted_before)
            device.plug();
        port.advance({{"port_xmit_wait", kTicks}, {"symbol_error", 9}, {"port_rcv_packets", 1000}});
        if (counted_before)
            device.plug();

        // Counts in fields that their narrow counters lack might be errors that were cleared.
        const std::uint64_t lossy = by_netlink(port).at("pma_lossy");
        EXPECT_EQ(GetParam().firmware == kMisplaced ? lossy & mask({IBPMA_XMIT_WAIT}) : lossy,
                  mask({IBPMA_XMIT_WAIT}));
        for (std::uint64_t symbols = 9; symbols < 12; ++symbols, port.advance({{"symbol_error", 1}}))
            EXPECT_THAT(by_netlink(port), IsSupersetOf(Counts{{"port_xmit_wait", kStuck},
                                                              {"symbol_error", symbols},
                                                              {"link_downed", 0},
                                                              {"pma_saturated", mask({IBPMA_XMIT_WAIT})},
                                                              {"pma_lossy", lossy},
                                                              {"pma_stale", 0},
                                                              {"pma_error_source", GetParam().source}}));
        EXPECT_THAT(log.take(),
                    ElementsAre(HasSubstr("mlx5_0/1: the 64-bit error group " + GetParam().logged)));
    }
}

TEST_P(Firmwares, LeaveClearAllToWidenTheNarrowCounters) {
    const Module module("clear=all");
    const SimDevice device("mlx5_0", "mlx5_ib", {{"firmware", GetParam().firmware}});
    const SimPort port = device.port();
    port.advance({{"port_xmit_wait", kTicks}});
    ASSERT_TRUE(eventually([&] { return port.sets() == 1; }));
    EXPECT_EQ(by_netlink(port).at("port_xmit_wait"), kStuck);
    port.advance({{"port_xmit_wait", 3'000'000'000}});
    ASSERT_TRUE(eventually([&] { return port.sets() == 2; }));
    EXPECT_THAT(by_netlink(port),
                IsSupersetOf(Counts{{"port_xmit_wait", kStuck + 3'000'000'000}, {"pma_saturated", 0}}));
}

INSTANTIATE_TEST_SUITE_P(
    WideGroup, Firmwares,
    testing::Values(BadFirmware{"absent", kAbsent, IBPMA_SOURCE_ABSENT, "is not in this firmware"},
                    BadFirmware{"refusing", kRefusing, IBPMA_SOURCE_REFUSED, "is refused"},
                    BadFirmware{"narrow", kNarrow, IBPMA_SOURCE_STICKS, "stops where"},
                    BadFirmware{"zeros", kZeros, IBPMA_SOURCE_DISAGREES, "disagrees"},
                    BadFirmware{"noise", kNoise, IBPMA_SOURCE_DISAGREES, "disagrees"},
                    BadFirmware{"misplaced", kMisplaced, IBPMA_SOURCE_DISAGREES, "disagrees"}),
    testing::PrintToStringParamName());

TEST(WideGroup, TotalsNeitherFallNorJumpWhenTheSourceChanges) {
    const Module module;
    for (const Firmware bad : {kRefusing, kNarrow, kZeros, kNoise, kMisplaced}) {
        SCOPED_TRACE(bad);
        const SimDevice device("mlx5_0", "mlx5_ib");
        const SimPort port = device.port();
        port.advance({{"port_xmit_wait", kTicks}, {"symbol_error", 9}, {"port_rcv_packets", 1000}});
        by_netlink(port);

        device.set("firmware", bad);
        for (const std::uint64_t symbols : {10, 11}) {
            port.advance({{"port_xmit_wait", kTicks}, {"symbol_error", 1}});
            EXPECT_THAT(by_netlink(port), IsSupersetOf(Counts{{"port_xmit_wait", kTicks},
                                                              {"symbol_error", symbols},
                                                              {"pma_saturated", mask({IBPMA_XMIT_WAIT})}}));
        }
        if (bad == kNarrow)
            continue;

        device.set("firmware", kWide);
        if (bad == kRefusing)
            Module::reprobe();
        ASSERT_TRUE(
            eventually([&] { return by_netlink(port).at("pma_error_source") == IBPMA_SOURCE_PROVEN; }));
        port.advance({{"port_xmit_wait", 5}, {"symbol_error", 1}});
        EXPECT_THAT(
            by_netlink(port),
            IsSupersetOf(Counts{{"port_xmit_wait", kTicks + 5}, {"symbol_error", 12}, {"pma_saturated", 0}}));
    }
}

TEST(WideGroup, IsNotReadWhenTurnedOffOrOutOfReach) {
    const std::vector<std::tuple<std::string, std::string, Parent, ibpma_error_source>> cases{
        {"wide_errors=0", "mlx5", kPciFunction, IBPMA_SOURCE_TURNED_OFF},
        {"", "mlx5", kSubFunction, IBPMA_SOURCE_UNREACHABLE},
        {"", "mlx5_roce", kPciFunction, IBPMA_SOURCE_UNREACHABLE},
    };
    for (const auto& [parameters, profile, parent, source] : cases) {
        const Module module(parameters);
        const SimDevice device("sim0", profile, {{"parent", parent}, {"verbs", 0}});
        device.port().advance({{"port_xmit_wait", kTicks}});
        EXPECT_THAT(by_netlink(device.port()),
                    IsSupersetOf(Counts{{"port_xmit_wait", kStuck}, {"pma_error_source", source}}));
        EXPECT_EQ(device.port().register_reads(), 0) << profile;
    }
}

TEST(WideGroup, TheSimulatorsFirmwareAnswersAMadFromTheWire) {
    const SimDevice device("sim0", "mlx5_core");
    device.port().advance({{"port_xmit_wait", 77}});
    EXPECT_THAT(output_of("perfquery -C sim0 -P 1 | tr -d ."),
                testing::AllOf(HasSubstr("CapMask: 0x5A00"), HasSubstr("PortXmitWait:77\n")));
}

} // namespace
} // namespace ibpma::test
