// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A link's registers, ratios, limits and history, from a made-up host.
#include <ibpma/ibpma.h>

#include <ibpma/link.hpp>

#include "health/link_limits.hpp"
#include "host.hpp"
#include "output/link.hpp"
#include "output/verdict.hpp"
#include "store/checker.hpp"
#include "store/json.hpp"
#include "store/state.hpp"
#include "support/link_firmware.hpp"

namespace ibpma::test {
namespace {

using Texts = std::vector<std::string>;
using namespace std::string_literals;

class OneLink : public testing::Test {
protected:
    OneLink() {
        tree.add_stock_port("mlx5_0");
        tree.write("mlx5_0/ports/1/rate", "400 Gb/sec (4X NDR)");
    }

    /// A reading this much later, in which time firmware has counted at this ratio of errors.
    const PortRecord& read(Clock::duration time = 0s, double raw_ber = 5e-10) {
        firmware.advance(std::chrono::duration<double>(time).count(), raw_ber);
        firmware.serve(tree.path("mlx5_0/ports/1"));
        clock += time;
        before = std::exchange(now, local::Collector({.sysfs_root = tree.root(), .link = true},
                                                     {.now = [this] { return clock; }})
                                        .read());
        return now.ports.at(0);
    }

    /// What `ibpma link` has under this label, for the last reading alone or for the last two.
    Texts said(std::string_view label, bool between = false) const {
        const Report report = between ? Report(before, now) : Report(now);
        Texts found;
        for (const cli::LinkLine& line : cli::link_lines(LinkReport(report.rows.at(0))))
            if (line.label == label)
                found.push_back(line.text);
        return found;
    }

    /// One run of `check --state`. Each finding is its severity, kind and message.
    Texts check(Clock::duration time = 1min, double raw_ber = 5e-10, const Texts& accepted = {}) {
        read(time, raw_ber);
        Texts found;
        for (const health::Finding& each :
             store::Checker(state).judge(std::array{&std::as_const(now)}, {}, accepted).findings)
            if (each.severity != health::Severity::unknown)
                found.push_back(std::string(to_string(each.severity)) + " " +
                                std::string(to_string(each.kind)) + ": " + each.message);
        return found;
    }

    Texts history() const {
        Texts found;
        const auto memories = store::State::read_all(state);
        for (const health::Event& event : memories.at(0).ports.at(0).events)
            found.push_back(std::string(health::Event::kKindNames[static_cast<size_t>(event.kind)]) + ": " +
                            event.text());
        return found;
    }

    void set_down(bool down) {
        firmware.up = !down;
        tree.write("mlx5_0/ports/1/state", down ? "1: DOWN" : "4: ACTIVE");
        tree.write("mlx5_0/ports/1/phys_state", down ? "2: Polling" : "5: LinkUp");
    }

    SysfsTree tree;
    LinkFirmware firmware;
    Clock::time_point clock{1000h};
    Record before, now;
    std::string state = tree.root() + "/state";
};

TEST_F(OneLink, ThePublishedAdapterIsAsTheManualShowsAndIsHealthy) {
    const PortRecord& port = read();
    std::string block;
    for (const std::string& line : lines_of(cli::link_text(port, cli::link_lines(LinkReport(port, nullptr)))))
        block += "    " + line + "\n";
    EXPECT_THAT(read_file(IBPMA_ROOT "/Documentation/guide.rst"), HasSubstr("::\n\n" + block + "\n"));
    EXPECT_EQ(std::ranges::count(port.physical->checks, true, &CrossCheck::holds), 8);
    EXPECT_THAT(check(), IsEmpty());
}

TEST_F(OneLink, HealthyHdrLinksWithUnequalLanesGiveNoFinding) {
    tree.write("mlx5_0/ports/1/rate", "100 Gb/sec (2X HDR)");
    firmware = {.mode = 0x0002'0040,
                .bits_per_second = 106.25e9,
                .milliseconds = 3'060'000,
                .bits = 325'125'000'000'000,
                .lane_errors = {32'379'149, 224'947},
                .bins = {59'733'020'904, 32'604'096},
                .module_lanes = {4, 5}};
    EXPECT_THAT(check(0s), IsEmpty());
    EXPECT_THAT(said("by lane"), ElementsAre("2e-7, 1.4e-9"));
    EXPECT_THAT(said("absent"), IsEmpty());
    for (int day = 0; day < 3; ++day)
        EXPECT_THAT(check(24h, day == 0 ? 4e-9 : 1e-7), IsEmpty());
}

TEST_F(OneLink, TheRatioIsThatOfTheIntervalAndNeverZero) {
    read();
    read(10s, 2e-6);
    EXPECT_THAT(said("counted", true), ElementsAre("in 10 s"));
    EXPECT_THAT(said("raw BER", true), ElementsAre("2e-6"));
    EXPECT_THAT(said("raw BER"), ElementsAre("6e-10"));
    read(10s, 0);
    EXPECT_THAT(said("raw BER", true), ElementsAre("below 2.4e-13"));
    EXPECT_THAT(
        store::json_text(Report(before, now)),
        testing::AllOf(HasSubstr(R"("raw_ber_below":2.352941176470588e-13,)"),
                       testing::Not(HasSubstr(R"("raw_ber":)")),
                       HasSubstr(R"("lane_raw_ber":[null,null,null,null],"lane_raw_ber_below":9.41)")));
    clock += 1ms;
    read();
    EXPECT_THAT(said("absent", true),
                ElementsAre("bit error rates: no bits were counted between the readings"));
}

TEST_F(OneLink, AfterAClearOnlyTheNewCountsAreUsedEvenIfTheyHaveOvertakenTheOld) {
    for (const auto old_age : {1min, 60min}) {
        const LinkFirmware cleared{.milliseconds = 0, .bits = 0, .lane_errors = {0, 0, 0, 0}, .bins = {0, 0}};
        firmware = cleared;
        read(old_age, 1e-9);
        clock += 20min;
        firmware = cleared;
        read(10min, 3e-8);
        EXPECT_THAT(said("counted", true), ElementsAre("in the 10 min since the counters were cleared"));
        EXPECT_THAT(said("raw BER", true), ElementsAre("3e-8"));
    }
}

TEST_F(OneLink, BitsThatMayHaveWrappedGiveARatioOnlyOverAnInterval) {
    firmware.milliseconds = 520 * 86'400'000ULL;
    read();
    EXPECT_THAT(said("raw BER"), IsEmpty());
    EXPECT_THAT(said("absent"), ElementsAre(HasSubstr("may have wrapped")));
    firmware.bits = UINT64_MAX - 5;
    read();
    read(10s, 1e-8);
    EXPECT_THAT(said("raw BER", true), ElementsAre("1e-8"));
}

TEST_F(OneLink, WhatDoesNotAddUpIsAbsentWithTheReason) {
    const std::vector<std::tuple<std::function<void()>, std::string, std::string>> cases{
        {[&] { firmware.average_error = 10; }, "raw BER",
         "signal: the registers disagree: the counts give a raw BER of 5.3e-10, and firmware 5e-9"},
        {[&] { firmware.bits *= 10; }, "raw BER",
         "signal: the registers disagree: 6.58e+07 errors in 1.24e+18 bits in 2.93e+05 s"},
        {[&] { firmware.milliseconds = 0; }, "raw BER", "signal: firmware has counted no time"},
        {[&] { firmware.mode = 0x0002'0080, firmware.sensors = 1; }, "by lane",
         "lanes: the registers disagree: they give 2 lanes, and the port 4"},
        {[&] { firmware.resent = firmware.sent + 1; }, "codewords", "retransmission: the registers disagree"},
        {[&] { firmware.rx_light[5] = 0; }, "rx light",
         "received light: the registers disagree: -40 to 3.61 dBm on a link that is up"},
        {[&] {
             firmware.module_lanes = {4, 5}, firmware.sensors = 5;
         },
         "tx light", "sent light: firmware does not say"}};
    for (const auto& [spoil, label, reason] : cases) {
        firmware = {};
        spoil();
        read();
        EXPECT_THAT(said(label), IsEmpty()) << reason;
        EXPECT_THAT(said("absent"), ElementsAre(testing::StartsWith(reason)));
        EXPECT_THAT(said("heat"), testing::SizeIs(1));
    }
    for (const size_t bin : {0, 15}) {
        firmware = {};
        firmware.bins[bin] += bin == 0 ? 500'000'000'000 : 10'000'000;
        read();
        EXPECT_THAT(said("FEC"), ElementsAre("RS(544,514) with PLR"));
        EXPECT_THAT(said("absent"), ElementsAre(HasSubstr(bin == 0 ? "the bits make" : "bad symbols")));
    }
}

TEST_F(OneLink, OlderFirmwareAndOtherLayoutsAreReadByWhatTheyAnnounce) {
    firmware.features = {0};
    firmware.symbol_errors = 124'353;
    firmware.effective_errors = 7;
    firmware.rx_light = firmware.tx_light = {0, 0, 0, 0, 3, -9, 0, -10};
    firmware.least_light = -10, firmware.most_light = 7, firmware.sensors = 0, firmware.fec = 7;
    firmware.module_lanes = {7, 6, 5, 4};
    firmware.bins = {22'858'184'793'388, 8218}, firmware.bin_width = 2;
    read();
    EXPECT_THAT(said("raw BER"), ElementsAre("5.3e-10"));
    EXPECT_THAT(said("after FEC"), ElementsAre("effective BER 1e-12"));
    EXPECT_THAT(said("FEC"), ElementsAre("RS(544,514); codewords by bad symbols, 0-1: 22.9T, 2-3: 8.22k"));
    EXPECT_THAT(said("rx light"), ElementsAre("-10, 0, -9, 3 dBm (limits -10 to 7)"));
    EXPECT_THAT(said("WARN"), ElementsAre(HasSubstr("lane 0 receives -10 dBm"), HasSubstr("lane 0 sends")));
    for (const char* label : {"by lane", "codewords", "absent"})
        EXPECT_THAT(said(label), IsEmpty()) << label;

    firmware = {.kind = 3, .sensors = 0};
    firmware.bits = 0;
    read();
    EXPECT_THAT(said("raw BER"), ElementsAre("5.4e-10"));
    EXPECT_EQ(now.ports[0].block(Source::registers).gauges.size(), 0U);
}

TEST_F(OneLink, AnEthernetPortHasTheLanesOfItsModeAndNotOfItsCage) {
    tree.write("mlx5_0/ports/1/link_layer", "Ethernet");
    firmware.protocol = 4, firmware.mode = 1U << 17;
    read();
    EXPECT_THAT(said("rx light"), ElementsAre("3.61, 3.01 dBm (limits -9.91 to 7)"));
    firmware.mode = 1U << 12;
    read();
    EXPECT_THAT(said("by lane"), IsEmpty());
}

TEST_F(OneLink, EachLimitWarnsAtItsValueAndNotBefore) {
    const auto warnings = [&](const std::function<void()>& change, Clock::duration time = 5min,
                              double raw_ber = 0) {
        firmware = {};
        read();
        change();
        read(time, raw_ber);
        return said("WARN", true);
    };
    EXPECT_THAT(warnings([&] { firmware.effective_errors = firmware.symbol_errors = 127; }, 5min, 9.9e-6),
                IsEmpty());
    EXPECT_THAT(warnings([&] { firmware.effective_errors = 127; }, 30s, 9.9e-5), IsEmpty());
    EXPECT_THAT(warnings([&] { firmware.effective_errors = 128; }, 30s),
                ElementsAre("effective BER 1e-11 in 30 s, where the limit is 1e-12"));
    EXPECT_THAT(warnings([&] { firmware.effective_errors = firmware.symbol_errors = 128; }),
                ElementsAre("symbol BER 1e-12 in 5 min, where the limit is 1e-12",
                            "effective BER 1e-12 in 5 min, where the limit is 1e-12"));
    EXPECT_THAT(warnings([&] { firmware.lane_errors[2] += 320'000'000; }),
                ElementsAre("lane 2's raw BER 1e-5 in 5 min, where the limit is 1e-5"));
    EXPECT_THAT(
        warnings([&] { firmware.celsius = 74, firmware.rx_light[7] = 129, firmware.advice_code = 1023; }),
        IsEmpty());
    EXPECT_THAT(
        warnings([&] { firmware.celsius = 75, firmware.rx_light[7] = 128, firmware.tx_light[4] = 4000; }),
        ElementsAre("the module is at 75 C, where its upper limit is 80",
                    "lane 3 receives -8.93 dBm, where its lower limit is -9.91",
                    "lane 0 sends 6.02 dBm, where its upper limit is 7"));
    EXPECT_THAT(warnings([&] { firmware.advice_code = 15, firmware.advice = "Bad signal integrity"; }),
                ElementsAre("firmware advises: Bad signal integrity (code 15)"));
}

TEST_F(OneLink, AFirstCheckJudgesTheCountsSinceTheClearAndLaterOnesFiveMinutesAtATime) {
    firmware.effective_errors = 250'000;
    EXPECT_THAT(check(), ElementsAre("warn signal: effective BER 2e-12 in the 3.4 d since the counters were "
                                     "cleared, where the limit is 1e-12; cable MT2231FT0001"));
    EXPECT_THAT(check(59min), testing::SizeIs(1));
    EXPECT_THAT(check(5min), IsEmpty());
    for (int minute = 1; minute < 5; ++minute) {
        firmware.symbol_errors += 30;
        EXPECT_THAT(check(), IsEmpty());
    }
    firmware.symbol_errors = 255;
    EXPECT_THAT(check(), ElementsAre(testing::StartsWith("warn signal: symbol BER 2e-12 in 5 min,")));
    EXPECT_THAT(check(1min, 0, {"mlx5_0"}), IsEmpty());
    EXPECT_THAT(check(), IsEmpty());
    EXPECT_THAT(history(),
                ElementsAre(testing::StartsWith("signal: effective"), testing::StartsWith("signal: symbol"),
                            testing::StartsWith("accepted")));
}

TEST_F(OneLink, ARawBerAHundredTimesThatOfEarlierDaysWarnsUntilTheCableIsChanged) {
    check();
    for (int day = 0; day < 7; ++day)
        EXPECT_THAT(check(24h, 7e-9), IsEmpty());
    EXPECT_THAT(check(24h, 6.9e-7), IsEmpty());
    EXPECT_THAT(
        check(10min, 2e-6),
        ElementsAre("warn signal: raw BER 2e-6 in 10 min, and was 7e-9 on earlier days; cable MT2231FT0001"));
    const health::Memory memory = store::State::read_all(state).at(0);
    const auto lines =
        cli::link_lines(LinkReport(now.ports[0], nullptr), {memory.ports.data(), memory.clock});
    EXPECT_EQ(
        std::pair(lines.at(2).text, lines.back().text),
        std::pair("7e-7 today; 7e-9 a week ago"s, "raw BER 2e-6 in 10 min, and was 7e-9 on earlier days"s));
    firmware.serial = "NEW";
    EXPECT_THAT(check(10min, 2e-6), IsEmpty());
    EXPECT_THAT(said("absent", true),
                ElementsAre("bit error rates: the cable was changed between the readings"));
    EXPECT_THAT(check(10min, 2e-6), IsEmpty());
    EXPECT_EQ(history().back(), "cable: cable NEW has taken the place of MT2231FT0001");
    for (int day = 0; day < 40; ++day)
        check(24h, 2e-6);
    EXPECT_EQ(store::State::read_all(state).at(0).ports[0].link->days.size(), 31U);
}

TEST_F(OneLink, AHigherRawBerThatIsAcceptedIsTheNewUsual) {
    check();
    check(24h, 1e-9);
    EXPECT_THAT(check(24h, 1e-6), testing::SizeIs(1));
    check(1min, 1e-6, {"all"});
    EXPECT_THAT(check(10min, 1e-6), IsEmpty());
}

TEST_F(OneLink, ARiseThatEndsAmongHealthyValuesIsNoFinding) {
    check();
    check(24h, 1e-11);
    EXPECT_THAT(check(24h, 9e-8), IsEmpty());
}

TEST_F(OneLink, ADownLinkAndAFlapSayTheSideTheReasonAndTheCable) {
    check();
    set_down(true);
    firmware.kind = 4, firmware.blame = 1, firmware.down_reason = 23;
    const std::string unplugged = "; last down at this end: the cable was unplugged; cable MT2231FT0001";
    EXPECT_THAT(check(), ElementsAre("fail down: was 4X NDR; Polling" + unplugged));
    set_down(false);
    firmware.kind = 2;
    check(2h);
    firmware.blame = 0, firmware.down_reason = 102;
    tree.write("mlx5_0/ports/1/counters", {{"link_downed", 1}});
    const std::string noisy = "; last down at the far end: too many bit errors; cable MT2231FT0001";
    EXPECT_THAT(check(), ElementsAre("fail errors: link_downed +1 in 60 s; the limit is 0 in 1 h" + noisy));
    EXPECT_THAT(history(), ElementsAre("down: went from ACTIVE to DOWN" + unplugged, "up: came up at 4X NDR",
                                       "errors: link_downed +1 in 60 s", "down: went down" + noisy));
}

TEST_F(OneLink, AHotModuleWarnsWhileItIsHotAndIsInTheHistoryOnceADay) {
    firmware.celsius = 78;
    for (int run = 0; run < 5; ++run)
        EXPECT_THAT(
            check(8h),
            ElementsAre(
                "warn signal: the module is at 78 C, where its upper limit is 80; cable MT2231FT0001"));
    firmware.celsius = 60;
    EXPECT_THAT(check(), IsEmpty());
    EXPECT_THAT(history(), testing::SizeIs(2));
}

TEST_F(OneLink, CountersFromTheModulesCacheHaveNoRate) {
    read();
    read(1s);
    EXPECT_EQ(Interval(before.ports.data(), now.ports[0]).per_second(kPhyBits), none);
    read(10s);
    EXPECT_EQ(Interval(before.ports.data(), now.ports[0]).per_second(kPhyBits), 425e9);
}

TEST_F(OneLink, CAndCppGiveWhatJsonDoesButOnlyWhenAsked) {
    read();
    EXPECT_EQ(LinkHealth(Reader({.sysfs_root = tree.root()}).snapshot().ports().at(0)).to_json(), "{}");
    firmware.lane_errors[1] += 1'062'500;
    read(10s, 0);
    const Snapshot first = Snapshot::from_json(store::json_text(Report(before))),
                   second = Snapshot::from_json(store::json_text(Report(now)));
    const LinkHealth link(rates(first, second).at(0));
    EXPECT_EQ(std::tuple(link.number("signal.raw_ber"), link.number("signal.lanes"),
                         link.number("signal.since_clear"), link.number("cable"), link.text("cable.serial")),
              std::tuple(2.5e-7, 4, 0, none, "MT2231FT0001"));
    EXPECT_THAT(link.numbers("signal.lane_raw_ber"), ElementsAre(none, 1e-6, none, none));

    ibpma_options* options = ibpma_options_new();
    ibpma_options_set_sysfs_root(options, tree.root().c_str());
    ibpma_options_set_link(options, true);
    ibpma_reader* reader = ibpma_reader_new(options);
    ibpma_snapshot* snapshot = ibpma_reader_snapshot(reader);
    ibpma_link* own = ibpma_link_new(ibpma_snapshot_port(snapshot, 0), nullptr);
    ibpma_snapshot_free(snapshot);
    double celsius = 0, light = 0;
    EXPECT_TRUE(ibpma_link_number(own, "cable.celsius", &celsius) &&
                ibpma_link_item(own, "cable.rx_dbm", 3, &light));
    EXPECT_FALSE(ibpma_link_item(own, "cable.rx_dbm", 4, &light) ||
                 ibpma_link_number(nullptr, "cable.celsius", &light));
    EXPECT_EQ(std::tuple(celsius, light, std::string(ibpma_link_text(own, "cable.kind"))),
              std::tuple(62, -3.01, "optical"));
    EXPECT_EQ(ibpma_link_new(nullptr, nullptr), nullptr);
    ibpma_link_free(own);
    ibpma_reader_free(reader);
    ibpma_options_free(options);
}

TEST_F(OneLink, ARegisterThatHangsCostsNoEarlierOneAndIsNotAskedForAgain) {
    read();
    const std::string file = "mlx5_0/ports/1/link_registers/cable", text = read_file(tree.path(file));
    tree.block(file);
    local::Collector collector({.sysfs_root = tree.root(), .timeout = 2s, .link = true});
    const PortRecord first = collector.read().ports.at(0), second = collector.read().ports.at(0);
    EXPECT_TRUE(first.find(kPhyBits) && collector.has_abandoned_read());
    EXPECT_THAT(first.physical->absent,
                ElementsAre(Problem{"cable", "timed out; the read has not returned"}));
    EXPECT_EQ(std::pair(second.values().size(), second.physical->signal_failure),
              std::pair(21UL, first.physical->absent.at(0).message));
    EXPECT_EQ(tree.release(file, text), 1U);
    EXPECT_TRUE(eventually(
        [&] { return !collector.has_abandoned_read() && collector.read().ports[0].find(kPhyBits); }));
}

TEST_F(OneLink, RegistersThatDisagreeAreNoOkAndHideNoSymbolErrors) {
    firmware.average_error = 10, firmware.symbol_errors = 1'000'000;
    EXPECT_THAT(check(), ElementsAre(testing::StartsWith("warn signal: symbol BER 8e-12")));
    EXPECT_THAT(check(2h),
                ElementsAre(testing::MatchesRegex("warn blind: its signal cannot be judged: the registers "
                                                  "disagree.*; run: ibpma doctor --verify mlx5_0/1")));
}

TEST_F(OneLink, WhatIsAcceptedWhileTheRegistersFailStaysAccepted) {
    firmware.symbol_errors = 1'000'000;
    check();
    check(24h);
    const std::uint64_t time = std::exchange(firmware.milliseconds, 0);
    check(0s, 0, {"all"});
    firmware.milliseconds = time;
    EXPECT_THAT(check(10min), IsEmpty());
    EXPECT_EQ(store::State::read_all(state).at(0).ports[0].link->days.size(), 1U);
}

TEST_F(OneLink, AYoungCountIsNotJudgedAndAfterARestartAnOlderOneIs) {
    const LinkFirmware started{
        .milliseconds = 0, .bits = 0, .lane_errors = {0, 0, 0, 0}, .effective_errors = 1000, .bins = {0, 0}};
    firmware = started;
    EXPECT_THAT(check(4min), IsEmpty());
    EXPECT_THAT(check(5min), IsEmpty());
    firmware = started;
    read(6min);
    now.moment.edit().boot_id = "another";
    now.stamp(now.moment);
    EXPECT_THAT(store::Checker(state).judge(std::array{&std::as_const(now)}, {}).findings,
                testing::Contains(testing::Field(&health::Finding::kind, health::Kind::signal)));
}

TEST_F(OneLink, NeitherOneQuietDayNorCountsFromBeforeTheStateAreTheUsual) {
    check();
    EXPECT_THAT(check(24h, 2e-7), IsEmpty());
    for (const double raw_ber : {1e-10, 2e-7, 2e-7})
        check(24h, raw_ber);
    EXPECT_THAT(check(24h, 2e-7), IsEmpty());
}

TEST_F(OneLink, ErrorsOfALaneThatIsLostCountForTheLink) {
    read();
    firmware.lane_errors[3] += 3'000'000'000;
    firmware.mode = 0x0002'0080;
    tree.write("mlx5_0/ports/1/rate", "200 Gb/sec (2X NDR)");
    read(5min, 0);
    EXPECT_THAT(said("by lane", true), IsEmpty());
    EXPECT_THAT(said("WARN", true), ElementsAre(testing::StartsWith("raw BER 2.4e-5")));
}

TEST_F(OneLink, CountersThatAreClearedEveryFewMinutesAreStillJudged) {
    check();
    firmware = {
        .milliseconds = 0, .bits = 0, .lane_errors = {0, 0, 0, 0}, .symbol_errors = 1000, .bins = {0, 0}};
    EXPECT_THAT(check(4min), ElementsAre(testing::StartsWith("warn signal: symbol BER 9.8e-12 in 4 min")));
}

TEST_F(OneLink, RegistersThatStopOrVanishAreNoOk) {
    check();
    clock += 5min;
    EXPECT_THAT(
        check(0s),
        ElementsAre(HasSubstr("warn blind: its signal cannot be judged: firmware's counts stand still")));
    fs::remove_all(tree.path("mlx5_0/ports/1/link_registers"));
    clock += 1min;
    now =
        local::Collector({.sysfs_root = tree.root(), .link = true}, {.now = [this] { return clock; }}).read();
    const auto judge = [&](const Texts& accepted) {
        return store::Checker(state).judge(std::array{&std::as_const(now)}, {}, accepted);
    };
    EXPECT_THAT(judge({}).findings,
                ElementsAre(testing::Field(&health::Finding::message, HasSubstr("no longer served"))));
    EXPECT_THAT(
        judge({"all"}).findings,
        testing::Not(testing::Contains(testing::Field(&health::Finding::message, HasSubstr("signal")))));
}

TEST_F(OneLink, BitsAreNotEstimatedAcrossAFlap) {
    firmware.bits = 0;
    tree.write("mlx5_0/ports/1/counters", {{"link_downed", 1}});
    read();
    EXPECT_THAT(said("absent"), ElementsAre(HasSubstr("nothing counts the bits")));
}

TEST_F(OneLink, TheLightOfALinkThatIsDownIsNoComplaint) {
    PortRecord port = read();
    port.physical.edit().cable.rx_dbm.low = 5;
    EXPECT_EQ(health::cable_complaints(port).size(), 4U);
    port.link = {kStateDown, 2};
    EXPECT_THAT(health::cable_complaints(port), IsEmpty());
}

TEST_F(OneLink, LightFollowsTheMapOfItsOwnDirection) {
    firmware.receiving_lanes = {7, 6, 5, 4};
    read();
    EXPECT_THAT(std::pair(said("rx light"), said("tx light")),
                testing::Pair(ElementsAre(testing::StartsWith("-3.01, 0, 3.01, 3.61")),
                              ElementsAre(testing::StartsWith("2, 2, 2, 1"))));
}

TEST_F(OneLink, AReasonIsToldFromThisEnd) {
    for (const auto& [blame, reason, words] : std::vector<std::tuple<unsigned, unsigned, std::string>>{
             {0, 22, "a command"},
             {2, 2, "at the far end: too many bit errors"},
             {0, 35, "at the far end: the peer overheated"},
             {0, 135, "at this end: this end overheated, says the far end"},
             {1, 123, "at this end: the cable was unplugged, says the far end"},
             {1, 99, "at this end: firmware's reason 99"}}) {
        firmware.blame = blame, firmware.down_reason = reason;
        read();
        EXPECT_THAT(said("last down"), ElementsAre(words));
    }
    check();
    tree.write("mlx5_0/ports/1/state", "2: INIT");
    EXPECT_THAT(check(), ElementsAre(testing::EndsWith("is a subnet manager running?")));
}

TEST_F(OneLink, ACableThatCannotBeJudgedIsNoOk) {
    check();
    firmware.rx_light[7] = 0;
    EXPECT_THAT(check(),
                ElementsAre(testing::StartsWith(
                    "warn blind: its signal cannot be judged: received light: the registers disagree")));
}

TEST_F(OneLink, TheTimeThatALinkWasDownDoesNotAgeItsCounts) {
    firmware = {.milliseconds = 600'000,
                .bits = 850'000'000'000,
                .lane_errors = {9, 9, 9, 9},
                .effective_errors = 3,
                .bins = std::vector<std::uint64_t>(16)};
    EXPECT_THAT(check(0s), IsEmpty());
}

TEST_F(OneLink, ADriverThatStartsAgainBringsBackNoOldErrors) {
    firmware.effective_errors = 10'000'000;
    check();
    EXPECT_THAT(check(1min, 5e-10, {"all"}), IsEmpty());
    tree.write("mlx5_0/node_guid", "0002:c903:00a1:b2c3");
    read(1min);
    now.ports[0].node.edit().adapter.edit().registration.folder_inode += 1;
    EXPECT_THAT(store::Checker(state).judge(std::array{&std::as_const(now)}, {}).findings,
                testing::Each(testing::Field(&health::Finding::kind, testing::Ne(health::Kind::signal))));
}

TEST_F(OneLink, TheHistoryKeepsTheFirstAndTheLastOfARunOfBadWindows) {
    check();
    for (const double raw_ber : {2e-5, 3e-5, 4e-5, 5e-5})
        check(5min, raw_ber);
    EXPECT_THAT(history(), ElementsAre(HasSubstr("raw BER 2e-5"), HasSubstr("raw BER 5e-5")));
}

TEST_F(OneLink, OlderFirmwaresEthernetModesHaveTheirLanesToo) {
    tree.write("mlx5_0/ports/1/rate", "100 Gb/sec (4X EDR)");
    firmware.protocol = 4;
    firmware.mode = 1U << 21;
    EXPECT_EQ(read().physical->lanes, 4U);
}

TEST_F(OneLink, ABondShowsNoSingleCable) {
    tree.write("mlx5_0/ports/1/link_layer", "Ethernet");
    tree.write("mlx5_0/ports/1/gid_attrs/ndevs/0", "bond0");
    tree.write("../net/bond0/bonding/slaves", "eth0 eth1");
    read();
    EXPECT_THAT(said("absent"), ElementsAre(HasSubstr("a bond has several cables")));
    EXPECT_THAT(said("cable"), IsEmpty());
}

/// An Ethernet port's statistics under our names.
class Pausing : public testing::Test {
protected:
    /// The findings after these rises.
    Texts after(Clock::duration time, const std::map<std::string, std::uint64_t>& rises) {
        now = moved(now, now.moment->time + time, floor<std::chrono::microseconds>(time));
        for (Block& block : now.ports[0].blocks)
            for (Value& value : block.values)
                value.number += rises.contains(value.id->name) ? rises.at(value.id->name) : 0;
        Texts found;
        for (const health::Finding& each :
             store::Checker(folder.path() / "state").judge(std::array{&std::as_const(now)}, {}).findings)
            found.push_back(std::string(to_string(each.kind)) + ": " + each.message);
        return found;
    }

    void SetUp() override {
        PortRecord& port =
            now.ports.emplace_back(PortRecord{{Node{.name = "mlx5_0", .adapter = Adapter()}, 1, 1}});
        port.link = {kStateActive, {}, 100'000'000'000, 100'000'000'000};
        port.host = HostPort{std::string(kEthernet)};
        port.physical = Physical();
        port.taken = {1000h};
        port.blocks = {{Source::counters,
                        port.taken,
                        {},
                        {{CounterId("port_rcv_packets")}, {CounterId("port_xmit_packets")}}},
                       {Source::ethtool, port.taken}};
        for (const char* name : {"pause_rx_frames", "pause_rx_us_prio3", "pause_tx_us", "pause_storms",
                                 "eth_port_bytes", "eth_rx_discards"})
            port.blocks[1].values.push_back({CounterId(name), 5});
        now.stamp(now.moment);
        after(1s, {});
    }

    TempDir folder;
    Record now{Moment{WallClock::from_time_t(1769860800), "host", "boot", {}, 1000h}};
};

TEST_F(Pausing, OverATenthOfTheTimeWarnsAndSaysWhichSideIsSlow) {
    EXPECT_THAT(after(10s, {{"pause_rx_us_prio3", 1'000'000}, {"pause_tx_us", 1'000'000}}), IsEmpty());
    EXPECT_THAT(after(10s, {{"pause_rx_us_prio3", 1'100'000}}),
                ElementsAre("paused: was paused for 11% of 10 s on priority 3, so the network is slow"));
    EXPECT_THAT(after(1h, {}), IsEmpty());
    EXPECT_THAT(after(10s, {{"pause_tx_us", 9'000'000}, {"pause_storms", 1}}),
                ElementsAre("paused: 1 pause storm: this host stopped taking packets; paused its peer for "
                            "90% of 10 s, so this host is slow"));
    EXPECT_THAT(after(1h, {{"pause_tx_us", 9'000'000'000}}), IsEmpty());
}

TEST_F(Pausing, WhatAStaleDriverReportsLateIsSpreadOverTheWholeTime) {
    EXPECT_THAT(after(90s, {{"port_rcv_packets", 1}}),
                ElementsAre("blind: its pause cannot be judged: the driver's counts stand still"));
    EXPECT_THAT(after(10s, {{"pause_tx_us", 5'000'000}, {"eth_port_bytes", 1}}), IsEmpty());
}

TEST_F(Pausing, FramesThatNothingTimesGiveNoShare) {
    const Record before = now;
    after(20s, {{"pause_rx_frames", 5'000'000}});
    const Report report(before, now);
    const Pause pause = LinkReport(report.rows[0]).pause;
    EXPECT_EQ(std::tuple(pause.shares[0].has_value(), pause.shares[1].value().share, pause.why_not),
              std::tuple(false, 0, "the whole link was paused, and the driver times only priorities"));
}

TEST_F(Pausing, ADriverThatRefreshesEachSecondIsJudgedOverTen) {
    now.ports[0].physical.edit().periodic = true;
    EXPECT_THAT(after(1s, {{"pause_tx_us", 900'000}}), IsEmpty());
    EXPECT_THAT(after(9s, {{"pause_tx_us", 1'100'000}}), ElementsAre(HasSubstr("for 20% of 10 s")));
}

TEST_F(Pausing, DiscardsWarnOnlyUnderPriorityFlowControl) {
    EXPECT_THAT(after(10s, {{"eth_rx_discards", 3}}), IsEmpty());
    now.ports[0].blocks[1].values.push_back({CounterId("pause_rx_frames_prio3")});
    EXPECT_THAT(after(2h, {{"eth_rx_discards", 3}}), ElementsAre("errors: eth_rx_discards +3 in 2 h"));
}

TEST_F(Pausing, ABondsShareIsTheMeanOfItsMembers) {
    now.ports[0].host.edit().members = {{"eth0", true}, {"eth1", true}};
    EXPECT_THAT(after(10s, {{"pause_tx_us", 3'000'000}}), ElementsAre(HasSubstr("for 15% of 10 s")));
}

} // namespace
} // namespace ibpma::test
