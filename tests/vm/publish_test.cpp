// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The main job: a port's PMA counters in hw_counters and in "rdma statistic".
#include <gmock/gmock.h>

#include <future>
#include <optional>

#include "support/process.hpp"
#include "vm/hw_counters.hpp"

namespace ibpma::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;

TEST(Publish, CatAndRdmaGiveTheSame64BitValue) {
    const Module module;
    const SimDevice device("sim0", "mlx5", {{"ports", 2}});
    device.port(2).advance({{"port_rcv_data", kWords}});

    EXPECT_EQ(
        output_of("sleep 0.03; cd /sys/class/infiniband/sim0/ports; cat [12]/hw_counters/pma_port_rcv_data"),
        "0\n50000000000\n");
    EXPECT_THAT(output_of("rdma statistic show link sim0/2"), HasSubstr(" pma_port_rcv_data 50000000000 "));
    EXPECT_THAT(output_of("rdma -j statistic show link sim0/2"),
                HasSubstr("\"pma_port_rcv_data\":50000000000,"));
}

TEST(Publish, ReachesAnUnprivilegedContainerThatHasNoFiles) {
    const Module module;
    const SimDevice device("sim0", "extended");
    device.port().advance({{"port_rcv_data", kWords}});

    const std::string out = output_of(
        "cd /; unshare --net --mount sh -c 'mount -t sysfs sysfs /sys && ls "
        "/sys/class/infiniband/sim0/ports/1 &&"
        " setpriv --reuid 65534 --inh-caps=-all rdma statistic show link sim0/1'");
    EXPECT_THAT(out, testing::Not(HasSubstr("counters\n")));
    EXPECT_THAT(out, HasSubstr(" pma_port_rcv_data 50000000000 "));
}

// By the names that perfquery prints. It decodes QP1Dropped from the wrong bits of PortCounters.
const std::map<std::string, std::string>& perfquery_names() {
    static const std::map<std::string, std::string> names{
        {"SymbolErrorCounter", "symbol_error"},
        {"LinkErrorRecoveryCounter", "link_error_recovery"},
        {"LinkDownedCounter", "link_downed"},
        {"PortRcvErrors", "port_rcv_errors"},
        {"PortRcvRemotePhysicalErrors", "port_rcv_remote_physical_errors"},
        {"PortRcvSwitchRelayErrors", "port_rcv_switch_relay_errors"},
        {"PortXmitDiscards", "port_xmit_discards"},
        {"PortXmitConstraintErrors", "port_xmit_constraint_errors"},
        {"PortRcvConstraintErrors", "port_rcv_constraint_errors"},
        {"LocalLinkIntegrityErrors", "local_link_integrity_errors"},
        {"ExcessiveBufferOverrunErrors", "excessive_buffer_overrun_errors"},
        {"VL15Dropped", "VL15_dropped"},
        {"PortXmitWait", "port_xmit_wait"},
        {"QP1Dropped", "QP1_dropped"},
        {"PortXmitData", "port_xmit_data"},
        {"PortRcvData", "port_rcv_data"},
        {"PortXmitPkts", "port_xmit_packets"},
        {"PortRcvPkts", "port_rcv_packets"},
        {"PortUnicastXmitPkts", "unicast_xmit_packets"},
        {"PortUnicastRcvPkts", "unicast_rcv_packets"},
        {"PortMulticastXmitPkts", "multicast_xmit_packets"},
        {"PortMulticastRcvPkts", "multicast_rcv_packets"},
    };
    return names;
}

Counts by_perfquery(const std::string& options) {
    Counts counts;
    for (const std::string& line : lines_of(output_of("perfquery -C sim0 -P 1 " + options)))
        if (const auto name = perfquery_names().find(line.substr(0, line.find(':')));
            name != perfquery_names().end())
            counts[name->second] = std::stoull(line.substr(line.rfind('.') + 1));
    return counts;
}

TEST(Publish, AgreesWithPerfqueryOnEveryNarrowField) {
    const Module module;
    const SimDevice device("sim0", "basic");
    Counts expected{{"local_link_integrity_errors", 9}, {"excessive_buffer_overrun_errors", 14}};
    std::uint64_t value = 0;
    for (const std::string& name : kErrors)
        expected.emplace(name, 0x81 + value++);
    for (const char* name : {"symbol_error", "port_rcv_errors", "port_xmit_discards", "VL15_dropped"})
        expected[name] += 0x9100;
    for (const std::string& name : kTraffic + kWait)
        expected.emplace(name, 0x8102'0300 + value++);
    device.port().advance(expected);

    EXPECT_THAT(by_perfquery(""), IsSupersetOf(expected));
    EXPECT_THAT(by_netlink(device.port()), IsSupersetOf(expected));
    EXPECT_THAT(by_sysfs(device.port()), IsSupersetOf(expected));
}

TEST(Publish, AgreesWithPerfqueryOnEveryWideField) {
    const Module module;
    const SimDevice device("sim0", "full");
    Counts expected;
    for (const auto& name : perfquery_names())
        expected.emplace(name.second, 0x8102'0304'0506'0700 + expected.size());
    device.port().advance(expected);

    EXPECT_EQ(by_perfquery("-x"), expected);
    for (const std::string& mark : kMarks)
        expected[mark] = 0;
    EXPECT_EQ(by_netlink(device.port()), expected);
    EXPECT_EQ(by_sysfs(device.port()), expected);
}

TEST(Publish, PutsMarksBeforeTrafficBeforeTheRest) {
    const Module module;
    const SimDevice device("sim0", "extended", {{"driver_counters", 1}});
    std::vector<std::string> names;
    for (const auto& entry : netlink_entries(device.port()))
        names.push_back(entry.first);
    names.resize(12);
    EXPECT_THAT(names,
                ElementsAre("driver_000", "pma_saturated", "pma_lossy", "pma_stale", "pma_resets",
                            "pma_query_errors", "pma_losses", "pma_port_xmit_data", "pma_port_rcv_data",
                            "pma_port_xmit_packets", "pma_port_rcv_packets", "pma_symbol_error"));
}

TEST(Publish, ASnapshotCostsTwoQueriesOrOne) {
    const Module module;
    for (const auto& [profile, queries] :
         Counts{{"basic", 1}, {"extended", 2}, {"full", 1}, {"mlx5", 2}, {"mlx5_core", 2}}) {
        const SimDevice device("sim0", profile, {{"verbs", 0}});
        const std::uint64_t before = device.port().gets();
        by_netlink(device.port());
        EXPECT_EQ(device.port().gets() - before, queries) << profile;
    }
}

// Early and late devices, with and without counters of the driver's own.
class Files : public testing::TestWithParam<std::tuple<bool, int>> {
protected:
    Files() {
        if (!std::get<0>(GetParam()))
            module_.emplace();
        device_.emplace("sim0", "extended", Counts{{"driver_counters", std::get<1>(GetParam())}});
        if (!module_)
            module_.emplace();
    }

    void set_lifespan(const std::string& ms) const { write_file(port_.sysfs() / "hw_counters/lifespan", ms); }

    std::optional<Module> module_;
    std::optional<SimDevice> device_;
    const SimPort port_{"sim0", 1};
};

TEST_P(Files, ShareOneSnapshotForTheLifespan) {
    port_.advance({{"port_rcv_data", kWords}});
    EXPECT_EQ(fresh_file(port_, "port_rcv_data"), kWords);

    set_lifespan("10000");
    const std::uint64_t gets = port_.gets();
    port_.advance({{"port_rcv_data", 1}, {"symbol_error", 1}});
    EXPECT_EQ(fresh_file(port_, "port_rcv_data"), kWords);
    EXPECT_EQ(fresh_file(port_, "symbol_error"), 0);
    EXPECT_EQ(port_.gets(), gets);

    set_lifespan("0");
    EXPECT_EQ(fresh_file(port_, "symbol_error"), 1);
    EXPECT_EQ(port_.gets(), gets + 2);
    EXPECT_THROW(set_lifespan("10001"), std::system_error);
    EXPECT_THROW(set_lifespan("soon"), std::system_error);
}

INSTANTIATE_TEST_SUITE_P(LateAndDriverCounters, Files,
                         testing::Combine(testing::Bool(), testing::Values(0, 2)));

TEST(Publish, NetlinkIsFreshWhateverTheLifespan) {
    const Module module;
    const SimDevice device("sim0", "extended");
    write_file(device.port().sysfs() / "hw_counters/lifespan", "10000");
    for (std::uint64_t count = 1; count <= 3; ++count) {
        device.port().advance({{"port_rcv_data", 1}});
        EXPECT_EQ(by_netlink(device.port()).at("port_rcv_data"), count);
    }
}

TEST(Late, GetsFilesAtOnceAndNetlinkWhenItsDriverNextBinds) {
    const SimDevice device("sim0", "mlx5");
    const SimPort port = device.port();
    port.advance({{"port_rcv_data", kWords}, {"out_of_buffer", 7}});
    const Counts stock = by_netlink(port);

    const KernelLog log;
    const Module module;
    EXPECT_THAT(log.take(), ElementsAre("sim0: counters are in sysfs only; they join \"rdma statistic\" when"
                                        " its driver next binds"));
    const Counts late = by_sysfs(port);
    EXPECT_EQ(late.at("port_rcv_data"), kWords);
    EXPECT_THAT(late, IsSupersetOf(stock));
    EXPECT_EQ(by_netlink(port), stock);

    device.unplug();
    device.plug();
    EXPECT_EQ(by_netlink(port), late);
    EXPECT_EQ(by_sysfs(port), late);
    EXPECT_THAT(log.take(), IsEmpty());
    EXPECT_EQ(Module::try_unload(), EWOULDBLOCK);
    device.unplug();
}

TEST(Late, HoldsUpNoNamespaceAndNoNetlinkWhileItWaitsForFirmware) {
    const SimDevice slow("mlx5_0", "mlx5_ib");
    slow.port().advance({{"port_xmit_wait", kWords}, {"out_of_buffer", 7}});
    const SimDevice next("sim1", "extended", {{"plugged", 0}, {"verbs", 0}});
    slow.set("pma_block", 1);
    auto loading = std::async(std::launch::async, [] { return Module::try_load(); });
    EXPECT_TRUE(eventually([&] { return slow.blocked() == 1; }));

    EXPECT_NO_THROW(Process("unshare --net true").wait(std::chrono::seconds(30)));
    EXPECT_EQ(by_netlink(slow.port()).at("out_of_buffer"), 7);
    next.plug();
    EXPECT_EQ(by_netlink(next.port()).at("port_rcv_data"), 0);
    EXPECT_EQ(loading.wait_for(std::chrono::seconds(0)), std::future_status::timeout);

    slow.set("pma_block", 0);
    EXPECT_EQ(loading.get(), 0);
    EXPECT_EQ(cached_file(slow.port(), "port_xmit_wait"), kWords);
    next.unplug();
    EXPECT_TRUE(eventually([] { return Module::try_unload() == 0; }));
}

TEST(Late, ADeviceCanGoWhileItsFirstProbeWaits) {
    const SimDevice slow("sim0", "extended", {{"verbs", 0}});
    slow.set("pma_block", 1);
    auto loading = std::async(std::launch::async, [] { return Module::try_load(); });
    EXPECT_TRUE(eventually([&] { return slow.blocked() == 1; }));
    auto removal = std::async(std::launch::async, [&] { slow.unplug(); });
    EXPECT_TRUE(eventually([] { return run("rdma dev show sim0").status != 0; }));
    EXPECT_EQ(removal.wait_for(std::chrono::seconds(0)), std::future_status::timeout);

    slow.set("pma_block", 0);
    removal.get();
    EXPECT_EQ(loading.get(), 0);
    EXPECT_EQ(Module::try_unload(), 0);
}

TEST(Late, UnloadingLeavesTheDeviceAsItWas) {
    const SimDevice with_counters("sim0", "mlx4", {{"ports", 2}});
    const SimDevice without("sim1", "basic");
    const std::string list = "cd /sys/class/infiniband; find sim0/ports sim1/ports | sort";
    const std::string before = output_of(list);
    {
        const Module module;
        EXPECT_THAT(names_of(by_sysfs(with_counters.port(2))), IsSupersetOf(kMarks + kTraffic));
        EXPECT_THAT(names_of(by_sysfs(without.port())), IsSupersetOf(kMarks + kTraffic));
    }
    EXPECT_FALSE(Module::loaded());
    EXPECT_EQ(output_of(list), before);
}

// Linux 6.12's rxe has no PMA. Linux 7.3's fills five counters, and link_downed is also its own.
TEST(Publish, GivesRxeOnlyWhatItFills) {
    const auto names = [] {
        output_of(
            "modprobe -a dummy rdma_rxe && ip link add pma0 type dummy && rdma link add pma0 type rxe netdev "
            "pma0");
        const SimPort port("pma0", 1);
        std::pair found(names_of(by_netlink(port)), exists(port.sysfs() / "counters"));
        output_of("rdma link delete pma0 && ip link delete pma0");
        return found;
    };
    const auto [stock, has_pma] = names();
    EXPECT_EQ(has_pma, kernel_is_at_least(7, 3));
    EXPECT_THAT(stock, IsSupersetOf({"sent_pkts", "driver_link_downed"}));
    const Module module;
    EXPECT_EQ(names().first, has_pma ? stock + kMarks + kTraffic + Names{"link_downed"} : stock);
}

} // namespace
} // namespace ibpma::test
