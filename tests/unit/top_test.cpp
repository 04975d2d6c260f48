// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The live view as text, with no terminal.
#include "host.hpp"
#include "output/text.hpp"
#include "top/view.hpp"

namespace ibpma::test {
namespace {

using namespace cli::top;
using testing::Contains;
using testing::StartsWith;

class Top : public Host {
protected:
    void add_ports(int count) {
        for (int device = 0; device < count; ++device)
            tree.add_stock_port("mlx5_" + std::to_string(device));
        history.add(snapshot());
    }

    void sample(const std::string& device, const SysfsTree::Values& values) {
        tree.write(device + "/ports/1/counters", values);
        history.add(snapshot());
    }

    std::vector<std::string> screen(Canvas canvas = {80, 24, true}) {
        std::vector<std::string> lines;
        for (const Line& line : render(history, view, canvas))
            lines.push_back(line.text());
        return lines;
    }

    std::string alarms() {
        std::string text;
        for (const Line& line : render(history, view, {80, 24, true}))
            for (const Line::Piece& piece : line.pieces())
                text += piece.style == Style::alarm ? piece.text : "";
        return text;
    }

    Totals history{{}, 400};
    View view;
};

TEST(Plot, TellsIdleFromLittleFromUnknown) {
    const Samples series{99, 0, 0.001, std::nullopt, 8, 12, 16, 1e30};
    EXPECT_THAT(plot(series, 16, 7, 2, true), ElementsAre("    ▄██", " ▁?████"));
    EXPECT_THAT(plot({4, 8}, 8, 3, 1, false), ElementsAre(" -#"));
}

TEST_F(Top, ALineHasRatesUseWaitErrorsAndMarks) {
    add_ports(12);
    sample("mlx5_0", {{"port_rcv_data", 1'562'500'000}, {"port_xmit_wait", 1500}, {"link_downed", 255}});
    sample("mlx5_0", {{"port_rcv_data", 4'687'500'000}, {"port_xmit_wait", 4000}, {"symbol_error", 3}});
    const auto lines = screen();
    EXPECT_EQ(lines[1], " PORT      RECEIVE      RX B/s  USE TRANSMIT     TX B/s  USE WAIT/s ERRORS");
    EXPECT_EQ(lines[2], ">mlx5_0/1            ▄█  12.5G 100%                   0   0%  2.50k  >=258 STUCK");
    EXPECT_EQ(lines[3], " mlx5_1/1                    0   0%                   0   0%      0      0");
}

TEST_F(Top, NewErrorsAreHighlightedForTenSeconds) {
    add_ports(1);
    sample("mlx5_0", {{"symbol_error", 3}});
    history.add(snapshot(9s));
    EXPECT_EQ(alarms(), "+3");
    history.add(snapshot(1s));
    EXPECT_EQ(alarms(), "");
}

TEST_F(Top, NewErrorsAreALowerBoundFromAResetOn) {
    add_ports(1);
    sample("mlx5_0", {{"symbol_error", 30}});
    sample("mlx5_0", {{"symbol_error", 2}});
    sample("mlx5_0", {{"symbol_error", 3}});
    EXPECT_EQ(alarms(), ">=33");
    view.press(Key::detail, history);
    EXPECT_THAT(screen(), Contains(HasSubstr("symbol_error +33 or more")));
}

TEST_F(Top, SaysWhichPortsAreLosingPacketsAndWhichHaveGone) {
    tree.write(kHwCounters, {{"packet_seq_err", 0}});
    add_ports(2);
    tree.write(kHwCounters, {{"packet_seq_err", 7}});
    std::filesystem::remove_all(tree.path("mlx5_1"));
    history.add(snapshot());
    EXPECT_EQ(alarms(), " losing packets: mlx5_0/1 +7");
    EXPECT_THAT(screen(), Contains(testing::MatchesRegex(" mlx5_1/1 .* GONE")));
    history.add(snapshot(10s));
    EXPECT_EQ(alarms(), "");
}

TEST_F(Top, SortsAndScrollsThrough64Ports) {
    add_ports(64);
    sample("mlx5_40", {{"port_xmit_data", 5}});
    view.press(Key::end, history);
    EXPECT_THAT(screen()[22], StartsWith(">mlx5_63/1"));
    EXPECT_THAT(screen()[23], HasSubstr("44-64 of 64"));
    view.press(Key::page_up, history);
    EXPECT_THAT(screen()[2], StartsWith(">mlx5_42/1"));
    view.press(Key::sort, history);
    view.press(Key::sort, history);
    EXPECT_THAT(screen()[0], HasSubstr("sort: tx"));
    EXPECT_THAT(screen()[2], StartsWith(">mlx5_40/1"));
}

TEST_F(Top, TheDetailPaneHasLanesInBytes) {
    tree.add_port("mlx5_0");
    add_module({{"vl0_data", 0}, {"vl10_data", 0}, {"vl2_data", 0}, {"symbol_error", 0}});
    history.add(snapshot());
    tree.write(kHwCounters, {{"vl2_data", 250}, {"symbol_error", 1}});
    history.add(snapshot());
    view.press(Key::detail, history);
    EXPECT_THAT(screen(), Contains("VL B/s      vl0 0      vl2 1.00k  vl10 0"));
    EXPECT_THAT(screen(), Contains("new errors  symbol_error +1"));
}

TEST_F(Top, EverySizeIsFilledAndNeverOverrun) {
    tree.add_stock_port("交换机\x1b[2J-with-a-very-long-name");
    add_ports(3);
    sample("mlx5_0", {{"port_rcv_data", 1'000'000'000}, {"link_downed", 255}});
    for (const Key key : {Key::end, Key::detail, Key::help}) {
        view.press(key, history);
        for (const size_t width : {0U, 1U, 9U, 40U, 61U, 80U, 300U}) {
            for (const size_t height : {0U, 1U, 2U, 3U, 5U, 24U, 90U}) {
                for (const bool unicode : {true, false}) {
                    const auto lines = screen({width, height, unicode});
                    ASSERT_EQ(lines.size(), height);
                    for (const std::string& line : lines) {
                        ASSERT_LE(cli::display_width(line), width);
                        ASSERT_EQ(cli::printable(line), line);
                        ASSERT_TRUE(unicode || cli::display_width(line) == line.size());
                    }
                }
            }
        }
    }
}

} // namespace
} // namespace ibpma::test
