// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A fabric that is no longer what its topology says.
#include <fstream>

#include "fabric/on_fabric.hpp"
#include "support/exporter.hpp"

namespace ibpma::test {
namespace {

class Changed : public OnFabric {
protected:
    Changed() { fabric.run("ibnetdiscover --cache topo"); }

    /// Sweeps from the cache, and gives the ports by their labels.
    json cached(int status) {
        const Outcome outcome = fabric.ibpma("fabric --load-cache topo --json");
        EXPECT_EQ(outcome.status, status) << outcome.err;
        complaints = lines_of(outcome.err);
        json by_label;
        const json record = json::parse(outcome.out);
        for (const json& port : record["ports"])
            by_label[label(port)] = port;
        return by_label;
    }

    void configure() const { output_of(fabric.script("configure")); }

    std::vector<std::string> complaints;
};

TEST(LargeFabric, TwoHostsThatSwapLidsGetNoCounters) {
    const SimFabric fabric(200, 40);
    fabric.run("ibnetdiscover --cache topo");
    fabric.console("Baselid \"host101\"[1] 1102\nBaselid \"host102\"[1] 1101");
    std::filesystem::remove(fabric.folder() / "../opensm/guid2lid");
    output_of(fabric.script("configure"));
    EXPECT_THAT(
        lines_of(fabric.ibpma("fabric --load-cache topo").err),
        ElementsAre(HasSubstr("host101 mlx5_0 (lid 1101): LID: it now belongs to 0x0002c90300100661;"),
                    HasSubstr("host102 mlx5_0 (lid 1102): LID: it now belongs to 0x0002c90300100651;")));
}

TEST_F(Changed, ANodeWithANewLidIsNotJustCalledSilent) {
    fabric.console("Baselid \"host9\"[1] 1500");
    std::filesystem::remove(fabric.folder() / "../opensm/guid2lid");
    configure();
    cached(1);
    EXPECT_THAT(complaints,
                ElementsAre("ibpma: host9 mlx5_0 (lid 1009): ClassPortInfo: no answer (1 of 1 port); if it "
                            "has a new LID, the cache is out of date"));
    EXPECT_THAT(fabric.ibpma("check --fabric --load-cache topo -i 10ms").out,
                HasSubstr("LID: it has 1500 now; the topology is out of date"));
}

TEST_F(Changed, ANodeThatDoesNotSayWhoItIsIsNoMatch) {
    fabric.silence("host9", 0x11);
    const json all = cached(1);
    EXPECT_THAT(complaints,
                ElementsAre("ibpma: host9 mlx5_0 (lid 1009): NodeInfo: no answer, so the counters at "
                            "this LID may be another node's (1 of 1 port)"));
    EXPECT_EQ(all["host9 mlx5_0/1"]["counters"], json::object());
    EXPECT_EQ(all["leaf2/2"]["state"], "ACTIVE");
}

TEST_F(Changed, TheHostsOfSuchASwitchAreStillAskedForTheirLinks) {
    fabric.silence("leaf2", 0x11);
    EXPECT_EQ(cached(1)["host9 mlx5_0/1"]["state"], "ACTIVE");
    EXPECT_THAT(complaints, Not(Contains(HasSubstr("PortInfo"))));
}

TEST_F(Changed, ACheckSaysThatASwitchHidesItsLinks) {
    fabric.silence("leaf2", 0x15);
    const Outcome outcome = fabric.ibpma("check --fabric --load-cache topo -i 10ms");
    EXPECT_EQ(outcome.status, 3);
    EXPECT_THAT(outcome.out, HasSubstr("at leaf2/1, its link's state cannot be read; run: sudo ibpma query"));
}

TEST_F(Changed, ANodeThatGivesNoNameIsAHoleUnlessItsNameIsKnown) {
    const Exporter exporter(fabric.script("run") + " " IBPMA_PROGRAM
                                                   " serve --fabric --lean -i 50ms --rediscover 50ms");
    fabric.silence("host9", 0x10);
    const Outcome swept = fabric.ibpma("fabric");
    EXPECT_EQ(
        std::tuple(swept.status, swept.err),
        std::tuple(1, "ibpma: 0x0002c90300100091: NodeDescription: no answer, so its name is unknown\n"));
    EXPECT_EQ(fabric.ibpma("query host9").err,
              "ibpma: no port or node 'host9' was found, but 1 node gave no name\n");
    EXPECT_THAT(fabric.ibpma("fabric --nodes host9").err, HasSubstr("but 1 adapter gave no name at all"));
    EXPECT_EQ(fabric.ibpma("fabric --nodes host1").status, 0);

    // Only a discovery takes a host's series away, so one has been made when they go.
    fabric.console(R"(Unlink "leaf3"[4])");
    std::string page;
    ASSERT_TRUE(
        eventually([&] { return (page = exporter.scrape()).find("{node=\"host15") == std::string::npos; }));
    EXPECT_THAT(page, testing::AllOf(HasSubstr("{node=\"host9 mlx5_0\""), Not(HasSubstr("node=\"\""))));
}

TEST_F(Changed, AnUnpluggedLinkIsDownAtBothEndsAndKeepsItsPeerAndErrors) {
    fabric.set("leaf3", 5, {{"PortCounters.SymbolErrorCounter", 640}});
    fabric.console("Unlink \"leaf3\"[5]\nUnlink \"leaf1\"[1]");
    configure(); // The subnet manager clears PortStateChange.
    const json all = cached(1);
    for (const char* end : {"leaf3/5", "spine0/7", "leaf1/1"})
        EXPECT_EQ(std::tuple(all[end]["state"], all[end].contains("rate_bits_per_second")),
                  std::tuple("DOWN", false))
            << end;
    EXPECT_EQ(label(all["leaf3/5"]["peer"]), "spine0/7");
    EXPECT_FALSE(all["host4 mlx5_0/1"].contains("state"));
    EXPECT_THAT(complaints, ElementsAre(HasSubstr("host4 mlx5_0 (lid 1004): ClassPortInfo: no answer")));

    // ibsim counts one more error for a MAD that is sent to the dead port.
    const Outcome discovered = fabric.ibpma("fabric --sort errors --top 1");
    EXPECT_EQ(discovered.status, 0);
    EXPECT_THAT(lines_of(discovered.out),
                ElementsAre(testing::_, testing::MatchesRegex("leaf3/5 +4  - +DOWN .* 64[01] +-"), "",
                            "PORT     ERRORS", testing::StartsWith("leaf3/5  symbol_error 640"), "",
                            testing::StartsWith("1 of 31 links"), "", testing::_));
}

TEST_F(Changed, AMovedCableIsFollowed) {
    fabric.console("Unlink \"leaf3\"[5]\nUnlink \"leaf2\"[1]\nLink \"leaf3\"[5] \"host8\"[1]");
    configure();
    const json all = cached(1);
    EXPECT_EQ(std::tuple(label(all["leaf3/5"]["peer"]), all["spine0/7"]["state"]),
              std::tuple("host8 mlx5_0/1", "DOWN"));
    EXPECT_THAT(complaints,
                Contains("ibpma: leaf3/5: its cable leads to host8 mlx5_0/1; the topology is out of date"));
}

TEST_F(Changed, TwoNodesWithOneGuidAreNotTakenForOne) {
    fabric.console(R"(Guid "host9" 0x0002c90300100080)");
    const Outcome outcome = fabric.ibpma("fabric");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("host8 mlx5_0/1: has the GUID of 'host9 mlx5_0' on leaf2/2"));
}

TEST_F(Changed, AHoleInTheCacheCostsOnlyThatNode) {
    fabric.silence("host9", 0x15);
    fabric.run("ibnetdiscover --cache topo");
    fabric.revive("host9");
    const json all = cached(1);
    EXPECT_THAT(complaints, ElementsAre("ibpma: host9 mlx5_0: LID: it is unknown, because the node did not "
                                        "answer discovery (1 of 1 port)"));
    EXPECT_EQ(std::ranges::count_if(all, [](const json& port) { return port.contains("rx_bytes"); }), 63);
}

TEST_F(Changed, TheExporterKeepsTheSeriesOfADeadLink) {
    const std::string state = R"(ibpma_fabric_state_id{node="leaf3",guid="0x0002c90300200004",port="4",)"
                              R"(peer_node="host15 mlx5_0",peer_guid="0x0002c903001000f1",peer_port="1"} )";
    const std::string serve = fabric.script("run") + " " IBPMA_PROGRAM " serve --fabric -i 50ms";
    const Exporter steady(serve);
    const Exporter rediscovering(serve + " --rediscover 50ms");
    EXPECT_THAT(steady.scrape(), HasSubstr(state + "4\n"));
    fabric.silence("host15");
    EXPECT_TRUE(
        eventually([&] { return rediscovering.scrape().find(",peer_node=\"host15") == std::string::npos; }));
    fabric.console(R"(Unlink "leaf3"[4])");
    EXPECT_TRUE(eventually([&] { return steady.scrape().find(state + "1\n") != std::string::npos; }));
    EXPECT_TRUE(eventually([&] {
        const std::string page = rediscovering.scrape();
        return page.find("{node=\"host15") == std::string::npos &&
               page.find(state + "1\n") != std::string::npos;
    }));
}

/// A host on a Mellanox switch with this device id.
std::string on_switch(const std::string& device, const std::string& rate) {
    return "Ca 1 \"a\" # \"a\"\n[1] \"s\"[1] # \"\" lid 0 " + rate + "\n\nvendid=0x2c9\ndevid=" + device +
           "\nSwitch 2 \"s\" # \"s\" base port 0 lid 7 lmc 0\n[1] \"a\"[1] # \"\" lid 0 " + rate + "\n";
}

TEST(QdrLinks, HaveAUtilizationWithACacheToo) {
    for (const char* device : {"0xbd36", "0xc738"}) {
        const SimFabric fabric(on_switch(device, "4xQDR"));
        fabric.run("ibnetdiscover --cache topo");
        for (const std::string command : {"fabric", "fabric --load-cache topo", "query 7 1"}) {
            const json port = json::parse(fabric.ibpma(command + " -i 300ms --json").out)["ports"].at(0);
            EXPECT_DOUBLE_EQ(port.value("tx_utilization", -1.0), port.value("tx_bytes_per_second", 0.0) / 4e9)
                << device << " " << command;
        }
    }
}

TEST(Wait, IsAShareOfCapacityWhereTheTickIsKnown) {
    const SimFabric fabric(on_switch("0xd2f0", "4xHDR"));
    std::ofstream(fabric.folder() / "before.json") << fabric.ibpma("fabric --json").out;
    fabric.set("s", 1, {{"PortCounters.PortXmitWait", 1'000'000}});
    const json port = json::parse(fabric.ibpma("fabric --since before.json --json").out)["ports"].at(0);
    // A Quantum's tick is 8 bytes, and 4X HDR carries 25 GB/s.
    EXPECT_DOUBLE_EQ(port.at("xmit_wait_share"), 1e6 * 8 / 25e9 / port.at("interval_seconds").get<double>());
    EXPECT_THAT(lines_of(fabric.ibpma("fabric --since before.json").out).at(1),
                testing::ContainsRegex("[0-9]% +0 +0 +0$"));
    const std::string page =
        Exporter(fabric.script("run") + " " IBPMA_PROGRAM " serve --fabric --lean").scrape();
    EXPECT_THAT(lines_of(page), Contains(testing::StartsWith("ibpma_fabric_wait_tick_bytes")).Times(1));
    EXPECT_THAT(lines_of(page),
                Contains(testing::MatchesRegex(R"(ibpma_fabric_wait_tick_bytes.node="s".* 8)")));
}

} // namespace
} // namespace ibpma::test
