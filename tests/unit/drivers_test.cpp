// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What is shown of each driver's PMA without the module, and of planes.
#include "host.hpp"
#include "output/metrics.hpp"
#include "output/tables.hpp"

namespace ibpma::test {
namespace {

using Drivers = Host;
using testing::Not;

TEST_F(Drivers, RxeShowsTheFiveCountersThatItFills) {
    tree.add_stock_port("mlx5_0");
    tree.write(kHwCounters, {{"sent_pkts", 1}, {"rcvd_pkts", 2}, {"link_downed", 0}});
    tree.block("mlx5_0/ports/1/counters/symbol_error");
    EXPECT_THAT(names(port()),
                ElementsAre("port_xmit_data", "port_rcv_data", "port_xmit_packets", "port_rcv_packets",
                            "link_downed", "driver_link_downed", "rcvd_pkts", "sent_pkts"));
}

TEST_F(Drivers, NoneShowsAZeroThatItNeverCounts) {
    const std::vector<std::pair<std::string, size_t>> filled{
        {"be2net", 4},  {"bnxt_en", 6},    {"hfi1", 15},      {"ib_mthca", 20},
        {"ib_qib", 17}, {"mlx4_core", 21}, {"mlx5_core", 21}, {"qede", 0}};
    for (const auto& [driver, count] : filled) {
        tree.add_stock_port(driver);
        plug(driver, "bus-" + driver, driver);
    }
    tree.write("qede/ports/1/counters/port_rcv_data", "junk");
    const Record record = snapshot();
    for (size_t place = 0; place < filled.size(); ++place) {
        const PortRecord& read = record.ports.at(place);
        EXPECT_EQ(std::pair(read.node->name, counters_of(read).size()), filled[place]);
        EXPECT_EQ(read.find("port_xmit_wait") != nullptr, read.node->name.starts_with("mlx"))
            << read.node->name;
        EXPECT_THAT(errors_of(read), IsEmpty());
        EXPECT_FALSE(read.unreadable());
    }
}

TEST_F(Drivers, Mlx4CountsOnlyTrafficOnEthernetAndOnAVirtualFunction) {
    for (const std::string device : {"roce", "vf"}) {
        tree.add_stock_port(device);
        plug(device, "bus-" + device, "mlx4_core");
    }
    tree.write("roce/ports/1/link_layer", "Ethernet");
    tree.write("vf/device/device", "0x1004");
    for (const PortRecord& read : snapshot().ports)
        EXPECT_THAT(names(read),
                    ElementsAre("port_xmit_data", "port_rcv_data", "port_xmit_packets", "port_rcv_packets"));
}

TEST_F(Drivers, AnUnknownPmasWaitIsShownOnceItHasCounted) {
    tree.write("../../kernel/uevent_seqnum", "1");
    tree.add_stock_port("mlx5_0");
    EXPECT_EQ(port().find("port_xmit_wait"), nullptr);
    for (const std::uint64_t ticks : {5U, 0U}) {
        tree.write(kCounters, {{"port_xmit_wait", ticks}});
        EXPECT_EQ(counter(port(), "port_xmit_wait"), (Counter{"port_xmit_wait", ticks, Source::counters}));
    }
}

TEST_F(Drivers, AnEmptyFileIsNoCounterAndLeavesTrafficToTheDriver) {
    for (const std::string name : {"port_rcv_data", "port_xmit_data", "symbol_error"})
        tree.write(kCounters + ("/" + name), "");
    tree.write(kHwCounters, {{"rx_bytes", 7}});
    const PortRecord read = port();
    EXPECT_EQ(traffic_total(read, Traffic::rx_bytes), 7U);
    EXPECT_THAT(errors_of(read), IsEmpty());
    EXPECT_THAT(unread_of(read), IsEmpty());

    tree.write(kCounters, {{"symbol_error", 1}});
    EXPECT_EQ(counter(port(), "symbol_error").value, 1U);
    tree.write("mlx5_0/ports/1/counters/symbol_error", "");
    EXPECT_THAT(errors_of(port()), ElementsAre(Problem{"counters/symbol_error", "the file is empty"}));
}

TEST_F(Drivers, TheDevicesOwnCountersComeOnceWithItsFirstPort) {
    tree.write("mana_0/hw_counters", {{"sent_cnps", 3}, {"rx_bytes", 9}, {"lifespan", 10}});
    for (const std::string number : {"1", "2"})
        tree.write("mana_0/ports/" + number + "/hw_counters", {{"rx_bytes", 5}});
    const Record record = snapshot();
    EXPECT_THAT(counters_of(record.ports.at(0)),
                ElementsAre(Counter{"rx_bytes", 5, Source::driver_sysfs},
                            Counter{"device_rx_bytes", 9, Source::driver_sysfs},
                            Counter{"sent_cnps", 3, Source::driver_sysfs}));
    EXPECT_THAT(names(record.ports.at(1)), ElementsAre("rx_bytes"));
}

class Planes : public Host {
protected:
    Planes() {
        for (const char* device : {"mlx5_0", "mlx5_1"}) {
            tree.add_stock_port(device);
            plug(device, device == std::string("mlx5_0") ? "0000:1a:00.0" : "0000:2a:00.0", "mlx5_core");
        }
        tree.write(kCounters, {{"port_rcv_data", 200}, {"symbol_error", 7}});
        for (const unsigned plane : {1U, 2U}) {
            tree.add_stock_port("smi0", plane);
            tree.write("smi0/ports/" + std::to_string(plane) + "/counters",
                       {{"port_rcv_data", 100}, {"symbol_error", 7}});
        }
    }

    void expect_two_planes_under_their_port() {
        std::vector<std::pair<std::string, std::optional<std::string>>> ports;
        for (const PortRecord& read : snapshot().ports) {
            ports.emplace_back(port_label(read), read.plane_of());
            EXPECT_EQ(counters_of(read).size(), read.plane_of() ? 8U : 21U);
        }
        using testing::Pair;
        EXPECT_THAT(ports, ElementsAre(Pair("mlx5_0/1", none), Pair("smi0/1", "mlx5_0/1"),
                                       Pair("smi0/2", "mlx5_0/1"), Pair("mlx5_1/1", none)));
    }
};

TEST_F(Planes, AreKnownByNetlink) {
    netlink->devices = {{.index = 3, .name = "smi0", .last_port = 2, .is_planes = true, .parent = "mlx5_0"}};
    expect_two_planes_under_their_port();
}

TEST_F(Planes, AreKnownWithoutItBySharingAFunction) {
    plug("smi0", "0000:1a:00.0", "mlx5_core");
    expect_two_planes_under_their_port();
}

TEST_F(Planes, AreInNoSeriesOfAPort) {
    plug("smi0", "0000:1a:00.0", "mlx5_core");
    const Record record = snapshot();
    const std::string page = cli::host_metrics(record, {});
    EXPECT_THAT(
        page,
        HasSubstr(R"(ibpma_plane_received_bytes_total{device="smi0",port="2",plane_of="mlx5_0/1"} 400)"));
    EXPECT_THAT(page, Not(HasSubstr(R"(device="smi0",port="2"})")));
    const std::string table = cli::totals_text(record, cli::Listed::notable);
    EXPECT_THAT(table, HasSubstr("\n  smi0/2 "));
    EXPECT_THAT(table, HasSubstr("smi0: each port is a plane of mlx5_0/1, which counts its traffic too"));
}

} // namespace
} // namespace ibpma::test
