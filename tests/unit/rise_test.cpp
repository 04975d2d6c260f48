// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A rate, a job, a verdict and the exporter count a rise alike.
#include <random>

#include "model/totals.hpp"
#include "output/metrics.hpp"
#include "output/tables.hpp"
#include "staged_fabric.hpp"
#include "store/state.hpp"

namespace ibpma::test {
namespace {

class Rises : public testing::Test, protected StagedFabric {
protected:
    Rises() {
        connect("leaf/1", "gpu1 mlx5_0/1");
        port().blocks[0].values.push_back({CounterId("port_rcv_errors")});
    }

    PortRecord& port() { return at("leaf/1"); }

    /// Lets a second pass, after which the counter has this value.
    const Record& next(std::string_view name, std::uint64_t number) {
        last = now;
        now = moved(now, now.moment->time + 1s, 1s);
        counter("leaf/1", name) = {CounterId(name), number, number == 65535};
        return now;
    }

    /// Such as "5", ">=5" or "-".
    std::string rise(std::string_view name) const {
        const Count count = Interval(last.ports.data(), now.ports[0]).find(name)->rise();
        return !count.value ? "-"
                            : (count.at_least ? ">=" : "") + std::to_string(narrowed(count.value).value());
    }

    /// What the exporter gives for the port's errors, after it has judged the reading.
    std::string exported(const Record& sweep) {
        const std::string page =
            cli::FabricMetrics(CounterFilter(), true)(sweep, checker.judge(std::array{&sweep}, policy), 1s)
                .text();
        const size_t start = page.find("\nibpma_fabric_errors_total{node=\"leaf\"");
        return start == page.npos
                   ? "-"
                   : std::string(split(std::string_view(page).substr(page.find("} ", start) + 2), ' ')[0]);
    }

    Record last;
    TempDir folder;
    store::Checker checker;
};

TEST_F(Rises, ErrorsThatFellOrStuckGiveALowerBound) {
    next("symbol_error", 300);
    EXPECT_EQ(rise("symbol_error"), "300");
    next("symbol_error", 299);
    EXPECT_EQ(rise("symbol_error"), ">=299");
    next("symbol_error", 5);
    EXPECT_EQ(rise("symbol_error"), ">=5");
    EXPECT_THAT(cli::RateTable(cli::RateTable::Rows::counters, false)(Report(last, now)),
                testing::ContainsRegex("leaf/1 +symbol_error +>=5 +- +reset"));
    next("symbol_error", 65535);
    EXPECT_EQ(rise("symbol_error"), ">=65530");
    next("symbol_error", 65535);
    EXPECT_EQ(rise("symbol_error"), "-");
    next("symbol_error", 2);
    EXPECT_EQ(rise("symbol_error"), ">=2");
    next("symbol_error", 0);
    EXPECT_EQ(rise("symbol_error"), "-");
}

TEST_F(Rises, AFallProvesNothingOfTrafficOrOfWhatMayBeAGauge) {
    port().blocks[0].values.push_back({CounterId("active_qps")});
    for (const char* name : {"port_xmit_data", "active_qps"}) {
        next(name, 200);
        next(name, 9);
        EXPECT_EQ(rise(name), "-") << name;
    }
}

TEST_F(Rises, ADriversCounterThatStepsBackIsWaitedForOnceAndOneThatWrapsCounts) {
    const char* name = "packet_seq_err";
    port().block(Source::driver_netlink) = {Source::driver_netlink, port().taken, {}, {{CounterId(name)}}};
    Totals job;
    health::Memory memory;
    const auto counted_after = [&](std::uint64_t number) {
        job.add(next(name, number));
        memory.advance(now, policy);
        std::uint64_t in_events = 0;
        for (const health::Event& event : memory.ports[0].events)
            in_events += event.count;
        EXPECT_EQ(narrowed(job.ports()[0].new_count(Group::loss).value), in_events) << number;
        return in_events;
    };
    EXPECT_EQ(counted_after(1600), 0U);
    EXPECT_EQ(counted_after(1500), 0U);
    EXPECT_EQ(rise(name), "-");
    EXPECT_EQ(counted_after(1602), 2U);
    EXPECT_EQ(counted_after(1550), 2U);
    EXPECT_EQ(counted_after(1550), 2U);
    EXPECT_EQ(counted_after(1553), 5U) << "it has stayed lower";
    EXPECT_EQ(counted_after(1450), 1455U);
    EXPECT_EQ(rise(name), ">=1450");
}

TEST_F(Rises, FirmwareThatFailsAndAnswersZeroHasCountedNothing) {
    port().block(Source::ethtool) = {
        Source::ethtool, port().taken, {}, {{CounterId(kPhysicalDowns)}, {CounterId(kCarrierDowns)}}};
    Totals job;
    job.add(next(kPhysicalDowns, 7));
    job.add(next(kPhysicalDowns, 0));
    EXPECT_EQ(rise(kPhysicalDowns), "-");
    job.add(next(kPhysicalDowns, 7));
    EXPECT_EQ(rise(kPhysicalDowns), "-");
    job.add(next(kPhysicalDowns, 0));
    next(kPhysicalDowns, 8);
    counter("leaf/1", kCarrierDowns).number = 1;
    job.add(now);
    EXPECT_EQ(rise(kPhysicalDowns), "8") << "two readings cannot tell more";
    EXPECT_EQ(*job.result().record.ports[0].find(kPhysicalDowns), (Value{CounterId(kPhysicalDowns), 1}));
}

TEST_F(Rises, AFallProvesNothingOfASumOrOfValuesThatMayBeOutOfOrder) {
    const auto after_fall = [&](const std::function<void(PortRecord&)>& change) {
        next("symbol_error", 300);
        next("symbol_error", 9);
        const Record kept = now;
        change(last.ports[0]);
        change(port());
        std::string result = rise("symbol_error");
        now = kept;
        return result;
    };
    EXPECT_EQ(after_fall([](PortRecord&) {}), ">=9");
    EXPECT_EQ(after_fall([](PortRecord& port) { port.blocks[0].source = Source::netdev; }), ">=9");
    EXPECT_EQ(after_fall([](PortRecord& port) { port.number = kAllPorts; }), "-");
    EXPECT_EQ(after_fall([](PortRecord& port) { port.blocks[0].taken.length = 1s; }), "-");
    EXPECT_EQ(after_fall([](PortRecord& port) { port.blocks[0].values[2].stale = true; }), "-");
    EXPECT_EQ(after_fall([](PortRecord& port) {
                  port.blocks[0].source = Source::netdev;
                  port.host.edit().members = {{"eth0"}, {"eth1"}};
              }),
              "-");
    EXPECT_EQ(after_fall([](PortRecord& port) {
                  port.blocks[0].source = Source::module_sysfs;
                  port.host.edit().lifespan = 600ms;
              }),
              "-");
}

TEST_F(Rises, TheExportersTotalStartsAtZeroAndRisesOnlyByNewErrors) {
    EXPECT_EQ(exported(next("symbol_error", 300)), "0");
    EXPECT_EQ(exported(next("symbol_error", 310)), "10");
    EXPECT_EQ(exported(next("port_rcv_errors", 2)), "12");
    EXPECT_EQ(exported(next("port_xmit_wait", 9)), "12");
    EXPECT_EQ(exported(next("port_rcv_errors", 0)), "12");
    EXPECT_EQ(exported(next("symbol_error", 4)), "16");
    port().blocks[0].epoch = 1;
    EXPECT_EQ(exported(next("symbol_error", 4)), "16");
    port().blocks[0].epoch = 2;
    EXPECT_EQ(exported(next("symbol_error", 90'000)), "16") << "other firmware has wider counters";
    EXPECT_EQ(exported(next("symbol_error", 90'001)), "17");
}

TEST_F(Rises, ItIsAbsentWhileACounterIsUnreadAndThenCatchesUp) {
    EXPECT_EQ(exported(next("symbol_error", 5)), "0");
    Record unread = next("symbol_error", 6);
    unread.ports[0].blocks[0].unread = {CounterId("link_downed")};
    EXPECT_EQ(exported(unread), "-");
    unread = next("symbol_error", 7);
    unread.ports[0].blocks.clear();
    EXPECT_EQ(exported(unread), "-");
    EXPECT_EQ(exported(next("symbol_error", 8)), "3");
}

TEST_F(Rises, AStateKeepsItAcrossRunsAndItIsAbsentWhileTheStateFails) {
    const std::string state = folder.path() / "state";
    for (const std::uint64_t errors : {0, 3, 7}) {
        checker = store::Checker(state);
        EXPECT_EQ(exported(next("symbol_error", 100 + errors)), std::to_string(errors));
    }
    std::filesystem::rename(state, state + ".aside");
    std::filesystem::create_directory(state);
    EXPECT_EQ(exported(next("symbol_error", 108)), "-");
    std::filesystem::remove(state);
    std::filesystem::rename(state + ".aside", state);
    EXPECT_EQ(exported(next("symbol_error", 109)), "9");
}

TEST_F(Rises, ACounterThatWasLackingWhenItsPortWasAcceptedGoesOnFromItsLastValue) {
    checker = store::Checker(folder.path() / "state");
    exported(next("port_rcv_errors", 0));
    EXPECT_EQ(exported(next("port_rcv_errors", 20)), "20");
    for (const std::vector<std::string>& accepted : {std::vector<std::string>{"all"}, {}}) {
        Record lacking = next("port_rcv_errors", 20);
        lacking.ports[0].blocks[0].values.pop_back();
        const health::Verdict verdict =
            checker.judge(std::array<const Record*, 1>{&lacking}, policy, accepted);
        EXPECT_TRUE(!accepted.empty() || verdict.findings.empty());
    }
    EXPECT_EQ(exported(next("port_rcv_errors", 50)), "50");
}

TEST_F(Rises, ANewNodesTotalStartsAtZero) {
    exported(next("symbol_error", 0));
    EXPECT_EQ(exported(next("symbol_error", 20)), "20");
    port().guid = port().node.edit().guid = 99;
    at("gpu1 mlx5_0/1").peer = port();
    EXPECT_EQ(exported(next("symbol_error", 3)), "0");
}

TEST_F(Rises, AStateFromBeforeThereWereTotalsIsReadAndUpgraded) {
    const std::string state = folder.path() / "state";
    checker = store::Checker(state);
    exported(next("symbol_error", 0));
    exported(next("symbol_error", 20));
    store::Database(state, 1s).run("ALTER TABLE readings DROP errors; PRAGMA user_version = 1");
    EXPECT_EQ(store::State::read(state, now).ports.at(0).events.size(), 1U);
    EXPECT_EQ(exported(next("symbol_error", 25)), "5");
    EXPECT_EQ(exported(next("symbol_error", 26)), "6");
    EXPECT_EQ(store::State::read(state, now).ports.at(0).events.size(), 3U);
}

TEST_F(Rises, AJobTheHistoryAndTheExporterAgreeAndNeverPassTheTruth) {
    std::mt19937 random(21);
    Totals job;
    health::Memory memory;
    std::uint64_t truth = 0, held = 0;
    for (int reading = 0; reading < 200; ++reading) {
        job.add(next("symbol_error", held));
        memory.advance(now, policy);
        std::uint64_t in_events = 0;
        for (const health::Event& event : memory.ports[0].events)
            in_events += event.count;
        const std::uint64_t in_job = narrowed(job.ports()[0].new_count(Group::error).value).value();
        ASSERT_EQ(in_events, in_job) << reading;
        ASSERT_EQ(exported(now), std::to_string(in_job)) << reading;
        ASSERT_LE(in_job, truth) << reading;

        const std::uint64_t more = std::array{0, 1, 40, 30'000}[random() % 4];
        truth += more;
        held = std::min<std::uint64_t>((random() % 6 == 0 ? 0 : held) + more, 65535);
    }
    EXPECT_GT(memory.ports[0].errors, truth / 3);
}

} // namespace
} // namespace ibpma::test
