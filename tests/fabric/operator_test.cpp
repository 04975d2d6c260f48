// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The commands of a fabric, on nodes that are named as a real site's are.
#include "fabric/on_fabric.hpp"
#include "support/tmux.hpp"

namespace ibpma::test {
namespace {

using testing::StartsWith;

/// gpu040 and gpu041 have an adapter on each of two Quantum-2 leaves, under a switch of two chips.
std::string site() {
    const auto adapter = [](const std::string& id, const std::string& name, const std::string& peer) {
        return "Ca 1 \"" + id + "\" # \"" + name + "\"\n[1] " + peer + " # \"\" lid 0 4xHDR\n\n";
    };
    const auto quantum = [](const std::string& id, const std::string& name,
                            const std::vector<std::string>& peers) {
        std::string text =
            "vendid=0x2c9\ndevid=0xd2f2\nSwitch 4 \"" + id + "\" # \"" + name + "\" base port 0\n";
        for (size_t port = 0; port < peers.size(); ++port)
            text += "[" + std::to_string(port + 1) + "] " + peers[port] + " # \"\" lid 0 4xHDR\n";
        return text + "\n";
    };
    return adapter("a0", "gpu040 mlx5_0", R"("l0"[1])") + adapter("a1", "gpu040 mlx5_1", R"("l1"[1])") +
           adapter("b0", "gpu041.example.org mlx5_0", R"("l0"[2])") +
           adapter("b1", "gpu041.example.org mlx5_1", R"("l1"[2])") +
           adapter("f0", "MT4129 ConnectX7   Mellanox Technologies", R"("l0"[4])") +
           adapter("f1", "MT4129 ConnectX7   Mellanox Technologies", R"("l1"[4])") +
           quantum("l0", "MF0;su2-leaf4:MQM9700/U1",
                   {R"("a0"[1])", R"("b0"[1])", R"("s0"[1])", R"("f0"[1])"}) +
           quantum("l1", "MF0;su2-leaf5:MQM9700/U1",
                   {R"("a1"[1])", R"("b1"[1])", R"("s1"[1])", R"("f1"[1])"}) +
           quantum("s0", "MF0;core:Q3400/U1", {R"("l0"[3])", R"("s1"[2])"}) +
           quantum("s1", "MF0;core:Q3400/U2", {R"("l1"[3])", R"("s0"[2])"});
}

class Site : public testing::Test {
protected:
    std::vector<std::string> queried(const std::string& arguments) const {
        const Outcome outcome = fabric.ibpma(arguments + " --json");
        if (outcome.status != 0)
            return {outcome.err};
        const json report = json::parse(outcome.out);
        std::vector<std::string> labels;
        for (const json& port : report["ports"])
            labels.push_back(port.value("node", "") + "/" + port["port"].dump());
        return labels;
    }

    /// The wait is large enough for any time that the sweeps may take, and ibsim's counters have 32 bits.
    void slow_receiver() const {
        write_file(fabric.folder() / "before", fabric.ibpma("fabric --json").out);
        for (const auto& [node, port] : {std::pair("l1", 2), {"s1", 1}, {"s0", 2}, {"l0", 3}, {"a0", 1}})
            fabric.set(node, port, {{"PortCounters.PortXmitWait", 4'200'000'000}});
    }

    SimFabric fabric{site()};
};

TEST_F(Site, TheCauseLeadsInCheckAndFabricAndOnlyTextHasShortNames) {
    slow_receiver();
    const std::string cause = "gpu041.example.org mlx5_1 drains slowly; 4 links wait behind it";
    EXPECT_THAT(fabric.ibpma("fabric --since before").out, StartsWith("su2-leaf5/2: " + cause));
    EXPECT_THAT(fabric.ibpma("check --fabric --since before --nodes gpu040").out,
                HasSubstr("\nwarn  congested  su2-leaf5/2 - gpu041.example.org mlx5_1/1  " + cause));
    const json found = json::parse(fabric.ibpma("fabric --since before --json").out)["congestion"];
    ASSERT_EQ(found.size(), 1U);
    EXPECT_EQ(std::tuple(found[0]["port"], found[0]["role"], found[0]["behind"]),
              std::tuple("MF0;su2-leaf5:MQM9700/U1/2", "cause", 4));
    EXPECT_THAT(lines_of(fabric.ibpma("check --fabric --since before --csv").out),
                ElementsAre("kind,severity,port,peer,counter,message,role,behind,action,from,to",
                            testing::EndsWith("\",cause,4,,,"), StartsWith("subnet,warn,,,,no master")));
}

TEST_F(Site, TablesFitAndEachPortInThemCanBeQueried) {
    slow_receiver();
    for (const char* counter :
         {"SymbolErrorCounter", "LinkErrorRecoveryCounter", "LinkDownedCounter", "PortRcvErrors",
          "PortRcvRemotePhysicalErrors", "PortRcvSwitchRelayErrors", "PortXmitDiscards"})
        fabric.set("s1", 2, {{std::string("PortCounters.") + counter, 40}});
    for (const char* flags : {"", " --since before"}) {
        const std::vector<std::string> lines =
            lines_of(fabric.ibpma(std::string("fabric --sort errors") + flags).out);
        const auto heading =
            std::ranges::find_if(lines, [](const std::string& line) { return line.starts_with("PORT"); });
        EXPECT_THAT(std::vector(heading, lines.end()), testing::Each(testing::SizeIs(testing::Le(120U))));
        EXPECT_THAT(lines,
                    Contains(StartsWith(
                        "MF0;core:Q3400/U2/2  symbol_error 40, link_error_recovery 40, link_downed 40")));
        for (auto line = heading + 1; !line->empty(); ++line) {
            const std::string label = line->substr(0, line->find("  "));
            EXPECT_THAT(queried("query '" + label + "'"),
                        ElementsAre(testing::EndsWith(label.substr(label.rfind('/')))))
                << label;
        }
    }
}

TEST_F(Site, AQueryTakesALabelAHostOrALocalDevice) {
    for (const char* label : {"su2-leaf4/3", "'MF0;su2-leaf4:MQM9700/U1/3'", "SU2-LEAF4 3"})
        EXPECT_THAT(queried(std::string("query ") + label), ElementsAre("MF0;su2-leaf4:MQM9700/U1/3"))
            << label;
    EXPECT_THAT(queried("query gpu040 mlx5_1/1"), ElementsAre("gpu040 mlx5_1/1"));
    EXPECT_THAT(queried("query gpu041"),
                ElementsAre("gpu041.example.org mlx5_0/1", "gpu041.example.org mlx5_1/1"));
    EXPECT_THAT(queried("query ibsim0"), ElementsAre("gpu040 mlx5_0/1"));
    EXPECT_THAT(queried("query su2-leaf4/3 2"), ElementsAre(HasSubstr("has a port already")));
    EXPECT_THAT(queried("query core/1"), ElementsAre(HasSubstr("2 nodes are called 'core'")));
    EXPECT_THAT(fabric.ibpma("query su2-leaf4/1").out, HasSubstr("\nsu2-leaf4/1  ACTIVE"));
}

TEST_F(Site, OneAdapterThatCannotBeAskedHidesNoOtherOfItsHost) {
    fabric.console("Baselid \"b0\"[1] " +
                   json::parse(fabric.ibpma("query ibsim0 --json").out)["ports"][0]["lid"].dump());
    const Outcome outcome = fabric.ibpma("query gpu041");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.out, testing::AllOf(HasSubstr("mlx5_1/1  ACTIVE"),
                                            HasSubstr("\ngpu041.example.org mlx5_0/1: node: ")));
}

TEST_F(Site, EveryCommandTakesALabelAsItIsPrinted) {
    fabric.ibpma("check --fabric -i 10ms --state state");
    for (const std::string label : {"su2-leaf5/1", "gpu040 mlx5_1/1"}) {
        EXPECT_THAT(fabric.ibpma("link --fabric --timeout 100ms " + label).out,
                    HasSubstr("su2-leaf5/1 - gpu040 mlx5_1/1"));
        EXPECT_EQ(fabric.ibpma("history --state state " + label).status, 0);
        EXPECT_EQ(fabric.ibpma("check --fabric --state state --accept '" + label + "'").status, 0);
    }
}

TEST_F(Site, AResetTakesALocalDeviceAndGuessesNothing) {
    for (const char* name : {"ibsim0", "IBSIM0/1", "gpu040 mlx5_0/1"}) {
        fabric.set("a0", 1, {{"PortCounters.SymbolErrorCounter", 9}});
        EXPECT_THAT(fabric.ibpma(std::string("reset --counters symbol_error ") + name).out,
                    HasSubstr("gpu040 mlx5_0/1  symbol_error     9    0  cleared"));
    }
    EXPECT_THAT(queried("reset gpu040 --all"),
                ElementsAre(HasSubstr("has 2 ports; give one of 'gpu040 mlx5_0/1', ")));
    EXPECT_THAT(queried("reset su2-leaf4 --all"), ElementsAre(HasSubstr("name the switch's ports")));
}

TEST_F(Site, WhatIsStuckIsShownAndClearedOnlyAfterYes) {
    fabric.set("l1", 2, {{"PortCounters.PortXmitWait", UINT32_MAX}, {"PortCounters.SymbolErrorCounter", 7}});
    fabric.set("a1", 1, {{"PortCounters.PortXmitWait", 5}, {"PortCounters.LinkDownedCounter", 255}});
    EXPECT_THAT(fabric.ibpma("check --fabric -i 10ms").err,
                HasSubstr("congestion cannot be seen on 1 switch port whose wait is stuck; run: sudo ibpma "
                          "reset --fabric --saturated\n"));
    const auto answering = [&](const std::string& answer, const std::string& flags = "") {
        write_file(fabric.folder() / "answer", answer);
        return fabric.ibpma("reset --fabric --saturated " + flags + " <" +
                            (fabric.folder() / "answer").string());
    };
    for (const char* answer : {"", "\n", "no\n", "yesterday\n"}) {
        const Outcome outcome = answering(answer);
        EXPECT_EQ(std::pair(outcome.status, outcome.out), std::pair(1, std::string()));
        EXPECT_THAT(outcome.err, HasSubstr("su2-leaf5/2      port_xmit_wait\ngpu040 mlx5_1/1  "
                                           "link_downed\n\nClear 2 counters of 2 ports?"));
    }
    EXPECT_THAT(answering("", "--yes --nodes gpu040 --counters port_xmit_wait").out,
                StartsWith("No counter is stuck."));
    EXPECT_THAT(lines_of(answering("Yes\r\n").out),
                ElementsAre(StartsWith("PORT"),
                            testing::MatchesRegex("su2-leaf5/2 +port_xmit_wait +>=4294967295 +0 +cleared"),
                            testing::MatchesRegex("gpu040 mlx5_1/1 +link_downed +>=255 +0 +cleared"), "",
                            StartsWith("Asked")));
    EXPECT_THAT(fabric.ibpma("query su2-leaf5/2").out, testing::ContainsRegex("symbol_error +7 "));
    EXPECT_THAT(fabric.ibpma("query gpu040 mlx5_1").out, testing::ContainsRegex("port_xmit_wait +5 "));
    EXPECT_EQ(fabric.ibpma("reset --fabric --all --yes").status, 2);
}

TEST_F(Site, NodesNarrowTheTableToAJob) {
    EXPECT_THAT(fabric.ibpma("fabric --nodes gpu040").out, HasSubstr("\n5 of 5 links"));
    const Outcome outcome = fabric.ibpma("fabric --nodes gpu9");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("gpu9: no adapter on the fabric has this name"));
}

TEST_F(Site, TheLiveViewShowsAJobsLinksAndTheCause) {
    const Tmux tmux(fabric.script("run") + " " IBPMA_PROGRAM
                                           " top --fabric -i 200ms --nodes gpu040; echo ended $?; sleep 100");
    tmux.expect("1-5 of 5");
    tmux.press("p", "PAUSED");
    slow_receiver();
    tmux.press("s", "sort: utilization");
    tmux.press("p", "su2-leaf5/2: gpu041.example.org mlx5_1 drains slowly; 4 links wait behind it");
    tmux.press("q", "ended 0");
}

} // namespace
} // namespace ibpma::test
