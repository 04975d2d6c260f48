// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Which source serves a counter, and what its value means, on each kind of host.
#include <algorithm>

#include <ibpma/ibpma.hpp>

#include "host.hpp"

namespace ibpma::test {
namespace {

namespace fs = std::filesystem;

using Sources = Host;
using TrafficTotals = std::array<std::optional<std::uint64_t>, 4>;
TrafficTotals totals(const PortRecord& port) {
    TrafficTotals all;
    std::ranges::transform(kTraffic, all.begin(),
                           [&](Traffic traffic) { return traffic_total(port, traffic); });
    return all;
}

TEST_F(Sources, DataCountsWordsAtAnyLinkWidth) {
    tree.add_stock_port("mlx5_0");
    tree.write(kCounters, {{"port_rcv_data", 10}, {"port_xmit_data", 3}, {"port_rcv_packets", 2}});
    for (const char* rate : {"25 Gb/sec (1X EDR)", "100 Gb/sec (2X HDR)", "300 Gb/sec (12X EDR)"}) {
        tree.write("mlx5_0/ports/1/rate", rate);
        EXPECT_EQ(totals(port()), (TrafficTotals{40, 12, 2, 0}));
    }
}

TEST_F(Sources, EachVendorsNamesGiveTheSameTraffic) {
    const std::vector<std::pair<SysfsTree::Values, TrafficTotals>> vendors{
        {{{"rx_bytes", 400}, {"tx_bytes", 800}, {"rx_pkts", 3}, {"tx_pkts", 5}, {"recv_bytes", 1}},
         {400, 800, 3, 5}},
        {{{"rx_bytes", 123}, {"tx_bytes", 456}}, {123, 456, none, none}},
        {{{"rx_bytes_cnt", 400}, {"tx_bytes_cnt", 800}, {"rx_packets_cnt", 3}, {"tx_packets_cnt", 5}},
         {400, 800, 3, 5}},
        {{{"hw_rx_bytes_cnt", 400}, {"hw_tx_packets_cnt", 5}}, {400, none, none, 5}},
        {{{"ip4InOctets", 300},
          {"ip6InOctets", 100},
          {"ip4OutOctets", 1},
          {"ip6OutOctets", 799},
          {"ip4InPkts", 1},
          {"ip6InPkts", 2},
          {"ip4OutPkts", 5},
          {"ip6OutPkts", 0},
          {"ip4InMcastOctets", 9}},
         {400, 800, 3, 5}},
        {{{"ip4InOctets", 300}}, {}},
        {{{"rx_pkt", 3}, {"tx_pkt", 5}, {"rx_rc_pkt", 2}}, {none, none, 3, 5}},
        {{{"rcvd_pkts", 3}, {"sent_pkts", 5}, {"link_downed", 255}}, {none, none, 3, 5}},
        {{{"RxWords", 100}, {"TxWords", 200}, {"RxPkt", 3}, {"TxPkt", 5}}, {400, 800, 3, 5}},
        {{{"rx_write_requests", 7}}, {}},
        {{{"rx_bytes", 400}, {"tx_bytes", 800}, {"rx_packets", 3}, {"tx_packets", 5}}, {400, 800, 3, 5}},
        {{{"rx_rdma_ucast_bytes", 300},
          {"rx_rdma_mcast_bytes", 100},
          {"tx_rdma_ucast_bytes", 799},
          {"tx_rdma_mcast_bytes", 1},
          {"rx_rdma_ucast_pkts", 1},
          {"rx_rdma_mcast_pkts", 2},
          {"tx_rdma_ucast_pkts", 5},
          {"tx_rdma_mcast_pkts", 0},
          {"tx_rdma_retx_bytes", 9}},
         {400, 800, 3, 5}},
        {{{"rcvd_bytes", 400}, {"sent_bytes", 800}, {"rcvd_pkts", 3}, {"sent_pkts", 5}}, {400, 800, 3, 5}},
    };
    for (size_t i = 0; i < vendors.size(); ++i)
        tree.write("renamed" + std::to_string(i) + "/ports/1/hw_counters", vendors[i].first);
    const Record record = snapshot();
    for (size_t i = 0; i < vendors.size(); ++i)
        EXPECT_EQ(totals(record.ports.at(i)), vendors[i].second) << i;
    EXPECT_EQ(counter(record.ports[7], "link_downed"), (Counter{"link_downed", 255, Source::driver_sysfs}));
}

TEST_F(Sources, Hfi1IsKnownByWhatItOffersAndCountsFlits) {
    for (const char* device : {"by_counters", "by_driver", "hfi1_0"})
        tree.write(std::string(device) + "/ports/1/counters",
                   {{"port_rcv_data", 10}, {"port_rcv_packets", 2}});
    tree.write("by_counters/ports/1/hw_counters", {{"RxWords", 999}});
    fs::create_directory(tree.path("by_driver/device"));
    fs::create_symlink("../../bus/pci/drivers/hfi1", tree.path("by_driver/device/driver"));
    const Record record = snapshot();
    EXPECT_EQ(totals(record.ports[0]), (TrafficTotals{80, none, 2, none}));
    EXPECT_EQ(totals(record.ports[1]), (TrafficTotals{80, none, 2, none}));
    EXPECT_EQ(totals(record.ports[2]), (TrafficTotals{40, none, 2, none}));
}

TEST_F(Sources, FilesThatSayNoPmaLeaveTrafficToTheDriver) {
    tree.write("i40iw0/ports/1/counters/port_rcv_data", "N/A (no PMA)");
    tree.write("i40iw0/ports/1/hw_counters", {{"ip4InOctets", 5}, {"ip6InOctets", 6}});
    tree.add_stock_port("mlx5_0");
    const Record record = snapshot();
    EXPECT_EQ(record.ports[0].find("port_rcv_data"), nullptr);
    EXPECT_EQ(totals(record.ports[0]), (TrafficTotals{11, none, none, none}));
    EXPECT_THAT(errors_of(record.ports[0]), IsEmpty());
    EXPECT_EQ(counters_of(record.ports[1]).size(), 21U);
}

TEST_F(Sources, AFailingPmaIsNotReplacedByTheDriversOtherTotal) {
    tree.write("mlx5_0/ports/1/counters/port_rcv_data", "junk");
    tree.write(kHwCounters, {{"rx_bytes", 5}});
    EXPECT_EQ(totals(port()), TrafficTotals{});
}

TEST_F(Sources, EachNarrowCounterIsSaturatedAtItsOwnMaximum) {
    tree.add_stock_port("mlx5_0");
    tree.write(kCounters, {{"port_xmit_wait", 4294967295},
                           {"port_xmit_discards", 65535},
                           {"link_downed", 255},
                           {"excessive_buffer_overrun_errors", 15},
                           {"symbol_error", 255},
                           {"link_error_recovery", 15},
                           {"port_rcv_errors", 65534},
                           {"port_rcv_data", 4294967295},
                           {"port_xmit_data", UINT64_MAX}});
    std::vector<std::string> saturated;
    for (const Counter& each : counters_of(port()))
        if (each.saturated)
            saturated.push_back(each.name);
    EXPECT_THAT(saturated, ElementsAre("port_xmit_data", "link_downed", "port_xmit_discards",
                                       "excessive_buffer_overrun_errors", "port_xmit_wait"));
}

TEST_F(Sources, TrafficWithNoSignOf64BitsSticksAt32) {
    tree.write(kCounters, {{"port_rcv_data", 4294967295}, {"port_xmit_data", 4294967296}});
    EXPECT_EQ(counter(port(), "port_rcv_data"),
              (Counter{"port_rcv_data", 4294967295, Source::counters, true}));
    EXPECT_EQ(totals(port()), (TrafficTotals{none, 17179869184, none, none}));
    tree.write(kCounters, {{"port_xmit_data", 4294967295}});
    EXPECT_FALSE(counter(port(), "port_xmit_data").saturated);
}

TEST_F(Sources, BytesBeyond64BitsAreAbsentAndNamed) {
    tree.write(kCounters, {{"port_rcv_data", 1ULL << 62}, {"port_xmit_data", (1ULL << 62) - 1}});
    const PortRecord read = port();
    EXPECT_EQ(totals(read), (TrafficTotals{none, UINT64_MAX - 3, none, none}));
    EXPECT_THAT(errors_of(read),
                ElementsAre(Problem{"rx_bytes", "the total does not fit in 64 bits; see port_rcv_data"}));
}

TEST_F(Sources, CountersExtComesFirstUnlessItWasNeverFilled) {
    tree.write(kCounters, {{"port_rcv_data", 4294967295}, {"port_rcv_packets", 77}, {"symbol_error", 1}});
    tree.write("mlx5_0/ports/1/counters_ext",
               {{"port_rcv_data_64", 9}, {"port_rcv_packets_64", 0}, {"port_unicast_rcv_packets", 4}});
    EXPECT_THAT(counters_of(port()), ElementsAre(Counter{"port_rcv_data", 9, Source::counters_ext},
                                                 Counter{"unicast_rcv_packets", 4, Source::counters_ext},
                                                 Counter{"port_rcv_packets", 77, Source::counters},
                                                 Counter{"symbol_error", 1, Source::counters}));
    tree.write("mlx5_0/ports/1/counters_ext/port_rcv_data_64", "junk");
    EXPECT_EQ(port().find("port_rcv_data"), nullptr);
}

TEST_F(Sources, TheModuleIsTheAuthorityAndItsMasksMarkCounters) {
    tree.add_stock_port("mlx5_0");
    tree.block("mlx5_0/ports/1/counters/symbol_error");
    add_module({{"port_rcv_data", 50'000'000'000},
                {"link_downed", 255},
                {"port_xmit_wait", 7},
                {"port_xmit_data", 8},
                {"vl0_data", 2},
                {"out_of_buffer", 3},
                {"lifespan", 10},
                {"pma_saturated", 1 << 12},
                {"pma_lossy", 1 << 12 | 1 << 2},
                {"pma_stale", 1 << 14},
                {"pma_resets", 4},
                {"pma_query_errors", 5}});
    const PortRecord read = port();
    EXPECT_THAT(counters_of(read),
                ElementsAre(Counter{"port_xmit_data", 8, Source::module_sysfs, false, true},
                            Counter{"port_rcv_data", 50'000'000'000, Source::module_sysfs},
                            Counter{"link_downed", 255, Source::module_sysfs, false, false, true},
                            Counter{"port_xmit_wait", 7, Source::module_sysfs, true, false, true},
                            Counter{"vl0_data", 2, Source::module_sysfs},
                            Counter{"out_of_buffer", 3, Source::driver_sysfs}));
    EXPECT_EQ(totals(read), (TrafficTotals{200'000'000'000, none, none, none}));
    EXPECT_EQ(read.host->module.resets, 4U);
    EXPECT_EQ(read.host->module.query_errors, 5U);
}

TEST_F(Sources, NoEntryOfTheModuleIsTakenForTheDrivers) {
    add_module({{"port_rcv_data", 1},
                {"pma_losses", 2},
                {"pma_unprobed", 5},
                {"pma_error_source", 3},
                {"pma_of_a_later_release", 4}});
    const PortRecord read = port();
    EXPECT_THAT(counters_of(read), ElementsAre(Counter{"port_rcv_data", 1, Source::module_sysfs}));
    EXPECT_EQ(
        std::tuple(read.host->module.losses, read.host->module.unprobed, read.host->module.error_source),
        std::tuple(2U, 5U, 3U));
    EXPECT_THAT(unread_of(read), ElementsAre("symbol_error", "link_downed"));
}

TEST_F(Sources, APortThatAnswersTheModuleLateIsFollowedWithoutAUevent) {
    tree.write("../../kernel/uevent_seqnum", "1");
    tree.write(kCounters, {{"port_rcv_data", 1}});
    tree.write(kHwCounters, {{"pma_unprobed", 7}});
    port();
    const PortRecord unserved = port();
    EXPECT_THAT(counters_of(unserved), ElementsAre(Counter{"port_rcv_data", 1, Source::counters}));
    EXPECT_EQ(unserved.host->module.unprobed, 7U);
    add_module({{"port_rcv_data", 2}, {"pma_unprobed", 0}});
    port();
    EXPECT_THAT(counters_of(port()), ElementsAre(Counter{"port_rcv_data", 2, Source::module_sysfs}));
}

TEST_F(Sources, AnUnreadableMaskLeavesNothingVouchedFor) {
    add_module({{"port_rcv_data", 1}});
    tree.write("mlx5_0/ports/1/hw_counters/pma_saturated", "junk");
    EXPECT_TRUE(counter(port(), "port_rcv_data").stale);
}

TEST_F(Sources, PrefixedNamesReadAsPlainOnesBesideTheDriversOwn) {
    add_module({{"pma_link_downed", 1}, {"link_downed", 2}, {"pma_vl1_xmit_wait", 3}});
    EXPECT_THAT(counters_of(port()), ElementsAre(Counter{"link_downed", 1, Source::module_sysfs},
                                                 Counter{"vl1_xmit_wait", 3, Source::module_sysfs},
                                                 Counter{"driver_link_downed", 2, Source::driver_sysfs}));
}

TEST_F(Sources, ALaneThatTheModuleHasNoValueForIsAbsent) {
    add_module({{"vl0_data", UINT64_MAX}, {"vl1_data", 3}});
    const PortRecord read = port();
    EXPECT_THAT(counters_of(read), ElementsAre(Counter{"vl1_data", 3, Source::module_sysfs}));
    EXPECT_THAT(errors_of(read),
                ElementsAre(Problem{"vl0_data", "it is stuck at its hardware maximum, or its query fails"}));
}

TEST_F(Sources, ALongLivedReaderFollowsTheModuleInAndOut) {
    tree.write(kCounters, {{"port_rcv_data", 1}});
    EXPECT_THAT(counters_of(port()), ElementsAre(Counter{"port_rcv_data", 1, Source::counters}));
    add_module({{"port_rcv_data", 2}});
    EXPECT_THAT(counters_of(port()), ElementsAre(Counter{"port_rcv_data", 2, Source::module_sysfs}));
    fs::remove_all(tree.path(kHwCounters));
    EXPECT_THAT(counters_of(port()), ElementsAre(Counter{"port_rcv_data", 1, Source::counters}));
    EXPECT_THAT(errors_of(port()), IsEmpty());
}

TEST_F(Sources, OnlyTheCountersAskedForAreRead) {
    tree.add_stock_port("mlx5_0");
    tree.write(kHwCounters, {{"out_of_buffer", 1}, {"rx_write_requests", 2}});
    tree.block("mlx5_0/ports/1/counters/link_downed");
    tree.block("mlx5_0/ports/1/hw_counters/rx_write_requests");
    options.counters = {"RX_BYTES", "PortXmitPkts", " portxmitwait", "out_*"};
    EXPECT_THAT(names(port()),
                ElementsAre("port_rcv_data", "port_xmit_packets", "port_xmit_wait", "out_of_buffer"));
}

TEST_F(Sources, PortsAreChosenAsPeopleNameThem) {
    for (const char* device : {"mlx5_10", "mlx5_2"})
        for (const unsigned number : {1U, 2U, 26U})
            tree.add_port(device, number);
    fs::create_symlink("../../../0000:1a:00.1", tree.path("mlx5_10/device"));
    const auto chosen = [&](std::vector<std::string> ports) {
        return Reader({.ports = std::move(ports), .sysfs_root = tree.root()}).ports();
    };
    EXPECT_THAT(chosen({"mlx5_10/1", "MLX5_2/0x1A", "mlx5_10:1"}),
                ElementsAre(PortName{"mlx5_2", 26}, PortName{"mlx5_10", 1}));
    EXPECT_THAT(chosen({"1A:00.1/2"}), ElementsAre(PortName{"mlx5_10", 2}));
    EXPECT_EQ(chosen({"0000:1a:00.1", "mlx5_2/"}).size(), 6U);

    using testing::StrEq;
    using testing::ThrowsMessage;
    EXPECT_THAT([&] { chosen({"mlx5_1"}); },
                ThrowsMessage<Error>(StrEq("mlx5_1: no such device; known devices: mlx5_2, mlx5_10")));
    EXPECT_THAT(
        [&] { chosen({"mlx5_2/3"}); },
        ThrowsMessage<Error>(StrEq("mlx5_2/3: no such port; known ports: mlx5_2/1, mlx5_2/2, mlx5_2/26")));
    EXPECT_THAT([&] { chosen({"mlx5_2/one"}); },
                ThrowsMessage<Error>(HasSubstr("is not DEVICE or DEVICE/PORT")));
}

TEST_F(Sources, ThePublicHandlesTellWhoAPortIsAndOutliveTheirReader) {
    tree.add_stock_port("mlx5_0", 2);
    tree.write(
        "mlx5_0/ports/2/counters",
        {{"port_rcv_data", 1}, {"port_xmit_data", 2}, {"port_rcv_packets", 3}, {"port_xmit_packets", 5}});
    tree.write("mlx5_0/ports/2/gids/0", "fe80:0000:0000:0000:0002:c903:00a1:b2c3");
    tree.write("../../0000:1a:00.0/net/ib0/dev_port", "0");
    tree.write("../../0000:1a:00.0/net/ib1/dev_port", "1");
    fs::create_symlink("../../../0000:1a:00.0", tree.path("mlx5_0/device"));
    tree.write("roce0/ports/1/gid_attrs/ndevs/0", "eth3");

    const Port read = Reader({.sysfs_root = tree.root()}).snapshot().port("mlx5_0", 2).value();
    EXPECT_EQ(std::tuple(read.device(), read.number(), read.state(), read.link_layer(),
                         read.rate_bits_per_second()),
              std::tuple("mlx5_0", 2U, "ACTIVE", "InfiniBand", 100'000'000'000U));
    EXPECT_EQ(std::tuple(read.guid(), read.bus_address(), read.netdev()),
              std::tuple(0x0002c90300a1b2c3U, "0000:1a:00.0", "ib1"));
    EXPECT_EQ((TrafficTotals{read.rx_bytes(), read.tx_bytes(), read.rx_packets(), read.tx_packets()}),
              (TrafficTotals{4, 8, 3, 5}));
    EXPECT_EQ(read.counter("port_xmit_data"), (Counter{"port_xmit_data", 2, Source::counters}));
    EXPECT_EQ(read.counter("QP1_dropped"), none);
    EXPECT_EQ(snapshot().ports.at(1).host->netdev, "eth3");
}

} // namespace
} // namespace ibpma::test
