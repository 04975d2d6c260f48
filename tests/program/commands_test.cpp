// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// show, watch, stat, doctor and metrics: what they print, how they end, and what they touch.
#include <csignal>

#include "program.hpp"

namespace ibpma::test {
namespace {

namespace fs = std::filesystem;

TEST_F(Program, ShowIsTheDefaultAndFlagsMayComeAnywhere) {
    tree.write(kCounters, {{"port_rcv_data", 50'000'000'000}});
    for (const char* arguments :
         {"--json", "show --json", "--json show MLX5_0/0x1", "mlx5_0:1 --timeout=500ms --json"})
        EXPECT_EQ(json::parse(output_of(command(arguments)))["ports"][0]["rx_bytes"], 200'000'000'000)
            << arguments;
    EXPECT_THAT(ibpma("").out, HasSubstr("mlx5_0/1  ACTIVE  100 Gb/s  200 GB  0 B"));
    EXPECT_THAT(ibpma("mlx5_0").out, HasSubstr(" 50000000000  counters\n"));
    EXPECT_THAT(ibpma("--csv --counters port_rcv_data").out,
                testing::EndsWith(",counters,50000000000,,,,\n"));
}

TEST_F(Program, NoDeviceIsOneLineAndSuccess) {
    fs::remove_all(tree.root() + "/class");
    const Outcome outcome = ibpma("");
    EXPECT_EQ(std::tuple(outcome.status, outcome.out, outcome.err),
              std::tuple(0, "", "ibpma: no RDMA devices found\n"));
    EXPECT_EQ(json::parse(output_of(command("--json")))["ports"], json::array());
}

TEST_F(Program, FailureIsForEveryPortOrOneAskedForByName) {
    tree.write("bad/ports/1/counters/symbol_error", "junk");
    EXPECT_EQ(ibpma("").status, 0);
    EXPECT_EQ(ibpma("mlx5_0 bad").status, 1);
    EXPECT_EQ(ibpma("--exclude mlx").status, 1);
    const Outcome unknown = ibpma("mlx5_9");
    EXPECT_EQ(std::tuple(unknown.status, unknown.err),
              std::tuple(1, "ibpma: mlx5_9: no such device; known devices: bad, mlx5_0\n"));
    EXPECT_EQ(ibpma(">/dev/full").err, "ibpma: cannot write the output: No space left on device\n");
}

TEST_F(Program, BadUsageIsStatus2AndNamesTheCause) {
    const std::vector<std::pair<const char*, const char*>> cases{
        {"--jsn", "--jsn"},
        {"--json --csv", "not both"},
        {"--source verbs", "is not auto, netlink, sysfs or mad"},
        {"--counters port_rcv_dta", "no port has 'port_rcv_dta'"},
        {"--exclude '*'", "not a regular expression"},
        {"watch -i 1ms", "is not from 0.01 s"},
        {"watch -n 0", "is not a whole number from 1"},
        {"stat sleep 1", "give the command after '--'"},
        {"top", "needs a terminal"},
        {"metrics -o /tmp", "it is a folder"},
        {"serve --listen nowhere", "is not ADDR:PORT"},
        {"serve -i 5s", "--interval needs --fabric"},
        {"serve --fabric", "so it takes no DEV/PORT"},
    };
    for (const auto& [arguments, cause] : cases) {
        const Outcome outcome = ibpma(arguments);
        EXPECT_EQ(std::tuple(outcome.status, outcome.out), std::tuple(2, "")) << arguments;
        EXPECT_THAT(outcome.err, HasSubstr(cause));
    }
}

TEST_F(Program, AReadThatNeverReturnsDoesNotHoldTheProgram) {
    tree.add_stock_port("hung");
    tree.block("hung/ports/1/counters/symbol_error");
    const json ports = json::parse(output_of(command("--json --timeout 500ms | cat")))["ports"];
    EXPECT_EQ(ports[0]["errors"][0]["what"], "counters/symbol_error");
    EXPECT_EQ(ports[1]["rx_bytes"], 0);
    EXPECT_EQ(ibpma("hung --timeout 500ms").status, 1);
    const Outcome watched = ibpma("watch -i 10ms -n 3 --timeout 500ms");
    EXPECT_EQ(watched.err, "ibpma: hung/1: counters/symbol_error: timed out; the read has not returned\n");
}

TEST_F(Program, WatchHasARowForEachPortOrCounterOrLaneUnderOneHeading) {
    tree.write("mlx5_0/ports/1/hw_counters", {{"pma_saturated", 0},
                                              {"pma_lossy", 0},
                                              {"pma_stale", 0},
                                              {"pma_resets", 0},
                                              {"pma_query_errors", 0},
                                              {"symbol_error", 1},
                                              {"vl0_data", 2}});
    const auto third_column = [&](const std::string& flags) {
        return output_of(command("watch -i 10ms -n 2 " + flags) + " | awk '{ print $3 }' | xargs");
    };
    EXPECT_EQ(third_column(""), "RX - -\n");
    EXPECT_EQ(third_column("--counters symbol_error"), "COUNTER symbol_error symbol_error\n");
    EXPECT_EQ(third_column("--lanes"), "COUNTER vl0_data vl0_data\n");
}

TEST_F(Program, CsvHasItsHeadingWithNoDevice) {
    EXPECT_EQ(ibpma("--csv --exclude .").out, lines_of(ibpma("--csv").out).at(0) + "\n");
}

TEST_F(Program, WatchAccountsForEveryByteAndStopsCleanly) {
    Process watch("exec " + command("watch -i 20ms --json"));
    ASSERT_TRUE(eventually([&] { return !watch.out().empty(); }));
    tree.write(kCounters, {{"port_rcv_data", 7}});
    tree.add_port("late");
    ASSERT_TRUE(eventually([&] { return watch.out().find("\"late\"") != std::string::npos; }));
    kill(watch.pid(), SIGTERM);
    const Outcome outcome = watch.wait();
    EXPECT_EQ(outcome.status, 0);

    int words = 0;
    for (const std::string& line : lines_of(outcome.out)) {
        const json port = json::parse(line)["ports"].back();
        const int increase = port["counters"]["port_rcv_data"]["increase"];
        words += increase;
        if (port.contains("interval_seconds")) {
            EXPECT_EQ(port["rx_bytes_per_second"], increase * 4 / port["interval_seconds"].get<double>());
        }
    }
    EXPECT_EQ(words, 7);
    EXPECT_EQ(lines_of(output_of(command("watch -i 10ms -n 3 --csv"))).size(), 1U + 3 * 2);
}

TEST_F(Program, ASteadySampleListsNoFolderAndOpensNoFile) {
    const std::string log = tree.root() + "/trace";
    output_of("strace -f -o " + log + " -e trace=openat,getdents64,write " +
              command("watch -i 20ms -n 8 --json"));
    const std::string trace = read_file(log);
    size_t steady = 0;
    for (int sample = 0; sample < 3; ++sample)
        steady = trace.find("write(1,", steady + 1);
    EXPECT_THAT(trace.substr(0, steady), HasSubstr("counters/port_rcv_data"));
    EXPECT_THAT(trace.substr(steady), Not(testing::ContainsRegex("openat|getdents")));
}

TEST_F(Program, Mlx5sFirstCounterIsReadFirst) {
    tree.write("mlx5_0/ports/1/hw_counters",
               {{"duplicate_request", 0}, {"out_of_buffer", 0}, {"rx_write_requests", 0}});
    for (const char* choice : {"", "--counters duplicate_request,out_of_buffer"})
        EXPECT_EQ(
            output_of("strace -f -e trace=openat " + command(choice) +
                      " 2>&1 | grep -o 'hw_counters/[a-z_]*' | head -3"),
            "hw_counters/rx_write_requests\nhw_counters/duplicate_request\nhw_counters/out_of_buffer\n");
}

TEST_F(Program, StatCountsTheJobAndReturnsItsStatus) {
    tree.write(kCounters, {{"port_rcv_data", 100}, {"symbol_error", 1}});
    const std::string job = " -- sh -c 'echo 350 1<>" + counter_file("port_rcv_data") + "; echo 4 1<>" +
                            counter_file("symbol_error") + "; echo --json; exit 3'";
    const Outcome outcome = ibpma("stat --json" + job);
    EXPECT_EQ(std::tuple(outcome.status, outcome.out), std::tuple(3, "--json\n"));
    const json summary = json::parse(outcome.err);
    EXPECT_EQ(summary["exit_status"], 3);
    EXPECT_EQ(summary["ports"][0]["rx_bytes"], 1000);
    EXPECT_EQ(summary["ports"][0]["counters"]["symbol_error"]["value"], 3);

    tree.write(kCounters, {{"port_rcv_data", 100}, {"symbol_error", 1}});
    EXPECT_EQ(ibpma("stat -o " + tree.root() + "/out" + job).err, "");
    EXPECT_THAT(
        read_file(tree.root() + "/out"),
        testing::AllOf(HasSubstr("mlx5_0/1  1.00 kB  0 B"), HasSubstr("mlx5_0/1  symbol_error         3\n")));
}

TEST_F(Program, StatsJobIsAsIfRunByTheShell) {
    EXPECT_EQ(ibpma("stat -- no-such-program").status, 127);
    EXPECT_EQ(ibpma("stat -- /").status, 126);
    const std::string probe = "sh -c 'ulimit -n; ls /proc/self/fd; grep SigBlk /proc/self/status'";
    EXPECT_EQ(output_of("ulimit -Sn 200; " + command("stat -- " + probe)),
              output_of("ulimit -Sn 200; " + probe));
    EXPECT_EQ(ibpma("stat -o /no/such/file -- echo ran").out, "");

    Process stat("exec " + command("stat -- sh -c 'echo started; exec sleep 100'"));
    ASSERT_TRUE(eventually([&] { return !stat.out().empty(); }));
    kill(stat.pid(), SIGTERM);
    const Outcome stopped = stat.wait();
    EXPECT_EQ(stopped.status, 128 + SIGTERM);
    EXPECT_THAT(stopped.err, HasSubstr("exit status 143"));
}

TEST_F(Program, DoctorSaysWhatServesWhatIsStuckAndWhatToRun) {
    tree.write(kCounters, {{"link_downed", 255}});
    tree.write("mlx5_0/ports/1/gids/0", "fe80:0000:0000:0000:0002:c903:00a1:b2c3");
    tree.add_port("contained");
    EXPECT_THAT(
        lines_of(output_of(command("doctor"))),
        testing::IsSupersetOf({
            "  source     counters (21 counters)",
            "  not used   module-sysfs: the ibpma module is not loaded",
            "  saturated  link_downed",
            "               sudo modprobe ibpma",
            "               sudo ibpma reset -C mlx5_0 -P 1 0x0002c90300a1b2c3 1 --counters link_downed",
            "  not used   counters: the port has no counters/ folder",
        }));
    EXPECT_THAT(
        json::parse(output_of(command("doctor --json")))["ports"][0]["fixes"][0]["what"].get<std::string>(),
        HasSubstr("container"));
}

TEST_F(Program, MetricsReplacesItsFileWholeOrNotAtAll) {
    const TempDir folder;
    const fs::path file = folder.path() / "ibpma.prom";
    write_file(file, "old\n");
    const std::string to_file = command("metrics -o " + file.string());
    EXPECT_THAT(run("trap '' XFSZ; ulimit -f 1; " + to_file).err, HasSubstr("File too large"));
    EXPECT_EQ(read_file(file), "old\n");

    output_of("umask 022; " + to_file);
    EXPECT_THAT(read_file(file), HasSubstr("node_infiniband_state_id{device=\"mlx5_0\",port=\"1\"} 4\n"));
    EXPECT_EQ(output_of("cd " + folder.path().string() + "; stat -c '%n %a' *"), "ibpma.prom 644\n");
}

TEST_F(Program, BashCompletesCommandsFlagsAndDevices) {
    const auto complete = [&](const std::string& words) {
        return output_of("bash -c '. " IBPMA_ROOT
                         "/userspace/packaging/completion.bash; COMP_WORDS=(" IBPMA_PROGRAM " " +
                         words +
                         "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _ibpma " IBPMA_PROGRAM
                         " ${COMP_WORDS[-1]} ${COMP_WORDS[-2]}; echo ${COMPREPLY[@]}'");
    };
    EXPECT_EQ(complete("wa"), "watch\n");
    EXPECT_EQ(complete("watch --int"), "--interval\n");
    EXPECT_EQ(complete("--source n"), "netlink\n");
    EXPECT_EQ(complete("--sysfs-root " + tree.root() + " --json ml"), "mlx5_0\n");
    EXPECT_EQ(complete("--sysfs-root " + tree.root() + " --timeout ml"), "\n");
}

TEST_F(Program, AMistypedCommandIsNamedUnlessADeviceHasThatName) {
    for (const auto& [typed, meant] :
         {std::pair("chek --fabric", "check"), {"Check", "check"}, {"fabirc", "fabric"}, {"stats", "stat"}}) {
        const Outcome outcome = ibpma(typed);
        EXPECT_EQ(outcome.status, 2);
        EXPECT_THAT(outcome.err, HasSubstr(std::string("did you mean 'ibpma ") + meant + "'?"));
    }
    EXPECT_THAT(ibpma("hist").err, HasSubstr("'ibpma history'"));
    EXPECT_THAT(ibpma("check --node x").err, HasSubstr("did you mean --nodes?"));
    EXPECT_THAT(ibpma("banana").err, HasSubstr("no such device"));
    tree.add_stock_port("tap");
    EXPECT_EQ(ibpma("tap").status, 0);
}

} // namespace
} // namespace ibpma::test
