// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What depends on time, or on a failure at one exact step.
#include <gmock/gmock.h>

#include "model.hpp"

namespace ibpma::test {
namespace {

using testing::ElementsAre;

constexpr u64 kPastHalf = 3'000'000'000;

TEST(Total, TreatsAFallAsItsPmaMeansIt) {
    for (const auto& [fall, expected] :
         {std::pair(IBPMA_FALL_RESET, 205), {IBPMA_FALL_WRAP, 261}, {IBPMA_FALL_REBASE, 200}}) {
        ibpma_total total{};
        EXPECT_FALSE(ibpma_total_advance(&total, 200, 255, fall));
        EXPECT_TRUE(ibpma_total_advance(&total, 5, 255, fall));
        EXPECT_EQ(total.value, expected);
    }
}

TEST(Sampler, AStepBackIsNoResetAndIsNeverCountedTwice) {
    for (const u64 start : {u64{2}, u64{1000}, u64{50'000'000'000}}) {
        Model model(kExtendedCaps);
        model.count(IBPMA_RCV_DATA, start);
        model.probe(IBPMA_CLEAR_TRAFFIC);
        model.hardware[IBPMA_RCV_DATA] = start - 1;
        EXPECT_FALSE(model.read());
        EXPECT_FALSE(model.read());
        EXPECT_EQ(model.total(IBPMA_RCV_DATA), start);
        // It could have been a reset that had almost grown back.
        EXPECT_EQ(std::pair(model.sampler.lossy, model.sampler.losses),
                  std::pair(IBPMA_BIT(RCV_DATA), u64{1}));

        model.hardware[IBPMA_RCV_DATA] = start + 5;
        EXPECT_FALSE(model.read());
        EXPECT_EQ(model.total(IBPMA_RCV_DATA), start + 5);
    }
}

TEST(Sampler, OneOldReplyChangesNothing) {
    Model model(kExtendedCaps);
    model.count(IBPMA_RCV_DATA, 100);
    model.probe(IBPMA_CLEAR_NEVER);
    model.get_times.clear();
    model.on_query = [&](ibpma_method) {
        model.hardware[IBPMA_RCV_DATA] = model.get_times.empty() ? 40 : 101;
    };
    EXPECT_FALSE(model.read());
    EXPECT_EQ(model.total(IBPMA_RCV_DATA), 101);
    EXPECT_EQ(model.sampler.losses, 0);
}

TEST(Sampler, EachLossIsCountedOnce) {
    Model model(kBasicCaps);
    model.probe(IBPMA_CLEAR_TRAFFIC);
    for (u64 job = 1; job <= 3; ++job) {
        model.count(IBPMA_RCV_DATA, 2 * kPastHalf);
        model.read();
        model.count(IBPMA_RCV_DATA, kPastHalf);
        model.read();
        EXPECT_EQ(model.sampler.losses, job);
    }
    model.count(IBPMA_LINK_DOWNED, 300);
    model.read();
    model.read();
    EXPECT_EQ(model.sampler.losses, 4);
}

TEST(Sampler, AnOutsideResetMarksAllButWhatItProvablySpared) {
    Model model(kExtendedCaps);
    for (const unsigned id : {IBPMA_SYMBOL_ERROR, IBPMA_LINK_DOWNED, IBPMA_XMIT_WAIT})
        model.count(id, 10);
    model.probe(IBPMA_CLEAR_TRAFFIC);
    model.hardware[IBPMA_SYMBOL_ERROR] = 0;
    model.hardware[IBPMA_XMIT_WAIT] = 11;
    EXPECT_TRUE(model.read());
    EXPECT_EQ(model.sampler.lossy, model.sampler.narrow.counters & ~IBPMA_BIT(LINK_DOWNED));
    EXPECT_EQ(model.sampler.losses, 1);
}

TEST(Sampler, TrafficMovesToItsWideCounterWhenThatAnswersAtLast) {
    Model model(kExtendedCaps);
    model.failing = {IBPMA_ATTR_COUNTERS_EXT};
    model.count(IBPMA_RCV_DATA, 2 * kPastHalf);
    model.count(IBPMA_UNICAST_RCV_PACKETS, 9);
    model.probe(IBPMA_CLEAR_TRAFFIC);
    model.reprobe();
    EXPECT_EQ(model.sampler.pma.errors, 4);
    EXPECT_EQ(model.warnings.size(), 1);

    model.failing = {};
    model.count(IBPMA_XMIT_DATA, 5);
    model.reprobe();
    EXPECT_EQ(ibpma_sampler_unprobed(&model.sampler), 0);
    model.count(IBPMA_RCV_DATA, 2 * kPastHalf);
    model.read();
    EXPECT_EQ(model.total(IBPMA_RCV_DATA), UINT32_MAX + 2 * kPastHalf);
    EXPECT_EQ(model.total(IBPMA_XMIT_DATA), 5);
    EXPECT_EQ(model.total(IBPMA_UNICAST_RCV_PACKETS), 9);
    EXPECT_EQ(std::pair(model.sampler.saturated, model.sets), std::pair(0U, 0));
}

TEST(Sampler, ATotalStopsAt64BitsAndIsMarked) {
    Model model(kExtendedCaps);
    model.count(IBPMA_RCV_DATA, U64_MAX - 5);
    model.probe(IBPMA_CLEAR_TRAFFIC);
    EXPECT_EQ(model.sampler.saturated, 0);
    model.hardware[IBPMA_RCV_DATA] = 100;
    EXPECT_TRUE(model.read());
    EXPECT_EQ(model.total(IBPMA_RCV_DATA), U64_MAX);
    EXPECT_EQ(model.sampler.saturated, IBPMA_BIT(RCV_DATA));
}

TEST(Sampler, BacksOffFrom100MsTo10SAndStartsAfresh) {
    Model model(kBasicCaps);
    model.probe(IBPMA_CLEAR_NEVER);
    const auto gaps_during = [&](u64 duration_ms) {
        model.get_times.clear();
        for (const u64 end = model.now_ms + duration_ms; model.now_ms < end; model.now_ms += 50)
            model.read();
        std::vector<u64> gaps;
        for (size_t i = 1; i < model.get_times.size(); ++i)
            gaps.push_back(model.get_times[i] - model.get_times[i - 1]);
        return gaps;
    };

    model.failing = {IBPMA_ATTR_COUNTERS};
    EXPECT_THAT(gaps_during(33000), ElementsAre(100, 200, 400, 800, 1600, 3200, 6400, 10000, 10000));
    EXPECT_EQ(model.sampler.pma.errors, 10);

    model.failing = {};
    EXPECT_THAT(gaps_during(9850), ElementsAre(50, 50));
    model.failing = {IBPMA_ATTR_COUNTERS};
    EXPECT_THAT(gaps_during(400), ElementsAre(100, 200));
    EXPECT_EQ(model.warnings.size(), 1);
}

TEST(Sampler, PollsOnlyWhatCanBeLostAndAtTheLinksPace) {
    const auto period = [](u16 caps, const ibpma_quirk& quirk, ibpma_clear_policy policy, u32 mbps) {
        Model model(caps, quirk);
        model.sampler.link_mbps = mbps;
        model.probe(policy);
        return ibpma_sampler_poll_period_ms(&model.sampler);
    };
    EXPECT_EQ(period(kBasicCaps, kStandard, IBPMA_CLEAR_TRAFFIC, 10000), 1000);
    EXPECT_EQ(period(kBasicCaps, kStandard, IBPMA_CLEAR_TRAFFIC, 100000), 171);
    EXPECT_EQ(period(kBasicCaps, kStandard, IBPMA_CLEAR_TRAFFIC, 400000), 42);
    EXPECT_EQ(period(kBasicCaps, kStandard, IBPMA_CLEAR_TRAFFIC, 0), 171);
    EXPECT_EQ(period(kBasicCaps, kStandard, IBPMA_CLEAR_NEVER, 100000), 0);
    EXPECT_EQ(period(kBasicCaps, kWrapping, IBPMA_CLEAR_NEVER, 40000), 429);
    EXPECT_EQ(period(kExtendedCaps, kStandard, IBPMA_CLEAR_TRAFFIC, 100000), 0);
    EXPECT_EQ(period(kExtendedCaps, kStandard, IBPMA_CLEAR_ALL, 100000), 171);
    EXPECT_EQ(period(0x0200, kStandard, IBPMA_CLEAR_ALL, 100000), 1000);
}

TEST(Sampler, LosesOnlyWhatArrivesBetweenGetAndSet) {
    constexpr u64 kWordsPerMs = 3'125'000; // 100 Gb/s
    constexpr u64 kWordsPerQuery = kWordsPerMs * 97 / 1000;
    Model model(kBasicCaps);
    model.sampler.link_mbps = 100000;
    model.probe(IBPMA_CLEAR_TRAFFIC);
    model.on_query = [&](ibpma_method) { model.count(IBPMA_RCV_DATA, kWordsPerQuery); };

    for (const u64 end = model.now_ms + 20000; model.now_ms < end;) {
        const u32 period = ibpma_sampler_poll_period_ms(&model.sampler);
        model.now_ms += period;
        model.count(IBPMA_RCV_DATA, period * kWordsPerMs);
        EXPECT_FALSE(model.poll());
    }
    const u64 lost = model.truth[IBPMA_RCV_DATA] - model.total(IBPMA_RCV_DATA);
    EXPECT_EQ(lost, model.sets * kWordsPerQuery);
    EXPECT_LT(lost, model.truth[IBPMA_RCV_DATA] / 1000);
    EXPECT_EQ(std::tuple(model.sampler.lossy, model.sampler.losses, model.sampler.clears),
              std::tuple(IBPMA_TRAFFIC, 0, model.sets));
}

TEST(Sampler, AClearWhoseReadBackFailsIsJudgedLater) {
    // Grown back past its old reading, the counter looks as if it was never cleared.
    for (const u64 regrowth : {u64{7}, kPastHalf + 7}) {
        Model model(kBasicCaps);
        model.probe(IBPMA_CLEAR_TRAFFIC);
        model.on_query = [&](ibpma_method method) {
            if (method == IBPMA_SET && model.sets == 0)
                model.failing = {IBPMA_ATTR_COUNTERS};
        };
        model.count(IBPMA_RCV_DATA, kPastHalf);
        model.read();
        model.read();
        EXPECT_EQ(model.sets, 1);

        model.failing = {};
        model.now_ms += 100;
        model.count(IBPMA_RCV_DATA, regrowth);
        EXPECT_FALSE(model.read());
        EXPECT_EQ(model.total(IBPMA_RCV_DATA), kPastHalf + 7);
        EXPECT_EQ(model.sampler.losses, regrowth == 7 ? 0 : 1);
    }
}

TEST(Sampler, ALateReadBackThatShowsNoFallIsMarked) {
    Model model(kBasicCaps);
    model.probe(IBPMA_CLEAR_TRAFFIC);
    model.count(IBPMA_RCV_DATA, kPastHalf);
    model.on_query = [&](ibpma_method method) {
        if (method == IBPMA_GET && model.sets == 1) {
            model.now_ms += 1000;
            model.count(IBPMA_RCV_DATA, kPastHalf);
        }
    };
    model.read();
    EXPECT_EQ(std::pair(model.sampler.lossy, model.sampler.losses), std::pair(IBPMA_TRAFFIC, u64{1}));
}

TEST(Sampler, GivesUpOnlyOnWhatKeepsRefusing) {
    Model model(kBasicCaps);
    model.obeys = IBPMA_ALL & ~IBPMA_BIT(LINK_DOWNED);
    model.probe(IBPMA_CLEAR_ALL);
    model.count(IBPMA_LINK_DOWNED, 200);
    // However eager the readers, tries are a poll period apart.
    for (int tries = 1; tries <= 5; ++tries, model.now_ms += 171) {
        model.read();
        model.read();
        EXPECT_EQ(model.sets, std::min(tries, 3));
    }
    EXPECT_EQ(std::tuple(model.total(IBPMA_LINK_DOWNED), model.sampler.lossy, model.sampler.clears),
              std::tuple(200, 0, 0));

    model.count(IBPMA_RCV_DATA, kPastHalf);
    model.read();
    EXPECT_EQ(model.hardware[IBPMA_RCV_DATA], 0);
    EXPECT_EQ(model.warnings.size(), 1);
}

TEST(Sampler, AClearThatWorksForgivesEarlierRefusals) {
    Model model(kBasicCaps);
    model.probe(IBPMA_CLEAR_TRAFFIC);
    for (int round = 0; round < 3; ++round) {
        model.count(IBPMA_RCV_DATA, kPastHalf);
        for (const u32 obeys : {0U, 0U, IBPMA_ALL}) {
            model.obeys = obeys;
            model.now_ms += 171;
            model.read();
        }
    }
    EXPECT_EQ(model.sets, 9);
    EXPECT_EQ(model.total(IBPMA_RCV_DATA), 3 * kPastHalf);
}

TEST(Sampler, AWrappingCounterThatWasNotReadInTimeIsMarked) {
    Model model(kBasicCaps, kWrapping);
    const u32 counters = model.probe(IBPMA_CLEAR_ALL);
    model.now_ms += 687;
    model.poll();
    EXPECT_EQ(model.sampler.lossy, 0);
    model.now_ms += 688;
    model.poll();
    EXPECT_EQ(model.sampler.lossy, counters);
}

TEST(Sampler, FallsBackToNarrowTrafficButClearsItOnlyIfThereIsNoWide) {
    for (const int error : {-EOPNOTSUPP, -EIO}) {
        Model model(kExtendedCaps);
        model.failing = {IBPMA_ATTR_COUNTERS_EXT};
        model.error = error;
        EXPECT_EQ(model.probe(IBPMA_CLEAR_ALL), IBPMA_ALL & ~(IBPMA_UNICAST | IBPMA_MULTICAST));
        model.count(IBPMA_RCV_DATA, kPastHalf);
        model.read();
        EXPECT_EQ(model.total(IBPMA_RCV_DATA), kPastHalf);
        EXPECT_EQ(model.sets, error == -EOPNOTSUPP ? 1 : 0);
    }
}

TEST(Sampler, ARegisterBehindAnAttributeIsAskedForThreeTimesUntilForgiven) {
    Model model(kExtendedCaps, kMlx5);
    model.failing = {IBPMA_ATTR_COUNTERS};
    model.probe(IBPMA_CLEAR_NEVER);
    for (int minute = 0; minute < 24 * 60; ++minute, model.now_ms += 60000) {
        model.reprobe();
        model.read();
    }
    EXPECT_EQ(model.sampler.pma.errors, 3);

    model.failing = {};
    ibpma_sampler_forgive(&model.sampler);
    model.reprobe();
    EXPECT_EQ(ibpma_sampler_unprobed(&model.sampler), 0);
}

TEST(Sampler, FirmwareThatWasDeadAtFirstGivesEverythingOnceItAnswers) {
    Model model(kExtendedCaps, kMlx5);
    model.failing = {IBPMA_ATTR_COUNTERS, IBPMA_ATTR_COUNTERS_EXT};
    model.probe(IBPMA_CLEAR_NEVER);
    for (int minute = 0; minute < 10; ++minute, model.now_ms += 60000)
        model.reprobe();
    model.failing = {};
    model.reprobe();
    EXPECT_EQ(ibpma_sampler_unprobed(&model.sampler), 0);
}

TEST(Sampler, AProbeSurvivesTwoFailures) {
    Model model(kExtendedCaps);
    model.failing = {IBPMA_ATTR_CLASS_PORT_INFO};
    model.on_query = [&](ibpma_method) {
        if (model.get_times.size() == 2)
            model.failing = {};
    };
    EXPECT_EQ(model.probe(IBPMA_CLEAR_TRAFFIC), IBPMA_ALL);
    EXPECT_EQ(model.sampler.pma.errors, 2);
}

} // namespace
} // namespace ibpma::test
