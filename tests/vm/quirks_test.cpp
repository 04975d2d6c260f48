// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What each driver's PMA yields.
#include <gmock/gmock.h>

#include "support/process.hpp"
#include "vm/hw_counters.hpp"

namespace ibpma::test {
namespace {

using testing::IsSupersetOf;

const Names kConstraint{"port_xmit_constraint_errors", "port_rcv_constraint_errors"};
const Names kAllTraffic = kTraffic + kUnicast + kMulticast;
const Names kEvery = kAllTraffic + kErrors + kWait + Names{"QP1_dropped"};

struct Yield {
    std::string name;
    std::string profile;
    Counts options;
    Names counters;
    bool lanes = false;
};

void PrintTo(const Yield& yield, std::ostream* out) {
    *out << yield.name;
}

class Drivers : public testing::TestWithParam<Yield> {};

// Every counter is made to count, so a field that the driver leaves at 0 would show.
TEST_P(Drivers, PublishWhatTheyFillAndNothingElse) {
    const Module module("lanes=1");
    Counts options = GetParam().options;
    options.insert({{"driver_counters", 0}, {"verbs", 0}});
    const SimDevice device("sim0", GetParam().profile, options);

    Counts all{{"vl0_data", 3}};
    for (const std::string& name : kEvery)
        all[name] = 3;
    device.port().advance(all);

    Counts counters = by_netlink(device.port());
    EXPECT_EQ(counters.count("vl0_data"), GetParam().lanes);
    std::erase_if(counters, [&](const auto& counter) { return !kEvery.contains(counter.first); });
    std::erase_if(all, [&](const auto& counter) { return !GetParam().counters.contains(counter.first); });
    EXPECT_EQ(counters, all);
    EXPECT_EQ(by_netlink(device.port()).at("pma_query_errors"), 0);
}

INSTANTIATE_TEST_SUITE_P(
    , Drivers,
    testing::Values(
        Yield{"basic", "basic", {}, kTraffic + kErrors + kWait, true},
        Yield{"unadvertised_wait", "extended", {{"caps", 0x0200}}, kAllTraffic + kErrors, true},
        Yield{"unadvertised_wide_wait", "full", {{"caps", 0x0200}}, kAllTraffic + kErrors, true},
        Yield{"no_ietf", "extended", {{"caps", 0x9400}}, kEvery - kUnicast - kMulticast, true},
        Yield{"full", "full", {}, kEvery, true}, Yield{"mlx5", "mlx5", {}, kAllTraffic + kErrors + kWait},
        Yield{"mlx5_roce", "mlx5_roce", {}, kAllTraffic + kErrors + kWait},
        Yield{"mlx4", "mlx4", {}, kTraffic + kErrors + kWait, true},
        Yield{"mlx4_roce", "mlx4_roce", {}, kTraffic}, Yield{"mlx4_vf", "mlx4_vf", {}, kTraffic},
        Yield{"mthca", "mthca", {}, kTraffic + kErrors},
        Yield{
            "qib", "qib", {}, kAllTraffic + (kErrors - kConstraint - Names{"port_rcv_switch_relay_errors"})},
        Yield{"hfi1",
              "hfi1",
              {},
              kTraffic + kMulticast +
                  (kErrors - Names{"symbol_error", "port_rcv_switch_relay_errors", "VL15_dropped"})},
        Yield{"rxe", "rxe", {}, kTraffic + Names{"link_downed"}}, Yield{"ocrdma", "ocrdma", {}, kTraffic},
        Yield{"bnxt_re", "bnxt_re", {}, kTraffic + kUnicast}),
    testing::PrintToStringParamName());

TEST(Quirks, PortsWithNoNumbersOfTheirOwnAreNeverQueried) {
    const auto observe = [](const std::string& profile, unsigned number) {
        const SimDevice device("sim0", profile, {{"ports", 2}, {"verbs", 0}});
        const SimPort port = device.port(number);
        return std::tuple(files_in(port.sysfs()), by_sysfs(port), port.gets());
    };
    for (const auto& [profile, number] :
         Counts{{"qedr", 1}, {"mlx5_rep", 1}, {"mlx5_roce", 2}, {"no_pma", 1}}) {
        const auto stock = observe(profile, number);
        const Module module;
        EXPECT_EQ(observe(profile, number), stock) << profile;
    }
}

TEST(Quirks, Mlx4FlowCountersFallWithNoReset) {
    const Module module;
    for (const char* profile : {"mlx4_roce", "mlx4_vf"}) {
        const SimDevice device("sim0", profile);
        const SimPort port = device.port();
        port.advance({{"port_rcv_data", 1000}});
        EXPECT_EQ(by_netlink(port).at("port_rcv_data"), 1000);
        port.set_reading({{"port_rcv_data", 900}});
        EXPECT_EQ(by_netlink(port).at("port_rcv_data"), 1000);
        port.advance({{"port_rcv_data", 5}});
        EXPECT_THAT(by_netlink(port),
                    IsSupersetOf(Counts{
                        {"port_rcv_data", 1005}, {"pma_resets", 0}, {"pma_lossy", mask({IBPMA_RCV_DATA})}}));
    }
}

TEST(Quirks, OcrdmaWrapsAndIsFollowedWithNobodyReading) {
    const Module module("clear=all");
    const SimDevice device("sim0", "ocrdma", {{"rate", 40}});
    const SimPort port = device.port();
    for (int lap = 0; lap < 3; ++lap) {
        port.advance({{"port_rcv_data", 0xffff'ffff}});
        const std::uint64_t gets = port.gets();
        // The second Get shows that the first is over.
        ASSERT_TRUE(eventually([&] { return port.gets() >= gets + 2; }));
    }
    EXPECT_THAT(
        by_netlink(port),
        IsSupersetOf(Counts{{"port_rcv_data", 3 * 0xffff'ffffULL}, {"pma_saturated", 0}, {"pma_resets", 0}}));
    EXPECT_EQ(port.sets(), 0);
}

TEST(Quirks, NoSetGoesToADriverThatCannotClear) {
    const Module module("clear=all");
    const SimDevice device("sim0", "hfi1");
    device.port().advance({{"port_rcv_errors", 60000}});
    EXPECT_EQ(by_netlink(device.port()).at("port_rcv_errors"), 60000);
    EXPECT_EQ(device.port().sets(), 0);
}

TEST(Quirks, ClearAllClearsOnlyThroughAnInfiniBandPhysicalFunction) {
    const Module module("clear=all wide_errors=0");
    const std::vector<std::tuple<std::string, Counts, std::uint64_t>> functions{
        {"mlx5_core", {}, 1},
        {"mlx5_core", {{"part_id", 0x1018}}, 0},
        {"mlx5_core", {{"part_id", 0x101e}}, 0},
        {"mlx5", {{"parent", kSubFunction}}, 0},
        {"mlx5_roce", {{"parent", kPciFunction}}, 0},
    };
    for (auto [profile, options, sets] : functions) {
        options["verbs"] = 0;
        const SimDevice device("sim0", profile, options);
        device.port().advance({{"symbol_error", 60000}});
        EXPECT_EQ(by_netlink(device.port()).at("symbol_error"), 60000);
        EXPECT_EQ(device.port().sets(), sets) << profile << testing::PrintToString(options);
    }
}

TEST(Quirks, ABnxtReReadingThatStepsBackIsNoReset) {
    const Module module;
    const SimDevice device("sim0", "bnxt_re");
    const SimPort port = device.port();
    port.advance({{"port_rcv_data", kWords}});
    by_netlink(port);
    for (const std::uint64_t reading : {kWords - 1, kWords + 5}) {
        port.set_reading({{"port_rcv_data", reading}});
        EXPECT_THAT(by_netlink(port),
                    IsSupersetOf(Counts{{"port_rcv_data", std::max(kWords, reading)}, {"pma_resets", 0}}));
    }
}

TEST(Quirks, ClearingQibErrorsSparesItsSharedTraffic) {
    const Module module("clear=all");
    const SimDevice device("sim0", "qib");
    device.port().advance({{"port_rcv_data", 50'000'000'000}, {"link_downed", 200}});
    EXPECT_EQ(by_netlink(device.port()).at("link_downed"), 200);
    EXPECT_EQ(read_file(device.port().sysfs() / "counters/link_downed"), "0\n");
    EXPECT_EQ(read_file(device.port().sysfs() / "counters/port_rcv_data"), "50000000000\n");
}

TEST(Quirks, ByDefaultNoAdapterGetsASetAndOnlyOneThatWrapsIsPolled) {
    const Module module;
    const SimDevice mlx5("mlx5_0", "mlx5_ib"), basic("sim0", "basic"), extended("sim1", "extended");
    const SimDevice full("sim2", "full"), bnxt("sim3", "bnxt_re"), polled("sim4", "ocrdma", {{"rate", 10}});
    std::vector<std::pair<SimPort, std::uint64_t>> gets;
    for (const SimPort& port : {mlx5.port(), basic.port(), extended.port(), full.port(), bnxt.port()}) {
        port.advance(
            {{"port_rcv_data", 50'000'000'000}, {"port_xmit_wait", 4'000'000'000}, {"symbol_error", 65000}});
        by_netlink(port);
        gets.emplace_back(port, port.gets());
    }

    // Two turns of the slowest poll.
    const std::uint64_t polls = polled.port().gets();
    ASSERT_TRUE(eventually([&] { return polled.port().gets() >= polls + 2; }));
    for (const auto& [port, before] : gets) {
        EXPECT_EQ(port.gets(), before) << port.name();
        EXPECT_EQ(port.sets(), 0) << port.name();
    }
}

} // namespace
} // namespace ibpma::test
