// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// check --fabric, and --since for fabric and query.
#include <csignal>
#include <regex>

#include "fabric/on_fabric.hpp"
#include "support/exporter.hpp"
#include "support/prometheus.hpp"

namespace ibpma::test {
namespace {

class FabricCheck : public OnFabric {
protected:
    FabricCheck() {
        fabric.run("ibnetdiscover --cache topo");
        write_file(fabric.folder() / "before", fabric.ibpma("fabric --json").out);
    }

    /// Each finding without its message, which is tested on made-up records. No manager runs, so that none
    /// sends a MAD or changes a route unasked, and the warning of that is left out.
    std::vector<std::string> findings(const std::string& flags, int status) const {
        const Outcome outcome = fabric.ibpma("check --fabric --json --timeout 300ms " + flags);
        EXPECT_EQ(outcome.status, status) << outcome.err;
        const json report = json::parse(outcome.out);
        std::vector<std::string> found;
        for (const json& finding : report["findings"])
            if (finding["message"] != "no master subnet manager answers")
                found.push_back(finding.value("kind", "") + " " + finding.value("port", "") + " " +
                                finding.value("peer", ""));
        return found;
    }

    void reroute() const { output_of(fabric.script("configure")); }

    const std::vector<std::string> both_ways{"--since before", "--since before --load-cache topo"};
};

TEST_F(FabricCheck, AHealthyFabricIsOk) {
    const auto manager = fabric.manage();
    for (const char* flags :
         {"--since before", "--since before --load-cache topo", "-i 10ms --expect 32xHDR"})
        EXPECT_THAT(fabric.ibpma(std::string("check --fabric ") + flags).out,
                    testing::MatchesRegex("OK: 32 links active, no errors in [0-9.]+ m?s\n"));
}

TEST_F(FabricCheck, EachBadCableIsNamedOnceByBothEnds) {
    fabric.console(R"(Unlink "leaf1"[5])");
    fabric.console(R"(Unlink "leaf3"[2])");
    reroute();
    fabric.set("spine1", 6, {{"PortCounters.SymbolErrorCounter", 300}});
    for (const std::string& flags : both_ways)
        EXPECT_THAT(findings(flags, 1), ElementsAre("down leaf1/5 spine0/3", "down leaf3/2 host13 mlx5_0/1",
                                                    "errors spine1/6 leaf2/8"))
            << flags;
    EXPECT_THAT(fabric.ibpma("check --fabric --since before").out,
                testing::StartsWith("FAIL: leaf1/5 down, and 3 more\nfail  down    leaf1/5 - "
                                    "spine0/3         was 4X HDR; Polling\n"));
    // The sweep from the cache asked for host13, and leaf0 counted what it dropped.
    fabric.set("leaf0", 1, {{"PortCounters.PortRcvSwitchRelayErrors", 0}});
    EXPECT_THAT(findings("--since before --nodes 'host[0-3]'", 0), testing::IsEmpty());
    EXPECT_THAT(findings("--since before --nodes 'host[0,8]'", 1), ElementsAre("errors spine1/6 leaf2/8"));
    EXPECT_THAT(findings("--since before --nodes host13,gpu9", 1),
                ElementsAre("missing gpu9 ", "down leaf3/2 host13 mlx5_0/1"));
}

TEST_F(FabricCheck, ADeadSwitchIsBlamedAndNotItsHosts) {
    fabric.console(R"(Unlink "leaf3")");
    reroute();
    for (const std::string& flags : both_ways)
        EXPECT_THAT(findings(flags, 1), ElementsAre("missing leaf3 ")) << flags;
}

TEST_F(FabricCheck, ASilentSwitchIsOneFinding) {
    fabric.silence("leaf3");
    EXPECT_THAT(findings("--since before", 1), ElementsAre("missing leaf3 "));
    EXPECT_THAT(findings("--since before --load-cache topo", 3), ElementsAre("blind leaf3 "));
}

TEST_F(FabricCheck, SwappedCablesHaveMoved) {
    for (const char* line : {R"(Unlink "leaf2"[1])", R"(Unlink "leaf2"[2])", R"(Link "leaf2"[1] "host9"[1])",
                             R"(Link "leaf2"[2] "host8"[1])"})
        fabric.console(line);
    reroute();
    EXPECT_THAT(findings("--since before --limit link_downed=5/1h", 0),
                testing::IsSupersetOf({"moved host8 mlx5_0/1 leaf2/2", "moved host9 mlx5_0/1 leaf2/1"}));
}

TEST_F(FabricCheck, ACacheIsHeldAgainstTheCablesThoughNoLidShowsTheSwap) {
    for (const char* line : {R"(Unlink "leaf2"[5])", R"(Unlink "leaf2"[7])", R"(Link "leaf2"[5] "spine0"[6])",
                             R"(Link "leaf2"[7] "spine0"[5])"})
        fabric.console(line);
    reroute();
    EXPECT_THAT(findings("--load-cache topo -i 10ms", 0),
                ElementsAre("moved leaf2/5 spine0/6", "moved leaf2/7 spine0/5"));
}

TEST_F(FabricCheck, TheExporterSeesASwapBetweenTwoOfItsSweeps) {
    const Exporter exporter(fabric.script("run") + " " IBPMA_PROGRAM " serve --fabric -i 100ms");
    kill(exporter.process.pid(), SIGSTOP);
    for (const char* line : {R"(Unlink "leaf2"[5])", R"(Unlink "leaf2"[7])", R"(Link "leaf2"[5] "spine0"[6])",
                             R"(Link "leaf2"[7] "spine0"[5])"})
        fabric.console(line);
    reroute();
    fabric.set("leaf2", 5, {{"PortCounters.LinkDownedCounter", 1}});
    kill(exporter.process.pid(), SIGCONT);
    EXPECT_TRUE(eventually([&] {
        return exporter.scrape().find(R"({kind="moved",severity="warn",port="leaf2/7",peer="spine0/5")") !=
               std::string::npos;
    }));
}

TEST_F(FabricCheck, ARetiredHostIsExcludedOrAcceptedAndItsHistoryStays) {
    EXPECT_THAT(findings("--state state -i 10ms", 0), testing::IsEmpty());
    fabric.console(R"(Unlink "leaf3"[2])");
    reroute();
    EXPECT_THAT(findings("--state state --exclude host13", 0), testing::IsEmpty());
    EXPECT_THAT(findings("--state state", 1), ElementsAre("down leaf3/2 host13 mlx5_0/1"));
    for (const char* flags : {"--accept host13", "--load-cache topo", "--load-cache topo"})
        EXPECT_THAT(findings(std::string("--state state ") + flags, 0), testing::IsEmpty()) << flags;
    EXPECT_THAT(fabric.ibpma("history --state state host13").out,
                testing::ContainsRegex("host13 mlx5_0/1 +missing +went missing"));
}

TEST_F(FabricCheck, OneStateServesTwoFabrics) {
    const std::string state = "--state " + (fabric.folder() / "state").string();
    EXPECT_THAT(findings(state + " -i 10ms", 0), testing::IsEmpty());
    const SimFabric other(
        "caguid=0x7100\nCa 1 \"h\"\n[1] \"s\"[1]\n\nswitchguid=0x7200\nSwitch 4 \"s\"\n[1] \"h\"[1]\n");
    const auto manager = other.manage("h");
    EXPECT_THAT(other.ibpma("check --fabric -i 10ms " + state).out, testing::StartsWith("OK: 1 link active"));
    fabric.set("leaf2", 3, {{"PortCounters.LinkDownedCounter", 1}});
    EXPECT_THAT(findings(state, 1), ElementsAre("errors leaf2/3 host10 mlx5_0/1"));
}

TEST_F(FabricCheck, PrometheusAlertsOnASwitchsErrorsAndOnACableThatDiedWhileTheExporterWasOff) {
    EXPECT_THAT(findings("--state state -i 10ms", 0), testing::IsEmpty());
    fabric.console(R"(Unlink "leaf3"[2])");
    const auto manager = fabric.manage();
    const Exporter exporter(fabric.script("run") + " " IBPMA_PROGRAM
                                                   " serve --fabric -i 300ms --state state");
    EXPECT_THAT(
        exporter.scrape(),
        HasSubstr(R"({kind="down",severity="fail",port="leaf3/2",peer="host13 mlx5_0/1",counter=""} 1)"));
    fabric.set("spine1", 6, {{"PortCounters.PortRcvErrors", 5000}});
    const Prometheus prometheus({exporter.port});
    EXPECT_TRUE(prometheus.comes_to_alert(
        {"InfiniBandFabricErrorRate critical spine1/6", "InfiniBandFabricLinkDown critical leaf3/2"}))
        << prometheus.query("ALERTS");
}

TEST_F(FabricCheck, ThePortInTheSitesConfigurationIsObeyed) {
    write_file(fabric.folder() / "conf", "CA=mlx5_9\n");
    const Outcome outcome = fabric.ibpma("reset 1 1 --counters symbol_error -z conf");
    EXPECT_EQ(std::tuple(outcome.status, outcome.err),
              std::tuple(1,
                         "ibpma: no device 'mlx5_9' to send MADs from; this host has ibsim0; the choice is "
                         "that of conf\n"));
    EXPECT_EQ(fabric.ibpma("query 1 1 -z conf -C ibsim0").status, 0);
}

TEST_F(FabricCheck, TheCommandForAStuckCounterCuresIt) {
    fabric.set("leaf2", 3, {{"PortCounters.SymbolErrorCounter", 65535}});
    const Outcome stuck = fabric.ibpma("check --fabric --state state");
    EXPECT_EQ(stuck.status, 3);
    std::smatch cure;
    ASSERT_TRUE(std::regex_search(stuck.out, cure, std::regex("run: sudo ibpma (.*)"))) << stuck.out;
    EXPECT_EQ(fabric.ibpma(cure[1]).status, 0);
    EXPECT_THAT(findings("--state state", 0), testing::IsEmpty());
    fabric.console(R"(Unlink "leaf2"[3])");
    reroute();
    for (int again = 0; again < 2; ++again)
        EXPECT_THAT(findings("--state state", 1), ElementsAre("down leaf2/3 host10 mlx5_0/1"));
}

TEST_F(FabricCheck, SincePairsPortsByGuidThoughTheirLidsHaveChanged) {
    fabric.set("leaf1", 3, {{"PortCounters.SymbolErrorCounter", 9}});
    json before = json::parse(read_file(fabric.folder() / "before"));
    for (json& port : before["ports"])
        port["lid"] = port["lid"].get<int>() ^ 3;
    write_file(fabric.folder() / "before", before.dump());
    const json worst = ports("fabric --since before --sort errors").at(0);
    EXPECT_EQ(std::pair(label(worst), worst["new_errors"].get<int>()), std::pair(std::string("leaf1/3"), 9));
    EXPECT_EQ(ports("query 2 3 --since before").at(0)["counters"]["symbol_error"]["increase"], 9);
}

TEST(StoredSweep, OfTheFirstReleaseOpens) {
    const SimFabric fabric(2, 4);
    const auto manager = fabric.manage();
    fabric.set("leaf0", 2, {{"PortCounters.LinkDownedCounter", 3}});
    const Outcome outcome =
        fabric.ibpma("check --fabric --since " IBPMA_ROOT "/tests/stored/fabric-0.1.0.json");
    EXPECT_THAT(
        lines_of(outcome.out),
        ElementsAre("FAIL: leaf0/2 has errors: link_downed",
                    testing::StartsWith("fail  errors  leaf0/2 - host1 mlx5_0/1  link_downed +3 in")));
    EXPECT_THAT(outcome.err, HasSubstr("has no boot_id"));
}

TEST(NoFabric, IsUnknownAndNotAFailure) {
    const SimFabric fabric(2, 4);
    const Outcome outcome = fabric.ibpma("check --fabric -C mlx9");
    EXPECT_EQ(outcome.status, 3);
    EXPECT_THAT(outcome.out,
                testing::StartsWith("UNKNOWN: nothing was read: no device 'mlx9' to send MADs from"));
}

} // namespace
} // namespace ibpma::test
