// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A link's registers through the module, and an Ethernet port's statistics through ethtool.
#include <gmock/gmock.h>

#include <ibpma/ibpma.hpp>
#include <nlohmann/json.hpp>
#include <regex>

#include "support/link_firmware.hpp"
#include "support/process.hpp"
#include "vm/hw_counters.hpp"

namespace ibpma::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class LinkRegisters : public testing::Test {
protected:
    /// From here on, PCAM is the planted one too.
    void plant(const LinkFirmware& firmware) const {
        for (const LinkFirmware::Register& each : firmware.registers())
            device.plant(each.id, each.request, each.reply);
        device.set("link_registers", 1);
    }

    std::string file(const std::string& name) const {
        return device.port().sysfs() / "link_registers" / name;
    }

    /// How often firmware has had the request that begins so.
    int asked(const std::string& request) const {
        std::smatch found;
        const std::string all = device.register_requests();
        return std::regex_search(all, found, std::regex(request + ".* x([0-9]+)")) ? std::stoi(found[1]) : 0;
    }

    Module module;
    SimDevice device{"mlx5_0", "mlx5_ib"};
};

TEST_F(LinkRegisters, APlainUserGetsThemAndEachRequestIsExactlyTheKnownOne) {
    plant({});
    output_of(IBPMA_PROGRAM " --all --timeout 60s; rdma statistic");
    EXPECT_EQ(device.register_requests(), "");
    const auto port =
        nlohmann::json::parse(output_of("setpriv --reuid 65534 --regid 65534 --clear-groups " IBPMA_PROGRAM
                                        " link --json --timeout 60s"))["ports"]
            .at(0);
    EXPECT_EQ(std::tuple(port["signal"]["raw_ber"], port["cable"]["rx_dbm"][0], port.contains("absent")),
              std::tuple(65772270 / 1.243533e17, 3.608, false))
        << port;
    EXPECT_THAT(lines_of(device.register_requests()),
                ElementsAre("507f 0000000000000000 80 bytes x1", "5031 0001000000000000 256 bytes x1",
                            "5031 0001000000000001 256 bytes x1", "5031 0001000000000006 256 bytes x1",
                            "5031 0001000020000003 256 bytes x1", "5002 0001000000000000 64 bytes x1",
                            "5008 0001001600000000 256 bytes x1", "5008 0001002200000000 256 bytes x1",
                            "5008 0001002300000000 256 bytes x1", "503e 0001000000000000 80 bytes x1"));
    EXPECT_NE(run("echo 1 >" + file("state")).status, 0);
}

TEST_F(LinkRegisters, ManyReadersCostFirmwareOneCommandASecond) {
    LinkFirmware firmware;
    plant(firmware);
    const auto start = std::chrono::steady_clock::now();
    const std::string first = read_file(file("statistics"));
    output_of("for reader in 1 2 3 4; do for n in $(seq 50); do read -r line <" + file("statistics") +
              "; done & done; wait");
    EXPECT_LE(asked("5008 00010016"),
              1 + (std::chrono::steady_clock::now() - start) / std::chrono::seconds(1));
    firmware.advance(1, 0);
    plant(firmware);
    EXPECT_TRUE(eventually([&] { return read_file(file("statistics")) != first; }));
}

TEST_F(LinkRegisters, WhatFirmwareDoesNotAnnounceIsNeverAskedFor) {
    plant({.features = {}, .register_bits = {8, 49}});
    const std::string text = output_of(IBPMA_PROGRAM " link --timeout 60s");
    EXPECT_THAT(text, HasSubstr("absent     signal: this firmware has no such register\n"));
    EXPECT_THAT(text, HasSubstr("serial MT2231FT0001"));
    EXPECT_EQ(
        std::tuple(asked("5008 00010016"), asked("503e"), asked("5002"), asked("5031 0001000000000003")),
        std::tuple(0, 0, 0, 1));
}

TEST_F(LinkRegisters, ARefusedOneIsAskedForThreeTimesUntilReprobe) {
    plant({});
    device.plant("5008", "0001002200000000", "");
    const auto refused = [&] { return run("cat " + file("retransmission")).status != 0; };
    EXPECT_TRUE(eventually([&] { return refused() && asked("5008 00010022") == 3; }));
    plant({});
    // The cache of another register shows that more than a second has passed.
    for (const int reads : {1, 2, 3})
        EXPECT_TRUE(eventually([&] { return !read_file(file("state")).empty() && asked("5031") >= reads; }));
    EXPECT_TRUE(refused());
    Module::reprobe();
    EXPECT_FALSE(refused());
    EXPECT_EQ(std::pair(asked("5008 00010022"), device.logged_refusals()), std::pair(4, 0UL));
}

TEST_F(LinkRegisters, FirmwareThatIsAwayHasRefusedNothing) {
    plant({});
    device.set("dead", 1);
    EXPECT_THAT(run("cat " + file("state")).err, HasSubstr("Input/output error"));
}

TEST_F(LinkRegisters, FirmwareThatRefusesToListThemIsNoFinding) {
    device.set("link_registers", 1);
    EXPECT_THAT(run(IBPMA_PROGRAM " check -i 50ms --timeout 60s").out, testing::StartsWith("OK"));
}

TEST_F(LinkRegisters, FirmwareThatHangsOnThemLeavesTheCountersAndTheVerdict) {
    plant({});
    device.set("register_block", 1);
    EXPECT_THAT(run(IBPMA_PROGRAM " check -i 50ms --timeout 8s").out,
                testing::EndsWith("warn  blind  mlx5_0/1  its signal cannot be judged: timed out; the read "
                                  "has not returned; run: ibpma doctor --verify mlx5_0/1\n"));
    EXPECT_EQ(device.blocked(), 1U);
}

TEST(LinkRegisterFiles, AreOnlyOnAPhysicalFunctionAndGoWithTheModule) {
    const SimDevice physical("sim0", "mlx5_core"), function("sim1", "mlx5_core", {{"part_id", 0x101e}}),
        sub("sim2", "mlx5", {{"parent", kSubFunction}}), other("sim3", "mlx4");
    const std::string list = "cd /sys/class/infiniband; find sim*/ -name link_registers";
    {
        const Module module;
        EXPECT_EQ(output_of(list), "sim0/ports/1/link_registers\n");
    }
    EXPECT_EQ(output_of(list), "");
    const Module module("link_registers=0");
    EXPECT_EQ(output_of(list), "");
    EXPECT_THAT(output_of(IBPMA_PROGRAM " link sim0 --timeout 60s"),
                HasSubstr("link_registers parameter is off"));
}

class Ethtool : public testing::Test {
protected:
    Ethtool() {
        output_of(
            "modprobe -a ibpma_sim rdma_rxe && ip link add net1 up type ibpma_sim && rdma link add rxe1 type "
            "rxe netdev net1");
    }
    ~Ethtool() override {
        block(false);
        run("rdma link delete rxe1; ip link delete net1");
    }

    static void block(bool blocked) {
        write_file("/sys/module/ibpma_sim/parameters/block_statistics", blocked ? "1" : "0");
    }
    static void set(const std::string& words) { write_file("/sys/class/net/net1/statistics_text", words); }

    static Counts by_ethtool(const Port& port) {
        Counts found;
        for (const Counter& counter : port.counters())
            if (counter.source == Source::ethtool)
                found[counter.name] = counter.value;
        return found;
    }

    static Options options() { return {.ports = {"rxe1"}, .timeout = std::chrono::seconds(8), .link = true}; }
};

TEST_F(Ethtool, EachDriversNamesBecomeOursWithTheValuesThatEthtoolShows) {
    using Names = std::map<std::string, std::string>;
    for (const Names& names : {Names{{"rx_pause_ctrl_phy", "pause_rx_frames"},
                                     {"tx_prio3_pause", "pause_tx_frames_prio3"},
                                     {"rx_prio3_pause_duration", "pause_rx_us_prio3"},
                                     {"tx_global_pause_duration", "pause_tx_us"},
                                     {"tx_pause_storm_error_events", "pause_storms"},
                                     {"tx_pause_storm_warning_events", "pause_storm_warnings"},
                                     {"rx_discards_phy", "eth_rx_discards"},
                                     {"rx_corrected_bits_phy", "phy_corrected_bits"},
                                     {"rx_pcs_symbol_err_phy", "phy_symbol_errors"}},
                               Names{{"rx_pause_frames", "pause_rx_frames"},
                                     {"rx_pfc_ena_frames_pri0", "pause_rx_frames_prio0"},
                                     {"pfc_pri7_tx_duration_us", "pause_tx_us_prio7"},
                                     {"rx_stat_discard", "eth_rx_discards"},
                                     {"rx_bits", "phy_received_bits"},
                                     {"rx_corrected_bits", "phy_corrected_bits"},
                                     {"rx_pcs_symbol_err", "phy_symbol_errors"}},
                               Names{{"link_xoff_rx.nic", "pause_rx_frames"},
                                     {"tx_priority_5_xoff.nic", "pause_tx_frames_prio5"},
                                     {"rx_dropped.nic", "eth_rx_discards"}},
                               Names{{"frames_rx_pause", "pause_rx_frames"},
                                     {"frames_rx_pripause", "pause_rx_frames_pfc"},
                                     {"tx_pripause_2_1us_count", "pause_tx_us_prio2"},
                                     {"rx_pause_1us_count", "pause_rx_us"},
                                     {"frames_rx_dropped", "eth_rx_discards"}}}) {
        std::string words = "rx_packets=1";
        for (const auto& [theirs, ours] : names)
            words += " " + theirs + "=" + std::to_string(UINT64_MAX / words.size());
        set(words);
        Counts expected;
        for (const std::string& line : lines_of(output_of("ethtool -S net1 | tr -d ' '")))
            if (const auto name = names.find(line.substr(0, line.find(':'))); name != names.end())
                expected[name->second] = std::stoull(line.substr(line.find(':') + 1));
        ASSERT_EQ(expected.size(), names.size());
        EXPECT_EQ(by_ethtool(Reader(options()).snapshot().ports().at(0)), expected);
    }
}

TEST_F(Ethtool, APlainUsersCheckWarnsOfAStorm) {
    const TempDir folder;
    std::filesystem::permissions(folder.path(), std::filesystem::perms::all);
    const std::string check = "setpriv --reuid 65534 --regid 65534 --clear-groups " IBPMA_PROGRAM
                              " check -i 10ms --timeout 60s --state " +
                              (folder.path() / "state").string();
    set("rx_discards_phy=7 rx_pause_ctrl_phy=0 tx_pause_storm_error_events=3");
    EXPECT_THAT(run(check).out, testing::StartsWith("OK"));
    set("rx_discards_phy=7 rx_pause_ctrl_phy=0 tx_prio3_pause=9 tx_pause_storm_error_events=5");
    EXPECT_EQ(
        run(check).out,
        "WARN: rxe1/1 paused\nwarn  paused  rxe1/1  2 pause storms: this host stopped taking packets\n");
}

TEST_F(Ethtool, StatisticsThatStandStillWhileTrafficMovesAreStale) {
    const std::string words =
        "rx_discards_phy=7 rx_pause_ctrl_phy=0 tx_bytes_phy=1 rx_vport_rdma_unicast_bytes=1 "
        "tx_vport_rdma_unicast_bytes=1 rx_bytes_phy=";
    set(words + "1");
    output_of("ip address add 192.0.2.1/24 dev net1; ip link set lo up");
    Reader reader(options());
    const auto stale = [&] {
        return reader.last_snapshot().ports().at(0).counter("eth_rx_discards").value().stale;
    };
    EXPECT_FALSE(stale() || stale());
    const std::string pingpong = "ibv_rc_pingpong -d rxe1 -g 1 -n 3";
    const Process server(pingpong);
    EXPECT_TRUE(eventually([&] { return run(pingpong + " 127.0.0.1").status == 0; }));
    EXPECT_TRUE(eventually(stale));
    set(words + "2");
    EXPECT_TRUE(eventually(std::not_fn(stale)));
}

TEST_F(Ethtool, ACallThatHangsCostsOnlyItsOwnValues) {
    set("rx_discards_phy=7 rx_pause_ctrl_phy=0");
    block(true);
    const Port port = Reader(options()).snapshot().ports().at(0);
    EXPECT_THAT(port.errors(), ElementsAre(Problem{"ethtool", "timed out; the read has not returned"}));
    EXPECT_EQ(port.counter("eth_crc_errors").value().value, 0U);
}

} // namespace
} // namespace ibpma::test
