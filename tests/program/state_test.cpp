// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The file of --state: its history, its past formats, and what may befall it.
#include <list>

#include "check.hpp"

namespace ibpma::test {
namespace {

class StateFile : public Check {
protected:
    /// Each event as its port, kind and message.
    std::vector<std::string> events(const std::string& names = "") const {
        std::vector<std::string> found;
        const json history =
            json::parse(output_of(IBPMA_PROGRAM " history --json --state " + file("state") + " " + names));
        for (const json& event : history["events"])
            found.push_back(event.value("port", "") + " " + event.value("kind", "") + " " +
                            said({0, event.value("message", "")}).second);
        return found;
    }

    /// A check in which the nth such call goes wrong.
    Outcome injured(const std::string& call, const std::string& how, int nth) const {
        return run("strace -f -qq -o /dev/null -e inject=" + call + ":" + how +
                   ":when=" + std::to_string(nth) + " " + command("check -i 10ms --state " + file("state")));
    }
};

TEST_F(StateFile, TheFirstRunReadsTwiceAndAnEmptyFileIsANewState) {
    write_file(file("state"), "");
    EXPECT_EQ(said(ibpma("check --state " + file("state"))), Said(0, "OK: 1 port active, no errors\n"));
    EXPECT_EQ(output_of(IBPMA_PROGRAM " history --state " + file("state")), "No events.\n");
}

TEST_F(StateFile, TheHistoryHasEachFlapAtItsTimeThoughItWasAccepted) {
    tree.add_stock_port("mlx5_1");
    with_state();
    flap();
    const json first = json::parse(ibpma("check --json --state " + file("state")).out);
    flap(3);
    tree.write("mlx5_1/ports/1/state", "1: DOWN");
    EXPECT_EQ(with_state("--accept mlx5_7").status, 2);
    EXPECT_EQ(said(with_state("--accept mlx5_0,mlx5_1")), Said(0, "OK: 1 port active, no errors\n"));
    EXPECT_THAT(events("MLX5_0"),
                ElementsAre("mlx5_0/1 errors link_downed +1", "mlx5_0/1 errors link_downed +2",
                            "mlx5_0/1 accepted its past was accepted"));
    EXPECT_THAT(events("mlx5_1/1"), ElementsAre("mlx5_1/1 down went from ACTIVE to DOWN",
                                                "mlx5_1/1 accepted its past was accepted"));
    EXPECT_THAT(lines_of(output_of(IBPMA_PROGRAM " history --state " + file("state"))).at(1),
                StartsWith(first["time"].get<std::string>() + "  mlx5_0/1  errors    link_downed +1 in "));
    EXPECT_EQ(run(IBPMA_PROGRAM " history mlx5_7 --state " + file("state")).status, 2);
    EXPECT_EQ(run(IBPMA_PROGRAM " history --state " + file("none")).status, 1);
    EXPECT_FALSE(fs::exists(file("none")));
}

TEST_F(StateFile, AnyOtherFileIsLeftAloneAndHidesNoFault) {
    with_state();
    const std::string state = read_file(file("state")), reading = output_of(command("--json"));
    const auto with_bytes = [&](size_t offset, const std::string& bytes) {
        return std::string(state).replace(offset, bytes.size(), bytes);
    };
    for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
             {"\n", "it is not a state"},
             {"my only notes\n", "it is not a state"},
             {reading, "it is not a state"},
             {reading + reading, "it is not a state"},
             {state.substr(0, 5000), "it is damaged"},
             {with_bytes(68, "GPKG"), "it is another program's database"},
             {with_bytes(63, "\3"), "it has version 3"}}) {
        write_file(file("state"), text);
        for (int again = 0; again < 3; ++again) {
            const Outcome outcome = with_state(again == 0 ? "--expect 400G" : "");
            EXPECT_EQ(outcome.status, again == 0 ? 1 : 3);
            EXPECT_THAT(outcome.out, HasSubstr("the state cannot be used: " + file("state") + ": " + cause));
        }
        EXPECT_TRUE(read_file(file("state")) == text) << cause;
    }
}

TEST_F(StateFile, AKillOrAFullDiskAtAnyWriteLosesNothing) {
    with_state();
    std::uint64_t flaps = 0;
    for (const char* how : {"signal=KILL", "error=ENOSPC"}) {
        for (int nth = 1; nth <= 24; nth += 2) {
            flap(++flaps);
            const int status = injured("pwrite64", how, nth).status;
            EXPECT_TRUE(status == 1 || (status == 137 && how[0] == 's')) << how << nth << ": " << status;
            EXPECT_THAT(with_state().out, StartsWith("FAIL: mlx5_0/1 has errors: link_downed\n"))
                << how << nth;
        }
    }
    EXPECT_EQ(events(), std::vector<std::string>(flaps, "mlx5_0/1 errors link_downed +1"));
}

TEST_F(StateFile, OneThatCannotBeSavedIsUnknownAndStillKnowsItsPast) {
    with_state();
    const std::string limited =
        "(ulimit -f 0; " + command("check -i 10ms --state " + file("state")) + ") | cat";
    EXPECT_THAT(run(limited).out, StartsWith("UNKNOWN: the state was not saved: "));
    flap();
    EXPECT_THAT(run(limited).out, StartsWith("FAIL: mlx5_0/1 has errors: link_downed, and 1 more\n"));
}

TEST_F(StateFile, RunsThatOverlapLoseNothingAndCountNothingTwice) {
    for (int device = 1; device <= 6; ++device)
        tree.add_stock_port("mlx5_" + std::to_string(device));
    for (const int status : {0, 1}) {
        std::list<Process> runs;
        for (int device = 1; device <= 6; ++device)
            runs.emplace_back(
                command("check -i 10ms mlx5_0 mlx5_" + std::to_string(device) + " --state " + file("state")));
        for (Process& one : runs) {
            const Outcome outcome = one.wait();
            EXPECT_EQ(outcome.status, status) << outcome.out;
        }
        flap();
    }
    EXPECT_THAT(events(), ElementsAre("mlx5_0/1 errors link_downed +1"));
    for (int device = 1; device <= 6; ++device)
        fs::remove_all(tree.path("mlx5_" + std::to_string(device)));
    EXPECT_THAT(with_state().out, StartsWith("FAIL: mlx5_1 missing, and 6 more\n"));
}

TEST_F(StateFile, OneOfTheLastReleaseIsConvertedWholeEvenIfTheFirstTryIsKilled) {
    fs::copy_file(IBPMA_ROOT "/tests/stored/state-0.2.0.jsonl", file("real"));
    fs::permissions(file("real"), fs::perms(0640));
    fs::create_symlink("real", file("state"));
    EXPECT_THAT(events(), ElementsAre("mlx5_0/1 errors link_downed +1"));
    EXPECT_EQ(injured("rename", "signal=KILL", 1).status, 137);
    for (int round = 0; round < 2; ++round)
        EXPECT_THAT(with_state().out,
                    testing::ContainsRegex("mlx5_7 +the device has gone\n.* 4X EDR, and was 4X NDR\n"));
    EXPECT_THAT(events("mlx5_0"),
                ElementsAre("mlx5_0/1 errors link_downed +1", "mlx5_0/1 slow fell to 4X EDR from 400 Gb/s"));
    EXPECT_THAT(read_file(file("real")), StartsWith("SQLite format 3"));
    EXPECT_EQ(output_of("cd " + tree.root() + "; stat -c '%n %a' real* state*"), "real 640\nstate 777\n");
}

} // namespace
} // namespace ibpma::test
