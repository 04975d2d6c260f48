// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Devices and the module come and go under readers. The guest fails on any kernel
// warning, so beyond their assertions these tests look for a crash.
#include <gmock/gmock.h>

#include <atomic>
#include <future>
#include <list>
#include <thread>

#include "support/process.hpp"
#include "vm/hw_counters.hpp"

namespace ibpma::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

// Repeats an action in a thread of its own. A device may be gone, so errors are no fault.
class Repeater {
public:
    explicit Repeater(const std::function<void()>& action)
        : thread_([this, action](const std::stop_token& stop) {
              while (!stop.stop_requested()) {
                  try {
                      action();
                      ++successes_;
                  } catch (const std::system_error&) {
                      std::this_thread::sleep_for(1ms);
                  }
              }
          }) {}

    int successes() const { return successes_; }

private:
    std::atomic<int> successes_ = 0;
    std::jthread thread_;
};

Repeater file_reader(const SimPort& port) {
    return Repeater([port] { EXPECT_EQ(cached_file(port, "port_rcv_data"), kWords); });
}

Repeater netlink_reader(const SimPort& port) {
    return Repeater([port] {
        const Counts counts = by_netlink(port);
        if (counts.contains("pma_stale")) {
            EXPECT_EQ(counts.at("port_rcv_data"), kWords);
        }
    });
}

TEST(Churn, DevicesComeAndGoUnderReadersAndSlowQueries) {
    const Module module("clear=all");
    const SimDevice device("sim0", "mlx5_core",
                           {{"plugged", 0}, {"rate", 400}, {"device_counters", 1}, {"pma_delay_us", 3000}});
    device.port().advance({{"port_rcv_data", kWords}});
    const Repeater files = file_reader(device.port()), netlink = netlink_reader(device.port());
    const Repeater device_level([&] { read_file(device.sysfs() / "hw_counters/device_refreshes"); });

    for (int cycle = 0; cycle < 15; ++cycle) {
        const int file_reads = files.successes(), netlink_reads = netlink.successes();
        device.plug();
        ASSERT_TRUE(eventually(
            [&] { return files.successes() > file_reads && netlink.successes() > netlink_reads; }));
        device.unplug();
    }
    EXPECT_TRUE(eventually([] { return module_users() == 0; }));
}

TEST(Churn, TheRealDriverIsUnboundUnderReadersWithAQpCounterBound) {
    const Module module;
    const SimDevice device("mlx5_0", "mlx5_ib", {{"pma_delay_us", 3000}, {"driver_delay_us", 3000}},
                           "bus=0000:3b:00.0");
    device.port().advance({{"port_rcv_data", kWords}, {"port_xmit_wait", kWords}});
    const Repeater files = file_reader(device.port()), netlink = netlink_reader(device.port());
    const Repeater driver_files([&] { cached_file(device.port(), "out_of_buffer"); });

    for (int cycle = 0; cycle < 6; ++cycle) {
        output_of("rdma statistic qp bind link mlx5_0/1 lqpn 16777217");
        const int file_reads = files.successes(), netlink_reads = netlink.successes();
        ASSERT_TRUE(eventually(
            [&] { return files.successes() > file_reads && netlink.successes() > netlink_reads; }));
        write_file("/sys/bus/pci/drivers/mlx5_core/unbind", "0000:3b:00.0");
        ASSERT_TRUE(eventually([] { return module_users() == 0; }));
        write_file("/sys/bus/pci/drivers/mlx5_core/bind", "0000:3b:00.0");
    }
    EXPECT_EQ(by_netlink(device.port()).at("port_xmit_wait"), kWords);
}

TEST(Churn, TheModuleComesAndGoesUnderReadersAndSlowQueries) {
    const SimDevice device("sim0", "mlx5", {{"rate", 400}, {"pma_delay_us", 3000}});
    const SimDevice bare("sim1", "extended", {{"rate", 400}, {"pma_delay_us", 3000}});
    device.port().advance({{"port_rcv_data", kWords}});
    bare.port().advance({{"port_rcv_data", kWords}});
    const Repeater files = file_reader(device.port()), bare_files = file_reader(bare.port());

    for (int cycle = 0; cycle < 15; ++cycle) {
        const int reads = files.successes(), bare_reads = bare_files.successes();
        const Module module("clear=all");
        ASSERT_TRUE(
            eventually([&] { return files.successes() > reads && bare_files.successes() > bare_reads; }));
    }
    EXPECT_EQ(files_in(bare.port().sysfs()).count("hw_counters"), 0);
}

// Whichever side wins, the device has all of the module's files or none.
TEST(Churn, LoadingAndUnloadingRaceWithRegistration) {
    const SimDevice device("sim0", "mlx5_core", {{"verbs", 0}, {"driver_counters", 2}});
    const SimPort port = device.port();
    port.advance({{"port_rcv_data", kWords}});
    const Counts stock = by_sysfs(port);
    const Counts whole = [&] {
        const Module module;
        return by_sysfs(port);
    }();
    ASSERT_EQ(whole.at("port_rcv_data"), kWords);
    const Repeater files = file_reader(port);
    // The delay of one side sweeps the other across its whole course.
    const auto plug_after = [&](std::chrono::milliseconds delay) {
        device.unplug();
        return std::async(std::launch::async, [&device, delay] {
            std::this_thread::sleep_for(delay);
            device.plug();
        });
    };

    for (auto delay = 0ms; delay < 60ms; delay += 5ms) {
        auto plugging = plug_after(delay);
        const Module module;
        plugging.get();
        EXPECT_EQ(by_sysfs(port), whole);
        EXPECT_EQ(by_netlink(port), module_users() == 1 ? whole : stock);

        device.unplug();
        ASSERT_TRUE(eventually([] { return module_users() == 0; }));
        plugging = plug_after(delay / 10);
        std::this_thread::sleep_for(3ms);
        const bool unloaded = Module::try_unload() == 0;
        plugging.get();
        EXPECT_EQ(by_sysfs(port), unloaded ? stock : whole);
        EXPECT_EQ(by_netlink(port), unloaded ? stock : whole);
        device.unplug();
    }
}

// Unloading waits in a query of one device, while the driver registers another.
TEST(Churn, ADeviceThatRegistersDuringUnloadIsLeftAlone) {
    const SimDevice slow("sim1", "basic");
    const SimDevice device("sim0", "extended", {{"plugged", 0}, {"driver_counters", 1}});
    const Module module("clear=traffic");
    slow.set("pma_block", 1);
    ASSERT_TRUE(eventually([&] { return slow.blocked() == 1; }));
    auto unloading = std::async(std::launch::async, Module::try_unload);
    EXPECT_TRUE(eventually([] { return read_file("/sys/module/ibpma/initstate") == "going\n"; }));

    device.plug();
    slow.set("pma_block", 0);
    EXPECT_EQ(unloading.get(), 0);
    EXPECT_THAT(names_of(by_netlink(device.port())), ElementsAre("driver_000"));
    EXPECT_THAT(names_of(by_sysfs(device.port())), ElementsAre("driver_000"));
}

TEST(Churn, TheModuleOutlivesAReadOfADeviceLevelFile) {
    const Module module;
    // With a second namespace, ib_core removes these files later still.
    for (const bool second_namespace : {false, true}) {
        const SimDevice device("sim0", "extended", {{"device_counters", 1}});
        if (second_namespace)
            output_of("unshare --net true");
        device.set("driver_block", 1);
        const Repeater reader([&] { read_file(device.sysfs() / "hw_counters/device_refreshes"); });
        EXPECT_TRUE(eventually([&] { return device.blocked() == 1; }));

        auto removal = std::async(std::launch::async, [&] { device.unplug(); });
        EXPECT_TRUE(eventually([&] { return !exists(device.sysfs()); }));
        // The module's own wait for the removal shows in its worker's stack.
        EXPECT_TRUE(
            eventually([] { return run("grep -qs forget_deleted_device /proc/[0-9]*/stack").status == 0; }));
        EXPECT_EQ(removal.wait_for(0s), std::future_status::timeout);
        EXPECT_EQ(Module::try_unload(), EWOULDBLOCK);
        device.set("driver_block", 0);
        removal.get();
        EXPECT_TRUE(eventually([] { return module_users() == 0; }));
    }
}

TEST(Churn, ABlockedProbeStopsNoNamespaceAndABlockedPollNoOtherPort) {
    const Module module("clear=traffic");
    const SimDevice polled("sim1", "basic"), blocked("sim2", "basic");
    const SimDevice device("sim0", "extended", {{"plugged", 0}, {"pma_block", 1}});
    blocked.set("pma_block", 1);
    auto registration = std::async(std::launch::async, [&] { device.plug(); });
    EXPECT_TRUE(eventually([&] { return device.blocked() == 1 && blocked.blocked() == 1; }));

    EXPECT_NO_THROW(Process("unshare --net true").wait(30s));
    const std::uint64_t polls = polled.port().gets();
    EXPECT_TRUE(eventually([&] { return polled.port().gets() >= polls + 2; }));
    device.set("pma_block", 0);
    registration.get();
    EXPECT_EQ(by_netlink(device.port()).count("port_rcv_data"), 1);
}

// Each device belongs to one network namespace for the life of this object.
class ExclusiveMode {
public:
    ExclusiveMode() { set("exclusive"); }
    ExclusiveMode(const ExclusiveMode&) = delete;
    ExclusiveMode& operator=(const ExclusiveMode&) = delete;
    ~ExclusiveMode() { set("shared"); }

private:
    // It is refused until every other namespace has been dismantled.
    static void set(const std::string& mode) {
        EXPECT_TRUE(eventually([&] { return run("rdma system set netns " + mode).status == 0; }));
    }
};

TEST(Churn, CopiesInOtherNamespacesAreNotTakenForDevices) {
    const Module module;
    output_of("ip netns add before");
    const SimDevice device("sim0", "extended");
    const SimPort port = device.port();
    port.advance({{"port_rcv_data", kWords}});

    const std::uint64_t gets = port.gets();
    output_of("ip netns add after");
    EXPECT_EQ(output_of("for n in before after; do ip netns exec $n ls /sys/class/infiniband; done"),
              "sim0\nsim0\n");
    EXPECT_EQ(std::pair(port.gets(), module_users()), std::pair(gets, 1));

    output_of("ip -all netns delete");
    const ExclusiveMode once_no_copy_is_left;
    EXPECT_EQ(module_users(), 1);
    EXPECT_EQ(by_netlink(port).at("port_rcv_data"), kWords);
    device.unplug();
    EXPECT_TRUE(eventually([] { return module_users() == 0; }));
}

TEST(Churn, TotalsPollingAndExclusionSurviveARenameAndAMove) {
    const ExclusiveMode exclusive;
    const SimDevice late("sim1", "basic");
    const Module module("clear=traffic exclude=sim2");
    const SimDevice early("sim0", "basic"), excluded("sim2", "basic");
    const KernelLog log;
    for (const SimPort& port : {early.port(), late.port()}) {
        port.advance({{"port_rcv_data", 3'000'000'000}});
        EXPECT_EQ(fresh_file(port, "port_rcv_data"), 3'000'000'000);
    }

    // Deleting the namespace sends its devices back.
    const std::string inside = output_of(
        "set -e; ip netns add away; for n in 0 1 2; do rdma dev set sim$n name ib$n; rdma dev set ib$n netns "
        "away; done;"
        "ip netns exec away sh -c 'cat /sys/class/infiniband/*/ports/1/hw_counters/pma_port_rcv_data'; ip "
        "netns "
        "delete away");
    EXPECT_EQ(inside, "3000000000\n3000000000\n");
    ASSERT_TRUE(eventually(
        [] { return run("rdma dev show ib0 && rdma dev show ib1 && rdma dev show ib2").status == 0; }));
    output_of("for n in 0 1 2; do rdma dev set ib$n name sim$n; done");

    for (const SimPort& port : {early.port(), late.port()}) {
        port.advance({{"port_rcv_data", 3'000'000'000}});
        EXPECT_TRUE(eventually([&] { return port.sets() == 2; }));
        EXPECT_EQ(fresh_file(port, "port_rcv_data"), 6'000'000'000);
    }
    EXPECT_THAT(by_sysfs(excluded.port()), IsEmpty());
    EXPECT_THAT(log.take(), IsEmpty());
}

TEST(Churn, ADeviceGoesOnlyAfterItsReprobe) {
    const Module module;
    const SimDevice device("sim0", "extended", {{"plugged", 0}, {"verbs", 0}});
    device.port().fault("info=failure");
    device.plug();
    device.set("pma_block", 1);
    device.port().fault("info=none");
    Module::reprobe();
    ASSERT_TRUE(eventually([&] { return device.blocked() == 1; }));

    auto removal = std::async(std::launch::async, [&] { device.unplug(); });
    EXPECT_TRUE(eventually([] { return run("rdma dev show sim0").status != 0; }));
    EXPECT_EQ(removal.wait_for(0s), std::future_status::timeout);
    Module::reprobe();
    device.set("pma_block", 0);
    removal.get();
    EXPECT_TRUE(eventually([] { return module_users() == 0; }));
}

TEST(Churn, SixtyFourDevicesKeepTheirOwnCounts) {
    const Module module;
    std::list<SimDevice> devices;
    for (std::uint64_t n = 0; n < 64; ++n) {
        devices.emplace_back("sim" + std::to_string(n), n % 2 == 0 ? "basic" : "mlx4",
                             Counts{{"ports", n < 16 ? 2 : 1}, {"rate", 10}, {"verbs", 0}});
        devices.back().port().advance({{"port_rcv_data", 3'000'000'000 + n}});
    }
    EXPECT_EQ(module_users(), 64);
    std::uint64_t expected = 3'000'000'000;
    for (const SimDevice& device : devices)
        EXPECT_EQ(by_netlink(device.port()).at("port_rcv_data"), expected++);
}

TEST(Churn, ARegistrationThatTheDriverFailsLeavesNothingBehind) {
    const Module module;
    // The first two are the ports' QP histories; the fourth comes after port 1 is enlarged.
    for (const std::uint64_t allocation : {3, 4}) {
        const SimDevice device("sim0", "mlx5", {{"plugged", 0}, {"ports", 2}, {"fail_alloc", allocation}});
        EXPECT_THROW(device.plug(), std::system_error);
        EXPECT_TRUE(eventually([] { return module_users() == 0; }));
        device.plug();
        EXPECT_EQ(by_netlink(device.port(2)).count("port_rcv_data"), 1);
    }
}

} // namespace
} // namespace ibpma::test
