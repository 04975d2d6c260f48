// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What a subnet manager can get wrong: itself, addresses, the settings of links, and routes.
#include <regex>

#include "fabric/on_fabric.hpp"
#include "support/exporter.hpp"

namespace ibpma::test {
namespace {

using testing::IsEmpty;
using testing::StartsWith;

class Managed : public OnFabric {
protected:
    std::vector<std::string> findings(const std::string& kind, const std::string& flags = "") const {
        const json report = json::parse(fabric.ibpma("check --fabric --json -i 10ms " + flags).out);
        std::vector<std::string> found;
        for (const json& finding : report["findings"])
            if (finding["kind"] == kind)
                found.push_back(finding.value("severity", "") + " " + finding.value("port", "") + ": " +
                                finding.value("message", ""));
        return found;
    }

    /// Has opensm write its own tables again, with these ways out for the LID.
    void misroute(unsigned lid, const std::map<std::string, unsigned>& exits) const {
        const std::filesystem::path dump = fabric.folder() / "../opensm/opensm-lfts.dump";
        output_of(fabric.script("configure") + " -D 0x43");
        std::string text, at;
        for (std::string& line : lines_of(read_file(dump))) {
            if (std::smatch name; std::regex_search(line, name, std::regex(R"(^Unicast.*\('(.*)'\))")))
                at = name[1];
            if (line.starts_with("0x") && std::stoul(line, nullptr, 16) == lid && exits.contains(at))
                line = exits.at(at) == 255 ? "" : line.substr(0, 7) + std::to_string(exits.at(at));
            text += line + "\n";
        }
        write_file(fabric.folder() / "tables", text);
        output_of(fabric.script("configure") + " -R file -U tables");
    }

    const std::string no_master = "warn : no master subnet manager answers";
};

TEST_F(Managed, NoMasterIsAWarningAndAStandbyIsNone) {
    fabric.run("ibnetdiscover --cache topo");
    EXPECT_THAT(findings("subnet"), ElementsAre(no_master));
    const auto master = fabric.manage("host5", "MASTER", "-p 9");
    const auto standby = fabric.manage("host9", "STANDBY");
    for (const char* flags : {"", "--directed", "--load-cache topo"})
        EXPECT_THAT(findings("subnet", flags), IsEmpty()) << flags;
    EXPECT_EQ(
        json::parse(fabric.ibpma("check --fabric --json -i 10ms").out)["managers"],
        json::parse(
            R"([{"guid": "0x0002c90300100051", "state": "master"}, {"guid": "0x0002c90300100091", "state": "standby"}])"));
}

TEST_F(Managed, TwoMastersFail) {
    // Two subnets are joined, whose masters have different keys and so yield nothing to each other.
    for (int port = 5; port <= 8; ++port)
        fabric.console("Unlink \"leaf2\"[" + std::to_string(port) + "]");
    const auto one = fabric.manage("host5", "MASTER", "--smkey 5 -y");
    const auto other = fabric.manage("host9", "MASTER", "--smkey 9 -y");
    fabric.console(R"(ReLink "leaf2"[5])");
    EXPECT_THAT(findings("subnet"),
                ElementsAre("fail : 2 subnet managers are master: on host5 mlx5_0, host9 mlx5_0"));
}

TEST(Unmanaged, LinksAreListedAsIblinkinfoListsThem) {
    setenv("IBPMA_UNMANAGED", "1", 1);
    const SimFabric fabric;
    unsetenv("IBPMA_UNMANAGED");
    std::set<std::string> theirs, ours;
    const std::regex link(
        R"re("(.+?)" +\d+ +(\d+)\[ *\] ==\( *4X.* Initialize/ *LinkUp\)==> +\S+ +\d+ +(\d+)\[ *\] "(.+?)")re");
    for (const std::string& line : lines_of(fabric.run("iblinkinfo --line").out))
        if (std::smatch parts; std::regex_search(line, parts, link))
            theirs.insert(std::regex_replace(parts.format("$1/$2 $4/$3"), std::regex("^ +"), ""));
    const Outcome listed = fabric.ibpma("fabric --json");
    const json report = json::parse(listed.out);
    for (const json& port : report["ports"])
        if (port["state"] == "INIT" && port["width"] == 4)
            ours.insert(port.value("node", "") + "/" + port["port"].dump() + " " +
                        port["peer"].value("node", "") + "/" + port["peer"]["port"].dump());
    EXPECT_EQ(ours, theirs);
    EXPECT_EQ(std::tuple(ours.size(), listed.status, listed.err),
              std::tuple(64U, 1, "ibpma: ibsim0/1: it is INIT; is a subnet manager running?\n"));
    EXPECT_THAT(fabric.ibpma("fabric").out,
                testing::ContainsRegex("host0 mlx5_0/1 +1000 +leaf0/1 +200 Gb/s INIT +- "));
    EXPECT_THAT(lines_of(fabric.ibpma("check --fabric -i 10ms").out),
                ElementsAre(StartsWith("UNKNOWN: ibsim0/1: it is INIT"), StartsWith("unknown  blind"),
                            testing::EndsWith("no master subnet manager answers")));
}

TEST_F(Managed, ARepeatedLidFailsOnceWhateverTheCacheSays) {
    fabric.run("ibnetdiscover --cache topo");
    fabric.console(R"(Baselid "host9"[1] 1005)");
    for (const char* flags : {"", "--load-cache topo", "--nodes host5,host1"})
        EXPECT_THAT(findings("subnet", flags),
                    ElementsAre("fail host5 mlx5_0/1: has LID 1005, as does host9 mlx5_0/1", no_master))
            << flags;
    EXPECT_THAT(findings("subnet", "--nodes host1,host2"), ElementsAre(no_master));
    EXPECT_THAT(fabric.ibpma("fabric").err,
                testing::AllOf(HasSubstr("has it too"), Not(HasSubstr("out of date"))));
}

TEST_F(Managed, ALidWithinAnothersMaskIsRepeatedToo) {
    fabric.console(R"(Baselid "host4"[1] 1004 1)");
    EXPECT_THAT(findings("subnet"), Contains(HasSubstr("has LID 1005, as does")));
}

TEST_F(Managed, TheExporterSeesThatARepeatedLidHasBeenMended) {
    fabric.console(R"(Baselid "host9"[1] 1005)");
    const Exporter exporter(fabric.script("run") + " " IBPMA_PROGRAM " serve --fabric -i 50ms");
    const auto fails = [&] {
        return exporter.scrape().find(R"(kind="subnet",severity="fail")") != std::string::npos;
    };
    EXPECT_TRUE(fails());
    fabric.console(R"(Baselid "host9"[1] 1009)");
    EXPECT_TRUE(eventually(std::not_fn(fails)));
}

TEST_F(Managed, ARepeatedGuidNamesBothNodes) {
    fabric.console(R"(Guid "host9" 0x2c90300100050)");
    EXPECT_THAT(
        findings("subnet"),
        ElementsAre("fail host5 mlx5_0/1: has the GUID of 'host9 mlx5_0' on leaf2/2: 0x0002c90300100050",
                    no_master));
}

TEST_F(Managed, EndsThatDifferInTheirLanesAreSeenAtEitherEnd) {
    fabric.run("ibnetdiscover --cache topo");
    fabric.run("ibportstate 1007 1 vls 1");
    for (const char* flags : {"", "--load-cache topo"})
        EXPECT_THAT(findings("subnet", flags),
                    ElementsAre(no_master, "warn host7 mlx5_0/1: runs 1 data VL, and its peer 8"))
            << flags;
}

TEST_F(Managed, SoundRoutesAreCalledStaticAndAJobsTakeFewerTables) {
    const auto manager = fabric.manage();
    const Outcome outcome = fabric.ibpma("check --fabric --routes -i 10ms");
    EXPECT_THAT(outcome.out,
                testing::MatchesRegex("OK: 32 links active, no errors in .*, static routes sound\n"));
    EXPECT_THAT(outcome.err,
                HasSubstr("static paths to 16 LIDs through 6 switches; adaptive routing may take others"));
    EXPECT_EQ(
        json::parse(fabric.ibpma("check --fabric --routes -i 10ms --json --nodes 'host[4-6]'").out)["routes"],
        json::parse(R"({"paths": "static", "lids": 3, "switches": 1})"));
}

TEST_F(Managed, ALostRouteIsBlamedOnItsSwitchJustWhereIbtracertFails) {
    misroute(1013, {{"leaf0", 5}, {"spine0", 1}});
    EXPECT_THAT(fabric.ibpma("fabric").err, HasSubstr("; a route is wrong"));
    misroute(1013, {{"leaf1", 2}});
    EXPECT_THAT(findings("route"), IsEmpty());
    EXPECT_THAT(findings("route", "--routes"),
                ElementsAre("fail leaf1: loses what is sent to host13 mlx5_0/1: its table leads to host5 "
                            "mlx5_0/1; this is the static path"));
    for (const int from : {1, 4, 9, 12})
        for (const int to : {13, 14})
            EXPECT_EQ(findings("route",
                               "--routes --nodes host" + std::to_string(from) + ",host" + std::to_string(to))
                          .empty(),
                      fabric.run("ibtracert " + std::to_string(1000 + from) + " " + std::to_string(1000 + to))
                              .status == 0)
                << from << " to " << to;
}

TEST_F(Managed, ALoopAndADeadCableBreakRoutes) {
    misroute(1013, {{"leaf0", 5}, {"leaf1", 5}, {"leaf2", 6}, {"spine0", 3}, {"spine1", 7}});
    EXPECT_THAT(findings("route", "--routes"),
                ElementsAre(HasSubstr("loops what is sent to host13 mlx5_0/1: its table leads back to")));
    output_of(fabric.script("configure"));
    fabric.console(R"(Unlink "leaf2"[6])");
    EXPECT_THAT(findings("route", "--routes"),
                Contains(testing::ContainsRegex(
                    "fail leaf2: loses .*: its table leads to port 6, which is not active")));
}

TEST_F(Managed, AnAdapterThatACacheStillHasIsNotRoutedTo) {
    fabric.run("ibnetdiscover --cache topo");
    fabric.console("Guid \"host5\" 0x7770\nGuid \"host5\"[1] 0x7771\nBaselid \"host5\"[1] 2000");
    output_of(fabric.script("configure"));
    EXPECT_THAT(findings("route", "--routes --load-cache topo"), IsEmpty());
}

TEST(DualPort, AnAdaptersTwoPortsMayNotShareALid) {
    const SimFabric fabric(
        "Ca 2 \"h\" # \"h mlx4_0\"\n[1] \"s\"[1]\n[2] \"s\"[2]\n\nSwitch 4 \"s\"\n[1] \"h\"[1]\n[2] "
        "\"h\"[2]\n");
    EXPECT_EQ(json::parse(fabric.ibpma("query h --json").out)["ports"].size(), 2U);
    fabric.console("Baselid \"h\"[1] 9\nBaselid \"h\"[2] 9");
    EXPECT_THAT(fabric.ibpma("check --fabric -i 10ms").out,
                StartsWith("FAIL: h mlx4_0/1 has LID 9, as does h mlx4_0/2"));
}

TEST_F(Managed, ATableThatCannotBeReadIsUnknown) {
    constexpr unsigned linear_table = 0x19;
    fabric.silence("spine1", linear_table);
    EXPECT_THAT(findings("blind", "--routes"),
                ElementsAre(StartsWith("unknown : routes: they cannot be followed past spine1")));
}

} // namespace
} // namespace ibpma::test
