// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The parameters lanes, prefixed and exclude, and what is said to bad ones.
#include <gmock/gmock.h>

#include "support/process.hpp"
#include "vm/hw_counters.hpp"

namespace ibpma::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;

constexpr std::uint64_t kUnknown = 18446744073709551615ULL;

Names lanes_of(const Counts& counts) {
    Names names = names_of(counts);
    std::erase_if(names,
                  [](const std::string& name) { return !name.starts_with("vl") && !name.starts_with("sl"); });
    return names;
}

Names numbered(const std::string& unit, int count, const std::string& quantity) {
    Names names;
    for (int lane = 0; lane < count; ++lane)
        names.insert(unit + std::to_string(lane).append("_").append(quantity));
    return names;
}

TEST(Lanes, AreOffByDefault) {
    const Module module;
    const SimDevice device("sim0", "full");
    EXPECT_THAT(lanes_of(by_sysfs(device.port())), IsEmpty());
}

TEST(Lanes, CoverTheVlsThatThePortHas) {
    const Module module("lanes=on");
    for (const int vls : {1, 8, 15}) {
        const SimDevice device("sim0", "full", {{"vls", vls}});
        const Names names = numbered("vl", vls, "xmit_wait") + numbered("vl", vls, "data") +
                            numbered("vl", vls, "packets") + numbered("sl", 16, "xmit_data") +
                            numbered("sl", 16, "rcv_data");
        Counts expected;
        for (const std::string& name : names)
            expected.emplace(name, 0x8100 + expected.size());
        device.port().advance(expected);

        const Counts files = by_sysfs(device.port());
        EXPECT_EQ(lanes_of(files), names);
        EXPECT_THAT(files, IsSupersetOf(expected));
        EXPECT_THAT(files, IsSupersetOf(by_netlink(device.port())));
    }
}

TEST(Lanes, AgreeWithPerfquery) {
    const Module module("lanes=1");
    const SimDevice device("sim0", "full");
    const Counts counts{{"vl3_xmit_wait", 513}, {"sl15_xmit_data", 70001}, {"sl1_rcv_data", 70002}};
    device.port().advance(counts);
    EXPECT_THAT(by_netlink(device.port()), IsSupersetOf(counts));
    EXPECT_THAT(
        lines_of(output_of("for a in --vlxmitcounters -X -S; do perfquery -C sim0 -P 1 $a; done | tr -d .")),
        IsSupersetOf({"PortVLXmitWait3:513", "XmtDataSL15:70001", "RcvDataSL1:70002"}));
}

TEST(Lanes, NeedTheirOptionBitWhereThereIsAnOptionMask) {
    const Module module("lanes=1");
    const SimDevice device("sim0", "full", {{"lane_options", 0b00100}});
    EXPECT_EQ(lanes_of(by_netlink(device.port())), numbered("vl", 4, "xmit_wait"));

    device.unplug();
    device.port().fault("samples=unsupported");
    device.plug();
    EXPECT_EQ(lanes_of(by_netlink(device.port())).size(), 3 * 4 + 2 * 16);
}

TEST(Lanes, ThatCanOnlyBeSampledAreLeftOut) {
    const Module module("lanes=1");
    const SimDevice sampling("sim0", "full", {{"caps", 0x9a00}, {"samples_only", 0b11011}});
    EXPECT_EQ(lanes_of(by_sysfs(sampling.port())), numbered("vl", 4, "xmit_wait"));
    // Without capability bit 11 that field is reserved.
    const SimDevice older("sim1", "full", {{"samples_only", 0b11011}});
    EXPECT_EQ(lanes_of(by_netlink(older.port())).size(), 3 * 4 + 2 * 16);
}

TEST(Lanes, ThatFailTheirFirstProbeComeLater) {
    const Module module("lanes=1");
    for (const std::string request : {"samples", "lanes"}) {
        const SimDevice device("sim0", "full", {{"plugged", 0}, {"verbs", 0}, {"lane_options", 0b00100}});
        const SimPort port = device.port();
        port.fault(request + "=busy");
        device.plug();
        EXPECT_THAT(lanes_of(by_netlink(port)), IsEmpty());
        EXPECT_THAT(lanes_of(by_sysfs(port)), IsEmpty());

        port.advance({{"vl3_xmit_wait", 9}});
        port.fault(request + "=none");
        Module::reprobe();
        ASSERT_TRUE(eventually([&] { return exists(port.sysfs() / "hw_counters/pma_vl3_xmit_wait"); }));
        EXPECT_EQ(lanes_of(by_sysfs(port)), numbered("vl", 4, "xmit_wait"));
        EXPECT_EQ(by_netlink(port).at("vl3_xmit_wait"), 9);
    }
}

TEST(Lanes, NeedAReplyThatNamesThem) {
    const Module module("lanes=1");
    const SimDevice refusing("sim0", "full", {{"plugged", 0}});
    refusing.port().fault("lanes=unsupported");
    refusing.plug();
    EXPECT_THAT(lanes_of(by_netlink(refusing.port())), IsEmpty());

    for (const std::string samples : {"none", "unsupported"}) {
        const SimDevice bluffing("sim1", "bluffing", {{"plugged", 0}});
        bluffing.port().fault("samples=" + samples);
        bluffing.port().advance({{"symbol_error", 0xffff}, {"port_xmit_discards", 0xffff}});
        bluffing.plug();
        EXPECT_THAT(lanes_of(by_netlink(bluffing.port())), IsEmpty());
    }
}

TEST(Lanes, HaveNoValueWhileStuckOrStale) {
    const Module module("lanes=1 clear=all");
    const SimDevice device("sim0", "full");
    const SimPort port = device.port();
    port.advance({{"vl1_xmit_wait", 70000}, {"vl2_xmit_wait", 65534}});
    EXPECT_EQ(by_netlink(port).count("vl1_xmit_wait"), 0);
    EXPECT_THAT(by_sysfs(port), IsSupersetOf(Counts{{"vl1_xmit_wait", kUnknown}, {"vl2_xmit_wait", 65534}}));
    EXPECT_EQ(port.sets(), 0);

    port.set_reading({{"vl1_xmit_wait", 2}});
    EXPECT_THAT(by_netlink(port),
                IsSupersetOf(Counts{{"vl1_xmit_wait", 65537}, {"pma_resets", 1}, {"pma_losses", 1}}));

    port.fault("lanes=busy");
    EXPECT_THAT(lanes_of(by_netlink(port)), IsEmpty());
    EXPECT_THAT(by_sysfs(port), IsSupersetOf(Counts{{"vl2_xmit_wait", kUnknown}, {"pma_stale", 0}}));
    port.fault("lanes=none");
    EXPECT_TRUE(eventually([&] { return fresh_file(port, "vl2_xmit_wait") == 65534; }));
}

TEST(Prefixed, IsOnForCountersAndLanesAndOffGivesTheBareNames) {
    const auto names_with = [](const std::string& parameters) {
        const Module module(parameters);
        const SimDevice device("sim0", "full");
        EXPECT_EQ(by_sysfs(device.port()), by_netlink(device.port()));
        return names_of(files_as_they_are(device.port()));
    };
    Names expected = kMarks;
    for (const std::string& name : names_with("lanes=1 prefixed=0") - kMarks)
        expected.insert("pma_" + name);
    EXPECT_THAT(expected, IsSupersetOf({"pma_port_rcv_data", "pma_vl0_data"}));
    EXPECT_EQ(names_with("lanes=1"), expected);
}

TEST(Parameters, TheChangelogsLineBringsBackTheOldDefaults) {
    const Module module(output_of("sed -n 's/^ *options ibpma //p' " IBPMA_ROOT
                                  "/Documentation/changelog.rst | xargs printf '%s '"));
    const SimDevice device("sim0", "basic");
    for (int round = 0; round < 2; ++round) {
        device.port().advance({{"port_rcv_data", 3'000'000'000}});
        by_netlink(device.port());
    }
    EXPECT_EQ(read_file(device.port().sysfs() / "hw_counters/port_rcv_data"), "6000000000\n");
}

TEST(Exclude, TakesNamesAndBusAddressesAsPeopleTypeThem) {
    for (const std::string list : {"mlx5_1", "MLX5_1", "0000:3B:00.1", "3b:00.1", "\" 3b:00.1, mlx5_1,\""}) {
        SCOPED_TRACE(list);
        const SimDevice excluded("mlx5_1", "mlx5", {{"verbs", 0}}, "bus=0000:3b:00.1");
        // ib_core's own, each time the device registers.
        const std::uint64_t stock_gets = excluded.port().gets();
        const KernelLog log;
        const Module module("exclude=" + list);
        EXPECT_EQ(by_sysfs(excluded.port()).count("pma_stale"), 0);

        excluded.unplug();
        excluded.plug();
        EXPECT_EQ(by_sysfs(excluded.port()).count("pma_stale"), 0);
        EXPECT_EQ(excluded.port().gets(), 2 * stock_gets);
        EXPECT_THAT(log.take(), ElementsAre("mlx5_1: excluded", "mlx5_1: excluded"));

        const SimDevice other("mlx5_10", "mlx5", {{"verbs", 0}}, "bus=0001:3b:00.1");
        EXPECT_EQ(by_netlink(other.port()).count("pma_stale"), 1);
    }
}

std::string unmatched(const std::string& item) {
    return "exclude=" + item + " matches no device so far; a bus address also finds one that was renamed";
}

TEST(Exclude, WarnsAtALateLoadOfEachItemThatMatchesNothing) {
    const SimDevice renamed("mlx5_0", "mlx5", {{"verbs", 0}}), without_pma("efa0", "no_pma", {{"verbs", 0}});
    output_of("rdma dev set mlx5_0 name ibp59s0");
    const KernelLog log;
    const Module module("exclude=mlx5_0,efa0,3c:00.0");
    const std::vector<std::string> lines = log.take();
    EXPECT_THAT(lines, IsSupersetOf({unmatched("mlx5_0"), unmatched("3c:00.0")}));
    EXPECT_THAT(lines, testing::Not(Contains(HasSubstr("efa0"))));
}

TEST(Exclude, WarnsAtBootOnlyOnceDevicesHaveStoppedComing) {
    const KernelLog log;
    const Module module("exclude=sim1,sim7");
    const SimDevice first("sim0", "extended", {{"verbs", 0}}), second("sim1", "extended", {{"verbs", 0}});
    EXPECT_THAT(log.take(), ElementsAre("sim1: excluded"));
    std::vector<std::string> lines;
    EXPECT_TRUE(eventually([&] { return !(lines = log.take()).empty(); }));
    EXPECT_THAT(lines, ElementsAre(unmatched("sim7")));
}

TEST(Parameters, BadOnesAreRefusedWithTheReason) {
    const std::map<std::string, std::string> reasons{
        {"clear=sometimes", "clear=sometimes: expected traffic, all or never"},
        {"clear=", "expected traffic, all or never"},
        {"exclude=mlx5_*", "unexpected '*'; give whole devices"},
        {"exclude=mlx5_0/1", "unexpected '/'; give whole devices"},
        {"lanes=maybe", "`maybe' invalid for parameter `lanes'"},
    };
    for (const auto& [parameters, reason] : reasons) {
        const KernelLog log;
        EXPECT_EQ(Module::try_load(parameters), EINVAL) << parameters;
        EXPECT_THAT(log.take(), Contains(HasSubstr(reason)));
    }
    EXPECT_FALSE(Module::loaded());
}

TEST(Parameters, CanBeReadBack) {
    const std::string show = "cd /sys/module/ibpma/parameters; grep '' *";
    {
        const Module module;
        EXPECT_EQ(output_of(show),
                  "clear:never\nexclude:\nlanes:N\nlink_registers:Y\nprefixed:Y\nreprobe:0\nwide_errors:Y\n");
    }
    const Module module("clear=ALL exclude=a,b lanes prefixed=0 wide_errors=off");
    EXPECT_EQ(output_of(show),
              "clear:all\nexclude:a,b\nlanes:Y\nlink_registers:Y\nprefixed:N\nreprobe:0\nwide_errors:N\n");
}

} // namespace
} // namespace ibpma::test
