// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The checks of a 64-bit error group: what depends on time, or on firmware changing its ways.
#include <gmock/gmock.h>

#include "model.hpp"

namespace ibpma::test {
namespace {

constexpr u64 kBeyond32Bits = 5'000'000'000;

class Crosscheck : public testing::Test {
protected:
    Crosscheck() { port_.sampler.crosscheck.source = IBPMA_SOURCE_UNTESTED; }

    ibpma_error_source source() const { return port_.sampler.crosscheck.source; }

    size_t queries_of_a_read() {
        port_.get_times.clear();
        port_.read();
        return port_.get_times.size();
    }

    void start_proven() {
        port_.count(IBPMA_XMIT_WAIT, kBeyond32Bits);
        port_.probe(IBPMA_CLEAR_TRAFFIC);
        ASSERT_EQ(source(), IBPMA_SOURCE_PROVEN);
    }

    Model port_{kExtendedCaps, kMlx5};
};

TEST_F(Crosscheck, ChecksAtEachDoublingAndOnceAMinute) {
    port_.probe(IBPMA_CLEAR_TRAFFIC);
    EXPECT_EQ(queries_of_a_read(), 2);
    std::vector<u64> checked_at;
    for (u64 count = 1; count <= 100; ++count) {
        port_.count(IBPMA_XMIT_WAIT, 1);
        if (queries_of_a_read() != 2)
            checked_at.push_back(count);
        EXPECT_EQ(port_.total(IBPMA_XMIT_WAIT), count);
    }
    EXPECT_THAT(checked_at, testing::ElementsAre(1, 3, 7, 15, 31, 63));
    port_.now_ms += 59999;
    EXPECT_EQ(queries_of_a_read(), 2);
    port_.now_ms += 1;
    EXPECT_EQ(queries_of_a_read(), 4);
    EXPECT_EQ(queries_of_a_read(), 2);
}

TEST_F(Crosscheck, FindsOneDeadFieldWithinAMinuteAndCatchesUp) {
    port_.firmware = [&](unsigned id) { return id == IBPMA_SYMBOL_ERROR ? 0 : port_.group[id]; };
    start_proven();
    port_.count(IBPMA_SYMBOL_ERROR, 7);
    port_.now_ms += 60000;
    port_.read();
    EXPECT_EQ(source(), IBPMA_SOURCE_DISAGREES);
    EXPECT_EQ(port_.total(IBPMA_SYMBOL_ERROR), 7);
    EXPECT_EQ(port_.total(IBPMA_XMIT_WAIT), kBeyond32Bits);
    EXPECT_EQ(port_.sampler.saturated, IBPMA_BIT(XMIT_WAIT));
    EXPECT_EQ(port_.sampler.lossy, IBPMA_BIT(XMIT_WAIT) | IBPMA_BIT(SYMBOL_ERROR));
}

TEST_F(Crosscheck, TakesNothingFromAGroupThatStartsToRunAway) {
    start_proven();
    u64 junk = 0;
    port_.firmware = [&](unsigned id) { return port_.group[id] + junk; };
    for (int read = 0; read < 3; ++read) {
        junk += 1ULL << 40;
        port_.count(IBPMA_LINK_DOWNED, 1);
        EXPECT_FALSE(port_.read());
        EXPECT_EQ(port_.total(IBPMA_LINK_DOWNED), read + 1);
        EXPECT_EQ(port_.total(IBPMA_SYMBOL_ERROR), 0);
        EXPECT_EQ(port_.total(IBPMA_XMIT_WAIT), kBeyond32Bits);
        EXPECT_EQ(port_.sampler.saturated, IBPMA_BIT(XMIT_WAIT));
    }
    EXPECT_EQ(source(), IBPMA_SOURCE_DISAGREES);
    EXPECT_EQ(port_.warnings.size(), 1);
}

TEST_F(Crosscheck, BelievesNoFirstValueThatNothingVouchesFor) {
    u64 constant = kBeyond32Bits;
    port_.firmware = [&](unsigned id) { return id == IBPMA_XMIT_WAIT ? constant : 77; };
    port_.count(IBPMA_XMIT_WAIT, 2 * kBeyond32Bits);
    port_.probe(IBPMA_CLEAR_TRAFFIC);
    EXPECT_EQ(source(), IBPMA_SOURCE_UNTESTED);
    EXPECT_EQ(port_.total(IBPMA_SYMBOL_ERROR), 0);
    EXPECT_EQ(port_.total(IBPMA_XMIT_WAIT), UINT32_MAX);
    EXPECT_EQ(port_.sampler.saturated, IBPMA_BIT(XMIT_WAIT));

    // The 77 were counted before a reset of the narrow counters after all.
    constant += 5;
    port_.now_ms += 60000;
    port_.read();
    EXPECT_EQ(source(), IBPMA_SOURCE_PROVEN);
    constant += 6;
    port_.read();
    EXPECT_EQ(port_.total(IBPMA_XMIT_WAIT), u64{UINT32_MAX} + 6);
    EXPECT_EQ(port_.sampler.saturated, 0);
}

TEST_F(Crosscheck, ATrueCountMayRestOnTheNarrowMaximum) {
    port_.probe(IBPMA_CLEAR_TRAFFIC);
    port_.count(IBPMA_LINK_DOWNED, 255);
    port_.read();
    EXPECT_EQ(port_.sampler.saturated, IBPMA_BIT(LINK_DOWNED));
    port_.count(IBPMA_LINK_DOWNED, 1);
    port_.read();
    EXPECT_EQ(std::tuple(source(), port_.total(IBPMA_LINK_DOWNED), port_.sampler.saturated),
              std::tuple(IBPMA_SOURCE_PROVEN, 256, 0));
}

TEST_F(Crosscheck, AResetOfTheGroupAloneIsMarkedAndOutlived) {
    start_proven();
    port_.count(IBPMA_SYMBOL_ERROR, 4);
    port_.group = {};
    EXPECT_TRUE(port_.read());
    EXPECT_EQ(port_.total(IBPMA_SYMBOL_ERROR), 4);
    port_.count(IBPMA_XMIT_WAIT, 1);
    port_.read();
    port_.count(IBPMA_XMIT_WAIT, kBeyond32Bits);
    port_.read();
    EXPECT_EQ(
        std::tuple(source(), port_.total(IBPMA_XMIT_WAIT), port_.sampler.saturated, port_.sampler.losses),
        std::tuple(IBPMA_SOURCE_PROVEN, 2 * kBeyond32Bits, 0, 1));
}

TEST_F(Crosscheck, AGroupThatReadsZeroForAWhileIsNotCountedTwice) {
    start_proven();
    port_.firmware = [](unsigned) { return 0; };
    port_.read();
    port_.read();
    port_.firmware = nullptr;
    port_.now_ms += 60000;
    port_.read();
    EXPECT_EQ(std::pair(source(), port_.total(IBPMA_XMIT_WAIT)),
              std::pair(IBPMA_SOURCE_PROVEN, kBeyond32Bits));
}

TEST_F(Crosscheck, ARefusalIsRetriedEverMoreRarelyAndLoggedOnce) {
    port_.failing = {IBPMA_ATTR_WIDE_ERRORS};
    port_.probe(IBPMA_CLEAR_TRAFFIC);
    for (int second = 0; second < 24 * 3600; second += 10) {
        port_.now_ms += 10000;
        port_.read();
    }
    EXPECT_EQ(port_.sampler.pma.errors, 35);
    EXPECT_EQ(port_.warnings.size(), 1);

    port_.failing = {};
    port_.now_ms += 3'600'000;
    port_.read();
    port_.count(IBPMA_XMIT_WAIT, kBeyond32Bits);
    port_.read();
    EXPECT_EQ(std::pair(port_.total(IBPMA_XMIT_WAIT), port_.sampler.losses),
              std::pair(kBeyond32Bits, u64{0}));
}

TEST_F(Crosscheck, ADeviceThatAnswersNothingIsStaleAndKeepsItsGroup) {
    start_proven();
    port_.failing = {IBPMA_ATTR_WIDE_ERRORS, IBPMA_ATTR_COUNTERS};
    port_.count(IBPMA_XMIT_WAIT, 5);
    port_.read();
    EXPECT_EQ(port_.sampler.stale, IBPMA_CHECKED);
    EXPECT_EQ(queries_of_a_read(), 1);

    port_.failing = {};
    port_.now_ms += 100;
    port_.read();
    EXPECT_EQ(std::tuple(port_.total(IBPMA_XMIT_WAIT), port_.sampler.stale, port_.sampler.losses),
              std::tuple(kBeyond32Bits + 5, 0, 0));
}

TEST_F(Crosscheck, ClearAllPollsUntilTheGroupIsProvenAndNeverClears) {
    port_.probe(IBPMA_CLEAR_ALL);
    port_.count(IBPMA_XMIT_WAIT, 4'000'000'000);
    port_.poll();
    EXPECT_EQ(ibpma_sampler_poll_period_ms(&port_.sampler), 171);
    port_.count(IBPMA_XMIT_WAIT, 4'000'000'000);
    port_.poll();
    EXPECT_EQ(ibpma_sampler_poll_period_ms(&port_.sampler), 0);
    EXPECT_EQ(std::pair(port_.total(IBPMA_XMIT_WAIT), port_.sets), std::pair(u64{8'000'000'000}, 0));
}

} // namespace
} // namespace ibpma::test
