// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// ibpma top in tmux.
#include "program.hpp"
#include "support/link_firmware.hpp"
#include "support/tmux.hpp"

namespace ibpma::test {
namespace {

class Terminal : public Program {
protected:
    void start(const std::string& environment) {
        tmux.emplace("stty -g >before; env -u NO_COLOR " + environment + " " + command("top -i 100ms") +
                     "; status=$?; stty -g | cmp before && echo ended $status; sleep 100");
        tmux->expect("ibpma top");
    }

    bool coloured() const {
        return tmux->command("capture-pane -p -e").find("\x1b[33m") != std::string::npos;
    }

    /// More than a link can carry in any one interval, so that its bar is full.
    void burst() const {
        tree.write(kCounters, {{"port_rcv_data", 1'000'000'000'000}, {"link_downed", 255}});
    }

    std::optional<Tmux> tmux;
};

TEST_F(Terminal, APortsPageShowsItsCable) {
    LinkFirmware{.celsius = 79}.serve(tree.path("mlx5_0/ports/1"));
    start("LC_ALL=C.UTF-8");
    tmux->press("Enter", "serial MT2231FT0001");
    tmux->expect("WARN        the module is at 79 C");
}

TEST_F(Terminal, KeysResizeAnd64Ports) {
    for (int device = 1; device < 64; ++device)
        tree.add_stock_port("mlx5_" + std::to_string(device));
    start("LC_ALL=C.UTF-8");
    tmux->expect("1-21 of 64");
    burst();
    tmux->expect("█");
    tmux->expect("STUCK");
    EXPECT_TRUE(coloured());
    tmux->press("Enter", "saturated   link_downed");
    tmux->press("Escape", "1-21 of 64");
    tmux->press("End", ">mlx5_63/1");

    tmux->press("p", "PAUSED");
    tree.write("mlx5_50/ports/1/counters", {{"symbol_error", 700}});
    tmux->press("'?'", "pause the display");
    tmux->press("'?'", ">mlx5_63/1");
    EXPECT_THAT(tmux->screen(), Not(HasSubstr("+700")));
    tmux->press("p", "+700");
    tmux->press("s s s s", ">mlx5_50/1");

    tmux->command("resize-window -x 20 -y 3");
    tmux->command("resize-window -x 120 -y 43");
    tmux->expect("1-40 of 64");
    tmux->press("q", "ended 0");
}

TEST_F(Terminal, AnAsciiLocaleAndNoColorLoseNoMeaning) {
    tree.add_port("nœud");
    start("LC_ALL=C NO_COLOR=1");
    burst();
    tmux->expect("#");
    tmux->expect("STUCK");
    tmux->expect("n?ud/1");
    EXPECT_FALSE(coloured());
    tmux->press("C-c", "ended 0");
}

} // namespace
} // namespace ibpma::test
