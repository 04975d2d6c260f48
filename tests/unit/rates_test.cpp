// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// When there is a rate and when there is none, between two samples and over a job.
#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <ibpma/ibpma.hpp>

#include "api/access.hpp"
#include "host.hpp"
#include "output/tables.hpp"
#include "process.hpp"

namespace ibpma::test {
namespace {

namespace fs = std::filesystem;

class RateRules : public Host {
protected:
    /// The first port's rates since the call before.
    Rates next(Clock::duration later = 1s) {
        const Snapshot after = Access::snapshot(snapshot(later));
        const Snapshot before = last_.value_or(after);
        last_ = after;
        note = cli::rate_note(intervals(Access::record(before), Access::record(after)).at(0));
        return rates(before, after).at(0);
    }

    std::string note;

private:
    std::optional<Snapshot> last_;
};

TEST_F(RateRules, RatesAreExactAtAnyTotalBecauseSubtractionComesFirst) {
    tree.add_stock_port("mlx5_0");
    tree.write(kCounters, {{"port_rcv_data", UINT64_MAX - 10}});
    EXPECT_EQ(next().seconds(), none);
    tree.write(kCounters, {{"port_rcv_data", UINT64_MAX - 9},
                           {"port_xmit_data", 3'125'000'000},
                           {"port_rcv_packets", 6},
                           {"port_xmit_packets", 8},
                           {"symbol_error", 3}});
    const Rates rates = next(2s);
    EXPECT_EQ(rates.seconds(), 2);
    EXPECT_EQ(rates.rx_bytes_per_second(), 2);
    EXPECT_EQ(rates.tx_bytes_per_second(), 6.25e9);
    EXPECT_EQ(rates.rx_packets_per_second(), 3);
    EXPECT_EQ(rates.tx_packets_per_second(), 4);
    EXPECT_EQ(rates.rx_utilization(), 16 / 1e11);
    EXPECT_EQ(rates.tx_utilization(), 0.5);
    EXPECT_EQ(rates.increase("symbol_error"), 3U);
    EXPECT_EQ(rates.per_second("symbol_error"), 1.5);
    EXPECT_EQ(rates.per_second("link_downed"), 0);
    EXPECT_EQ(rates.per_second("QP1_dropped"), none);
    EXPECT_EQ(note, "");
}

TEST_F(RateRules, UtilizationIsOfWhatLineCodingLeaves) {
    tree.add_stock_port("mlx5_0");
    next();
    std::uint64_t words = 0;
    const auto at_32_gbits = [&] {
        tree.write(kCounters, {{"port_rcv_data", words += 1'000'000'000}});
        return next().rx_utilization();
    };
    tree.write("mlx5_0/ports/1/rate", "40 Gb/sec (4X QDR)");
    EXPECT_EQ(at_32_gbits(), none) << "the rate changed in between";
    EXPECT_EQ(at_32_gbits(), 1);
    tree.write("mlx5_0/ports/1/rate", "56 Gb/sec (4X FDR)");
    EXPECT_EQ(port().link.data_rate, 54'545'454'545U);
    tree.add_port("roce");
    tree.write("roce/ports/1/link_layer", "Ethernet");
    tree.write("roce/ports/1/rate", "40 Gb/sec (4X QDR)");
    EXPECT_EQ(snapshot().ports.at(1).link.data_rate, 40'000'000'000U);
}

TEST_F(RateRules, AResetCostsOneIntervalOfEveryCounterThatItMayHaveCleared) {
    tree.write(kCounters, {{"port_rcv_data", 100}, {"port_xmit_data", 100}});
    tree.write(kHwCounters, {{"out_of_buffer", 0}});
    next();
    tree.write(kCounters, {{"port_rcv_data", 5}, {"port_xmit_data", 101}});
    const Rates rates = next();
    EXPECT_EQ(rates.rx_bytes_per_second(), none);
    EXPECT_EQ(rates.tx_bytes_per_second(), none);
    EXPECT_EQ(rates.increase("out_of_buffer"), 0U);
    EXPECT_EQ(note, "reset: port_rcv_data, port_xmit_data");
    EXPECT_EQ(next().rx_bytes_per_second(), 0);
}

TEST_F(RateRules, ASaturatedCounterHasNoRateAndMakesNewErrorsALowerBound) {
    tree.write(kCounters, {{"link_downed", 250}, {"symbol_error", 0}});
    const Record before = snapshot();
    tree.write(kCounters, {{"link_downed", 255}, {"symbol_error", 2}});
    const Record after = snapshot();
    const ibpma::Count errors = intervals(before, after).at(0).increase(Group::error);
    EXPECT_EQ(std::pair(errors.real().value, errors.at_least), std::pair(std::optional(7.0), true));
    next();
    EXPECT_EQ(next().per_second("link_downed"), none);
    EXPECT_EQ(note, "saturated: link_downed");
}

TEST_F(RateRules, TheModulesMarksWithholdRatesThoughItsTotalsNeverFall) {
    add_module({{"port_rcv_data", 0}});
    next();
    std::uint64_t words = 0;
    const auto after = [&](const SysfsTree::Values& marks) {
        tree.write(kHwCounters, marks);
        tree.write(kHwCounters, {{"port_rcv_data", ++words}});
        return next().rx_bytes_per_second();
    };
    for (const char* mask : {"pma_stale", "pma_saturated"}) {
        EXPECT_EQ(after({{mask, 1 << 15}}), none);
        EXPECT_EQ(after({{mask, 0}}), none) << "the earlier end is still marked";
        EXPECT_EQ(after({{mask, 1 << 14}}), 4);
    }
    EXPECT_EQ(after({{"pma_resets", 1}}), none);
    EXPECT_EQ(after({{"pma_lossy", 1 << 15}}), none);
    EXPECT_EQ(note, "lost counts: port_rcv_data");
    EXPECT_EQ(after({}), 4);
}

TEST_F(RateRules, EachNewLossCostsTheLossyCountersThatInterval) {
    add_module({{"port_rcv_data", 0}, {"port_xmit_data", 0}, {"pma_lossy", 1 << 15}, {"pma_losses", 1}});
    next();
    tree.write(kHwCounters, {{"port_rcv_data", 1}, {"port_xmit_data", 1}, {"pma_losses", 2}});
    const Rates lost = next();
    EXPECT_EQ(std::pair(lost.rx_bytes_per_second(), lost.tx_bytes_per_second()),
              std::pair(std::optional<double>(), std::optional(4.0)));
    EXPECT_EQ(note, "lost counts: port_rcv_data");
    EXPECT_EQ(next().rx_bytes_per_second(), 0);
}

TEST_F(RateRules, TheModulesOwnClearMarksATotalAndLeavesItsRate) {
    add_module({{"port_rcv_data", 0}, {"pma_losses", 0}, {"pma_clears", 0}});
    next();
    tree.write(kHwCounters, {{"port_rcv_data", 1}, {"pma_lossy", 1 << 15}, {"pma_clears", 1}});
    const Rates cleared = next();
    EXPECT_EQ(cleared.rx_bytes_per_second(), 4);
    EXPECT_TRUE(cleared.port().counter("port_rcv_data")->lossy);

    tree.write(kHwCounters, {{"port_rcv_data", 2}, {"pma_losses", 1}, {"pma_clears", 2}});
    EXPECT_EQ(next().rx_bytes_per_second(), none);
}

TEST_F(RateRules, NoRateSpansAChangeOfSourceOrAReloadOfTheModule) {
    tree.write(kCounters, {{"port_rcv_data", 1}});
    next();
    tree.write("../../module/ibpma/first", "");
    add_module({{"port_rcv_data", 1'000'000}});
    EXPECT_EQ(next().rx_bytes_per_second(), none);
    EXPECT_EQ(next().rx_bytes_per_second(), 0);

    fs::rename(tree.path("../../module/ibpma"), tree.path("../../module/gone"));
    tree.write("../../module/ibpma/second", "");
    fs::remove_all(tree.path(kHwCounters));
    add_module({{"port_rcv_data", 2'000'000}});
    EXPECT_EQ(next().rx_bytes_per_second(), none);
}

TEST_F(RateRules, AChangeOfSourceCostsOnlyTheCountersThatChangedIt) {
    tree.write(kCounters, {{"port_rcv_data", 1}, {"symbol_error", 0}});
    next();
    tree.write("mlx5_0/ports/1/counters_ext", {{"port_rcv_data_64", 1'000'000}});
    const Rates rates = next();
    EXPECT_EQ(rates.increase("port_rcv_data"), none);
    EXPECT_EQ(rates.increase("symbol_error"), 0U);
    EXPECT_EQ(note, "changed source: port_rcv_data");
}

TEST_F(RateRules, AnErrorCounterThatVanishesMakesNewErrorsALowerBound) {
    tree.write(kCounters, {{"link_downed", 0}, {"symbol_error", 0}});
    const PortRecord before = port();
    tree.write(kCounters, {{"symbol_error", 2}});
    PortRecord after = port();
    EXPECT_EQ(cli::exact_cell(Interval(&before, after).increase(Group::error)), "2");
    after.keep_only([](const CounterKind& kind) { return kind.name != "link_downed"; });
    EXPECT_EQ(cli::exact_cell(Interval(&before, after).increase(Group::error)), ">=2");
}

TEST_F(RateRules, EachSourceIsTimedByItsOwnReadAndAGaugeThatFallsIsNoReset) {
    tree.write(kCounters, {{"port_rcv_data", 0}});
    tree.write(kHwCounters, {{"np_cnp_sent", 0}});
    PortRecord before = port();
    tree.write(kCounters, {{"port_rcv_data", 3}});
    tree.write(kHwCounters, {{"np_cnp_sent", 12}});
    PortRecord after = port();
    after.block(Source::driver_sysfs).taken.middle += 3s;
    before.block(Source::counters).gauges = {{CounterId("celsius"), 61.5}};
    after.block(Source::counters).gauges = {{CounterId("celsius"), -2}};
    const Interval interval(&before, after);
    EXPECT_EQ(std::pair(interval.per_second("port_rcv_data"), interval.per_second("np_cnp_sent")),
              std::pair(std::optional(3.0), std::optional(3.0)));
    EXPECT_EQ(interval.steps().size(), 2U);
}

TEST_F(RateRules, ADeviceThatNetlinkListsIsOneSeriesFromEveryNamespaceUntilIbCoreIsLoadedAgain) {
    netlink->devices = {{.index = 3, .name = "mlx5_0", .last_port = 1}};
    tree.write("../../module/ib_core/first", "");
    std::uint64_t bytes = 0;
    // Each namespace has a folder of its own for the device.
    const auto from_new_namespace = [&] {
        tree.add_port("next");
        fs::remove_all(tree.path("mlx5_0"));
        fs::rename(tree.path("next"), tree.path("mlx5_0"));
        netlink->statistics[netlink->devices[0].index] = {{"rx_bytes", bytes += 7}};
        collector.reset();
        return next().rx_bytes();
    };
    from_new_namespace();
    EXPECT_EQ(from_new_namespace(), 7U);
    netlink->devices[0].index = 4;
    EXPECT_EQ(from_new_namespace(), none);
    fs::rename(tree.path("../../module/ib_core"), tree.path("../../module/gone"));
    tree.write("../../module/ib_core/second", "");
    EXPECT_EQ(from_new_namespace(), none);
    EXPECT_EQ(from_new_namespace(), 7U);
}

TEST_F(RateRules, ARenameKeepsItsRateAndAReplacementDoesNot) {
    tree.write(kCounters, {{"port_rcv_data", 1}});
    next();
    fs::rename(tree.path("mlx5_0"), tree.path("ibp26s0"));
    tree.write("ibp26s0/ports/1/counters", {{"port_rcv_data", 3}});
    const Rates renamed = next();
    EXPECT_EQ(renamed.port().device(), "ibp26s0");
    EXPECT_EQ(renamed.rx_bytes_per_second(), 8);

    tree.write("new/ports/1/counters", {{"port_rcv_data", 1000}});
    tree.write("new/node_guid", "0000:0000:0000:0001");
    fs::remove_all(tree.path("ibp26s0"));
    fs::rename(tree.path("new"), tree.path("ibp26s0"));
    EXPECT_EQ(next().rx_bytes_per_second(), none);
    tree.write("ibp26s0/node_guid", "0000:0000:0000:0002");
    EXPECT_EQ(next().rx_bytes_per_second(), none);
    EXPECT_EQ(next().rx_bytes_per_second(), 0);
}

TEST_F(RateRules, SamplesInsideSysfssCacheGiveNoFalseZero) {
    tree.write(kHwCounters, {{"rx_bytes", 1}, {"lifespan", 1000}});
    next();
    EXPECT_EQ(next(1999ms).rx_bytes_per_second(), none);
    EXPECT_EQ(next(2s).rx_bytes_per_second(), 0);
}

TEST_F(RateRules, TheAgeOfSysfssCacheMustBeSmallBesideTheInterval) {
    tree.write(kHwCounters, {{"rx_bytes", 0}, {"lifespan", 125}});
    next();
    tree.write(kHwCounters, {{"rx_bytes", 1}});
    const Rates brief = next(999ms);
    EXPECT_EQ(brief.rx_bytes_per_second(), none);
    EXPECT_EQ(brief.increase("rx_bytes"), 1U);
    tree.write(kHwCounters, {{"rx_bytes", 2}});
    EXPECT_EQ(next(1s).rx_bytes_per_second(), 1);
}

TEST_F(RateRules, AStalledReadGivesNoSpike) {
    tree.write(kCounters, {{"port_rcv_data", 1}});
    PortRecord before = port();
    PortRecord after = port();
    after.taken.length = after.blocks[0].taken.length = 600ms;
    EXPECT_EQ(Interval(&before, after).per_second(Traffic::rx_bytes), none);
    before.taken.length = before.blocks[0].taken.length = 600ms;
    EXPECT_EQ(Interval(&before, after).per_second(Traffic::rx_bytes), 0);
    EXPECT_EQ(Interval(&after, before).seconds(), none);
}

TEST_F(RateRules, APortsTimeIsThatOfItsTrafficCounters) {
    // The port's time and the length of its read, on a clock that jumps by 2 s when `slow` is read.
    const auto timing = [&](const fs::path& slow) {
        const int watch = inotify_init1(IN_CLOEXEC);
        inotify_add_watch(watch, slow.c_str(), IN_ACCESS);
        extras.now = [watch] {
            pollfd accessed{watch, POLLIN, 0};
            return Clock::time_point(poll(&accessed, 1, 0) == 1 ? 12s : 10s);
        };
        const PortRecord port = local::Collector({.sysfs_root = tree.root()}, extras).read().ports.at(0);
        close(watch);
        return std::pair(port.taken.middle / 1s, port.taken.length / 1s);
    };
    tree.write(kHwCounters, {{"rx_bytes", 1}});
    EXPECT_EQ(timing(tree.path(kHwCounters) / "rx_bytes"), std::pair(11L, 2L));
    tree.add_stock_port("mlx5_0");
    EXPECT_EQ(timing(tree.path(kHwCounters) / "rx_bytes"), std::pair(12L, 0L));
    EXPECT_EQ(timing(tree.path(kCounters) / "port_rcv_data"), std::pair(11L, 2L));
    EXPECT_EQ(timing(tree.path(kCounters) / "symbol_error"), std::pair(10L, 0L));
}

TEST(Ticker, KeepsToItsGridAndDropsMissedTicks) {
    const Clock::time_point start;
    cli::Ticker ticker(start, 10ms);
    ticker.advance(start + 13ms);
    EXPECT_EQ(ticker.due(), start + 20ms);
    ticker.advance(start + 57ms);
    EXPECT_EQ(ticker.due(), start + 60ms);
}

struct PortTally {
    Bandwidths mean;
    Bandwidths peak;
    PortRecord totals;
};

class JobTally : public Host {
protected:
    PortTally after(std::initializer_list<const char*> readings) {
        Totals tally(1s);
        for (const char* reading : readings) {
            tree.write("mlx5_0/ports/1/counters/port_rcv_data", reading);
            tally.add(snapshot());
        }
        const JobTotals job = tally.result();
        return {job.means.at(0), job.peaks.at(0), job.record.ports.at(0)};
    }
};

TEST_F(JobTally, GivesTotalMeanAndPeak) {
    const PortTally tally = after({"100", "110", "160", "160", "200"});
    EXPECT_THAT(counters_of(tally.totals), ElementsAre(Counter{"port_rcv_data", 100, Source::counters}));
    EXPECT_EQ(tally.mean[0], 100);
    EXPECT_EQ(tally.peak[0], 200);
    EXPECT_EQ(tally.mean[1], none);
}

TEST_F(JobTally, AFailedSampleInTheMiddleLosesNothing) {
    const PortTally tally = after({"100", "junk", "160"});
    EXPECT_THAT(counters_of(tally.totals), ElementsAre(Counter{"port_rcv_data", 60, Source::counters}));
    EXPECT_THAT(errors_of(tally.totals), IsEmpty());
}

TEST_F(JobTally, WhatIsNotAccountedForMakesALowerBound) {
    const auto expect_lower_bound = [](const PortTally& tally, std::uint64_t total, const std::string& why) {
        EXPECT_THAT(counters_of(tally.totals),
                    ElementsAre(Counter{"port_rcv_data", total, Source::counters, false, false, true}));
        EXPECT_EQ(errors_of(tally.totals).back(),
                  (Problem{"port_rcv_data", why + "; the total is a lower bound"}));
        EXPECT_EQ(tally.mean[0], none);
    };
    expect_lower_bound(after({"100", "110", "5", "25"}), 30, "reset");
    expect_lower_bound(after({"100", "110", "4294967295"}), 10, "saturated");
    expect_lower_bound(after({"junk", "110", "111"}), 1, "missing at the start");
    expect_lower_bound(after({"100", "110", "junk"}), 10, "missing at the end");
}

TEST_F(JobTally, OnlyAJobThatLosesCountsIsALowerBound) {
    add_module({{"port_rcv_data", 0}, {"pma_lossy", 1 << 15}, {"pma_losses", 1}});
    Totals tally(1s);
    tally.add(snapshot());
    const auto total_after = [&](const SysfsTree::Values& values) {
        tree.write(kHwCounters, values);
        tally.add(snapshot());
        return counters_of(tally.result().record.ports.at(0)).at(0);
    };
    EXPECT_EQ(total_after({{"port_rcv_data", 5}}), (Counter{"port_rcv_data", 5, Source::module_sysfs}));
    EXPECT_EQ(total_after({{"port_rcv_data", 8}, {"pma_losses", 2}}),
              (Counter{"port_rcv_data", 8, Source::module_sysfs, false, false, true}));
}

TEST_F(JobTally, AJobThatSpansTheModulesOwnClearIsALowerBoundWithAMean) {
    add_module({{"port_rcv_data", 0}, {"pma_lossy", 1 << 15}, {"pma_losses", 0}, {"pma_clears", 1}});
    Totals tally(1s);
    tally.add(snapshot());
    tree.write(kHwCounters, {{"port_rcv_data", 5}});
    tally.add(snapshot());
    EXPECT_FALSE(counters_of(tally.result().record.ports.at(0)).at(0).lossy);

    tree.write(kHwCounters, {{"port_rcv_data", 8}, {"pma_clears", 2}});
    tally.add(snapshot());
    const JobTotals job = tally.result();
    EXPECT_EQ(counters_of(job.record.ports.at(0)).at(0),
              (Counter{"port_rcv_data", 8, Source::module_sysfs, false, false, true}));
    EXPECT_THAT(errors_of(job.record.ports.at(0)),
                ElementsAre(Problem{"port_rcv_data", "cleared by the module; the total is a lower bound"}));
    EXPECT_EQ(job.means.at(0)[0], 16);
}

TEST_F(JobTally, ARenameLeavesOnePortEvenIfItWasChosenByItsOldName) {
    tree.write(kCounters, {{"port_rcv_data", 1}});
    options.ports = {"mlx5_0"};
    Totals tally(1s);
    tally.add(snapshot());
    fs::rename(tree.path("mlx5_0"), tree.path("ibp26s0"));
    tree.write("ibp26s0/ports/1/counters", {{"port_rcv_data", 3}});
    tally.add(snapshot());
    const Record job = tally.result().record;
    ASSERT_EQ(job.ports.size(), 1U);
    EXPECT_EQ(job.ports[0].node->name, "ibp26s0");
    EXPECT_THAT(counters_of(job.ports[0]), ElementsAre(Counter{"port_rcv_data", 2, Source::counters}));
}

TEST_F(JobTally, APortThatVanishesHasALowerBoundAndALiveViewForgetsIt) {
    Totals totals;
    for (const std::uint64_t words : {100U, 110U}) {
        tree.write(kCounters, {{"port_rcv_data", words}});
        totals.add(snapshot());
    }
    Record without = snapshot();
    without.ports = {{{.node = Node{"other"}}}};
    totals.add(without);
    const PortRecord port = totals.result().record.ports.at(0);
    EXPECT_THAT(counters_of(port),
                ElementsAre(Counter{"port_rcv_data", 10, Source::counters, false, false, true}));
    EXPECT_THAT(errors_of(port),
                ElementsAre(Problem{"port_rcv_data", "missing at the end; the total is a lower bound"}));
    totals.forget_absent();
    EXPECT_EQ(totals.ports().size(), 1U);
}

TEST_F(JobTally, ThePeakIsTakenOverIntervalsThatTheCacheAllows) {
    Totals tally(1s);
    for (const std::uint64_t bytes : {0U, 10U, 80U, 81U, 82U}) {
        tree.write(kHwCounters, {{"rx_bytes", bytes}, {"lifespan", 250}});
        tally.add(snapshot());
    }
    EXPECT_EQ(tally.result().peaks.at(0)[0], 40);
}

TEST_F(JobTally, ACounterStuckThroughoutHasNoTotal) {
    const PortTally tally = after({"4294967295", "4294967295"});
    EXPECT_THAT(counters_of(tally.totals), IsEmpty());
    EXPECT_THAT(errors_of(tally.totals), ElementsAre(Problem{"port_rcv_data", "saturated; no total"}));
}

} // namespace
} // namespace ibpma::test
