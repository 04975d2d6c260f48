// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The library and the program against a real kernel.
#include <gmock/gmock.h>
#include <infiniband/verbs.h>

#include <nlohmann/json.hpp>

#include <ibpma/ibpma.hpp>

#include "sim/sim.hpp"
#include "support/process.hpp"
#include "vm/hw_counters.hpp"

namespace ibpma::test {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;
using testing::HasSubstr;

Counter received(const Snapshot& snapshot) {
    return snapshot.ports().at(0).counter("port_rcv_data").value_or(Counter{"absent"});
}

Counter received(Reader reader) {
    return received(reader.snapshot());
}

json first_port(const std::string& command) {
    return json::parse(output_of(command))["ports"].at(0);
}

/// Runs a program as nobody, with a network namespace and a sysfs of its own.
std::string in_container(const std::string& arguments) {
    // Wherever the checkout is, nobody can reach /run.
    return "cp " IBPMA_PROGRAM
           " /run/ibpma && unshare --net --mount sh -c 'mount -t sysfs none /sys && "
           "exec setpriv --reuid 65534 --regid 65534 --clear-groups /run/ibpma " +
           arguments + "'";
}

TEST(Reader, GetsTheModulesValueByEitherRouteAndInAContainer) {
    const Module module;
    const SimDevice device("sim0", "mlx5", {}, "bus=0000:3b:00.0");
    device.port().advance({{"port_rcv_data", kWords}, {"port_xmit_wait", 1ULL << 33}, {"out_of_buffer", 3}});

    const Port port = Reader().snapshot().ports().at(0);
    EXPECT_EQ(port.counter("port_rcv_data"), (Counter{"port_rcv_data", kWords, Source::module_netlink}));
    EXPECT_EQ(port.counter("port_xmit_wait"),
              (Counter{"port_xmit_wait", UINT32_MAX, Source::module_netlink, true, false, true}));
    EXPECT_EQ(port.counter("out_of_buffer"), (Counter{"out_of_buffer", 3, Source::driver_netlink}));
    EXPECT_EQ(std::tuple(port.rx_bytes(), port.state(), port.rate_bits_per_second(), port.bus_address()),
              std::tuple(4 * kWords, "ACTIVE", 100'000'000'000U, "0000:3b:00.0"));
    EXPECT_TRUE(port.errors().empty());
    EXPECT_EQ(received(Reader({.route = Route::sysfs})),
              (Counter{"port_rcv_data", kWords, Source::module_sysfs}));

    const json contained = first_port(in_container("--json"));
    EXPECT_EQ(contained["counters"]["port_rcv_data"]["value"], kWords);
    EXPECT_EQ(contained["counters"]["port_rcv_data"]["source"], "module-netlink");
    EXPECT_EQ(output_of(IBPMA_ROOT "/build/bin/bandwidth"),
              "sim0/1  port_rcv_data 50000000000 by module-netlink  receiving 0 Gb/s\n");
}

TEST(Reader, WithoutTheModuleTakesTrafficFromCountersAndSaysSo) {
    const SimDevice device("sim0", "mlx5");
    device.port().advance({{"port_rcv_data", kWords}});
    EXPECT_EQ(received(Reader()), (Counter{"port_rcv_data", kWords, Source::counters}));
    EXPECT_EQ(Reader({.route = Route::netlink}).snapshot().ports().at(0).rx_bytes(), std::nullopt);

    const json contained = first_port(in_container("doctor --json"));
    EXPECT_FALSE(contained.contains("rx_bytes"));
    EXPECT_EQ(contained["counters"]["out_of_buffer"]["source"], "driver-netlink");
    EXPECT_THAT(contained["fixes"].dump(), HasSubstr("container"));
}

TEST(Reader, FollowsALateModuleARenameAndARebind) {
    const SimDevice device("sim0", "extended", {{"driver_counters", 2}});
    device.port().advance({{"port_rcv_data", 5}});
    Reader reader;
    Snapshot last = reader.snapshot();
    const auto next_increase = [&](Source expected) {
        const Snapshot before = std::exchange(last, reader.snapshot());
        EXPECT_EQ(received(last), (Counter{"port_rcv_data", 5, expected}));
        EXPECT_TRUE(last.ports().at(0).errors().empty());
        return rates(before, last).at(0).increase("port_rcv_data");
    };
    {
        const Module module;
        EXPECT_EQ(next_increase(Source::module_sysfs), std::nullopt);
        EXPECT_THAT(output_of(IBPMA_PROGRAM " doctor"), HasSubstr("registered before the module was loaded"));
    }
    EXPECT_EQ(next_increase(Source::counters), std::nullopt);
    output_of("rdma dev set sim0 name renamed0");
    EXPECT_EQ(next_increase(Source::counters), 0U);
    EXPECT_EQ(last.ports().at(0).device(), "renamed0");
    device.unplug();
    device.plug();
    EXPECT_EQ(next_increase(Source::counters), std::nullopt);
    device.unplug();
    EXPECT_TRUE(reader.ports().empty());
}

TEST(Reader, ReportsTheModulesMarksAndWithholdsRates) {
    const Module module("prefixed=0 lanes=1");
    const SimDevice device("sim0", "full");
    Reader reader;
    const auto after = [&](const std::function<void()>& change) {
        const Snapshot before = reader.snapshot();
        change();
        return rates(before, reader.snapshot()).at(0);
    };
    const Rates counted = after([&] { device.port().advance({{"port_rcv_data", 100}, {"vl1_data", 6}}); });
    EXPECT_EQ(std::pair(counted.increase("port_rcv_data"), counted.increase("vl1_data")),
              std::pair(std::optional<std::uint64_t>(100), std::optional<std::uint64_t>(6)));

    const Rates reset = after([&] { device.port().set_reading({{"port_rcv_data", 0}}); });
    EXPECT_EQ(std::tuple(reset.rx_bytes_per_second(), reset.port().rx_bytes(), reset.port().resets()),
              std::tuple(std::nullopt, 400U, 1U));

    const Rates failed = after([&] { device.port().fault("extended=failure"); });
    EXPECT_TRUE(failed.port().counter("port_rcv_data")->stale);
    EXPECT_EQ(std::tuple(failed.rx_bytes_per_second(), failed.port().query_errors()),
              std::tuple(std::nullopt, 1U));
}

TEST(Reader, ATotalThatTheModuleHasClearedIsALowerBoundAndKeepsItsRate) {
    const Module module("clear=traffic");
    const SimDevice device("sim0", "basic");
    Reader reader({.timeout = 60s});
    const Snapshot before = reader.snapshot();
    device.port().advance({{"port_rcv_data", 3'000'000'000}});
    const Rates across = rates(before, reader.snapshot()).at(0);
    EXPECT_EQ(across.port().counter("port_rcv_data"),
              (Counter{"port_rcv_data", 3'000'000'000, Source::module_netlink, false, false, true}));
    EXPECT_EQ(across.increase("port_rcv_data"), 3'000'000'000U);
    EXPECT_EQ(device.port().sets(), 1U);
}

TEST(Reader, ALaneThatSticksOrFailsCostsOnlyItsOwnRate) {
    const Module module("lanes=1");
    const SimDevice device("sim0", "full");
    Reader reader;
    const Snapshot before = reader.snapshot();
    device.port().advance({{"port_rcv_data", 100}, {"vl0_data", 1ULL << 32}});
    const Snapshot stuck = reader.snapshot();
    const Rates into = rates(before, stuck).at(0);
    EXPECT_EQ(std::tuple(into.increase("port_rcv_data"), into.port().counter("vl0_data")),
              std::tuple(100U, std::nullopt));

    device.port().fault("lanes=failure");
    const Snapshot stale = reader.snapshot();
    device.port().fault("lanes=none");
    device.port().advance({{"port_rcv_data", 7}});
    ASSERT_TRUE(eventually([&] { return by_netlink(device.port()).contains("vl1_data"); }));
    EXPECT_EQ(rates(stale, reader.snapshot()).at(0).increase("port_rcv_data"), 7U);
}

TEST(Reader, GivesTheSameBytesOnEachDriverWithAndWithoutTheModule) {
    for (const bool with_module : {false, true}) {
        std::optional<Module> module;
        if (with_module)
            module.emplace();
        for (const auto& [profile, count] :
             {std::pair("mlx4", 1000U), {"mlx5_roce", 1000U}, {"hfi1", 500U}, {"bnxt_re", 1000U}}) {
            const SimDevice device("renamed0", profile, {{"verbs", 0}});
            device.port().advance({{"port_rcv_data", count}, {"port_xmit_packets", 7}});
            const Port port = Reader().snapshot().ports().at(0);
            EXPECT_EQ(std::tuple(port.rx_bytes(), port.tx_packets()), std::tuple(4000U, 7U)) << profile;
        }
    }
}

TEST(Reader, TakesFromSysfsWhatTheNetlinkPageHasNoRoomFor) {
    const Module module;
    for (const std::uint64_t own : {100U, 157U}) {
        const SimDevice device("sim0", "extended", {{"driver_counters", own}, {"verbs", 0}});
        const Port port = Reader({.timeout = 60s}).snapshot().ports().at(0);
        const auto by_sysfs =
            Reader({.route = Route::sysfs, .timeout = 60s}).snapshot().ports().at(0).counters().size();
        EXPECT_EQ(port.counters().size(), by_sysfs);
        EXPECT_GE(by_sysfs, own + 21);
        EXPECT_TRUE(port.errors().empty());
    }
}

TEST(Reader, CostsTwoQueriesAPortInBatchesThatFitTheSocket) {
    const Module module;
    const SimDevice device("sim0", "mlx5", {{"ports", 64}, {"verbs", 0}});
    Reader reader({.timeout = 60s});
    const SimPort port = device.port(64);
    const std::pair before(port.gets(), port.refreshes());
    for (const Port& read : reader.snapshot().ports())
        EXPECT_EQ(read.counter("port_rcv_data")->source, Source::module_netlink);
    EXPECT_EQ(std::pair(port.gets(), port.refreshes()), std::pair(before.first + 2, before.second + 1));
}

TEST(Reader, ASteadySampleOpensNothingAndSendsOneBatchADevice) {
    const SimDevice device("sim0", "mlx5", {{"ports", 2}});
    const std::string trace =
        output_of("strace -f -e trace=openat,getdents64,sendto,write " IBPMA_PROGRAM
                  " watch -i 10ms -n 3 --timeout 60s --counters 'out_*,*data' --json 2>&1 >/dev/null |"
                  " grep -oE '(openat|getdents64|sendto|write)\\(' | uniq -c | tail -4 | xargs");
    EXPECT_THAT(trace, testing::MatchesRegex("1 sendto\\( [12] write\\( 1 sendto\\( [12] write\\(\n"));
}

TEST(Reader, AnExcludedOrFailingDeviceIsLeftAlone) {
    const SimDevice excluded("left0", "mlx5");
    const SimDevice failing("sim0", "mlx5");
    failing.port().fault("basic=failure");
    const std::pair before(excluded.port().gets(), excluded.port().refreshes());
    Reader reader({.exclude = "^left", .counters = {"VL15_dropped", "port_rcv_data"}});
    const Port port = reader.snapshot().ports().at(0);
    EXPECT_EQ(port.errors(), (std::vector<Problem>{{"counters/VL15_dropped", "Invalid argument"}}));
    EXPECT_EQ(port.rx_bytes(), 0U);
    EXPECT_EQ(std::pair(excluded.port().gets(), excluded.port().refreshes()), before);

    failing.set("driver_errno", EIO);
    EXPECT_EQ(Reader({.ports = {"sim0"}, .route = Route::netlink}).snapshot().ports().at(0).errors(),
              (std::vector<Problem>{{"netlink", "Invalid argument"}}));
}

TEST(Reader, AReadStuckInFirmwareHoldsNeitherOtherDevicesNorTheProgram) {
    const Module module;
    const SimDevice hung("hung0", "extended");
    const SimDevice well("well0", "extended");
    hung.set("pma_block", 1);
    const Outcome watched = run(IBPMA_PROGRAM " watch -i 10ms -n 3 --timeout 3s --json | tail -1");
    EXPECT_EQ(hung.blocked(), 1U);
    hung.set("pma_block", 0);
    const json ports = json::parse(watched.out)["ports"];
    EXPECT_EQ(ports[0]["errors"][0]["what"], "netlink");
    EXPECT_EQ(ports[1]["rx_bytes"], 0);
}

TEST(Reader, CountsRealTrafficOnRxeAndFindsItsPortFromAVerbsContext) {
    output_of(
        "modprobe -a dummy rdma_rxe && ip link set lo up && ip link add net0 type dummy &&"
        " ip address add 192.0.2.1/24 dev net0 && ip link set net0 up && rdma link add rxe0 type rxe netdev "
        "net0");
    ibv_device** devices = ibv_get_device_list(nullptr);
    ASSERT_TRUE(devices && devices[0]);
    ibv_context* context = ibv_open_device(devices[0]);
    ibv_free_device_list(devices);
    output_of("rdma dev set rxe0 name renamed0");
    const SimDevice other("a_sim0", "extended");
    Reader reader(context, 1);
    EXPECT_THROW(Reader(context, 2), Error);
    ibv_close_device(context);

    const Snapshot before = reader.snapshot();
    const std::string pingpong = "ibv_rc_pingpong -d renamed0 -g 1 -n 20 -s 64 -e";
    Process server("exec " + pingpong);
    ASSERT_TRUE(eventually([] { return !output_of("ss -Hltn").empty(); }));
    output_of(pingpong + " 127.0.0.1");
    EXPECT_EQ(server.wait().status, 0);

    const std::vector<Rates> all = rates(before, reader.snapshot());
    ASSERT_EQ(all.size(), 1U);
    const Port& port = all[0].port();
    EXPECT_EQ(std::tuple(port.device(), port.netdev()), std::tuple("renamed0", "net0"));
    // 20 messages each way and an acknowledgement of each, and the same again for any that timed out.
    const std::uint64_t packets = 80 + 2 * all[0].increase("duplicate_request").value();
    EXPECT_EQ(std::tuple(port.tx_packets(), port.rx_packets()), std::tuple(packets, packets));
    output_of("rdma link delete renamed0 && ip link delete net0");
}

} // namespace
} // namespace ibpma::test
