// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A rate, a job, a verdict and the exporter count a rise alike.
#include <random>

#include "model/totals.hpp"
#include "output/metrics.hpp"
#include "staged_fabric.hpp"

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
        counter("leaf/1", name) = {CounterId(name), number, number == all_ones(kind_of(name).width)};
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
    next("symbol_error", 5);
    EXPECT_EQ(rise("symbol_error"), ">=5");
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
        next(name, 1000);
        next(name, 999);
        EXPECT_EQ(rise(name), "-") << name;
    }
}

TEST_F(Rises, NorOfASumOrOfValuesThatMayBeOutOfOrder) {
    const auto after_fall = [&](const std::function<void(PortRecord&)>& change) {
        next("symbol_error", 300);
        next("symbol_error", 299);
        const Record kept = now;
        change(last.ports[0]);
        change(port());
        const std::string result = rise("symbol_error");
        now = kept;
        return result;
    };
    EXPECT_EQ(after_fall([](PortRecord&) {}), ">=299");
    EXPECT_EQ(after_fall([](PortRecord& port) { port.number = kAllPorts; }), "-");
    EXPECT_EQ(after_fall([](PortRecord& port) { port.blocks[0].taken.length = 1s; }), "-");
    EXPECT_EQ(after_fall([](PortRecord& port) { port.blocks[0].values[2].stale = true; }), "-");
    EXPECT_EQ(after_fall([](PortRecord& port) {
                  port.blocks[0].source = Source::netdev;
                  port.host.edit().members = {{"eth0"}, {"eth1"}};
              }),
              "-");
    EXPECT_EQ(after_fall([](PortRecord& port) {
                  port.blocks[0].source = Source::driver_sysfs;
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
