// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// ibpma top in tmux.
#include "program.hpp"
#include "support/link_firmware.hpp"

namespace ibpma::test {
namespace {

class Terminal : public Program {
protected:
    ~Terminal() override { run(tmux_ + "kill-server"); }

    void start(const std::string& environment) {
        write_file(tree.root() + "/run.sh",
                   "stty -g >before; env -u NO_COLOR " + environment + " " + command("top -i 100ms") +
                       "; status=$?; stty -g | cmp before && echo ended $status; sleep 100");
        tmux("new-session -d -x 80 -y 24 -c " + tree.root() + " 'trap : INT; . ./run.sh'");
        expect_on_screen("ibpma top");
    }

    std::string tmux(const std::string& arguments) const { return output_of(tmux_ + arguments); }
    std::string screen() const { return tmux("capture-pane -p"); }
    bool coloured() const { return tmux("capture-pane -p -e").find("\x1b[33m") != std::string::npos; }

    void expect_on_screen(const std::string& text) const {
        EXPECT_TRUE(eventually([&] { return screen().find(text) != std::string::npos; })) << text << "\n"
                                                                                          << screen();
    }

    void press(const std::string& keys, const std::string& expected) const {
        tmux("send-keys " + keys);
        expect_on_screen(expected);
    }

    /// More than a link can carry in any one interval, so that its bar is full.
    void burst() const {
        tree.write(kCounters, {{"port_rcv_data", 1'000'000'000'000}, {"link_downed", 255}});
    }

private:
    std::string tmux_ = "SHELL=/bin/sh tmux -u -f /dev/null -S " + tree.root() + "/socket ";
};

TEST_F(Terminal, APortsPageShowsItsCable) {
    LinkFirmware{.celsius = 79}.serve(tree.path("mlx5_0/ports/1"));
    start("LC_ALL=C.UTF-8");
    press("Enter", "serial MT2231FT0001");
    expect_on_screen("WARN        the module is at 79 C");
}

TEST_F(Terminal, KeysResizeAnd64Ports) {
    for (int device = 1; device < 64; ++device)
        tree.add_stock_port("mlx5_" + std::to_string(device));
    start("LC_ALL=C.UTF-8");
    expect_on_screen("1-21 of 64");
    burst();
    expect_on_screen("█");
    expect_on_screen("STUCK");
    EXPECT_TRUE(coloured());
    press("Enter", "saturated   link_downed");
    press("Escape", "1-21 of 64");
    press("End", ">mlx5_63/1");

    press("p", "PAUSED");
    tree.write("mlx5_50/ports/1/counters", {{"symbol_error", 7}});
    press("'?'", "pause the display");
    press("'?'", ">mlx5_63/1");
    EXPECT_THAT(screen(), Not(HasSubstr("+7")));
    press("p", "+7");
    press("s s s s", ">mlx5_50/1");

    tmux("resize-window -x 20 -y 3");
    tmux("resize-window -x 120 -y 43");
    expect_on_screen("1-40 of 64");
    press("q", "ended 0");
}

TEST_F(Terminal, AnAsciiLocaleAndNoColorLoseNoMeaning) {
    tree.add_port("nœud");
    start("LC_ALL=C NO_COLOR=1");
    burst();
    expect_on_screen("#");
    expect_on_screen("STUCK");
    expect_on_screen("n?ud/1");
    EXPECT_FALSE(coloured());
    press("C-c", "ended 0");
}

} // namespace
} // namespace ibpma::test
