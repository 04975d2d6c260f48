// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Loss, congestion and capacity on Ethernet transports.
#include "host.hpp"
#include "output/metrics.hpp"
#include "output/tables.hpp"
#include "store/json.hpp"

namespace ibpma::test {
namespace {

using Roce = Host;
using testing::Not;

TEST_F(Roce, EveryVendorsTroubleHasTheSameWords) {
    const std::vector<std::array<std::string, 3>> vendors{
        {"local_ack_timeout_err", "rp_cnp_handled", "out_of_buffer"},
        {"to_retransmits", "rx_cnp_pkts", "rnr_naks_rcvd"},
        {"RTO", "cnpHandled", "RNR sent"},
        {"requester_timeout", "received_cnps", "responder_rnr_nak"},
        {"tx_rdma_ack_timeout", "rx_rdma_cnp_pkts", "resp_rx_outof_buf"}};
    const auto set_all = [&](std::uint64_t base) {
        for (size_t i = 0; i < vendors.size(); ++i)
            tree.write("dev" + std::to_string(i) + "/ports/1/hw_counters",
                       {{vendors[i][0], base}, {vendors[i][1], 2 * base}, {vendors[i][2], 3 * base}});
        return snapshot();
    };
    const Record before = set_all(1);
    const Record after = set_all(2);
    ASSERT_EQ(after.ports.size(), vendors.size());
    for (const Interval& interval : intervals(before, after))
        EXPECT_EQ(
            cli::rate_note(interval),
            "losing packets (1); slowed by congestion control (2); the application posts no buffers (3)");
}

TEST_F(Roce, BnxtResErrorsComeFromItsOwnCountersAndNotTheirLowBits) {
    tree.add_stock_port("mlx5_0");
    tree.write(kHwCounters, {{"rx_roce_errors", 1},
                             {"rx_roce_discards", 1024},
                             {"tx_roce_errors", 256},
                             {"tx_roce_discards", 65536}});
    const PortRecord read = port();
    EXPECT_EQ(total(read, Group::loss).exact(), Wide{1 + 1024 + 256 + 65536});
    EXPECT_EQ(total(read, Group::error).value, std::nullopt);
}

TEST_F(Roce, LossIsInEveryFormatAndUnknownWhereNothingCountsIt) {
    add_roce_port("mlx5_0", "eth0", "400000");
    add_roce_port("other0", "eth1", "400000");
    tree.write(kHwCounters, {{"local_ack_timeout_err", 1}, {"packet_seq_err", 0}});
    const Record before = snapshot();
    tree.write(kHwCounters, {{"local_ack_timeout_err", 41}, {"packet_seq_err", 2}});
    const Record after = snapshot();

    using testing::ContainsRegex;
    const std::string shown = cli::totals_text(after, cli::Listed::notable);
    EXPECT_THAT(shown, ContainsRegex(
                           "ERRORS +LOSS +SOURCE\nmlx5_0/1 [^\n]* 43 +driver-sysfs\nother0/1 [^\n]* - +-\n"));
    EXPECT_THAT(shown, ContainsRegex("local_ack_timeout_err +41 +driver-sysfs +losing packets\n"));
    EXPECT_THAT(cli::RateTable(cli::RateTable::Rows::ports, false)({before, after}),
                ContainsRegex("LOSS +NOTE\n[^\n]* 42 +losing packets \\(42\\)\n[^\n]*other0/1[ -]*\n"));
    Totals tally(1s);
    tally.add(before);
    tally.add(after);
    EXPECT_THAT(cli::job_text(tally.result(), false),
                ContainsRegex("local_ack_timeout_err +40 +losing packets\n"));

    const std::string json = store::json_text({before, after});
    EXPECT_THAT(json, HasSubstr(R"("loss_events":43,)"));
    EXPECT_THAT(json, HasSubstr(R"("new_loss_events":42,)"));
    EXPECT_THAT(json.substr(json.find("other0")), Not(HasSubstr("loss_events")));
    const std::string page = cli::host_metrics(after, {});
    EXPECT_THAT(page,
                HasSubstr(R"(ibpma_loss_events_total{device="mlx5_0",port="1",counter="packet_seq_err"} 2)"));
    EXPECT_THAT(page,
                HasSubstr(R"(node_infiniband_packet_sequence_errors_total{device="mlx5_0",port="1"} 2)"));
}

TEST_F(Roce, A32BitCounterOfTheDriverHasNoIncreaseAcrossItsTop) {
    tree.add_stock_port("mlx5_0");
    tree.write(kHwCounters, {{"rx_write_requests", 4'294'967'290}});
    PortRecord before = port();
    const auto why_after = [&](std::uint64_t requests, std::uint64_t packets) {
        tree.write(kHwCounters, {{"rx_write_requests", requests}});
        tree.write(kCounters, {{"port_rcv_packets", packets}});
        const PortRecord earlier = std::exchange(before, port(60s));
        return Interval(&earlier, before).find("rx_write_requests")->why;
    };
    EXPECT_EQ(why_after(5, 11), NoRate::wrapped);
    EXPECT_EQ(why_after(6, 4'000'000'000), none);
    EXPECT_EQ(why_after(7, 9'000'000'000), NoRate::wrapped) << "there were packets enough for a whole turn";
    EXPECT_EQ(why_after(7, 19'000'000'000), none);
    EXPECT_EQ(why_after(UINT32_MAX, 19'000'000'000), NoRate::saturated);
}

TEST_F(Roce, LossOverALongBusyIntervalIsStillALowerBound) {
    tree.add_stock_port("mlx5_0");
    tree.write(kHwCounters, {{"out_of_sequence", 1}});
    const PortRecord before = port();
    tree.write(kHwCounters, {{"out_of_sequence", 4}});
    tree.write(kCounters, {{"port_rcv_packets", 1ULL << 35}});
    const PortRecord after = port(1h);
    EXPECT_EQ(cli::exact_cell(Interval(&before, after).increase(Group::loss)), ">=3");
}

TEST_F(Roce, NarrowTrafficHasARateOnlyIfItCannotHaveGoneRound) {
    add_roce_port("mlx5_0", "eth0", "40000");
    tree.write(kCounters, {{"port_rcv_data", 0}});
    const PortRecord first = port();
    tree.write(kCounters, {{"port_rcv_data", 3}});
    const PortRecord soon = port(3s);
    const PortRecord late = port(1s);
    EXPECT_EQ(Interval(&first, soon).per_second(Traffic::rx_bytes), 4);
    EXPECT_EQ(Interval(&first, late).increase(Traffic::rx_bytes), none);
}

using Gigabits = std::pair<std::optional<std::uint64_t>, std::optional<std::uint64_t>>;
Gigabits in_gigabits(const PortRecord& port) {
    const auto scale = [](auto bits) { return bits ? std::optional(*bits / 1'000'000'000) : none; };
    return {scale(port.link.rate), scale(port.link.data_rate)};
}

TEST_F(Roce, CapacityIsTheNetdevsSpeedAndABondHasNone) {
    add_roce_port("mlx5_0", "eth0", "800000");
    tree.write("mlx5_0/ports/1/rate", "10 Gb/sec (4X SDR)");
    EXPECT_EQ(in_gigabits(port()), Gigabits(800, 800));
    EXPECT_EQ(port().link.mode.speed, none);
    tree.write("../net/eth0/master/bonding/mode", "802.3ad 4");
    EXPECT_EQ(in_gigabits(port()), Gigabits(800, none));
    for (const char* unknown : {"-1", "4294967295"}) {
        tree.write("../net/eth0/speed", unknown);
        EXPECT_EQ(in_gigabits(port()), Gigabits());
    }
}

TEST_F(Roce, AContainersOwnEth0IsNotThePorts) {
    add_roce_port("mlx5_0", "eth0", "10000");
    netlink->devices = {{.index = 1, .name = "mlx5_0", .last_port = 1}};
    EXPECT_EQ(in_gigabits(port()), Gigabits(100, none));
    netlink->netdev = "eth0";
    EXPECT_EQ(in_gigabits(port()), Gigabits(10, 10));
}

TEST_F(Roce, APortIsChosenByItsNetdev) {
    add_roce_port("mlx5_0", "eth0", "100000");
    add_roce_port("mlx5_1", "enP1s0", "100000");
    for (const unsigned number : {1U, 2U})
        tree.add_port("mlx4_0", number);
    tree.write("mlx4_0/device/net/ib1/dev_port", "1");
    EXPECT_THAT(Reader({.ports = {"ENP1S0", "ib1"}, .sysfs_root = tree.root()}).ports(),
                ElementsAre(PortName{"mlx4_0", 2}, PortName{"mlx5_1", 1}));
}

} // namespace
} // namespace ibpma::test
