// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A rack against its plan.
#include "fabric/on_fabric.hpp"
#include "support/exporter.hpp"

namespace ibpma::test {
namespace {

class Rack : public OnFabric {
protected:
    Rack() {
        write_file(fabric.folder() / "plan.csv", fabric.ibpma("plan").out);
        write_file(fabric.folder() / "plan.txt", fabric.run("ibnetdiscover").out);
    }

    void miswire() const {
        fabric.console(
            "Unlink \"host1\"\nUnlink \"host2\"\nUnlink \"host5\"\nUnlink \"host6\"\n"
            "Link \"host1\"[1] \"leaf0\"[3]\nLink \"host2\"[1] \"leaf0\"[2]\nLink \"host5\"[1] \"leaf1\"[3]");
        output_of(fabric.script("configure"));
    }

    Outcome check(const std::string& words) const { return fabric.ibpma("check --fabric -i 10ms " + words); }
};

TEST_F(Rack, ItsOwnPlanIsOk) {
    const std::vector<std::string> rows = lines_of(fabric.ibpma("plan").out);
    ASSERT_EQ(rows.size(), 33U);
    EXPECT_THAT(std::vector(rows.begin(), rows.begin() + 2),
                ElementsAre("a_node,a_port,b_node,b_port", "leaf0,1,host0,mlx5_0"));
    const auto manager = fabric.manage();
    for (const std::string plan : {"plan.csv", "plan.txt"}) {
        const Outcome outcome = check("--plan " + plan);
        EXPECT_THAT(outcome.out, testing::StartsWith("OK: 32 links active"));
        EXPECT_THAT(outcome.err, HasSubstr("found 32 of 32 planned cables in place"));
    }
}

TEST_F(Rack, TheListIsTheSameWithAStateOrACacheAndIsInCsvAndMetrics) {
    fabric.run("ibnetdiscover --cache topo");
    check("--state state");
    miswire();
    for (const std::string words : {"--plan plan.csv", "--plan plan.txt", "--plan plan.csv --state state",
                                    "--plan plan.csv --load-cache topo"}) {
        const Outcome outcome = check(words + " --json");
        const json verdict = json::parse(outcome.out);
        std::vector<std::string> work;
        for (const json& found : verdict["findings"])
            if (found["kind"] != "subnet")
                work.push_back(found.value("action", "") + " " + found.value("from", "") + " " +
                               found.value("to", ""));
        EXPECT_EQ(outcome.status, 1);
        EXPECT_THAT(work, testing::UnorderedElementsAre(
                              testing::AnyOf("swap leaf0/3 leaf0/2", "swap leaf0/2 leaf0/3"),
                              "move leaf1/3 leaf1/2", testing::StartsWith("connect leaf1/3 host6 mlx5_0")))
            << words << verdict["findings"];
    }
    EXPECT_THAT(lines_of(check("--plan plan.csv --csv").out),
                testing::IsSupersetOf({"kind,severity,port,peer,counter,message,role,behind,action,from,to",
                                       "miswired,fail,leaf1/3,host5 mlx5_0/1,,move the cable from leaf1/3 to "
                                       "leaf1/2 (line 11),,,move,leaf1/3,leaf1/2"}));
    for (const std::string& page :
         {Exporter(fabric.script("run") + " " IBPMA_PROGRAM " serve --fabric --plan plan.csv").scrape(),
          fabric.ibpma("metrics --fabric --plan plan.csv").out})
        EXPECT_THAT(
            lines_of(page),
            testing::IsSupersetOf(
                {"ibpma_fabric_up 1", R"(ibpma_fabric_verdict{verdict="fail"} 1)",
                 R"(ibpma_fabric_finding{kind="miswired",severity="fail",port="leaf1/3",peer="host5 mlx5_0/1",counter=""} 1)"}));
}

TEST_F(Rack, TheGuideShowsTheList) {
    miswire();
    const auto manager = fabric.manage();
    std::string block;
    for (const std::string& line : lines_of(check("--plan plan.csv").out))
        block += "    " + line + "\n";
    EXPECT_THAT(read_file(IBPMA_ROOT "/Documentation/guide.rst"), HasSubstr("::\n\n" + block + "\n"));
}

TEST_F(Rack, ADeadLeafThatTheStateOrACacheKnewIsStillOneFinding) {
    fabric.run("ibnetdiscover --cache topo");
    check("--state state");
    fabric.console("Unlink \"leaf1\"");
    for (const std::string words : {"--state state", "--load-cache topo"})
        EXPECT_THAT(check("--plan plan.csv " + words).out,
                    testing::AllOf(HasSubstr("FAIL: leaf1 missing"), Not(HasSubstr("line"))));
}

TEST_F(Rack, APlanThatCannotServeIsRefusedBeforeAnySweep) {
    write_file(fabric.folder() / "rack.xlsx", "PK\3\4");
    std::filesystem::resize_file(fabric.folder() / "plan.txt", (64 << 20) + 1);
    for (const auto& [words, why] : std::vector<std::pair<std::string, std::string>>{
             {"check --fabric --plan rack.xlsx", "--plan rack.xlsx: it is a spreadsheet; save it as CSV"},
             {"check --fabric --plan plan.txt", "64 MiB"},
             {"metrics --fabric --lanes", "'ibpma serve --fabric' has the counters"},
             {"check --plan plan.csv", "--plan needs --fabric"}}) {
        const Outcome outcome = fabric.ibpma(words);
        EXPECT_EQ(std::pair(outcome.status, outcome.out), std::pair(2, std::string()));
        EXPECT_THAT(outcome.err, HasSubstr(why));
    }
}

TEST(UnnamedRack, ItsCablesAreLeftOutUntilANameMapNamesThem) {
    const SimFabric fabric(std::string(
        "caguid=0x10\nCa 1 \"a\" # \"localhost HCA-1\"\n[1] \"s\"[1] # lid 2 lmc 0 \"\" lid 0 4xHDR\n\n"
        "Switch 2 \"s\" # \"s\" base port 0 lid 7 lmc 0\n[1] \"a\"[1] # \"\" lid 0 4xHDR\n"));
    const Outcome outcome = fabric.ibpma("plan");
    EXPECT_EQ(std::pair(outcome.status, outcome.out),
              std::pair(1, std::string("a_node,a_port,b_node,b_port\n")));
    EXPECT_THAT(outcome.err, HasSubstr("left out 1 cable to nodes with no name of their own, at s/1;"));
    write_file(fabric.folder() / "names", "0x10 \"gpu1 mlx5_0\"\n");
    EXPECT_EQ(fabric.ibpma("plan --node-name-map names").out,
              "a_node,a_port,b_node,b_port\ns,1,gpu1,mlx5_0\n");
}

} // namespace
} // namespace ibpma::test
