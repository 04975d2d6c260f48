// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// ibpma fabric and ibpma serve --fabric.
#include <csignal>

#include "fabric/on_fabric.hpp"
#include "support/exporter.hpp"

namespace ibpma::test {
namespace {

using Sweep = OnFabric;

TEST_F(Sweep, RanksLinksAndNamesBothEnds) {
    fabric.set("leaf3", 5, {{"PortCounters.PortXmitWait", 3'000'000'000}});
    fabric.set("spine0", 7, {{"PortCounters.PortXmitWait", 20}});
    fabric.set("host9", 1, {{"PortCounters.PortXmitWait", 10}, {"PortCounters.LinkDownedCounter", 255}});
    const json all = ports("fabric");
    EXPECT_EQ(all.size(), 64U);
    EXPECT_EQ(std::tuple(label(all[0]), label(all[0]["peer"]), label(all[1]), label(all[2])),
              std::tuple("leaf3/5", "spine0/7", "spine0/7", "host9 mlx5_0/1"));
    EXPECT_THAT(labels(ports("fabric --sort errors --top 1")), ElementsAre("host9 mlx5_0/1"));
    EXPECT_EQ(lines_of(fabric.ibpma("fabric --csv").out).size(), 65U);
    EXPECT_THAT(
        lines_of(fabric.ibpma("fabric --top 2").out),
        ElementsAre(testing::StartsWith("PORT"),
                    testing::MatchesRegex("leaf3/5 +4  spine0/7 +200 Gb/s( +[0-9.]+ kB){2} +3.00G +20 +0 +0"),
                    testing::MatchesRegex("host9 mlx5_0/1  1009  leaf2/2 .* 10 +0 +>=255 +0"), "",
                    "PORT            ERRORS", "host9 mlx5_0/1  link_downed >=255", "",
                    testing::StartsWith("2 of 32 links, by total wait"), "", "Asked from ibsim0/1."));
}

TEST_F(Sweep, AHoleOfTheFirstSweepIsOneInTheRatesAndIsToldOnce) {
    constexpr unsigned port_counters = 0x12;
    fabric.silence("leaf3", port_counters);
    const std::string out = fabric.folder() / "out";
    Process sweep("script -qefc \"" +
                  fabric.command(IBPMA_PROGRAM " fabric -i 3s --timeout 100ms --json >" + out) +
                  "\" /dev/null");
    ASSERT_TRUE(eventually([&] { return sweep.out().find("Waiting for the second") != std::string::npos; }));
    fabric.revive("leaf3");
    EXPECT_EQ(sweep.wait().status, 1);
    const json errors = json::parse(read_file(out))["errors"];
    ASSERT_EQ(errors.size(), 1U);
    EXPECT_THAT(errors[0]["message"].get<std::string>(), testing::EndsWith(" in the first sweep"));
}

TEST_F(Sweep, AnIntervalAndAnEarlierReadingAreRefusedTogether) {
    for (const std::string words : {"fabric", "query leaf3", "link --fabric", "link no_such_device"}) {
        const Outcome outcome = fabric.ibpma(words + " -i 1s --since before.json");
        EXPECT_EQ(std::pair(outcome.status, outcome.err),
                  std::pair(2, std::string("ibpma: give -i or --since, not both\n")))
            << words;
    }
}

TEST_F(Sweep, RatesRankWhatHappensNowAndAStuckCounterIsNotTakenForIdle) {
    fabric.set("leaf3", 5, {{"PortCounters.PortXmitWait", 3'000'000'000}});
    fabric.set("leaf2", 1, {{"PortCounters.PortXmitWait", 4294967295}});
    // script gives it a terminal, and so the progress that tells when the first sweep is over.
    const std::string out = fabric.folder() / "out";
    Process sweep("script -qefc \"" + fabric.command(IBPMA_PROGRAM " fabric -i 3s --json >" + out) +
                  "\" /dev/null");
    ASSERT_TRUE(eventually([&] { return sweep.out().find("Waiting for the second") != std::string::npos; }));
    fabric.set("leaf1", 3, {{"PortCounters.PortXmitWait", 600}});
    const Outcome outcome = sweep.wait();
    EXPECT_EQ(outcome.status, 0);

    const json all = json::parse(read_file(out))["ports"];
    EXPECT_EQ(label(all[0]), "leaf1/3");
    EXPECT_EQ(all[0]["xmit_wait_per_second"], 600 / all[0]["interval_seconds"].get<double>());
    EXPECT_EQ(std::pair(label(all[1]), all[1].contains("xmit_wait_per_second")),
              std::pair(std::string("leaf2/1"), false));
    EXPECT_THAT(fabric.ibpma("fabric -i 200ms").out, HasSubstr("--saturated': leaf2/1\n"));
}

TEST_F(Sweep, ACacheGivesTheSameFabricAndADeadSwitchFailsTheSweep) {
    fabric.run("ibnetdiscover --cache topo");
    const auto links = [&](const std::string& arguments) {
        json found = ports("fabric --counters symbol_error" + arguments);
        for (json& port : found)
            port.erase("reading");
        return found;
    };
    EXPECT_EQ(links(" --load-cache topo"), links(""));
    EXPECT_EQ(links("").at(0)["state"], "ACTIVE");

    fabric.silence("leaf3");
    const Outcome cached = fabric.ibpma("fabric --load-cache topo --csv");
    EXPECT_EQ(std::tuple(cached.status, lines_of(cached.out).size()), std::tuple(1, 65U));
    EXPECT_THAT(lines_of(cached.err),
                testing::AllOf(testing::SizeIs(5),
                               Contains("ibpma: leaf3 (lid 4): ClassPortInfo: no answer (8 of 8 ports); if "
                                        "it has a new LID, the cache is out of date")));

    const Outcome discovered = fabric.ibpma("fabric");
    EXPECT_EQ(discovered.status, 1);
    EXPECT_THAT(discovered.err, HasSubstr("ibpma: spine0/7: the link is up, but its far end did not answer"));
}

TEST_F(Sweep, ABadCacheIsRefusedWithTheReason) {
    fabric.run("ibnetdiscover --cache topo");
    const std::string cache = read_file(fabric.folder() / "topo");
    for (const auto& [text, reason] : std::map<std::string, std::string>{
             {"# Topology file", "it is not a file written by 'ibnetdiscover --cache FILE'"},
             {cache.substr(0, cache.size() - 1), "it is cut short"},
             {cache + "x", "it goes on after its last port"}}) {
        write_file(fabric.folder() / "bad", text);
        const Outcome outcome = fabric.ibpma("fabric --load-cache bad");
        EXPECT_EQ(outcome.status, 1);
        EXPECT_THAT(outcome.err, HasSubstr("cannot load the cache bad: " + reason));
    }
}

TEST(LargeFabric, ASweepCostsTwoMadsAPortOneALinkAndTwoANode) {
    const SimFabric fabric(200, 40);
    fabric.run("ibnetdiscover --cache topo");
    const auto mads_sent = [&] {
        return json::parse(fabric.ibpma("--json").out)["ports"][0]["tx_packets"].get<int>();
    };
    const int before = mads_sent();
    EXPECT_EQ(lines_of(fabric.ibpma("fabric --load-cache topo --csv").out).size(), 801U);
    // Four of the MADs stay on this host.
    EXPECT_EQ(mads_sent() - before, 2 * 800 + 400 + 2 * 215 - 4);
    // Text as long as this is written in pieces.
    EXPECT_EQ(json::parse(fabric.ibpma("fabric --load-cache topo --json").out)["ports"].size(), 800U);
}

TEST(Descriptions, StayTextInEveryFormat) {
    const SimFabric fabric(
        "Ca 1 \"a\" # \"=1+1,\x1b[2J\\\"\n[1] \"b\"[1]\n\nSwitch 2 \"b\" # \"\xff\"\n[1] \"a\"[1]\n");
    EXPECT_THAT(fabric.ibpma("fabric").out, HasSubstr(R"(=1+1,\x1b[2J\/1)"));
    EXPECT_THAT(fabric.ibpma("fabric --csv").out, HasSubstr(R"(,"'=1+1,\x1b[2J\",1,)"));
    EXPECT_EQ(json::parse(fabric.ibpma("fabric --json").out)["ports"][0]["node"], "=1+1,\x1b[2J\\");

    const Exporter exporter(fabric.script("run") + " " IBPMA_PROGRAM " serve --fabric");
    write_file(fabric.folder() / "page", exporter.scrape());
    const Outcome checked = run(IBPMA_ROOT "/build/tools/prometheus/usr/bin/promtool check metrics <" +
                                (fabric.folder() / "page").string());
    EXPECT_EQ(std::tuple(checked.status, checked.err), std::tuple(0, ""));
}

TEST_F(Sweep, TheExporterLabelsBothEndsAndServesNothingOld) {
    const std::string link = R"({node="leaf3",guid="0x0002c90300200004",port="5",peer_node="spine0",)"
                             R"(peer_guid="0x0002c90300200005",peer_port="7"})";
    const std::string wait = "\nibpma_fabric_port_transmit_wait_total" + link;
    fabric.set("leaf3", 5, {{"PortCounters.PortXmitWait", 7}});
    Exporter exporter(fabric.script("run") + " " IBPMA_PROGRAM " serve --fabric -i 50ms");
    std::string page = exporter.scrape();
    const auto comes = [&](const std::string& text) {
        return eventually([&] { return (page = exporter.scrape()).find(text) != std::string::npos; });
    };

    ASSERT_THAT(page, HasSubstr(wait + " 7 "));
    const auto stamp = std::stoll(page.substr(page.find(wait) + wait.size() + 3));
    const std::string began = "\nibpma_fabric_sweep_timestamp_seconds ";
    EXPECT_NEAR(stamp / 1000.0, std::stod(page.substr(page.find(began) + began.size())), 30);
    fabric.set("leaf3", 5, {{"PortCounters.PortXmitWait", 9}});
    EXPECT_TRUE(comes(wait + " 9 "));

    fabric.silence("leaf3");
    ASSERT_TRUE(comes("\nibpma_fabric_holes 5\n"));
    EXPECT_THAT(page,
                testing::AllOf(HasSubstr("\nibpma_fabric_port_up" + link + " 0\n"), Not(HasSubstr(wait))));
    fabric.revive("leaf3");
    EXPECT_TRUE(comes(wait + " 9 "));

    kill(exporter.process.pid(), SIGTERM);
    EXPECT_EQ(exporter.process.wait().status, 0);
}

TEST_F(Sweep, TheExporterRediscoversAndOutlivesAFailureTo) {
    fabric.console(R"(Unlink "leaf3"[4])");
    fabric.run("ibnetdiscover --cache topo");
    fabric.console(R"(ReLink "leaf3"[4])");
    output_of(fabric.script("configure"));
    const Exporter exporter(
        fabric.script("run") +
        " " IBPMA_PROGRAM
        " serve --fabric -i 50ms --rediscover 50ms --load-cache topo --counters symbol_error");
    EXPECT_THAT(exporter.scrape(),
                Not(testing::AnyOf(HasSubstr("{node=\"host15"), HasSubstr("transmit_wait"))));

    std::filesystem::remove(fabric.folder() / "topo");
    EXPECT_TRUE(eventually(
        [&] { return exporter.process.err().find("keeping the last topology") != std::string::npos; }));
    EXPECT_THAT(exporter.scrape(), HasSubstr("\nibpma_fabric_holes 1\n"));
    EXPECT_THAT(exporter.process.err(),
                HasSubstr("leaf3/4: its cable leads to host15 mlx5_0/1; the topology is out of date"));
    fabric.run("ibnetdiscover --cache topo");
    EXPECT_TRUE(eventually([&] { return exporter.scrape().find("{node=\"host15") != std::string::npos; }));
}

} // namespace
} // namespace ibpma::test
