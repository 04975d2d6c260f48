// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Which link is blamed for congestion, and in what words.
#include "output/verdict.hpp"
#include "staged_fabric.hpp"
#include "store/json.hpp"
#include "support/files.hpp"

namespace ibpma::test {
namespace {

using namespace std::string_literals;

/// Three leaves under one spine, each with hosts on ports 1 to 3 and the spine on port 4.
class Congestion : public testing::Test, protected StagedFabric {
protected:
    Congestion() {
        for (const std::string leaf : {"a", "b", "c"}) {
            for (const char* port : {"1", "2", "3"})
                connect(leaf + "/" + port, leaf + port + " mlx5_0/1");
            connect(leaf + "/4", "spine/" + std::to_string(leaf[0] - 'a' + 1));
        }
    }

    /// a1 sends to b1, which takes 40%.
    void slow_b1() {
        load("b/1", 0.4, 0.6);
        for (const char* port : {"spine/2", "a/4", "a1 mlx5_0/1"})
            load(port, 0.4, 0.7);
    }

    static constexpr const char* kSlowB1 =
        "warn congested b/1: b1 mlx5_0 drains slowly; 3 links wait behind it; its switch waited for 60% of "
        "its capacity";
};

TEST_F(Congestion, ASlowReceiverIsOneFindingThoughItsVictimsWaitMore) {
    slow_b1();
    EXPECT_THAT(lines(), ElementsAre(kSlowB1));
    const Record earlier = before();
    const health::Verdict verdict =
        store::Checker().judge(std::array<const Record*, 2>{&earlier, &now}, policy);
    EXPECT_THAT(cli::verdict_text(verdict),
                testing::StartsWith("WARN: b1 mlx5_0 drains slowly; 3 links wait behind it\n"));
    EXPECT_THAT(store::json_object(verdict.figures()), HasSubstr(R"("role":"cause","behind":3})"));
}

TEST_F(Congestion, ATenthOfWaitingIsTheLimit) {
    load("b/1", 0.4, 0.099);
    EXPECT_THAT(lines(), IsEmpty());
    load("b/1", 0.4, 0.101);
    EXPECT_THAT(lines(), ElementsAre(HasSubstr("drains slowly; no other link waits behind it")));
}

TEST_F(Congestion, AFullLinkIsACandidateOnlyIfSomethingWaitsOnItsSwitch) {
    load("a/4", 0.99, 0);
    load("spine/1", 0.2, 0.05);
    EXPECT_THAT(lines(), IsEmpty());
    load("a1 mlx5_0/1", 0.5, 0.5);
    load("a2 mlx5_0/1", 0.5, 0.5);
    EXPECT_THAT(lines(),
                ElementsAre("warn congested a/4: a candidate: the link to spine is full; 2 links wait behind "
                            "it; its switch sent at 99% of its capacity"));
    load("a/4", 0.89, 0);
    EXPECT_THAT(lines(), ElementsAre(testing::EndsWith("a1 mlx5_0/1: waited for 1562500000 ticks a second"),
                                     HasSubstr("a2 mlx5_0/1: waited")));
}

TEST_F(Congestion, AnIncastIsBlamedOnItsHostThoughALinkBeforeItFillsFirst) {
    load("a/4", 0.5, 0.5);
    load("c/4", 0.5, 0.5);
    load("spine/2", 1, 0);
    load("b/2", 1, 0);
    EXPECT_THAT(lines(),
                ElementsAre(HasSubstr("b/2: a candidate: the link to b2 mlx5_0 is full; 2 links wait")));
    // A neighbour may be what fills that host.
    load("b3 mlx5_0/1", 1, 0);
    EXPECT_THAT(lines(), ElementsAre(HasSubstr("b/2: a candidate"), HasSubstr("spine/2: a candidate")));
}

TEST_F(Congestion, ACauseComesBeforeACandidateAndThatBeforeALinkThatWaitsOnNothingKnown) {
    load("b/1", 0.4, 0.6);
    load("c/1", 1, 0);
    load("c2 mlx5_0/1", 0.5, 0.5);
    load("spine/1", 0.1, 0.9);
    EXPECT_THAT(lines(), ElementsAre(HasSubstr("b/1: b1"), HasSubstr("c/1: a candidate"),
                                     "warn congested spine/1: waited for 90% of its capacity"));
    EXPECT_EQ(findings().back().role_name(), "");
}

TEST_F(Congestion, NoLinkWaitsOnWhatLiesBackTheWayItCame) {
    load("b/1", 0.4, 0.6);
    load("b/4", 0.1, 0.5);
    load("spine/2", 0.1, 0.5);
    EXPECT_THAT(lines(), ElementsAre(HasSubstr("1 link waits behind it"), HasSubstr("b/4: waited for 50%")));
}

TEST_F(Congestion, OfTwoSlowReceiversTheOneThatHoldsUpMoreComesFirst) {
    slow_b1();
    load("a/2", 0.1, 0.9);
    load("c/4", 0.1, 0.5);
    load("c1 mlx5_0/1", 0.1, 0.5);
    EXPECT_THAT(lines(), ElementsAre(HasSubstr("b1 mlx5_0 drains slowly; 5 links"),
                                     HasSubstr("a2 mlx5_0 drains slowly; 1 link")));
}

TEST_F(Congestion, AMildReceiverNearTheSendersTakesNoVictimFromAWorseOne) {
    slow_b1();
    load("a/2", 0.8, 0.15);
    load("a3 mlx5_0/1", 0.1, 0.8);
    EXPECT_THAT(lines(), ElementsAre(HasSubstr("b1 mlx5_0 drains slowly; 4 links"),
                                     HasSubstr("a2 mlx5_0 drains slowly; 2 links")));
    load("spine/2", 0.4, 0.03);
    EXPECT_THAT(lines(), testing::Contains("warn congested a/4: waited for 70% of its capacity"));
}

TEST(Congested, AllOverGivesCountsThatAreMarkedAsLowerBounds) {
    StagedFabric fabric;
    for (int number = 1; number <= 12; ++number) {
        const std::string leaf = "leaf" + std::to_string(number), down = "spine/" + std::to_string(number);
        fabric.connect(leaf + "/1", "h" + std::to_string(number) + " mlx5_0/1");
        fabric.connect(leaf + "/2", down);
        fabric.load(leaf + "/1", 0, 0.9 - 0.01 * number);
        fabric.load(down, 0, 0.5);
        fabric.load(leaf + "/2", 0, 0.5);
    }
    const std::vector<std::string> lines = fabric.lines();
    ASSERT_EQ(lines.size(), 12U);
    EXPECT_THAT(lines.front(), HasSubstr("h1 mlx5_0 drains slowly; 12 links wait"));
    EXPECT_THAT(lines.back(), HasSubstr("h12 mlx5_0 drains slowly; at least 1 link waits"));
}

TEST_F(Congestion, AMeasuredCandidateComesBeforeAStuckOne) {
    stick("a/3");
    load("a/4", 0.99, 0);
    load("a1 mlx5_0/1", 0.5, 0.5);
    EXPECT_THAT(lines(), ElementsAre(HasSubstr("a/4: a candidate"), HasSubstr("a/3: a candidate")));
}

TEST_F(Congestion, WhereTheUplinksAreStuckTooNoNeighbourIsBlamed) {
    for (const char* port : {"a/2", "a/3", "a/4"})
        stick(port);
    load("a1 mlx5_0/1", 0.5, 0.5);
    EXPECT_THAT(lines(), ElementsAre(testing::EndsWith(
                             "stuck counters hide on what; run: sudo ibpma reset --fabric --saturated")));
}

TEST_F(Congestion, ACounterThatFillsBetweenTwoSweepsOfTheExporterHasWaited) {
    const Record earlier = moved(now, now.moment->time - 30s, -30s);
    stick("b/1");
    EXPECT_THAT(
        store::Checker().judge(std::array<const Record*, 2>{&earlier, &now}, policy).findings.at(0).message,
        HasSubstr("drains slowly; no other link waits behind it; its switch waited for at least 4%"));
}

TEST_F(Congestion, AStuckPortOnTheWayBreaksNoChainAndIsNotCounted) {
    slow_b1();
    stick("spine/2");
    stick("b/2");
    EXPECT_THAT(lines(), ElementsAre(HasSubstr("b1 mlx5_0 drains slowly; 2 links wait behind it")));
}

TEST_F(Congestion, AStuckPortWhereTheWaitingEndsIsACandidate) {
    stick("b/1");
    EXPECT_THAT(lines(), IsEmpty());
    slow_b1();
    stick("b/1");
    EXPECT_THAT(
        lines(),
        ElementsAre("warn congested b/1: a candidate: b1 mlx5_0 may drain slowly; 3 links wait behind it; "
                    "its switch's port_xmit_wait is stuck at the maximum; run: sudo ibpma reset "
                    "0x0000000000000006 1 --counters port_xmit_wait"));
}

TEST_F(Congestion, AWaitThatHasOnlyJustStuckIsALowerBound) {
    slow_b1();
    stick("b/1");
    Record earlier = before();
    const_cast<Value&>(*earlier.ports[&at("b/1") - now.ports.data()].find(kXmitWait)) = {CounterId(kXmitWait),
                                                                                         3'000'000'000};
    EXPECT_THAT(
        store::Checker().judge(std::array<const Record*, 2>{&earlier, &now}, policy).findings.at(0).message,
        HasSubstr("drains slowly; 3 links wait behind it; its switch waited for at least 41% of"));
}

TEST_F(Congestion, ASwitchWhoseTickIsUnknownGetsNoShare) {
    slow_b1();
    at("b/1").link.bytes_per_wait_tick = none;
    EXPECT_THAT(lines(), ElementsAre(testing::EndsWith(
                             "3 links wait behind it; its switch waited for 1875000000 ticks a second")));
}

TEST_F(Congestion, ACauseOutsideAJobIsNamedOnlyIfTheJobWaitsOnIt) {
    slow_b1();
    policy.hosts = {"a2", "c2"};
    EXPECT_THAT(lines(), ElementsAre(kSlowB1));
    stick("spine/2");
    EXPECT_THAT(lines(), ElementsAre(HasSubstr("b1 mlx5_0 drains slowly")));
    for (const std::vector<std::string>& hosts : {std::vector<std::string>{"c1", "c2"}, {"b2", "b3"}}) {
        policy.hosts = hosts;
        EXPECT_THAT(lines(), IsEmpty());
    }
}

TEST_F(Congestion, AStateKeepsTheCauseForAnHourAndPutsAPresentOneFirst) {
    slow_b1();
    const TempDir folder;
    const auto judged = [&](const std::vector<const Record*>& readings) {
        return store::Checker(folder.path() / "state").judge(readings, policy).findings;
    };
    const Record earlier = before();
    judged({&earlier, &now});
    load("c/1", 0, 300);
    const Record soon = moved(now, now.moment->time + 10min, 10min),
                 late = moved(now, now.moment->time + 80min, 80min);
    const std::vector<health::Finding> found = judged({&soon});
    ASSERT_EQ(found.size(), 2U);
    EXPECT_EQ(std::tuple(found[0].port, found[1].port, found[1].role_name(), found[1].behind),
              std::tuple("c/1", "b/1", "cause", 3U));
    EXPECT_THAT(found[1].message, testing::EndsWith("10 min ago"));
    EXPECT_EQ(health::Verdict{.findings = {found[1]}}.summary_parts(),
              std::pair("b1 mlx5_0"s, " drained slowly 10 min ago"s));
    EXPECT_THAT(judged({&late}), IsEmpty());
}

} // namespace
} // namespace ibpma::test
