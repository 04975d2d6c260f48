// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The driver's own counters behave as without the module.
#include <gmock/gmock.h>

#include "support/process.hpp"
#include "vm/hw_counters.hpp"

namespace ibpma::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Pair;

TEST(DriverCounters, APortWithNoQpHistoryGetsNone) {
    const Module module;
    const SimDevice without_counters("sim1", "extended");
    const SimDevice failed_history("sim0", "mlx5", {{"fail_alloc", 1}});
    for (const SimDevice* device : {&without_counters, &failed_history}) {
        EXPECT_THAT(run("rdma statistic qp set link " + device->port().name() + " auto type on").err,
                    HasSubstr("not supported"));
        EXPECT_EQ(by_netlink(device->port()).at("port_rcv_data"), 0);
    }
}

TEST(DriverCounters, EachHalfCostsOnlyItsOwnQueries) {
    const Module module;
    const SimDevice device("sim0", "mlx5");
    const SimPort port = device.port();
    port.advance({{"port_rcv_data", 5}, {"out_of_buffer", 6}, {"rx_write_requests", 7}});
    const auto cost = [&port, gets = port.gets(), refreshes = port.refreshes()] {
        return std::pair(port.gets() - gets, port.refreshes() - refreshes);
    };

    EXPECT_EQ(fresh_file(port, "out_of_buffer"), 6);
    EXPECT_THAT(cost(), Pair(0, 1));
    EXPECT_EQ(fresh_file(port, "port_rcv_data"), 5);
    EXPECT_THAT(cost(), Pair(2, 1));
    // Index 0 cannot be told from a netlink request.
    EXPECT_EQ(fresh_file(port, "rx_write_requests"), 7);
    EXPECT_THAT(cost(), Pair(4, 2));
}

TEST(DriverCounters, AReadOfOneHalfDoesNotPassTheOtherOffAsFresh) {
    const Module module;
    for (const auto& [first, second] : std::map<std::string, std::string>{{"driver_001", "port_rcv_data"},
                                                                          {"port_rcv_data", "driver_001"}}) {
        const SimDevice device("sim0", "extended", {{"driver_counters", 2}});
        const SimPort port = device.port();
        write_file(port.sysfs() / "hw_counters/lifespan", "500");
        port.advance({{first, 1}, {second, 2}});
        ASSERT_TRUE(eventually([&, &name = first] { return cached_file(port, name) == 1; }));
        EXPECT_EQ(fresh_file(port, second), 2) << second;
    }
}

TEST(DriverCounters, AFailingDriverFailsOnlyItsOwnFiles) {
    const Module module;
    const SimDevice device("sim0", "mlx5");
    device.port().advance({{"port_rcv_data", 5}});
    device.set("driver_errno", EIO);
    EXPECT_THROW(fresh_file(device.port(), "out_of_buffer"), std::system_error);
    EXPECT_THROW(by_netlink(device.port()), std::system_error);
    EXPECT_EQ(fresh_file(device.port(), "port_rcv_data"), 5);
}

TEST(DriverCounters, DeviceLevelOnesPassThrough) {
    const Module module;
    for (const std::uint64_t port_level : {0, 3}) {
        const SimDevice device("sim0", "extended", {{"device_counters", 1}, {"driver_counters", port_level}});
        EXPECT_THAT(files_in(device.sysfs() / "hw_counters"), ElementsAre("device_refreshes", "lifespan"));
        EXPECT_TRUE(
            eventually([&] { return read_file(device.sysfs() / "hw_counters/device_refreshes") == "3\n"; }));
        EXPECT_EQ(by_netlink(device.port()).count("port_rcv_data"), 1);
    }
}

TEST(DriverCounters, WinAClashOfBareNamesEarlyAndLate) {
    const SimDevice late("sim1", "extended", {{"driver_counters", 2}}, "first_counter=link_downed");
    {
        const Module module("prefixed=0");
        const SimDevice early("sim0", "extended", {{"driver_counters", 2}}, "first_counter=link_downed");
        for (const SimPort& port : {early.port(), late.port()}) {
            port.advance({{"link_downed", 1000}, {"symbol_error", 2}});
            by_sysfs(port);
            EXPECT_THAT(files_as_they_are(port),
                        IsSupersetOf(Counts{{"link_downed", 1000}, {"symbol_error", 2}}));
        }
        EXPECT_EQ(netlink_entries(early.port()).size(), by_sysfs(early.port()).size());
    }
    EXPECT_EQ(files_as_they_are(late.port()), (Counts{{"link_downed", 1000}, {"driver_001", 0}}));
}

TEST(DriverCounters, AClashWithAMarkLeavesNoValueWithoutIt) {
    const Module module;
    const KernelLog log;
    const SimDevice device("sim0", "extended", {{"driver_counters", 1}}, "first_counter=pma_stale");
    EXPECT_THAT(names_of(by_sysfs(device.port())), ElementsAre("pma_stale"));
    EXPECT_THAT(log.take(), ElementsAre(HasSubstr("sim0/1: cannot name its counters")));
}

TEST(DriverCounters, AHundredOfThemKeepRdmaWorking) {
    const Module module("lanes=1");
    // The longest name leaves the least room.
    const SimDevice device(std::string(63, 'd'), "extended", {{"driver_counters", 100}});
    const SimPort port = device.port();
    port.advance(
        {{"driver_099", 1}, {"port_rcv_data", 2}, {"multicast_rcv_packets", 3}, {"sl15_rcv_data", 4}});

    const Counts sent = by_netlink(port);
    EXPECT_THAT(names_of(sent), IsSupersetOf(kMarks + kTraffic));
    EXPECT_THAT(sent, IsSupersetOf(Counts{{"driver_099", 1}, {"port_rcv_data", 2}}));
    EXPECT_EQ(sent.count("multicast_rcv_packets"), 0);

    const Counts files = by_sysfs(port);
    EXPECT_THAT(files, IsSupersetOf(sent));
    EXPECT_THAT(files, IsSupersetOf(Counts{{"multicast_rcv_packets", 3}, {"sl15_rcv_data", 4}}));
    EXPECT_EQ(files.size(), 100 + kMarks.size() + 21 + 3 * 4 + 2 * 16);
}

TEST(DriverCounters, AnyNumberThatFitsAloneStillFits) {
    const Module module;
    for (std::uint64_t count = 86; count <= 102; count += 4) {
        const SimDevice device("sim0", "mlx5", {{"driver_counters", count}, {"verbs", 0}});
        // This asks for the status of every slot, in a reply of its own.
        output_of(
            "rdma statistic set link sim0/1 optional-counters cc_rx_ce_pkts,cc_rx_cnp_pkts,cc_tx_cnp_pkts");

        const Names sent = names_of(by_netlink(device.port()));
        EXPECT_EQ(sent.count("cc_tx_cnp_pkts"), 1) << count;
        EXPECT_EQ(sent.count("pma_saturated"), sent.count("port_xmit_data")) << count;
        EXPECT_EQ(sent.count("pma_query_errors"), sent.count("port_xmit_data")) << count;
        EXPECT_THAT(names_of(by_sysfs(device.port())), IsSupersetOf(kMarks + kTraffic + kErrors));
    }
}

} // namespace
} // namespace ibpma::test
