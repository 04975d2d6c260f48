// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The reader on drivers as they are now, with and without the module, and beside a restart of the RDMA stack.
#include <gmock/gmock.h>
#include <infiniband/verbs.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <thread>

#include <ibpma/ibpma.hpp>

#include "support/exporter.hpp"
#include "vm/hw_counters.hpp"

namespace ibpma::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

Names pma_names(const Port& port) {
    Names names;
    for (const Counter& counter : port.counters())
        if (counter.source < Source::driver_netlink)
            names.insert(counter.name);
    return names;
}

Names pma_names_of_first_port() {
    return pma_names(Reader({.timeout = 60s}).snapshot().ports().at(0));
}

TEST(ReaderOnDrivers, ShowsWithoutTheModuleWhatTheModuleWould) {
    for (const char* profile : {"hfi1", "mlx4", "mlx4_roce", "mlx5"}) {
        const SimDevice device("sim0", profile, {{"verbs", 0}});
        const Names without = pma_names_of_first_port();
        const Module module;
        EXPECT_EQ(without, pma_names_of_first_port()) << profile;
    }
    const SimDevice rxe("sim0", "rxe");
    EXPECT_EQ(pma_names_of_first_port(), kTraffic + Names{"link_downed"});
    const Module module;
    EXPECT_EQ(pma_names_of_first_port(), kTraffic + Names{"link_downed"});
}

TEST(ReaderOnDrivers, APmaWithNoWaitShowsNone) {
    const SimDevice device("sim0", "mthca");
    EXPECT_EQ(pma_names_of_first_port(), kTraffic + kErrors);
}

TEST(ReaderOnDrivers, APlaneTakesNoReset) {
    if (!kernel_is_at_least(6, 11)) {
        EXPECT_THROW(SimDevice("smi0", "mlx5_plane"), std::system_error);
        return;
    }
    const SimDevice device("smi0", "mlx5_plane");
    const Outcome reset =
        run(IBPMA_PROGRAM " reset -C smi0 " + std::to_string(device.port().lid()) + " 1 --all");
    EXPECT_EQ(reset.status, 2);
    EXPECT_THAT(reset.err, HasSubstr("smi0/1 is a plane"));
    EXPECT_EQ(device.port().sets(), 0U);
}

TEST(ReaderOnDrivers, IdleReadersLetIbCoreGoAndFindItAgain) {
    std::optional<SimDevice> device(std::in_place, "sim0", "full");
    Reader by_default({.timeout = 60s});
    Reader by_mad({.route = Route::mad, .timeout = 60s});
    const Exporter exporter(IBPMA_PROGRAM " serve --lanes --timeout 20s");
    const auto expect_received = [&](std::uint64_t words) {
        device->port().advance({{"port_rcv_data", words}});
        EXPECT_EQ(by_default.snapshot().port("sim0", 1).value().rx_bytes(), 4 * words);
        EXPECT_EQ(by_mad.snapshot().port("sim0", 1).value().rx_bytes(), 4 * words);
        EXPECT_THAT(exporter.scrape(), HasSubstr(R"(ibpma_received_bytes_total{device="sim0",port="1"} )" +
                                                 std::to_string(4 * words)));
    };
    expect_received(5);

    device.reset();
    const Outcome unloaded =
        run("for pass in 1 2 3; do rmmod $(ls /sys/module/ib_core/holders); done; rmmod ib_core");
    EXPECT_EQ(unloaded.status, 0) << unloaded.err;
    EXPECT_THAT(exporter.scrape(), HasSubstr(R"(ibpma_device_up{device="sim0"} 0)"));
    EXPECT_TRUE(by_default.ports().empty());
    EXPECT_FALSE(std::filesystem::exists("/sys/module/ib_core")) << "a read must not load it again";

    output_of("modprobe ib_core send_queue_size=64 recv_queue_size=64 && modprobe -a ib_umad ib_uverbs");
    device.emplace("sim0", "full");
    expect_received(7);
}

/// Two rxe devices, joined by a veth pair that carries nothing else.
class RealRxe : public testing::Test {
protected:
    RealRxe() {
        output_of(R"(set -e; modprobe -a veth rdma_rxe; ip link add net1 type veth peer name net2
            for n in 1 2; do
                [ ! -d /proc/sys/net/ipv6 ] || echo 1 >/proc/sys/net/ipv6/conf/net$n/disable_ipv6
                echo 1 >/proc/sys/net/ipv4/conf/net$n/accept_local
                ip link set net$n address 02:00:00:00:00:0$n up
                ip address add 192.0.2.$n/24 dev net$n
                ip neighbour add 192.0.2.$((3 - n)) lladdr 02:00:00:00:00:0$((3 - n)) dev net$n
            done
            for n in 1 2; do rdma link add rxe$n type rxe netdev net$n; done)");
    }
    ~RealRxe() override { run("rdma link delete rxe1; rdma link delete rxe2; ip link delete net1"); }

    static std::uint64_t of_net1(const std::string& statistic) {
        return std::stoull(output_of("cat /sys/class/net/net1/statistics/" + statistic));
    }
};

TEST_F(RealRxe, LostPacketsAreReportedAndTheBytesAreRight) {
    // Every tenth SEND is dropped. A lost acknowledgement could outlive the program that owes it.
    output_of(
        "tc qdisc add dev net2 ingress && tc filter add dev net2 ingress protocol ip u32 match u8 4 0xff at "
        "28"
        " action gact pass random determ drop 10");
    output_of(IBPMA_PROGRAM " --json >/run/before.json");
    Process server("exec ibv_rc_pingpong -d rxe2 -g 1 -n 40 -s 512 -e");
    ASSERT_TRUE(eventually([] { return !output_of("ss -Hltn").empty(); }));
    const nlohmann::json job =
        nlohmann::json::parse(
            output_of(IBPMA_PROGRAM " stat net1 --json -o - -- sh -c"
                                    " 'ibv_rc_pingpong -d rxe1 -g 1 -n 40 -s 512 -e 127.0.0.1 >&2'"))["ports"]
            .at(0);
    EXPECT_EQ(server.wait().status, 0);
    EXPECT_GE(job.value("loss_events", 0), 4) << job;

    const Port port = Reader({.ports = {"net1"}, .timeout = 60s}).snapshot().ports().at(0);
    EXPECT_EQ(std::tuple(port.device(), port.rate_bits_per_second(), port.tx_packets()),
              std::tuple("rxe1", 10'000'000'000U, of_net1("tx_packets")));
    if (port.counter("sent_bytes")) {
        constexpr std::uint64_t ethernet_header = 14;
        EXPECT_EQ(port.tx_bytes(), of_net1("tx_bytes") - ethernet_header * of_net1("tx_packets"));
        EXPECT_EQ(port.rx_bytes(), of_net1("rx_bytes") - ethernet_header * of_net1("rx_packets"));
        EXPECT_EQ(pma_names(port), kTraffic + Names{"link_downed"});
    } else {
        EXPECT_FALSE(kernel_is_at_least(7, 3));
        EXPECT_EQ(port.tx_bytes(), std::nullopt);
    }
    EXPECT_THAT(output_of(IBPMA_PROGRAM " rxe1"), HasSubstr("losing packets"));
    EXPECT_THAT(output_of(IBPMA_PROGRAM " check --since /run/before.json"), testing::StartsWith("WARN"));
}

/// A real verbs program that holds rxe2 while it waits for a client, as a user's job would.
class HeldRxe : public RealRxe {
protected:
    HeldRxe() {
        EXPECT_TRUE(eventually([] { return !output_of("ss -Hltn").empty(); }));
    }

    static nlohmann::json users(const std::string& prefix = "") {
        return nlohmann::json::parse(output_of(prefix + IBPMA_PROGRAM " who --json --timeout 60s"))["users"];
    }

    Process server{R"(job=/run/cgroups/slurmstepd.scope/job_42/step_0
        mkdir -p /run/cgroups; mountpoint -q /run/cgroups || mount -t cgroup2 none /run/cgroups
        mkdir -p $job; echo $$ >$job/cgroup.procs; exec ibv_rc_pingpong -d rxe2 -g 1 -n 40 -s 512 -e)"};
};

TEST_F(HeldRxe, AnyoneSeesTheHolderThatRdmaResShows) {
    const nlohmann::json expected{{"device", "rxe2"},
                                  {"pid", server.pid()},
                                  {"command", "ibv_rc_pingpong"},
                                  {"user", "root"},
                                  {"uid", 0},
                                  {"job", "42"},
                                  {"cgroup", "/slurmstepd.scope/job_42/step_0"}};
    EXPECT_EQ(users("setpriv --reuid 65534 --regid 65534 --clear-groups "),
              nlohmann::json::array({expected}));
    const nlohmann::json theirs = nlohmann::json::parse(output_of("rdma -j res show ctx dev rxe2")).at(0);
    EXPECT_EQ(std::pair(theirs["pid"], theirs["comm"]), std::pair(expected["pid"], expected["command"]));
    EXPECT_EQ(users("unshare --pid --fork --mount-proc "), nlohmann::json::parse(R"([{"device": "rxe2"}])"));
    EXPECT_EQ(output_of(IBPMA_PROGRAM " who --timeout 60s RXE1"), "No process holds a device.\n");
    EXPECT_THAT(output_of("(sleep 3; echo q) | TERM=xterm script -qec 'stty rows 24 cols 80; " IBPMA_PROGRAM
                          " top --timeout 60s' /dev/null"),
                HasSubstr("rxe2 is held by ibv_rc_pingpong (pid " + std::to_string(server.pid()) +
                          ", root, job 42)"));
}

TEST_F(HeldRxe, AContextBelongsToTheProcessThoughItsThreadHasEnded) {
    const std::unique_ptr<ibv_device*, void (*)(ibv_device**)> devices(ibv_get_device_list(nullptr),
                                                                       ibv_free_device_list);
    ibv_context* context = nullptr;
    std::thread([&] {
        context = ibv_open_device(*devices);
        EXPECT_THAT(users(), testing::Contains(
                                 testing::Truly([](const auto& user) { return user["pid"] == getpid(); })));
    }).join();
    std::set<int> pids;
    for (const nlohmann::json& user : users())
        pids.insert(user.value("pid", 0));
    EXPECT_EQ(pids, (std::set{getpid(), server.pid()}));
    ibv_close_device(context);
}

TEST_F(HeldRxe, StatSaysWhoElseHeldADeviceAndNotItsOwnCommand) {
    const nlohmann::json job =
        nlohmann::json::parse(output_of(IBPMA_PROGRAM " stat --timeout 60s --json -o - -- sh -c 'timeout 3 "
                                                      "ibv_rc_pingpong -d rxe1 -g 1 -p 9999 >&2; true'"));
    ASSERT_EQ(job["other_users"].size(), 1U) << job["other_users"];
    EXPECT_EQ(std::tuple(job["other_users"][0]["pid"], job["ports"][0].contains("shared"),
                         job["ports"][1]["shared"]),
              std::tuple(server.pid(), false, true));
    EXPECT_THAT(run(IBPMA_PROGRAM " stat --timeout 60s -- true").err,
                HasSubstr("\nrxe2 was also held by ibv_rc_pingpong (pid "));
}

} // namespace
} // namespace ibpma::test
