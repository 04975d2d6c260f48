// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Nodes by the names that people use.
#include "fabric/on_fabric.hpp"
#include "support/exporter.hpp"

namespace ibpma::test {
namespace {

class Names : public OnFabric {
protected:
    Names() {
        write_file(fabric.folder() / "map",
                   "0x0002c90300200001 \"row1\"\r\nnonsense\r\n"
                   "0x0002c90300200005 \"core\"\r\n0x0002c90300200006 \"core\"\r\n");
    }

    const std::string map = " --node-name-map map";
};

TEST_F(Names, AMapRenamesNodesInEveryCommand) {
    EXPECT_THAT(labels(ports("fabric" + map)), testing::AllOf(Contains("row1/1"), Not(Contains("leaf0/1"))));
    EXPECT_EQ(label(ports("query 1000" + map).at(0)["peer"]), "row1/1");
    EXPECT_THAT(labels(ports("reset row1 2 --counters symbol_error" + map)), ElementsAre("row1/2"));
    const json both = ports("--source mad --peer" + map);
    EXPECT_EQ(std::tuple(label(both.at(0)["peer"]), label(both.at(1))), std::tuple("row1/1", "row1/1"));

    const Outcome outcome = fabric.ibpma("query 1 1" + map);
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(lines_of(outcome.err), ElementsAre(testing::StartsWith("ibpma: map: line 2 is left out")));
    EXPECT_EQ(fabric.ibpma("fabric --node-name-map missing").status, 2);
}

TEST_F(Names, ANameStandsWhereALidDoes) {
    for (const char* name : {"host5", "'host5 mlx5_0'", "HOST5"})
        EXPECT_EQ(ports(std::string("query ") + name).at(0)["lid"], 1005) << name;
    EXPECT_EQ(ports("query leaf0 1" + map).at(0)["node"], "row1");
    EXPECT_EQ(ports("query core@0x0002c90300200006 1" + map).at(0)["lid"], 6);
    EXPECT_EQ(fabric.ibpma("query leaf9").err, "ibpma: no port or node 'leaf9' is on this fabric\n");
    const Outcome ambiguous = fabric.ibpma("reset core 1 --all" + map);
    EXPECT_EQ(ambiguous.status, 2);
    EXPECT_THAT(
        ambiguous.err,
        HasSubstr(
            "2 nodes are called 'core'; give one of core@0x0002c90300200005, core@0x0002c90300200006\n"));
}

TEST_F(Names, NodesWithOneNameGetDistinctLabels) {
    for (const char* spine : {"spine0", "spine1"})
        fabric.set(spine, 2, {{"PortCounters.PortXmitWait", 4294967295}});
    EXPECT_THAT(fabric.ibpma("fabric" + map).out,
                HasSubstr("--saturated': core@0x0002c90300200005/2 and 1 more\n"));
    EXPECT_THAT(fabric.ibpma("query 1" + map).out, testing::AllOf(HasSubstr("core@0x0002c90300200005/1\n"),
                                                                  HasSubstr("core@0x0002c90300200006/1\n")));
    EXPECT_THAT(lines_of(Exporter(fabric.script("run") + " " IBPMA_PROGRAM " serve --fabric" + map).scrape()),
                testing::IsSupersetOf(
                    {R"(ibpma_fabric_node_info{guid="0x0002c90300200005",label="core@0x0002c90300200005"} 1)",
                     R"(ibpma_fabric_node_info{guid="0x0002c90300200001",label="row1"} 1)",
                     R"(ibpma_fabric_info{via="ibsim0/1"} 1)"}));
}

TEST_F(Names, TextSaysWhichLocalPortAsked) {
    for (const char* command :
         {"fabric", "query 1", "query 1 -i 10ms", "reset 1 2 --counters symbol_error", "--source mad --peer"})
        EXPECT_THAT(fabric.ibpma(command).out, testing::EndsWith("\n\nAsked from ibsim0/1.\n")) << command;
}

} // namespace
} // namespace ibpma::test
