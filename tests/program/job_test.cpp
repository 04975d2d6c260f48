// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Wrapping a job with stat changes nothing that the job sees, and the program ends when it is told to.
#include <csignal>

#include "program.hpp"
#include "support/exporter.hpp"

namespace ibpma::test {
namespace {

class Wrapping : public Program {
protected:
    /// A job that prints each signal that it gets, and ends with status 7 at SIGTERM.
    std::string signal_printer() const {
        write_file(tree.root() + "/job.pl", R"($| = 1;
            $SIG{$_} = sub { print "$_[0]\n" } for qw(USR1 USR2 HUP INT ALRM XCPU);
            $SIG{TERM} = sub { exit 7 };
            print "started\n";
            select undef, undef, undef, 0.01 while 1;)");
        return "exec " + command("stat -- perl " + tree.root() + "/job.pl");
    }

    /// Whether a thread of the process that reads for this one is waiting in a kernel function of such a
    /// name.
    static bool reader_waits_in(const Process& process, const std::string& names) {
        const std::string pid = std::to_string(process.pid());
        return eventually([&] {
            return run("grep -qsE '" + names + "' /proc/$(tr -d ' ' </proc/" + pid + "/task/" + pid +
                       "/children)/task/*/wchan")
                       .status == 0;
        });
    }

    static bool prints(const Process& process, const std::string& text) {
        return eventually([&] { return process.out() == text; });
    }
};

TEST_F(Wrapping, EachSignalReachesTheJobOnceWhetherSentToStatOrToItsGroup) {
    Process stat(signal_printer());
    std::string expected = "started\n";
    ASSERT_TRUE(prints(stat, expected));
    ASSERT_EQ(getpgid(stat.pid()), stat.pid());
    for (const auto& [signal, name] : std::map<int, std::string>{
             {SIGUSR1, "USR1"}, {SIGHUP, "HUP"}, {SIGALRM, "ALRM"}, {SIGXCPU, "XCPU"}}) {
        kill(-stat.pid(), signal);
        ASSERT_TRUE(prints(stat, expected += name + "\n")) << stat.out();
        // Signals are passed on in order, so a second copy of the first would come before this one.
        kill(stat.pid(), SIGUSR2);
        ASSERT_TRUE(prints(stat, expected += "USR2\n")) << stat.out();
        kill(stat.pid(), signal);
        ASSERT_TRUE(prints(stat, expected += name + "\n")) << stat.out();
    }
    kill(stat.pid(), SIGTERM);
    const Outcome outcome = stat.wait();
    EXPECT_EQ(std::tuple(outcome.status, outcome.out), std::tuple(7, expected));
    EXPECT_THAT(outcome.err, HasSubstr("exit status 7"));
}

TEST_F(Wrapping, TheJobInheritsBlockedAndIgnoredSignals) {
    const std::string start = "env --block-signal=USR1 --ignore-signal=CHLD,PIPE ";
    // Only the first 32 signals are compared, since the C library keeps the next for its threads.
    const std::string probe = R"(sed -En 's/^Sig(Blk|Ign):.{9}//p' /proc/self/status)";
    EXPECT_EQ(output_of(start + command("stat -- " + probe)), output_of(start + probe));
}

TEST_F(Wrapping, ALinkIsFollowedEvenIfItLeadsNowhereOrToAClosedStream) {
    const std::string link = tree.root() + "/link";
    const auto through_link_to = [&](const std::string& target, const std::string& words) {
        std::filesystem::remove(link);
        std::filesystem::create_symlink(target, link);
        const int status = run(command(words)).status;
        EXPECT_TRUE(std::filesystem::is_symlink(link)) << target;
        return status;
    };
    EXPECT_EQ(through_link_to("new.prom", "metrics -o " + link), 0);
    EXPECT_THAT(read_file(tree.root() + "/new.prom"), StartsWith("# HELP"));
    EXPECT_EQ(through_link_to("no_folder/../link", "metrics -o " + link), 1);
    EXPECT_EQ(through_link_to("new.prom", "metrics -o " + tree.root() + "/no_folder/../link"), 1);
    EXPECT_EQ(through_link_to("link", "metrics -o " + link), 1);
    EXPECT_EQ(through_link_to("/proc/self/fd/1", "metrics -o " + link + " >&-"), 2);
    EXPECT_EQ(through_link_to("/proc/self/fd/77", "metrics -o " + link), 1);
    EXPECT_THAT(run(command("watch -n 1 -i 10ms --json >&-")).err, HasSubstr("cannot write the output"));
    EXPECT_THAT(run(command("stat --trace - -- true >&-")).err, HasSubstr("cannot write the output"));
    EXPECT_EQ(run(command("stat -- sh -c 'test ! -e /proc/$$/fd/1' >&-")).status, 0);
}

TEST_F(Wrapping, AStreamIsWrittenToAndNeverReplaced) {
    const std::string log = tree.root() + "/job.log";
    for (const std::string& target :
         {"/dev/stdout >>" + log, "/dev/fd/3 3>>" + log + " >&3", (log + " >>").append(log)}) {
        write_file(log, "earlier\n");
        const size_t space = target.find(' ');
        output_of(
            command("stat --json -o " + target.substr(0, space) + " -- echo job" + target.substr(space)));
        EXPECT_THAT(lines_of(read_file(log)), ElementsAre("earlier", "job", StartsWith("{"))) << target;
    }
    write_file(log, "earlier\n");
    output_of(command("metrics -o /dev/fd/3 3>>" + log));
    EXPECT_THAT(read_file(log), StartsWith("earlier\n# HELP"));
    EXPECT_THAT(output_of(command("metrics -o /dev/stdout | cat")), StartsWith("# HELP"));
}

TEST_F(Wrapping, ADeviceThatHangsIsNoPartOfTheJobsTime) {
    tree.add_stock_port("hung");
    const std::string file = tree.path("hung/ports/1/counters/port_rcv_data");
    // The job ends only once a read is waiting for the FIFO. It then sends 1000 bytes.
    const std::string job = "mkfifo " + file + ".new; mv " + file + ".new " + file +
                            "; until grep -qs -e wait_for_partner -e fifo_open /proc/$PPID/task/*/wchan; do "
                            "sleep 0.01; done; echo 250 1<>" +
                            counter_file("port_xmit_data");
    const json summary =
        json::parse(output_of(command("stat --timeout 4s --json -o - -- sh -c '" + job + "'")));
    const json& healthy = summary["ports"][1];
    EXPECT_EQ(healthy["tx_bytes"], 1000);
    // Waiting for the hung device would add its whole timeout to both.
    EXPECT_LT(summary["elapsed_seconds"], 4);
    EXPECT_GT(healthy["tx_bytes_per_second"], 1000 / 4);
}

TEST_F(Wrapping, WatchEndsThoughNobodyReadsItsOutput) {
    const std::string fifo = tree.root() + "/fifo";
    Process watch("mkfifo " + fifo + "; exec " + command("watch -i 10ms --json 1<>" + fifo));
    ASSERT_TRUE(reader_waits_in(watch, "pipe_write"));
    kill(watch.pid(), SIGTERM);
    EXPECT_EQ(watch.wait().status, 128 + SIGTERM);
}

TEST_F(Wrapping, TheExporterEndsInTheMiddleOfAScrapeThatHangs) {
    tree.block("mlx5_0/ports/1/counters/symbol_error");
    Exporter exporter(command("serve --timeout 1h"));
    const Connection scrape(exporter.port);
    scrape.send("GET /metrics HTTP/1.0\r\n\r\n");
    ASSERT_TRUE(reader_waits_in(exporter.process, "wait_for_partner|fifo_open"));
    kill(exporter.process.pid(), SIGTERM);
    EXPECT_EQ(exporter.process.wait().status, 0);
}

} // namespace
} // namespace ibpma::test
