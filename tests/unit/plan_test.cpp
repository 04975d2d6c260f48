// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Plans as people have them, held against a made-up fabric.
#include <random>

#include "plan/formats.hpp"
#include "staged_fabric.hpp"

namespace ibpma::test {
namespace {

using testing::StartsWith;

class Cabling : public testing::Test, public StagedFabric {
protected:
    static constexpr const char* kHeading = "a_node,a_port,b_node,b_port\n";

    /// Gives a switch ports with no cable, up to this number.
    void add_free_ports(const std::string& name, unsigned count) {
        const PortRecord first =
            *std::ranges::find(now.ports, name, [](const PortRecord& port) { return port.node->name; });
        for (unsigned number = 1; number <= count; ++number) {
            PortRecord port = first;
            port.number = number;
            port.peer.reset();
            port.link = {kStateDown, 2};
            if (std::ranges::count(now.ports, port_label(port), port_label) == 0)
                now.ports.push_back(port);
        }
    }

    void two_hosts() {
        connect("leaf/1", "gpu1 mlx5_0/1");
        connect("leaf/2", "gpu2 mlx5_0/1");
        add_free_ports("leaf", 4);
    }

    std::vector<std::string> against(const std::string& text) {
        policy.plan = cli::parse_plan(text).plan;
        return lines();
    }

    std::vector<std::string> rows(const std::string& text) { return against(kHeading + text); }
};

TEST_F(Cabling, ATechnicianIsToldWhatToSwapMoveAndConnect) {
    two_hosts();
    EXPECT_THAT(rows("leaf,1,gpu1,mlx5_0\nGPU2.example.org,MLX5_0,Leaf,2"), IsEmpty());
    EXPECT_THAT(rows("leaf,2,gpu1,mlx5_0\nleaf,1,gpu2,mlx5_0"),
                ElementsAre("fail miswired leaf/1: swap the cables in leaf/1 and leaf/2 (line 2)"));
    EXPECT_THAT(rows("leaf,3,gpu1,mlx5_0"),
                ElementsAre("fail miswired leaf/1: move the cable from leaf/1 to leaf/3 (line 2)"));
    EXPECT_THAT(
        rows("leaf,3,gpu3,mlx5_0"),
        ElementsAre(
            "fail down leaf/3: Polling; connect leaf/3 to gpu3 mlx5_0, which is not on the fabric (line 2)"));
    EXPECT_THAT(rows("leaf,2,gpu1,mlx5_0"),
                ElementsAre("fail miswired leaf/1: move the cable from leaf/1 to leaf/2; first take the "
                            "cable to gpu2 mlx5_0/1 out of leaf/2 (line 2)"));
}

TEST_F(Cabling, RailsThatAreCrossedAreSwappedAtTheirHost) {
    connect("leaf0/1", "gpu1 mlx5_1/1");
    connect("leaf1/1", "gpu1 mlx5_0/1");
    EXPECT_THAT(
        rows("leaf0,1,gpu1,mlx5_0\nleaf1,1,gpu1,mlx5_1"),
        ElementsAre(
            "fail miswired gpu1 mlx5_1/1: swap the cables in gpu1 mlx5_1/1 and gpu1 mlx5_0/1 (line 2)"));
}

TEST_F(Cabling, ANameThatCannotBeMatchedIsBlindAndOneFindingForItsNode) {
    two_hosts();
    connect("spine/1", "MT4129 ConnectX7 Mellanox Technologies/1");
    EXPECT_THAT(rows("spine,1,gpu9,mlx5_0"),
                ElementsAre("unknown blind gpu9: 1 cable of the plan cannot be checked (line 2): no node on "
                            "the fabric has this name; "
                            "spine/1 leads to MT4129 ConnectX7 Mellanox Technologies/1"));
    EXPECT_THAT(
        rows("leaf,1,gpu1,HCA-1"),
        ElementsAre(HasSubstr(
            "blind gpu1: 1 cable of the plan cannot be checked (line 2): it has no adapter 'hca-1'")));
    EXPECT_THAT(rows("spine,1,MT4129 ConnectX7 Mellanox Technologies,1"),
                ElementsAre(HasSubstr("not the name of one node alone; see --node-name-map")));
    EXPECT_THAT(rows("tor,1,gpu1,mlx5_0\ntor,2,gpu2,mlx5_0\ntor,3,gpu3,mlx5_0"),
                ElementsAre(StartsWith("unknown blind tor: 3 cables")));
    EXPECT_THAT(
        rows("leaf,1,gpu9,mlx5_0\nleaf,3,gpu1,mlx5_0"),
        ElementsAre(
            "fail miswired leaf/1: move the cable from leaf/1 to leaf/3 (line 3)",
            "fail miswired leaf/1: connect leaf/1 to gpu9 mlx5_0, which is not on the fabric (line 2)"));
}

TEST_F(Cabling, ACableThatDiesIsOneFindingAndAJobsHostMayLackOne) {
    two_hosts();
    policy.plan =
        cli::parse_plan(std::string(kHeading) + "leaf,1,gpu1,mlx5_0\nleaf,2,gpu2,mlx5_0\nleaf,3,gpu1,mlx5_1")
            .plan;
    policy.hosts = {"gpu2"};
    EXPECT_THAT(lines(), IsEmpty());
    policy.hosts = {"gpu1"};
    EXPECT_THAT(lines(), ElementsAre(StartsWith("fail down leaf/3")));
    policy.hosts = {};
    now.scope.exclude = "gpu1";
    EXPECT_THAT(lines(), IsEmpty());

    const Record earlier = before();
    at("leaf/2").link = {kStateDown, 2};
    now.ports.erase(now.ports.begin() + 3);
    const auto found = store::Checker().judge(std::array<const Record*, 2>{&earlier, &now}, policy).findings;
    ASSERT_EQ(found.size(), 1U);
    EXPECT_EQ(found[0].message,
              "was 4X HDR; Polling; connect leaf/2 to gpu2 mlx5_0, which is not on the fabric (line 3)");
}

TEST_F(Cabling, EveryFormatGivesTheSameHoweverItWasSaved) {
    two_hosts();
    // NOLINTBEGIN(bugprone-suspicious-missing-comma): long plans are broken over lines.
    const std::vector<std::string> plans{
        "\xef\xbb\xbfRack 7;;;\r\n;;;\r\n\"A_Node\" ; A_PORT;Notes;B_Node;b port\r\n leaf\xc2\xa0;Port "
        "2;\"a;\r\nb\";gpu1;mlx5_0\r\n;;x;;\r\nleaf;P1;;gpu2;mlx5_0/1",
        "a_node\ta_port\tb_node\tb_port\rleaf\t2.0\tgpu1\tmlx5_0\r# spare\rleaf\t01\tgpu2 mlx5_0\t1\r",
        "#StartDevice,StartPort,EndDevice,EndPort,LinkType\nGPU1,GPU1 mlx5_0,LEAF,Port 2, Data\nGPU2,GPU2 "
        "mlx5_0,LEAF,Port 1, Data\n",
        ",rack #,#Fields:StartDevice,StartPort,Place,EndDevice,EndPort,,\n,7,leaf,Port "
        "2,x,gpu1,mlx5_0,,\n,7,leaf,Port 1,x,gpu2,mlx5_0,,\n",
        "Rack,U,Name,HCA/Port,Rack,Name,Name,Port\nr,1,gpu1,1,r,30,leaf,2\nRack,U,Name,Port,Rack,U,Name,HCA/"
        "Port\nr,30,leaf,1,r,2,gpu2,1\n",
        "Protocol,Z-Node,Z-Port,A-Node,A-Port\nib,leaf,2,gpu1,1\nethernet,tor,swp1,gpu1,eth0\nIB,leaf,1,gpu2,"
        "mlx5_0\n",
        "ID,Device A,Termination A,Device B,Termination "
        "B,Type\n1,leaf,2,gpu1,mlx5_0,AOC\n2,leaf,1,gpu2,mlx5_0,AOC\n3,pdu,7,gpu1,PSU1,Power\n",
        "side_a_device,side_a_type,side_a_name,side_b_device,side_b_type,side_b_name\nleaf,dcim.interface,2,"
        "gpu1,dcim.interface,mlx5_0\n"
        "leaf,dcim.interface,1,gpu2,dcim.interface,mlx5_0\n",
        "\xef\xbb\xbf# rack 7\r\nMQM8700 leaf CFG: main=4x\r\n  P2 -4x-50G-> HCA_1 gpu1 mlx5_0/P1\r\n\tP1 -> "
        "HCA_1 gpu2 "
        "P1 # new\r\n\r\nHCA_1 gpu1\r\n mlx5_0/P1 -> MQM8700 leaf P2",
        "a log\nvendid=0x2c9\nSwitch4 \"S-01\"# \"leaf\" base port 0 lid 1 lmc 0\n[2]\t\"H-02\"[1](2) # "
        "\"gpu1 mlx5_0\" lid 2 4xHDR\n"
        "[1]\t\"H-03\"[1](3) # \"gpu2 mlx5_0\" lid 3 4xHDR\n[5] \"H-04\"[1](4) # \"Mellanox Technologies "
        "Aggregation Node\" lid 4\n\n"
        "Ca\t1 \"H-02\"\t# \"gpu1 mlx5_0\"\n[1](2) \t\"S-01\"[2]\t# lid 2 lmc 0 \"leaf\" lid 1 4xHDR\n"};
    // NOLINTEND(bugprone-suspicious-missing-comma)
    for (const std::string& plan : plans)
        EXPECT_THAT(
            against(plan),
            ElementsAre(StartsWith("fail miswired leaf/1: swap the cables in leaf/1 and leaf/2 (line ")))
            << plan;
}

TEST_F(Cabling, APanelsLabelIsSettledByTheModelOrRefusedWithBothMeanings) {
    connect("MF0;ndr:MQM9700/U1/24", "gpu1 mlx5_0/1");
    connect("MF0;hdr:MQM8700/U1/3", "gpu2 HCA-2/2");
    connect("old/3", "MF0;big:MCS8500/L16/U2/20");
    connect("old/4", "MF0;big:MCS8500/L16/U1/20");
    add_free_ports("MF0;ndr:MQM9700/U1", 65);
    add_free_ports("MF0;hdr:MQM8700/U1", 41);
    for (const std::string port :
         {"24", "P24", "Port 24", "1/12/2", "Port 1/12/2", "IB1/12/2", "12/2", "'1/12/2", "U1/P24"})
        EXPECT_THAT(rows("ndr," + port + ",gpu1,mlx5_0"), IsEmpty()) << port;
    EXPECT_THAT(rows("hdr,1/3,gpu2,U2/P2\nold,3,big,Blade 16_Port 2/20\nold,4,big,L16/U1/P20"), IsEmpty());
    EXPECT_THAT(
        rows("ndr,1/3,gpu1,mlx5_0\nold,1/3,gpu2,HCA-2/2"),
        ElementsAre(
            HasSubstr(
                "line 2: '1/3' on 'ndr' may be port 3 of slot 1 or cage 3, which has ports 5 and 6; write"),
            HasSubstr("line 3: '1/3' on 'old' may be port 3 of slot 1 or part 3 of split port 1; write")));
    for (const std::string port : {"1/12/2002", "03-Jan", "1/33/1", "66", "0", "sw1p2"})
        EXPECT_THAT(
            rows("ndr," + port + ",gpu1,mlx5_0"),
            ElementsAre(StartsWith("unknown blind : the plan's line 2: '" + port + "' on 'ndr' is no")));
    EXPECT_THAT(rows("hdr,1/2/1,gpu2,HCA-2/2"), ElementsAre(HasSubstr("is no port of a Quantum-2")));
}

TEST_F(Cabling, ASheetThatCountsAdaptersIsBlindOnAHostThatNumbersThemOtherwise) {
    connect("leaf/1", "gpu1 mlx5_0/1");
    connect("leaf/2", "gpu1 mlx5_2/1");
    connect("leaf/3", "gpu1 mlx5_4/1");
    EXPECT_THAT(against("A-Node,A-Port,Z-Node,Z-Port\ngpu1,1,leaf,1\ngpu1,2,leaf,2\ngpu1,3,leaf,3"),
                ElementsAre(StartsWith("unknown blind gpu1: 2 cables of the plan cannot be checked (line 3): "
                                       "its adapters may not be numbered")));
    EXPECT_THAT(rows("leaf,1,gpu1,1"),
                ElementsAre(HasSubstr("line 2: '1' on 'gpu1' does not say which of its 3 adapters")));
}

TEST_F(Cabling, EveryBadRowIsNamedAndTheRestAreStillChecked) {
    two_hosts();
    EXPECT_THAT(
        rows("leaf,1,gpu1,\nleaf,3,gpu2,mlx5_0\nleaf,4,a,1\nleaf,4,b,1\nleaf,\"1,2\",c,1\nleaf,\"1,d,1\nleaf,"
             "1,e,1"),
        ElementsAre(
            StartsWith("fail miswired leaf/2: move"),
            "unknown blind : the plan's line 2: it has no second port",
            "unknown blind : the plan's line 5: 'leaf/4' has a cable on line 4 already",
            "unknown blind : the plan's line 6: an end has several ports; give each link a row of its own",
            "unknown blind : the plan's line 7: a quote is never closed, so nothing after it was read"));
    EXPECT_THAT(against("SW leaf\n P1 -> HCA gpu1 P1\nSW\n P2 -> HCA gpu2 P1"),
                ElementsAre(HasSubstr("line 3: "), HasSubstr("line 4: ")));
}

TEST_F(Cabling, NoRowThatMayBeACableIsPassedOverInSilence) {
    two_hosts();
    const std::string moved = "fail miswired leaf/1: move the cable from leaf/1 to leaf/3";
    for (const char* plan :
         {"cable,a_node,a_port,b_node,b_port\n# all new\n#1,leaf,3,gpu1,mlx5_0\n",
          "From,From,To,To\nleaf,3,gpu1,mlx5_0\na_node,a_port,b_node,b_port\nleaf,2,gpu2,mlx5_0\n",
          "a_node,a_port,b_node,b_port,,a_node,a_port,b_node,b_port\nleaf,2,gpu2,mlx5_0,,leaf,3,gpu1,mlx5_"
          "0\n"})
        EXPECT_THAT(against(plan), ElementsAre(StartsWith(moved))) << plan;
    EXPECT_THAT(
        rows("#REF!,3,gpu1,mlx5_0\nleaf;3;gpu1;mlx5_0\nleaf,4,leaf,4\nleaf,2,gpu2,mlx5_0,\"\nleaf,3,gpu1,"
             "mlx5_0,\"\n"),
        ElementsAre(HasSubstr("line 2: its first node is a formula that has failed"),
                    HasSubstr("line 3: it has one cell"), HasSubstr("line 4: both of its ends are one port"),
                    HasSubstr("line 5: a quote takes in the rows after it")));

    const cli::PlanFile file = cli::parse_plan(
        std::string(kHeading) +
        "#leaf,3,gpu1,mlx5_0\nleaf,4,N/A,N/A\nleaf,mgmt0,tor,7\ngpu1,PSU1,pdu,2\nETH7,ETH7 ibp1s0,leaf,2\n");
    EXPECT_EQ(std::tuple(file.plan.cables.size(), file.plan.bad_rows.size(), file.other_rows),
              std::tuple(1U, 0U, 4U));
}

TEST_F(Cabling, ADomainMayBeLeftOutButTwoMustAgree) {
    connect("leaf.1/1", "n1.rack1.org mlx5_0/1");
    connect("leaf.2/1", "n1.rack2.org mlx5_0/1");
    connect("leaf.2/2", "n2.rack1 mlx5_0/1");
    EXPECT_THAT(rows("leaf.1,1,n1.rack1,mlx5_0\nleaf.2,1,n1.rack2 mlx5_0,1\nleaf.2,2,n2,mlx5_0"), IsEmpty());
    EXPECT_THAT(rows("leaf.1,1,n1.rack2,mlx5_0"), ElementsAre(StartsWith("fail miswired")));
    EXPECT_THAT(rows("leaf.2,2,n2.rack2,mlx5_0"),
                ElementsAre(HasSubstr("no node on the fabric has this name")));
    EXPECT_THAT(rows("leaf.1,1,n1,mlx5_0"), ElementsAre(HasSubstr("not the name of one node alone")));
}

TEST_F(Cabling, ARingIsListedWholeAndInAnOrderThatCanBeFollowed) {
    two_hosts();
    connect("leaf/5", "gpu5 mlx5_0/1");
    policy.hosts = {"gpu1"};
    EXPECT_THAT(
        rows("leaf,2,gpu1,mlx5_0\nleaf,5,gpu2,mlx5_0\nleaf,1,gpu5,mlx5_0"),
        ElementsAre(
            HasSubstr("from leaf/5 to leaf/1; first take the cable to gpu1 mlx5_0/1 out of leaf/1 (line 4)"),
            HasSubstr("from leaf/2 to leaf/5 (line 3)"), HasSubstr("from leaf/1 to leaf/2 (line 2)")));
}

TEST_F(Cabling, AJobsHostWhosePlannedPortLeadsToASilentNodeIsNotOk) {
    two_hosts();
    std::ranges::find(now.ports, "leaf/3", port_label)->link = at("leaf/1").link;
    policy.hosts = {"gpu1"};
    EXPECT_THAT(rows("leaf,3,gpu1,mlx5_1"),
                ElementsAre(HasSubstr("(line 2): the node at leaf/3 does not answer")));
    EXPECT_THAT(
        rows("leaf,3,gpu1,mlx5_0"),
        ElementsAre(HasSubstr("from leaf/1 to leaf/3; first take the cable to a silent node out of leaf/3")));
}

TEST_F(Cabling, NoPlugIsSentToAnAdapterThatMayNotExist) {
    two_hosts();
    EXPECT_THAT(rows("leaf,1,gpu1,mlx5_7\nleaf,2,gpu1,mlx5_0"),
                ElementsAre(HasSubstr("move the cable from leaf/1 to leaf/2"),
                            HasSubstr("connect leaf/1 to gpu1 mlx5_7, which is not on the fabric")));
}

TEST_F(Cabling, AHostWithADomainThatHasGoneIsOneFinding) {
    two_hosts();
    policy.hosts = {"gpu3"};
    EXPECT_THAT(rows("leaf,3,gpu3.org,mlx5_0\nleaf,4,gpu3.org,mlx5_1"),
                ElementsAre(StartsWith("fail missing gpu3")));
}

TEST(PlanFiles, ThatCannotServeAreRefusedWithTheCure) {
    for (const auto& [text, why] : std::vector<std::pair<std::string, std::string>>{
             {"PK\3\4xl", "save it as CSV"},
             {std::string("\xff\xfe"
                          "a\0",
                          4),
              "save it as CSV in UTF-8"},
             {"", "it has no heading such as a_node"},
             {"a_node,a_port,b_node,b_port\n", "it has no InfiniBand cable"},
             {"#StartDevice,EndDevice,EndPort\n", "its heading lacks a column for the first port"},
             {"ID,Termination A,Termination B\n1,2,3\n", "add the columns Device A and Device B"},
             {std::string(1'000'001, '\n'), "more than 1000000 lines"}})
        EXPECT_THAT([&text = text] { cli::parse_plan(text); }, testing::ThrowsMessage<Error>(HasSubstr(why)));
}

TEST_F(Cabling, WhatIsSpeltForAPlanIsFoundAgain) {
    connect("MF0;leaf3:MQM8700/U1/1", "gpu1.example.org mlx5_0/1");
    connect("leaf4.ib/1", "gpu2 HCA-1/2");
    connect("MF0;big:MCS8500/L01/U1/1", "localhost mlx5_0/1");
    connect("MF0;big:MCS8500/L01/U2/1", "gpu1.example.org mlx5_1/1");
    const health::PlanIndex index(ports_of(now.ports));
    std::vector<std::string> spelt;
    for (size_t port = 0; port < now.ports.size(); ++port)
        spelt.push_back(
            index.spell(port) ? index.spell(port).value().node + "," + index.spell(port).value().port : "");
    EXPECT_THAT(spelt, ElementsAre("leaf3,1", "gpu1.example.org,mlx5_0", "leaf4.ib,1", "gpu2,HCA-1/2",
                                   "MF0;big:MCS8500/L01/U1,1", "", "MF0;big:MCS8500/L01/U2,1",
                                   "gpu1.example.org,mlx5_1"));
}

using Plugs = std::map<std::string, std::string>; // Each cable, from both ends.

Plugs some_cables(std::vector<std::string> ports, std::mt19937& random) {
    std::ranges::shuffle(ports, random);
    Plugs plugs;
    for (size_t port = random() % 3 * 2; port + 1 < ports.size(); port += 2)
        plugs.insert({{ports[port], ports[port + 1]}, {ports[port + 1], ports[port]}});
    return plugs;
}

/// All plugs come out first, as two technicians' would.
Plugs after_the_work(const Plugs& plugs, const std::vector<health::Finding>& findings) {
    Plugs moves, done;
    for (const health::Finding& found : findings) {
        if (found.action != "connect")
            moves.emplace(found.from, found.to);
        if (found.action == "swap")
            moves.emplace(found.to, found.from);
        if (found.action == "connect")
            done.insert({{found.from, found.to}, {found.to, found.from}});
    }
    const auto moved_to = [&](const std::string& port) { return moves.contains(port) ? moves[port] : port; };
    for (const auto& [near, far] : plugs) {
        const bool is_moved = moves.contains(near) || moves.contains(far);
        EXPECT_TRUE(!is_moved || done.emplace(moved_to(near), moved_to(far)).second);
    }
    done.insert(plugs.begin(), plugs.end());
    return done;
}

/// One person can do the work in its order, if no step leads to a full port without saying so.
void expect_free_ports(Plugs full, const std::vector<health::Finding>& findings) {
    for (const health::Finding& found : findings) {
        for (const std::string& port : {found.action == "connect" ? found.from : "", found.to})
            EXPECT_TRUE(found.action == "swap" || !full.contains(port) ||
                        found.message.find("out of " + port) != std::string::npos)
                << found.message;
        if (found.action == "move")
            full.erase(found.from);
    }
}

TEST(Rewiring, DoingWhatIsListedGivesThePlan) {
    std::vector<std::string> ports;
    for (unsigned port = 0; port < 12; ++port)
        ports.push_back("sw" + std::to_string(port / 4) + "/" + std::to_string(port % 4 + 1));
    for (unsigned seed = 0; seed < 300; ++seed) {
        std::mt19937 random(seed);
        const Plugs actual = some_cables(ports, random), planned = some_cables(ports, random);
        StagedFabric fabric;
        for (size_t port = 0; port < ports.size(); port += 2)
            fabric.connect(ports[port], ports[port + 1]);
        for (PortRecord& port : fabric.now.ports) {
            const auto far = actual.find(port_label(port));
            port.peer = far == actual.end() ? none : std::optional<PortId>(fabric.at(far->second));
            port.link = port.peer ? port.link : Link{kStateDown, 2};
        }
        health::Plan& plan = fabric.policy.plan.edit();
        for (const auto& [near, far] : planned)
            plan.cables.push_back(
                {{{{near.substr(0, 3), near.substr(4)}, {far.substr(0, 3), far.substr(4)}}}});
        const Plugs done = after_the_work(actual, fabric.findings());
        expect_free_ports(actual, fabric.findings());
        EXPECT_TRUE(std::ranges::includes(done, planned)) << "seed " << seed;
    }
}

} // namespace
} // namespace ibpma::test
