// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The main job on the kernel's own mlx5_ib, with no parameter set. Only firmware is simulated.
#include <gmock/gmock.h>

#include <future>
#include <nlohmann/json.hpp>

#include <ibpma/ibpma.hpp>

#include "support/process.hpp"
#include "vm/hw_counters.hpp"

namespace ibpma::test {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;
using testing::Pair;
using testing::StartsWith;

// The GSI QP of port 1, and the QP for subnet management.
constexpr const char* kBindQp = "rdma statistic qp bind link mlx5_0/1 lqpn 16777217";
constexpr const char* kBindSecondQp = "rdma statistic qp bind link mlx5_0/1 lqpn 16777216";
constexpr const char* kUnbindQp =
    "set -- $(rdma statistic qp show link mlx5_0/1); rdma statistic qp unbind link mlx5_0/1 cntn $4 lqpn "
    "16777217";

/// Those that the stand-in's flow steering can count. Linux 6.15 added four, and counts them for a QP too.
std::string optional_counters(std::uint64_t types) {
    std::string names = types == 7 ? "cc_rx_cnp_pkts,cc_tx_cnp_pkts," : "";
    if (kernel_is_at_least(6, 15))
        names += "rdma_tx_packets,rdma_tx_bytes,rdma_rx_packets,rdma_rx_bytes,";
    return names.empty()
               ? "true"
               : "rdma statistic set link mlx5_0/1 optional-counters " + names.substr(0, names.size() - 1);
}

/// Gives each counter a value of its own beyond 32 bits, and returns them.
Counts advance_everything(const SimPort& port) {
    Counts counts;
    for (const std::string& name : kTraffic + kUnicast + kMulticast + kErrors + kWait)
        counts.emplace(name, kWords + counts.size());
    counts["port_xmit_packets"] = counts["unicast_xmit_packets"] + counts["multicast_xmit_packets"];
    counts["port_rcv_packets"] = counts["unicast_rcv_packets"] + counts["multicast_rcv_packets"];
    port.advance(counts);
    return counts;
}

std::uint64_t commands_of(const SimDevice& device, const std::function<void()>& action) {
    const std::uint64_t before = device.commands();
    action();
    return device.commands() - before;
}

// With five types of optional counter, the driver writes two slots past a QP's set.
class OptionalTypes : public testing::TestWithParam<std::uint64_t> {};

TEST_P(OptionalTypes, CatRdmaAndTheReaderGiveTheSame64BitValuesWithAQpBound) {
    const Module module;
    const SimDevice device("mlx5_0", "mlx5_ib", {{"optional_types", GetParam()}, {"qp_count", 1000}});
    ASSERT_EQ(read_file("/sys/module/mlx5_ib/taint").find('O'), std::string::npos)
        << "it must be the kernel's own";
    output_of(optional_counters(GetParam()) + " && " + kBindQp);
    const Counts expected = advance_everything(device.port());

    const auto by_rdma = nlohmann::json::parse(output_of("rdma -j statistic show link mlx5_0/1")).at(0);
    EXPECT_EQ(by_rdma.at("out_of_buffer"), 1000);
    std::string cat = "cd " + device.port().sysfs().string() + "/hw_counters; cat";
    std::string lines;
    const Port read = Reader({.timeout = 60s}).snapshot().ports().at(0);
    for (const auto& [name, value] : expected) {
        EXPECT_EQ(by_rdma.at("pma_" + name), value) << name;
        EXPECT_EQ(read.counter(name), (Counter{name, value, Source::module_netlink}));
        cat += " pma_" + name;
        lines += std::to_string(value) + "\n";
    }
    EXPECT_EQ(output_of(cat), lines);
    for (const Counter& counter : read.counters())
        EXPECT_THAT(counter.name, Not(StartsWith("pma_")));

    // The set joins the port's history, which would show in our values if it were too small.
    output_of(kUnbindQp);
    EXPECT_THAT(by_netlink(device.port()), IsSupersetOf(expected));
    EXPECT_EQ(read_file(device.port().sysfs() / "counters/port_xmit_wait"), "4294967295\n");
    EXPECT_EQ(device.port().sets(), 0);
}

INSTANTIATE_TEST_SUITE_P(Mlx5Ib, OptionalTypes, testing::Values(5, 7));

/// All that another program sees of a port while features are turned on and off.
std::string use_every_feature() {
    const SimDevice device("mlx5_0", "mlx5_ib", {{"qp_count", 1000}});
    advance_everything(device.port());
    device.port().advance({{"rx_write_requests", 1}, {"out_of_buffer", 2}});
    const std::string look =
        "; rdma statistic show link mlx5_0/1; rdma statistic qp show link mlx5_0/1 | sed 's/cntn [0-9]*//';"
        " rdma statistic mode link mlx5_0/1; rdma statistic mode supported link mlx5_0/1; sleep 0.03;"
        " cd /sys/class/infiniband/mlx5_0/ports/1; grep '' counters/* hw_counters/*;"
        " } | sed -E 's/pma_\\w+ [0-9]+ //g; /^hw_counters.pma_|^ *$/d'";
    std::string seen;
    for (const std::string& change : {optional_counters(7), std::string(kBindQp), std::string(kUnbindQp),
                                      std::string("rdma statistic unset link mlx5_0/1 optional-counters")})
        seen += output_of(std::string("set -e; { ").append(change).append(look));
    return seen;
}

TEST(Mlx5Ib, OtherProgramsSeeNoChangeButEntriesThatBeginWithPma) {
    const std::string stock = use_every_feature();
    ASSERT_THAT(stock, HasSubstr("hw_counters/out_of_buffer:1002\n"));
    ASSERT_THAT(stock, HasSubstr(" cc_rx_cnp_pkts 1001 "));
    const Module module;
    EXPECT_EQ(use_every_feature(), stock);
}

TEST(Mlx5Ib, BoundQpCountersCostANetlinkReadLessThanOnAStockKernel) {
    const auto costs = [] {
        const SimDevice device("mlx5_0", "mlx5_ib", {{"qp_count", 1000}});
        std::vector<std::uint64_t> found;
        for (const char* bind : {"true", kBindQp, kBindSecondQp}) {
            output_of(bind);
            found.push_back(commands_of(device, [&] {
                EXPECT_EQ(by_netlink(device.port()).at("out_of_buffer"), 1000 * found.size());
            }));
        }
        return std::pair(found, by_sysfs(device.port()).size());
    };
    const auto [stock, slots] = costs();
    EXPECT_THAT(stock, ElementsAre(3, 3 + slots, 3 + 2 * slots));
    const Module module;
    EXPECT_THAT(costs().first, ElementsAre(5, 6, 7));
}

TEST(Mlx5Ib, NoReadOfAQpsCountersIsEverOld) {
    const Module module;
    const SimDevice device("mlx5_0", "mlx5_ib");
    const SimPort port = device.port();
    std::uint64_t count = 0;
    const auto expect_fresh_files = [&](const std::string& name) {
        for (int read = 0; read < 3; ++read) {
            device.set("qp_count", ++count);
            EXPECT_EQ(cached_file(port, name), count) << name;
        }
    };
    // The port's own values are cached, and a QP's are not.
    fresh_file(port, "rx_write_requests");
    write_file(port.sysfs() / "hw_counters/lifespan", "10000");
    by_netlink(port);
    output_of(kBindQp);
    expect_fresh_files("out_of_buffer");

    for (const char* lifespan : {"10000", "0"}) {
        write_file(port.sysfs() / "hw_counters/lifespan", lifespan);
        device.set("qp_count", ++count);
        EXPECT_EQ(by_netlink(port).at("out_of_buffer"), count);
        device.set("qp_count", ++count);
        EXPECT_THAT(output_of("rdma statistic qp show"),
                    HasSubstr(" out_of_buffer " + std::to_string(count) + " "));
        expect_fresh_files("out_of_buffer");
    }

    // The first file looks like a netlink request to the module.
    fresh_file(port, "rx_write_requests");
    write_file(port.sysfs() / "hw_counters/lifespan", "10000");
    expect_fresh_files("rx_write_requests");

    device.set("qp_count", ++count);
    output_of(kUnbindQp);
    EXPECT_EQ(by_netlink(port).at("out_of_buffer"), count);
}

TEST(Mlx5Ib, AQpThatIsUnboundDuringAnotherReadersRequestLosesNoCounts) {
    const Module module;
    const SimDevice device("mlx5_0", "mlx5_ib");
    output_of(std::string(kBindQp) + " && " + kBindSecondQp);
    const auto sets = lines_of(output_of("rdma statistic qp show | grep -oP 'cntn \\K[0-9]+'"));
    ASSERT_EQ(sets.size(), 2);

    // The request has updated the first set, and waits at the second.
    device.set("block_set", std::stoull(sets[1]));
    device.set("driver_block", 1);
    auto request = std::async(std::launch::async, [&] { by_netlink(device.port()); });
    EXPECT_TRUE(eventually([&] { return device.blocked() == 1; }));
    device.set("qp_count", 5);
    EXPECT_EQ(run("rdma statistic qp unbind link mlx5_0/1 cntn " + sets[0] + " lqpn 16777217").status, 0);
    device.set("qp_count", 0);
    device.set("driver_block", 0);
    request.get();
    EXPECT_EQ(by_netlink(device.port()).at("out_of_buffer"), 5);
}

TEST(Mlx5Ib, PlanesGiveOnlyTheirOwnTrafficAndGetNoSet) {
    const Module module("clear=all");
    const SimDevice device("mlx5_0", "mlx5_ib", {{"planes", 2}});
    if (!kernel_is_at_least(6, 11)) {
        EXPECT_THROW(add_planes(device, "smi0"), std::system_error);
        return;
    }
    add_planes(device, "smi0");
    // The simulator keeps plane N's counts in port N + 1.
    for (const unsigned plane : {1, 2})
        device.port(1 + plane).advance({{"port_rcv_data", plane * kWords}, {"symbol_error", 60000}});
    device.port().advance({{"port_rcv_data", 3 * kWords}, {"port_xmit_wait", kWords}});

    EXPECT_THAT(by_netlink(device.port()),
                IsSupersetOf(Counts{{"port_rcv_data", 3 * kWords}, {"port_xmit_wait", kWords}}));
    for (const unsigned plane : {1, 2}) {
        const Counts counts = by_netlink({"smi0", plane});
        EXPECT_EQ(names_of(counts), kMarks + kTraffic + kUnicast + kMulticast);
        EXPECT_THAT(counts, Contains(Pair("port_rcv_data", plane * kWords)));
        EXPECT_EQ(by_sysfs({"smi0", plane}), counts);
    }
    for (const Route route : {Route::automatic, Route::sysfs}) {
        const Port plane = Reader({.route = route, .timeout = 60s}).snapshot().port("smi0", 2).value();
        EXPECT_EQ(std::pair(plane.rx_bytes(), plane.counters().size()),
                  std::pair(std::optional(8 * kWords), size_t{8}));
    }
    EXPECT_EQ(device.port().sets(), 0);
}

TEST(Mlx5Ib, WithoutTheModuleTheReaderGivesAPlaneOnlyTraffic) {
    const SimDevice device("mlx5_0", "mlx5_ib", {{"planes", 2}});
    if (!kernel_is_at_least(6, 11)) {
        EXPECT_THROW(add_planes(device, "smi0"), std::system_error);
        return;
    }
    add_planes(device, "smi0");
    device.port(3).advance({{"port_rcv_data", 5}, {"symbol_error", 3}});
    for (const Route route : {Route::automatic, Route::sysfs}) {
        const Port plane = Reader({.route = route, .timeout = 60s}).snapshot().port("smi0", 2).value();
        EXPECT_EQ(std::pair(plane.rx_bytes(), plane.counters().size()),
                  std::pair(std::optional<std::uint64_t>(20), size_t{8}));
    }
}

TEST(Mlx5Ib, DeadFirmwareLeavesEveryValueStaleAndLosesNothing) {
    const Module module;
    const SimDevice device("mlx5_0", "mlx5_ib");
    const SimPort port = device.port();
    const Counts before = advance_everything(port);
    by_netlink(port);

    device.set("dead", 1);
    advance_everything(port);
    EXPECT_THROW(by_netlink(port), std::system_error) << "the driver fails the whole request";
    const Port stale = Reader({.timeout = 60s}).snapshot().ports().at(0);
    for (const auto& [name, value] : before)
        EXPECT_EQ(stale.counter(name), (Counter{name, value, Source::module_sysfs, false, true}));

    device.set("dead", 0);
    ASSERT_TRUE(eventually([&] { return by_netlink(port).at("pma_stale") == 0; }));
    const Counts after = by_netlink(port);
    for (const auto& [name, value] : before)
        EXPECT_EQ(after.at(name), 2 * value) << name;
    EXPECT_EQ(after.at("pma_lossy"), 0);
}

TEST(Mlx5Ib, RefusedNarrowCountersAreAskedForOneAtATimeUntilReprobe) {
    const Module module;
    const SimDevice device("mlx5_0", "mlx5_ib", {{"plugged", 0}});
    const SimPort port = device.port();
    port.fault("basic=failure");
    port.advance({{"symbol_error", 70000}});
    device.plug();
    // The driver logs each of these, and the third and last is a minute away.
    ASSERT_TRUE(eventually([&] { return device.logged_refusals() == 2; }));
    EXPECT_EQ(by_netlink(port).count("symbol_error"), 0);

    port.fault("basic=none");
    Module::reprobe();
    ASSERT_TRUE(eventually([&] { return by_netlink(port).at("pma_unprobed") == 0; }));
    EXPECT_EQ(by_netlink(port).at("symbol_error"), 70000);
    EXPECT_EQ(device.logged_refusals(), 2);
}

} // namespace
} // namespace ibpma::test
