// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// --trace and --trace-into.
#include <csignal>
#include <filesystem>

#include "program.hpp"

namespace ibpma::test {
namespace {

class Tracing : public Program {
protected:
    static constexpr std::int64_t kBase = 1'767'189'312'000'000'000;
    static constexpr const char* kHead = R"({"traceEvents": [ {"ph":"X", "ts":1.10, "name":"a]\""} )";
    static constexpr const char* kTail = R"(], "baseTimeNanoseconds": 1767189312000000000})";

    /// Runs stat in the folder, on a job that sends 4,000 bytes and then runs `last`.
    Outcome stat(const std::string& flags, const std::string& last = "true") const {
        return run("cd " + here + "; " + command("stat -i 1h " + flags) + " -- sh -c 'echo 1000 1<>" +
                   counter_file("port_xmit_data") + "; sleep 0.3; " + last + "'");
    }

    static std::vector<json> track(const json& trace, const std::string& name) {
        std::vector<json> samples;
        for (const json& event : trace["traceEvents"])
            if (event["ph"] == "C" && event["name"] == name)
                samples.push_back(event);
        return samples;
    }

    static double microseconds_since(std::int64_t base) {
        return static_cast<double>(std::chrono::system_clock::now().time_since_epoch().count() - base) / 1000;
    }

    TempDir folder;
    std::string here = folder.path();
};

TEST_F(Tracing, TheAreaUnderATrackIsTheBytesSent) {
    EXPECT_EQ(stat("--trace t.json.gz", "exit 3").status, 3);
    const auto sent = track(json::parse(output_of("gunzip <" + here + "/t.json.gz")), "mlx5_0/1 tx");
    ASSERT_EQ(sent.size(), 2U);
    const double seconds = (sent[1]["ts"].get<double>() - sent[0]["ts"].get<double>()) / 1e6;
    EXPECT_NEAR(sent[0]["args"]["bytes_per_second"].get<double>() * seconds, 4000, 0.1);
}

TEST_F(Tracing, WatchSavesItsTraceWhenInterruptedAndKeepsANameAsText) {
    tree.add_stock_port("a\"b\\");
    Process watch("exec " + command("watch -i 200ms --trace " + here + "/t.json"));
    ASSERT_TRUE(eventually([&] { return lines_of(watch.out()).size() > 6; }));
    kill(watch.pid(), SIGTERM);
    EXPECT_EQ(watch.wait().status, 0);
    EXPECT_EQ(
        track(json::parse(read_file(here + "/t.json")), "a\"b\\/1 rx").at(0)["args"]["bytes_per_second"], 0);
}

TEST_F(Tracing, AProfileKeepsItsBytesItsModeAndItsCompressionAndLendsItsClock) {
    write_file(here + "/made", std::string(kHead) + kTail);
    for (const std::string pack : {"cat", "gzip"}) {
        const double start = microseconds_since(kBase);
        const Outcome outcome = stat("-o /dev/null --trace-into " + pack + "/p",
                                     "pack=" + pack + "; mkdir $pack; umask 027; $pack <made >$pack/p");
        EXPECT_EQ(outcome.err, "");
        const std::string folder = (here + "/").append(pack);
        const std::string profile = folder + "/p";
        EXPECT_EQ(output_of("cd " + folder + "; ls; stat -c %a p"), "p\n640\n");
        const std::string text = output_of((pack == "cat" ? "cat <" : "gunzip <") + profile);
        EXPECT_THAT(text, testing::AllOf(StartsWith(kHead), testing::EndsWith(kTail)));
        const auto sent = track(json::parse(text), "mlx5_0/1 tx");
        EXPECT_GT(sent.at(0)["ts"], start);
        EXPECT_LT(sent.at(1)["ts"], microseconds_since(kBase));
    }
}

TEST_F(Tracing, AFolderOrAPatternTakesEachNewProfileOfThisHost) {
    write_file(here + "/made", std::string(kHead) + kTail);
    write_file(here + "/remote", R"({"host_name": "elsewhere", "traceEvents": []})");
    const std::string job =
        "mkdir -p out/sub; cp made out/r0.json; gzip <made >out/sub/r1.json.gz; cp remote out/r2.json; "
        "ln -sf r0.json out/z.json; echo x >out/log; echo [{}] >out/loss.json; echo {} >out/set.json";
    const std::string with_rates =
        "cd " + here + "; zgrep -c 'last sample' out/*.json out/*/*.gz | tr '\\n' ' '";
    output_of("cd " + here + "; mkdir out; cp made out/old.json");
    const Outcome folder = stat("--trace-into out/ --json -o out/summary.json", job);
    EXPECT_EQ(folder.err, "ibpma: 'out/r2.json' is left alone, since it is from elsewhere\n");
    EXPECT_EQ(output_of(with_rates),
              "out/loss.json:0 out/old.json:0 out/r0.json:1 out/r2.json:0 out/set.json:0 out/summary.json:0 "
              "out/z.json:1 out/sub/r1.json.gz:1 ");
    stat("--trace-into 'out/r[0-9].json'", job);
    EXPECT_THAT(output_of(with_rates), testing::AllOf(HasSubstr("r0.json:1"), HasSubstr("r1.json.gz:0")));
    // Another rank's ibpma has been there first.
    stat("--trace-into out", "touch out/r0.json");
    EXPECT_THAT(output_of(with_rates), HasSubstr("r0.json:1"));
    EXPECT_THAT(stat("--trace-into out", "touch out/loss.json").err,
                HasSubstr("nothing was added to 'out': the command wrote no profile there"));
}

TEST_F(Tracing, AProfileLargerThanTheMemoryLimitIsAddedTo) {
    const std::string event = R"({"ph":"X","name":")" + std::string(4000, 'k') + "\"},";
    output_of("cd " + here + "; { echo [; yes '" + event + "' | head -n 25000; echo '{}]'; } >p");
    const Outcome outcome =
        run("cd " + here + "; ulimit -d 65536; " + command("stat --trace-into p -- touch p"));
    EXPECT_THAT(outcome.err, Not(HasSubstr("ibpma:")));
    EXPECT_EQ(output_of("cd " + here + "; grep -c kkk p; grep -c 'last sample' p"), "25000\n1\n");
}

TEST_F(Tracing, AProfileThatCannotBeAddedToIsLeftAlone) {
    write_file(here + "/cut", kHead);
    output_of("cd " + here + "; echo [] | gzip | head -c -4 >cut.gz; mkfifo pipe");
    write_file(here + "/relative", R"({"traceEvents":[{"ph":"X","ts":120.5,"dur":9}]})");
    write_file(here + "/comma", "[{},]");
    write_file(here + "/other", "{}");
    const std::string listing = "cd " + here + "; ls -li --full-time";
    const std::string before = output_of(listing);
    for (const auto& [name, why] : {std::pair<std::string, std::string>{"cut", "it is cut short"},
                                    {"cut.gz", "the gzip data is damaged or cut short"},
                                    {"pipe", "it is not a regular file"},
                                    {"relative", "its times are not on the wall clock"},
                                    {"comma", "it is not JSON"},
                                    {"other", "it has no traceEvents list"},
                                    {"absent", "the command wrote no such file"}}) {
        const Outcome outcome = stat("--trace-into " + name, "exit 4");
        EXPECT_EQ(outcome.status, 4);
        EXPECT_THAT(outcome.err,
                    HasSubstr(std::string("nothing was added to '").append(name).append("': ") + why));
    }
    EXPECT_EQ(output_of(listing), before);
}

TEST_F(Tracing, WhatAKilledWriterLeftGoesAtTheNextWriteIfItIsItsOwnOrOld) {
    output_of("cd " + here +
              "; touch t.ibpma-0000000a.tmp u.ibpma-0000000b.tmp t.ibpma-0000000c.tmp; touch -d '2 days ago' "
              "v.ibpma-0000000d.tmp v.tmp");
    output_of("cd " + here + "; flock t.ibpma-0000000c.tmp " + command("stat --trace t -- true"));
    EXPECT_EQ(output_of("LC_ALL=C ls " + here), "t\nt.ibpma-0000000c.tmp\nu.ibpma-0000000b.tmp\nv.tmp\n");
}

TEST_F(Tracing, AFullDiskLeavesTheProfileAlone) {
    const std::string profile = "[" + std::string(100'000, ' ') + "]";
    write_file(here + "/p", profile);
    const Outcome outcome =
        run("cd " + here + "; trap '' XFSZ; ulimit -f 50; " + command("stat --trace-into p -- true"));
    EXPECT_THAT(outcome.err, HasSubstr("nothing was added to 'p': File too large"));
    EXPECT_EQ(output_of("cd " + here + "; ls; cat p"), "p\n" + profile);
}

TEST_F(Tracing, MistakesAreRefusedBeforeTheCommandRuns) {
    EXPECT_THAT(stat("--trace none/t", "touch ran").err, HasSubstr("cannot write 'none/t'"));
    EXPECT_THAT(stat("--trace p --trace-into ./p", "touch ran").err,
                HasSubstr("would overwrite the profile"));
    EXPECT_TRUE(std::filesystem::is_empty(here));
}

} // namespace
} // namespace ibpma::test
