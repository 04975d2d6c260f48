// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The checks of a 64-bit error group: what depends on time, or on firmware changing its ways.
#include <gmock/gmock.h>

#include "model.hpp"

namespace ibpma::test {
namespace {

using testing::ElementsAre;

constexpr u64 kBeyond32Bits = 5'000'000'000;

class Crosscheck : public testing::Test {
protected:
    ibpma_error_source source() const { return port_.sampler.crosscheck.source; }
    u64 wait() const { return port_.total(IBPMA_XMIT_WAIT); }

    size_t queries_of_a_read() {
        port_.get_times.clear();
        port_.read();
        return port_.get_times.size();
    }

    void count_and_read(unsigned id, u64 amount) {
        port_.count(id, amount);
        port_.read();
    }

    void start_proven() {
        port_.count(IBPMA_XMIT_WAIT, kBeyond32Bits);
        port_.probe(IBPMA_CLEAR_NEVER);
        ASSERT_EQ(std::pair(source(), wait()), std::pair(IBPMA_SOURCE_PROVEN, kBeyond32Bits));
    }

    Model port_{kExtendedCaps, kMlx5};
};

TEST_F(Crosscheck, ReadsTheGroupWhenACounterMovesOrIsStuckAndOnceAMinute) {
    port_.probe(IBPMA_CLEAR_NEVER);
    port_.count(IBPMA_RCV_DATA, kBeyond32Bits);
    port_.now_ms += 59999;
    EXPECT_EQ(queries_of_a_read(), 2);
    port_.now_ms += 1;
    EXPECT_EQ(queries_of_a_read(), 3);
    EXPECT_EQ(queries_of_a_read(), 2);

    port_.count(IBPMA_SYMBOL_ERROR, 1);
    EXPECT_EQ(queries_of_a_read(), 3);
    EXPECT_EQ(queries_of_a_read(), 2);
    port_.hardware[IBPMA_SYMBOL_ERROR] = 0;
    EXPECT_EQ(queries_of_a_read(), 3);
    EXPECT_EQ(queries_of_a_read(), 2);
    port_.count(IBPMA_XMIT_WAIT, kBeyond32Bits);
    EXPECT_EQ(queries_of_a_read(), 3);
    EXPECT_EQ(queries_of_a_read(), 3);
}

TEST_F(Crosscheck, ADeadFieldHidesNothingAndCostsTheOthersNothing) {
    port_.firmware = [&](unsigned id) { return id == IBPMA_LINK_DOWNED ? 0 : port_.group[id]; };
    start_proven();
    count_and_read(IBPMA_LINK_DOWNED, 3);
    EXPECT_EQ(std::pair(source(), port_.total(IBPMA_LINK_DOWNED)), std::pair(IBPMA_SOURCE_DISAGREES, u64{3}));
    count_and_read(IBPMA_XMIT_WAIT, kBeyond32Bits);
    EXPECT_EQ(std::pair(wait(), port_.sampler.lossy), std::pair(2 * kBeyond32Bits, 0U));

    count_and_read(IBPMA_LINK_DOWNED, 300);
    EXPECT_EQ(std::pair(port_.total(IBPMA_LINK_DOWNED), port_.sampler.saturated),
              std::pair(u64{255}, IBPMA_BIT(LINK_DOWNED)));
}

TEST_F(Crosscheck, AFieldThatDiesJustAfterAResetHidesNoError) {
    for (const bool falls : {true, false}) {
        Model port(kExtendedCaps, kMlx5);
        port.count(IBPMA_SYMBOL_ERROR, 5);
        port.probe(IBPMA_CLEAR_NEVER);
        port.count(IBPMA_SYMBOL_ERROR, 100);
        port.hardware = {};
        port.read();
        port.firmware = [falls, frozen = port.group](unsigned id) { return falls ? 0 : frozen[id]; };
        port.count(IBPMA_SYMBOL_ERROR, 3);
        port.read();
        EXPECT_EQ(port.total(IBPMA_SYMBOL_ERROR), 108);
        port.count(IBPMA_SYMBOL_ERROR, 70000);
        port.read();
        EXPECT_EQ(port.sampler.saturated, IBPMA_BIT(SYMBOL_ERROR));
    }
}

TEST_F(Crosscheck, ErrorsThatAManagerClearsUnseenAreMarkedUntilTheFieldAgreesAndThenCounted) {
    port_.probe(IBPMA_CLEAR_NEVER);
    const auto one_unseen = [&] {
        port_.count(IBPMA_LINK_DOWNED, 1);
        port_.hardware[IBPMA_LINK_DOWNED] = 0;
        count_and_read(IBPMA_XMIT_WAIT, 10);
    };
    for (int round = 0; round < 3; ++round)
        one_unseen();
    EXPECT_EQ(std::tuple(port_.total(IBPMA_LINK_DOWNED), port_.sampler.losses, source()),
              std::tuple(0, 3, IBPMA_SOURCE_AGREES));

    count_and_read(IBPMA_LINK_DOWNED, 1);
    for (int round = 0; round < 3; ++round)
        one_unseen();
    EXPECT_EQ(port_.total(IBPMA_LINK_DOWNED), 4);
}

TEST_F(Crosscheck, ABadCableThatMovesEveryFieldBeforeAClearIsCountedWhole) {
    port_.count(IBPMA_XMIT_WAIT, 100);
    port_.probe(IBPMA_CLEAR_NEVER);
    for (unsigned id = 0; id < IBPMA_GROUP_FIELDS; ++id)
        port_.count(id, 2);
    port_.hardware = {};
    count_and_read(IBPMA_XMIT_WAIT, 300);
    EXPECT_EQ(std::tuple(wait(), port_.total(IBPMA_LINK_DOWNED), port_.sampler.lossy), std::tuple(402, 2, 0));
}

TEST_F(Crosscheck, AReadingThatIsNotUsedIsMarkedAndTheNextIsUsedAgain) {
    port_.probe(IBPMA_CLEAR_NEVER);
    for (unsigned id = 0; id < IBPMA_XMIT_WAIT; ++id)
        port_.group[id] += 2;
    count_and_read(IBPMA_XMIT_WAIT, 300);
    EXPECT_EQ(std::pair(source(), port_.sampler.lossy), std::pair(IBPMA_SOURCE_DISAGREES, IBPMA_ERRORS));
    count_and_read(IBPMA_XMIT_WAIT, 1);
    count_and_read(IBPMA_XMIT_WAIT, kBeyond32Bits);
    EXPECT_EQ(std::pair(source(), wait()), std::pair(IBPMA_SOURCE_PROVEN, kBeyond32Bits + 301));
}

TEST_F(Crosscheck, WhatIsClearedAcrossAFailedQueryIsMarkedAndNothingElse) {
    for (const bool cleared : {false, true}) {
        Model port(kExtendedCaps, kMlx5);
        port.probe(IBPMA_CLEAR_NEVER);
        port.failing = {kGroup};
        port.count(IBPMA_XMIT_WAIT, 100);
        port.read();
        port.failing = {};
        port.now_ms += 1200;
        port.hardware[IBPMA_XMIT_WAIT] = cleared ? 0 : 100;
        port.count(IBPMA_XMIT_WAIT, 300);
        port.read();
        EXPECT_EQ(port.sampler.lossy, cleared ? IBPMA_BIT(XMIT_WAIT) : 0);
    }
}

TEST_F(Crosscheck, EachBurstThatAManagerClearsIsALossOfAFieldThatHasAgreed) {
    port_.probe(IBPMA_CLEAR_NEVER);
    count_and_read(IBPMA_XMIT_DISCARDS, 1);
    for (int burst = 0; burst < 3; ++burst) {
        port_.group[IBPMA_XMIT_DISCARDS] += 100000;
        count_and_read(IBPMA_XMIT_WAIT, 1);
    }
    EXPECT_EQ(std::pair(port_.sampler.losses, port_.warnings.size()), std::pair(u64{3}, size_t{0}));
}

TEST_F(Crosscheck, AfterAResetOfBothWidthsAFieldCarriesAStorm) {
    port_.probe(IBPMA_CLEAR_NEVER);
    count_and_read(IBPMA_XMIT_DISCARDS, 10);
    port_.hardware = port_.group = {};
    port_.read();
    count_and_read(IBPMA_XMIT_DISCARDS, 200000);
    EXPECT_EQ(port_.total(IBPMA_XMIT_DISCARDS), 200010);
}

TEST_F(Crosscheck, StuckWaitCannotLeapByMoreThanALinkCanWait) {
    start_proven();
    port_.group[IBPMA_XMIT_WAIT] = 1'000'000'000'000'000'000;
    port_.read();
    EXPECT_EQ(std::pair(wait(), port_.sampler.lossy), std::pair(kBeyond32Bits, IBPMA_BIT(XMIT_WAIT)));
}

TEST_F(Crosscheck, NoClearExplainsMoreThanALinkCanCount) {
    port_.count(IBPMA_XMIT_WAIT, 100);
    port_.count(IBPMA_LINK_DOWNED, 1);
    port_.probe(IBPMA_CLEAR_NEVER);
    port_.now_ms += 60000;
    port_.group[IBPMA_XMIT_WAIT] += 1'000'000'000'000;
    port_.group[IBPMA_LINK_DOWNED] += 256;
    port_.count(IBPMA_XMIT_WAIT, 1);
    count_and_read(IBPMA_LINK_DOWNED, 1);
    EXPECT_EQ(std::tuple(wait(), port_.total(IBPMA_LINK_DOWNED), source()),
              std::tuple(101, 2, IBPMA_SOURCE_DISAGREES));
}

TEST_F(Crosscheck, CountsThatArriveBetweenTheTwoQueriesAreCountedOnce) {
    port_.probe(IBPMA_CLEAR_NEVER);
    port_.count(IBPMA_XMIT_WAIT, 1000);
    port_.get_times.clear();
    port_.on_query = [&](ibpma_method) { port_.count(IBPMA_XMIT_WAIT, port_.get_times.size() == 2 ? 7 : 0); };
    port_.read();
    EXPECT_EQ(wait(), 1007);
    port_.read();
    EXPECT_EQ(std::tuple(wait(), port_.sampler.lossy, source()), std::tuple(1007, 0, IBPMA_SOURCE_AGREES));
}

TEST_F(Crosscheck, WaitThatAManagerClearsAndThatGrowsBackIsExact) {
    port_.probe(IBPMA_CLEAR_NEVER);
    for (const u64 regrowth : {100, 200, 300}) {
        port_.count(IBPMA_XMIT_WAIT, 2 * kBeyond32Bits);
        port_.hardware = {};
        count_and_read(IBPMA_XMIT_WAIT, regrowth);
    }
    EXPECT_EQ(std::tuple(wait(), port_.sampler.lossy, source()),
              std::tuple(30'000'000'600, 0, IBPMA_SOURCE_UNTESTED));
    count_and_read(IBPMA_XMIT_WAIT, 5);
    EXPECT_EQ(source(), IBPMA_SOURCE_PROVEN);
}

TEST_F(Crosscheck, AResetThatSparesTheGroupMarksOnlyFieldsThatHaveNeverCounted) {
    port_.count(IBPMA_SYMBOL_ERROR, 9);
    start_proven();
    port_.count(IBPMA_SYMBOL_ERROR, 20);
    port_.count(IBPMA_LINK_DOWNED, 1);
    port_.hardware = {};
    EXPECT_FALSE(port_.read());
    EXPECT_EQ(std::pair(port_.total(IBPMA_SYMBOL_ERROR), port_.total(IBPMA_LINK_DOWNED)),
              std::pair(u64{29}, u64{1}));
    EXPECT_EQ(port_.sampler.lossy & IBPMA_GROUP, IBPMA_ERRORS & ~IBPMA_BIT(SYMBOL_ERROR));
}

TEST_F(Crosscheck, AFieldThatCountsSomethingElseIsNeverBelieved) {
    port_.firmware = [&](unsigned id) {
        return port_.group[id == IBPMA_LINK_DOWNED ? unsigned{IBPMA_RCV_PACKETS} : id];
    };
    start_proven();
    for (int read = 0; read < 5; ++read)
        count_and_read(IBPMA_RCV_PACKETS, 1000);
    EXPECT_EQ(std::tuple(source(), port_.total(IBPMA_LINK_DOWNED), port_.sampler.losses),
              std::tuple(IBPMA_SOURCE_DISAGREES, 0, 1));

    port_.hardware[IBPMA_XMIT_WAIT] = 0;
    port_.count(IBPMA_LINK_DOWNED, 300);
    count_and_read(IBPMA_RCV_PACKETS, 1000);
    EXPECT_EQ(std::tuple(port_.total(IBPMA_LINK_DOWNED), port_.sampler.saturated, wait()),
              std::tuple(255, IBPMA_BIT(LINK_DOWNED), kBeyond32Bits));
}

TEST_F(Crosscheck, TakesNothingFromAGroupThatStartsToRunAway) {
    start_proven();
    u64 junk = 0;
    port_.firmware = [&](unsigned id) { return port_.group[id] + junk; };
    for (int read = 0; read < 4; ++read) {
        junk += 1ULL << 40;
        port_.count(IBPMA_LINK_DOWNED, 1);
        EXPECT_FALSE(port_.read());
        EXPECT_EQ(port_.total(IBPMA_LINK_DOWNED), read + 1);
        EXPECT_EQ(port_.total(IBPMA_SYMBOL_ERROR), 0);
        EXPECT_EQ(wait(), kBeyond32Bits);
        EXPECT_EQ(port_.sampler.saturated, IBPMA_BIT(XMIT_WAIT));
        EXPECT_EQ(source(), IBPMA_SOURCE_DISAGREES);
    }
    EXPECT_EQ(port_.warnings.size(), 1);

    port_.firmware = nullptr;
    port_.read();
    count_and_read(IBPMA_XMIT_WAIT, 5);
    EXPECT_EQ(std::tuple(source(), wait(), port_.sampler.saturated),
              std::tuple(IBPMA_SOURCE_PROVEN, kBeyond32Bits + 5, 0));
}

TEST_F(Crosscheck, BelievesNoFirstValueThatNothingVouchesFor) {
    u64 constant = kBeyond32Bits;
    port_.firmware = [&](unsigned id) { return id == IBPMA_XMIT_WAIT ? constant : 77; };
    port_.count(IBPMA_XMIT_WAIT, 2 * kBeyond32Bits);
    port_.probe(IBPMA_CLEAR_NEVER);
    EXPECT_EQ(source(), IBPMA_SOURCE_UNTESTED);
    EXPECT_EQ(port_.total(IBPMA_SYMBOL_ERROR), 0);
    EXPECT_EQ(wait(), UINT32_MAX);
    EXPECT_EQ(port_.sampler.saturated, IBPMA_BIT(XMIT_WAIT));

    // The 77 were counted before a reset of the narrow counters after all.
    constant += 5;
    port_.read();
    EXPECT_EQ(source(), IBPMA_SOURCE_PROVEN);
    constant += 6;
    port_.read();
    EXPECT_EQ(wait(), u64{UINT32_MAX} + 6);
    EXPECT_EQ(port_.sampler.saturated, 0);
}

TEST_F(Crosscheck, ATrueCountMayRestOnTheNarrowMaximum) {
    port_.probe(IBPMA_CLEAR_NEVER);
    count_and_read(IBPMA_LINK_DOWNED, 255);
    EXPECT_EQ(port_.sampler.saturated, IBPMA_BIT(LINK_DOWNED));
    count_and_read(IBPMA_LINK_DOWNED, 1);
    EXPECT_EQ(std::tuple(source(), port_.total(IBPMA_LINK_DOWNED), port_.sampler.saturated),
              std::tuple(IBPMA_SOURCE_PROVEN, 256, 0));
}

TEST_F(Crosscheck, AResetOfTheGroupAloneIsMarkedAndOutlived) {
    start_proven();
    port_.count(IBPMA_SYMBOL_ERROR, 4);
    port_.group = {};
    EXPECT_TRUE(port_.read());
    EXPECT_EQ(std::pair(port_.total(IBPMA_SYMBOL_ERROR), port_.sampler.saturated),
              std::pair(u64{4}, IBPMA_BIT(XMIT_WAIT)));
    count_and_read(IBPMA_XMIT_WAIT, kBeyond32Bits);
    count_and_read(IBPMA_XMIT_WAIT, 7);
    count_and_read(IBPMA_SYMBOL_ERROR, 1);
    EXPECT_EQ(std::tuple(source(), wait(), port_.sampler.saturated),
              std::tuple(IBPMA_SOURCE_PROVEN, kBeyond32Bits + 7, 0));
}

TEST_F(Crosscheck, AGroupThatReadsZeroForAWhileComesBackByItselfAndIsNotCountedTwice) {
    start_proven();
    port_.firmware = [](unsigned) { return 0; };
    port_.read();
    port_.read();
    EXPECT_EQ(source(), IBPMA_SOURCE_DISAGREES);
    port_.firmware = nullptr;
    port_.read();
    count_and_read(IBPMA_XMIT_WAIT, 5);
    EXPECT_EQ(std::pair(source(), wait()), std::pair(IBPMA_SOURCE_PROVEN, kBeyond32Bits + 5));
}

TEST_F(Crosscheck, AFieldThatWasWrongIsTrustedAgainWhenItAgreesOrIsForgiven) {
    start_proven();
    port_.firmware = [&](unsigned id) { return id % 12 == 0 ? U64_MAX : port_.group[id]; };
    port_.read();
    port_.firmware = nullptr;
    port_.read();
    count_and_read(IBPMA_SYMBOL_ERROR, 1);
    count_and_read(IBPMA_SYMBOL_ERROR, 70000);
    count_and_read(IBPMA_XMIT_WAIT, 1);
    EXPECT_EQ(std::pair(port_.total(IBPMA_SYMBOL_ERROR), port_.sampler.saturated),
              std::pair(u64{70001}, IBPMA_BIT(XMIT_WAIT)));

    ibpma_sampler_forgive(&port_.sampler);
    count_and_read(IBPMA_XMIT_WAIT, 1);
    count_and_read(IBPMA_XMIT_WAIT, 5);
    EXPECT_EQ(std::pair(source(), wait()), std::pair(IBPMA_SOURCE_PROVEN, kBeyond32Bits + 5));
}

TEST_F(Crosscheck, ARefusedGroupIsAskedForThreeTimesUntilForgivenAndLoggedOnce) {
    port_.failing = {kGroup};
    std::vector<u64> asked_at;
    const u64 start = port_.now_ms;
    port_.probe(IBPMA_CLEAR_NEVER);
    for (int reads = 1; port_.now_ms < start + u64{24} * 3'600'000; port_.now_ms += 500) {
        port_.reprobe();
        port_.read();
        if (std::exchange(reads, port_.group_reads) != port_.group_reads)
            asked_at.push_back(port_.now_ms - start);
        port_.now_ms += asked_at.size() < 2 ? 0 : 600'000;
    }
    EXPECT_THAT(asked_at, ElementsAre(1000, 61000));
    EXPECT_EQ(std::pair(source(), port_.warnings.size()), std::pair(IBPMA_SOURCE_REFUSED, size_t{1}));

    port_.failing = {};
    ibpma_sampler_forgive(&port_.sampler);
    port_.read();
    count_and_read(IBPMA_XMIT_WAIT, kBeyond32Bits);
    EXPECT_EQ(std::pair(wait(), port_.sampler.losses), std::pair(kBeyond32Bits, u64{0}));
}

TEST_F(Crosscheck, RefusalsThatAreFarApartDoNotAddUp) {
    start_proven();
    for (int day = 0; day < 5; ++day) {
        port_.failing = {kGroup};
        port_.read();
        EXPECT_EQ(port_.sampler.saturated, IBPMA_BIT(XMIT_WAIT));
        port_.failing = {};
        port_.now_ms += 1000;
        port_.read();
        EXPECT_EQ(source(), IBPMA_SOURCE_PROVEN);
    }
}

TEST_F(Crosscheck, AnAbsentGroupIsAskedForOnce) {
    port_.failing = {kGroup};
    port_.error = -EOPNOTSUPP;
    port_.probe(IBPMA_CLEAR_NEVER);
    port_.now_ms += 3'600'000;
    count_and_read(IBPMA_XMIT_WAIT, kBeyond32Bits);
    EXPECT_EQ(std::tuple(source(), port_.group_reads, port_.sampler.pma.errors),
              std::tuple(IBPMA_SOURCE_ABSENT, 1, 0));
}

TEST_F(Crosscheck, ADeviceThatAnswersNothingIsStaleAndKeepsItsGroup) {
    start_proven();
    port_.failing = {kGroup, IBPMA_ATTR_COUNTERS};
    count_and_read(IBPMA_XMIT_WAIT, 5);
    EXPECT_EQ(port_.sampler.stale, IBPMA_GROUP);
    EXPECT_EQ(queries_of_a_read(), 1);

    port_.failing = {};
    port_.now_ms += 100;
    port_.read();
    EXPECT_EQ(std::tuple(wait(), port_.sampler.stale, port_.sampler.losses),
              std::tuple(kBeyond32Bits + 5, 0, 0));
}

TEST_F(Crosscheck, ClearAllClearsInTimeOnceAFieldHasStoppedWithItsCounter) {
    port_.firmware = [&](unsigned id) { return std::min(port_.hardware[id], narrow_max(id)); };
    port_.probe(IBPMA_CLEAR_ALL);
    count_and_read(IBPMA_LINK_DOWNED, 300);
    count_and_read(IBPMA_LINK_DOWNED, 200);
    count_and_read(IBPMA_LINK_DOWNED, 200);
    EXPECT_EQ(std::tuple(port_.total(IBPMA_LINK_DOWNED), port_.sets, port_.sampler.losses),
              std::tuple(655, 3, 1));
}

TEST_F(Crosscheck, ClearAllClearsOnlyWhatTheGroupCannotCarry) {
    port_.firmware = [&](unsigned id) { return id == IBPMA_LINK_DOWNED ? 0 : port_.group[id]; };
    port_.probe(IBPMA_CLEAR_ALL);
    count_and_read(IBPMA_XMIT_WAIT, 4'000'000'000);
    EXPECT_EQ(ibpma_sampler_poll_period_ms(&port_.sampler), 171);
    count_and_read(IBPMA_XMIT_WAIT, 4'000'000'000);
    EXPECT_EQ(ibpma_sampler_poll_period_ms(&port_.sampler), 1000);
    EXPECT_EQ(std::pair(wait(), port_.sets), std::pair(u64{8'000'000'000}, 0));

    count_and_read(IBPMA_LINK_DOWNED, 200);
    count_and_read(IBPMA_LINK_DOWNED, 200);
    EXPECT_EQ(std::tuple(port_.total(IBPMA_LINK_DOWNED), port_.sets, port_.sampler.losses),
              std::tuple(400, 2, 0));
    EXPECT_EQ(port_.hardware[IBPMA_XMIT_WAIT], 8'000'000'000);
}

} // namespace
} // namespace ibpma::test
