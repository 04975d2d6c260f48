// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The line of progress, on a simulated clock that makes a small fabric slow.
#include "fabric/on_fabric.hpp"
#include "support/tmux.hpp"

namespace ibpma::test {
namespace {

class SlowFabric : public OnFabric {
protected:
    std::string command(const std::string& arguments, int microseconds = 150'000) const {
        return "env IBPMA_PRELOAD=" LATENCY " LATENCY_US=" + std::to_string(microseconds) + " " +
               fabric.script("run") + " " IBPMA_PROGRAM " " + arguments + " --timeout 30s";
    }

    /// All that the command sends to its terminal.
    static std::string on_terminal(const std::string& command) {
        return run("script -qec \"" + command + "\" /dev/null").out;
    }
};

TEST_F(SlowFabric, EachCommandShowsItsProgressAndErasesIt) {
    const std::string sweeping = "Sweeping: [0-9]+ of 64 ports";
    for (const auto& [arguments, shown] : std::vector<std::pair<std::string, std::string>>{
             {"fabric", sweeping},
             {"check --fabric -i 10ms", sweeping},
             {"check --fabric -i 10ms --routes", "Following routes: 0 of 1 blocks of LIDs"},
             {"link --fabric", sweeping},
             {"reset --fabric --saturated", sweeping},
             {"query leaf3/5", "Walking the fabric: [0-9]+ nodes"}}) {
        const std::string out = on_terminal(command(arguments));
        EXPECT_THAT(out, testing::ContainsRegex(shown + " *\r")) << arguments;
        // What is printed starts on a line that has been cleared.
        EXPECT_THAT(out,
                    Not(testing::ContainsRegex("(ports|nodes|LIDs|links|managers|fabric) *\r[^\r\n]+\r\n")))
            << arguments;
    }
}

TEST_F(SlowFabric, TheExporterShowsItUntilItListens) {
    Process exporter("exec script -qec \"" + command("serve --fabric --listen 0") + "\" /dev/null");
    ASSERT_TRUE(eventually([&] { return exporter.out().find("listening") != std::string::npos; }));
    EXPECT_THAT(exporter.out(),
                testing::ContainsRegex("Sweeping: [0-9]+ of 64 ports.*\r +\ribpma: listening"));
}

TEST_F(SlowFabric, CtrlCErasesIt) {
    const Tmux tmux("trap : INT; " + command("fabric -i 1h") + "; echo ended $?; sleep 100");
    tmux.expect("Waiting for the second reading");
    tmux.press("C-c", "ended 130");
    EXPECT_THAT(tmux.screen(), Not(HasSubstr("second sweep")));
}

TEST_F(SlowFabric, ItIsCutToANarrowTerminal) {
    const std::string out = on_terminal("stty cols 13; " + command("fabric"));
    EXPECT_THAT(out, testing::AllOf(HasSubstr("\rWalking the \r"), Not(HasSubstr("Walking the f"))));
}

TEST_F(SlowFabric, AnExporterThatIsStoppedAsItStartsNeverListens) {
    // A signal that is blocked stays pending across exec.
    const Outcome outcome =
        run(fabric.script("run") + " env --block-signal=TERM bash -c 'kill $$; exec " IBPMA_PROGRAM
                                   " serve --fabric --listen 0'");
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.err, Not(HasSubstr("ibpma:")));
}

TEST_F(SlowFabric, NothingIsShownOfAQuickSweepOrToAFileOrFromTheBackground) {
    const auto shows_progress = testing::AnyOf(HasSubstr("Sweeping"), HasSubstr("Walking"));
    const auto is_plain = testing::AllOf(HasSubstr("Asked from"), Not(shows_progress));
    EXPECT_THAT(on_terminal(command("fabric", 10'000)), is_plain);
    EXPECT_THAT(on_terminal("bash -mc '" + command("fabric") + " & wait'"), is_plain);
    EXPECT_THAT(run(command("fabric") + " 2>&1").out, is_plain);
}

TEST_F(SlowFabric, TheLiveViewShowsItInItsTitle) {
    const Tmux tmux(command("top --fabric -i 100ms") + "; echo ended $?; sleep 100");
    tmux.expect("sort: wait  Sweeping: ");
    tmux.press("q", "ended 0");
}

} // namespace
} // namespace ibpma::test
