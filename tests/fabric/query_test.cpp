// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// query, reset and show --peer, with perfquery as the check.
#include "fabric/on_fabric.hpp"

namespace ibpma::test {
namespace {

using Query = OnFabric;

TEST_F(Query, EveryFieldAgreesWithPerfquery) {
    struct Field {
        std::string ours, option, attribute, theirs;
    };
    const std::string basic = "PortCounters";
    const std::string extended = "PortCountersExtended";
    // ibsim cannot hold PortMulticastRcvPkts, and has no QP1Dropped.
    const std::vector<Field> fields{
        {"local_link_integrity_errors", "", basic, "LocalLinkIntegrityErrors"},
        {"excessive_buffer_overrun_errors", "", basic, "ExcessiveBufferOverrunErrors"},
        {"symbol_error", "", basic, "SymbolErrorCounter"},
        {"link_error_recovery", "", basic, "LinkErrorRecoveryCounter"},
        {"link_downed", "", basic, "LinkDownedCounter"},
        {"port_rcv_errors", "", basic, "PortRcvErrors"},
        {"port_rcv_remote_physical_errors", "", basic, "PortRcvRemotePhysicalErrors"},
        {"port_rcv_switch_relay_errors", "", basic, "PortRcvSwitchRelayErrors"},
        {"port_xmit_discards", "", basic, "PortXmitDiscards"},
        {"port_xmit_constraint_errors", "", basic, "PortXmitConstraintErrors"},
        {"port_rcv_constraint_errors", "", basic, "PortRcvConstraintErrors"},
        {"VL15_dropped", "", basic, "VL15Dropped"},
        {"port_xmit_wait", "", basic, "PortXmitWait"},
        {"port_xmit_data", "-x", extended, "PortXmitData"},
        {"port_rcv_data", "-x", extended, "PortRcvData"},
        {"port_xmit_packets", "-x", extended, "PortXmitPkts"},
        {"port_rcv_packets", "-x", extended, "PortRcvPkts"},
        {"unicast_xmit_packets", "-x", extended, "PortUnicastXmitPkts"},
        {"unicast_rcv_packets", "-x", extended, "PortUnicastRcvPkts"},
        {"multicast_xmit_packets", "-x", extended, "PortMulticastXmitPkts"},
        {"vl14_data", "--vlopdata", "PortVLOpData", "PortVLOpData14"},
        {"vl2_packets", "--vloppackets", "PortVLOpPackets", "PortVLOpPackets2"},
        {"port_looping_errors", "-E", "PortRcvErrorDetails", "PortLoopingErrors"},
        {"port_inactive_discards", "-D", "PortXmitDiscardDetails", "PortInactiveDiscards"},
    };
    std::map<std::string, std::uint64_t> values{{"PortVLXmitWaitCounters.PortVLXmitWaitCounters3", 77}};
    for (const Field& field : fields) {
        const std::uint64_t value = values.size() + (field.attribute == extended ? 1ULL << 60 : 0);
        values[field.attribute + "." + field.theirs] = value;
    }
    // The only port that no MAD of this test passes through, as it has no peer to ask.
    fabric.console(R"(Unlink "leaf3"[2])");
    fabric.set("leaf3", 2, values);

    const json port = ports("query 4 2 --lanes --details").at(0);
    for (const Field& field : fields) {
        const json value = port["counters"].at(field.ours)["value"];
        EXPECT_EQ(value, values.at(field.attribute + "." + field.theirs)) << field.ours;
        EXPECT_EQ(value, perfquery(field.option + " 4 2", field.theirs)) << field.ours;
    }
    EXPECT_EQ(port["counters"]["vl3_xmit_wait"]["value"], 77);
    EXPECT_FALSE(port["counters"].contains("QP1_dropped") || port["counters"].contains("sl0_xmit_data"));
    EXPECT_THAT(fabric.ibpma("query 4 2 --lanes").out,
                HasSubstr("leaf3 has PortVLXmitWaitCounters, PortVLOpData, PortVLOpPackets\n"
                          "leaf3 lacks PortXmitDataSL, PortRcvDataSL (no answer)\n"));
}

TEST_F(Query, TakesLidsGuidsListsAndSums) {
    EXPECT_THAT(labels(ports("query 0x4 1,3 7-8 -C IBSIM0 -P 1")),
                ElementsAre("leaf3/1", "leaf3/3", "leaf3/7", "leaf3/8"));
    EXPECT_EQ(ports("query 0x0002c90300200004").size(), 8U);
    const json host = ports("query 0002:c903:0010:0051").at(0);
    EXPECT_EQ(std::tuple(label(host), label(host["peer"]), host["lid"], host["rate_bits_per_second"]),
              std::tuple("host5 mlx5_0/1", "leaf1/2", 1005, 200'000'000'000));

    fabric.set("leaf3", 1, {{"PortCounters.PortXmitDiscards", 200}});
    fabric.set("leaf3", 6, {{"PortCounters.PortXmitDiscards", 100}});
    EXPECT_EQ(ports("query 4 all --sum")[0]["counters"]["port_xmit_discards"]["value"], 300);
    const json some = ports("query 4 4-6 --sum").at(0);
    EXPECT_EQ(std::tuple(some["summed_ports"], some["counters"]["port_xmit_discards"]["value"]),
              std::tuple("4 5 6", 100));
    EXPECT_EQ(host["peer"], (json{{"node", "leaf1"},
                                  {"port", 2},
                                  {"guid", "0x0002c90300200002"},
                                  {"node_guid", "0x0002c90300200002"},
                                  {"lid", 2},
                                  {"switch", true}}));
}

TEST_F(Query, AnIntervalGivesRatesButNoneForAStuckCounter) {
    fabric.set("leaf3", 2,
               {{"PortCounters.PortXmitWait", 4294967295}, {"PortCounters.SymbolErrorCounter", 9}});
    const json counters = ports("query 4 2 -i 300ms").at(0)["counters"];
    EXPECT_EQ(counters["symbol_error"].value("increase", -1), 0);
    EXPECT_FALSE(counters["port_xmit_wait"].contains("increase"));
    EXPECT_THAT(lines_of(fabric.ibpma("query 4 2 -i 300ms --counters port_xmit_wait").out),
                ElementsAre(HasSubstr("PER-SECOND"),
                            testing::MatchesRegex(".* leaf3/2  port_xmit_wait +- +-  saturated"), "",
                            "Asked from ibsim0/1."));
}

TEST_F(Query, WhatCannotBeReadIsNamed) {
    for (const auto& [arguments, message] : std::map<std::string, std::string>{
             {"query 99", "lid 99: no answer"},
             {"query 4 9", "lid 4 (leaf3) has no port 9; its ports are 0 to 8"},
             {"query 0x0002c90300999999", "no port or node 0x0002c90300999999 is on this fabric"},
             {"query 4 -C mlx5_0", "no device 'mlx5_0' to send MADs from; this host has ibsim0"},
             {"query 4 -P 2", "no active InfiniBand port to send MADs from: ibsim0 has no port 2"}}) {
        const Outcome outcome = fabric.ibpma(arguments);
        EXPECT_EQ(std::tuple(outcome.status, outcome.out, outcome.err),
                  std::tuple(1, "", "ibpma: " + message + "\n"));
    }
    fabric.silence("leaf3", 0x1d);
    const json port = ports("query 4 1", 1).at(0);
    EXPECT_FALSE(port.contains("rx_bytes"));
    EXPECT_EQ(port["errors"][0]["what"], "PortCountersExtended");
}

TEST_F(Query, ALocalPortComesWithItsPeer) {
    fabric.set("host0", 1, {{"PortCounters.SymbolErrorCounter", 3}});
    fabric.set("leaf0", 1, {{"PortCounters.PortXmitWait", 4294967295}});
    const json both = ports("--source mad --peer");
    ASSERT_EQ(both.size(), 2U);
    EXPECT_EQ(both[0]["counters"]["symbol_error"],
              (json{{"value", 3}, {"source", "mad"}, {"saturated", false}, {"stale", false}}));
    EXPECT_EQ(std::tuple(label(both[0]["peer"]), label(both[1]),
                         both[1]["counters"]["port_xmit_wait"]["saturated"]),
              std::tuple("leaf0/1", "leaf0/1", true));
}

TEST_F(Query, TheManualsStandInForPerfqueryRKeepsTheTraffic) {
    fabric.set("leaf3", 2, {{"PortCountersExtended.PortXmitData", 1ULL << 40}});
    const json port =
        ports("reset 4 2 --counters '*error*,*discards,*dropped,link_downed,port_xmit_wait'").at(0);
    const json all = ports("query 4 2").at(0);
    for (const auto& counter : all["counters"].items())
        EXPECT_NE(port["counters"].contains(counter.key()),
                  counter.key().ends_with("_data") || counter.key().ends_with("_packets"))
            << counter.key();
    EXPECT_GE(perfquery("-x 4 2", "PortXmitData"), 1ULL << 40);
}

TEST_F(Query, ResetClearsWhatIsNamedAndOwnsUpToWhatStays) {
    for (const unsigned port : {2U, 3U})
        fabric.set("leaf3", port,
                   {{"PortCounters.PortXmitWait", 4294967295},
                    {"PortCounters.SymbolErrorCounter", 9},
                    {"PortCountersExtended.PortRcvPkts", 5000}});
    EXPECT_EQ(fabric.ibpma("reset 4 2").status, 2);
    EXPECT_EQ(fabric.ibpma("reset 4 2 --counters wait").status, 2);
    EXPECT_EQ(fabric.ibpma("reset 4 2 --counters PortXmitWait").out,
              "PORT     COUNTER                 LAST  NOW  RESULT\n"
              "leaf3/2  port_xmit_wait  >=4294967295    0  cleared\n\nAsked from ibsim0/1.\n");
    EXPECT_EQ(std::tuple(perfquery("4 2", "PortXmitWait"), perfquery("4 2", "SymbolErrorCounter"),
                         perfquery("4 3", "PortXmitWait")),
              std::tuple(0U, 9U, 4294967295U));

    // ibsim acknowledges a reset of the 64-bit PortRcvPkts, and does not do it.
    const json all = ports("reset 4 3 --all", 1).at(0);
    EXPECT_EQ(std::tuple(all["cleared"], all["counters"]["symbol_error"]["value"]), std::tuple(false, 9));
    EXPECT_EQ(
        all["errors"],
        json::parse(
            R"([{"what":"port_rcv_packets","message":"not cleared: it reads 5000","cause":"not-reset"}])"));
    EXPECT_EQ(perfquery("4 3", "SymbolErrorCounter"), 0U);
}

} // namespace
} // namespace ibpma::test
