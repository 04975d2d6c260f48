// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// check and --since on a host, and the recipes of the manual.
#include <list>
#include <regex>

#include "program.hpp"

namespace ibpma::test {
namespace {

namespace fs = std::filesystem;

class Check : public Program {
protected:
    Check() { tree.write("mlx5_0/ports/1/gids/0", "fe80:0000:0000:0000:0002:c903:00a1:b2c3"); }

    std::string file(const std::string& name) const { return tree.root() + "/" + name; }
    void save(const std::string& text) const { write_file(file("before.json"), text); }
    void save() const { save(output_of(command("--json"))); }
    Outcome since(const std::string& words) const { return ibpma(words + " --since " + file("before.json")); }
    Outcome with_state() const { return ibpma("check --state " + file("state")); }

    /// The status and the text, without the lengths of time, which vary.
    static std::pair<int, std::string> said(const Outcome& outcome) {
        return {outcome.status, std::regex_replace(outcome.out, std::regex(" in [0-9.]+ s"), "")};
    }
};

using Said = std::pair<int, std::string>;

TEST_F(Check, EachVerdictHasItsStatusAndAFirstLineThatStandsAlone) {
    tree.write(kCounters, {{"symbol_error", 5000}});
    EXPECT_EQ(said(ibpma("check -i 10ms")), Said(0, "OK: 1 of 1 port active, no new errors\n"));
    save();
    tree.write(kCounters, {{"port_rcv_errors", 2}});
    EXPECT_EQ(said(since("check")),
              Said(0, "WARN: mlx5_0/1 has errors\nwarn  errors  mlx5_0/1  port_rcv_errors +2\n"));
    EXPECT_EQ(since("check --limit PortRcvErrors=1/1h").status, 1);
    tree.write(kCounters, {{"port_rcv_errors", 0}});
    EXPECT_EQ(said(since("check --expect 400G")),
              Said(1, "FAIL: mlx5_0/1 slow\nfail  slow  mlx5_0/1  100 Gb/s, where 400 Gb/s is expected\n"));
    tree.write("mlx5_0/ports/1/counters/link_downed", "junk");
    EXPECT_EQ(said(since("check")), Said(3,
                                         "UNKNOWN: mlx5_0/1 cannot be judged\nunknown  blind  mlx5_0/1  "
                                         "link_downed cannot be read; run: ibpma doctor mlx5_0/1\n"));
}

TEST_F(Check, JsonIsTheRecordWithFindingsAndServesAsAnEarlierReading) {
    save(output_of(command("check -i 10ms --json")));
    tree.write(kCounters, {{"link_downed", 1}});
    json report = json::parse(since("check --json").out);
    report["findings"][0].erase("message");
    EXPECT_EQ(report["verdict"], "fail");
    EXPECT_EQ(
        report["findings"],
        json::parse(R"([{"kind":"errors","severity":"fail","port":"mlx5_0/1","counter":"link_downed"}])"));
    EXPECT_EQ(report["ports"][0]["physical_state"], "LinkUp");
}

TEST_F(Check, WhatIsNamedMustBeThereAndWhatIsNotNamedDoesNotMatter) {
    tree.add_stock_port("mlx5_1");
    tree.add_stock_port("spare");
    tree.write("spare/ports/1/state", "1: DOWN");
    tree.write("spare/ports/1/phys_state", "2: Polling");
    save();
    EXPECT_EQ(since("check").status, 0);
    EXPECT_EQ(said(since("check SPARE")), Said(1, "FAIL: spare/1 down\nfail  down  spare/1  Polling\n"));
    fs::remove_all(tree.path("mlx5_1"));
    EXPECT_EQ(said(since("check")),
              Said(1, "FAIL: mlx5_1 missing\nfail  missing  mlx5_1  the device has gone\n"));
    EXPECT_THAT(since("check mlx5_0 mlx5_1").out, StartsWith("FAIL: mlx5_1 missing\n"));
    EXPECT_EQ(since("check mlx5_0").status, 0);
    EXPECT_EQ(since("check --exclude _1").status, 0);
}

TEST_F(Check, BadUsageIs2ButUnknownToNagios) {
    for (const auto& [arguments, cause] :
         std::map<std::string, std::string>{{"--expect fast", "is not [COUNTx]RATE"},
                                            {"--limit symbol_eror=1/1h -i 10ms", "no port has 'symbol_eror'"},
                                            {"-i 1s --state x", "give -i or --state, not both"},
                                            {"--nodes a", "--nodes needs --fabric"},
                                            {"--state /dev/null", "not a regular file"},
                                            {"--jsn", "--jsn"}}) {
        const Outcome outcome = ibpma("check " + arguments);
        EXPECT_EQ(std::tuple(outcome.status, outcome.out), std::tuple(2, "")) << arguments;
        EXPECT_THAT(outcome.err, HasSubstr(cause));
        EXPECT_EQ(ibpma("check --nagios " + arguments).status, 3) << arguments;
    }
}

TEST_F(Check, WithAFileItDoesNotSleep) {
    save();
    for (const std::string& flag : {"--since " + file("before.json"), "--state " + file("state")})
        EXPECT_EQ(output_of("strace -f -qq -e trace=nanosleep,clock_nanosleep -e signal=none " +
                            command("check " + flag) + " 2>&1 >/dev/null"),
                  "");
}

TEST_F(Check, AStateFileIsMadeAndADamagedOneCostsOneVerdict) {
    EXPECT_EQ(said(with_state()), Said(0, "OK: 1 of 1 port active; 1 had no earlier count of errors\n"));
    const std::string cut = read_file(file("state")).substr(0, 100);
    write_file(file("state"), cut);
    const Outcome damaged = with_state();
    EXPECT_EQ(damaged.status, 3);
    EXPECT_THAT(damaged.out, StartsWith("UNKNOWN: the state file was damaged: it is cut short"));
    EXPECT_EQ(read_file(file("state.damaged")), cut);
    EXPECT_EQ(said(with_state()), Said(0, "OK: 1 of 1 port active, no new errors\n"));
}

TEST_F(Check, RunsAtOnceLoseNothingFromTheState) {
    std::list<Process> runs;
    for (int device = 1; device <= 6; ++device)
        tree.add_stock_port("mlx5_" + std::to_string(device));
    for (int device = 1; device <= 6; ++device)
        runs.emplace_back(command("check mlx5_" + std::to_string(device) + " --state " + file("state")));
    for (Process& one : runs)
        EXPECT_EQ(one.wait().status, 0);
    EXPECT_EQ(json::parse(lines_of(read_file(file("state"))).at(0))["ports"].size(), 6U);
}

TEST_F(Check, StatSinceIsExactHoweverTheFileWasSaved) {
    tree.write(kCounters, {{"port_rcv_data", (1ULL << 53) + 1}});
    const std::string plain = output_of(command("--json"));
    tree.write(kCounters, {{"port_rcv_data", (1ULL << 53) + 3}});
    fs::rename(tree.path("mlx5_0"), tree.path("ibp26s0"));
    const std::string indented = json::parse(plain).dump(2);
    for (const std::string& text :
         {plain, indented, std::regex_replace(indented, std::regex("\n"), "\r\n"), "\xef\xbb\xbf" + plain}) {
        save(text);
        const Outcome outcome = since("stat --json");
        const json ports = json::parse(outcome.out)["ports"];
        EXPECT_EQ(std::tuple(outcome.err, ports.size(), ports[0]["device"], ports[0]["rx_bytes"],
                             ports[0].contains("rx_peak_bytes_per_second")),
                  std::tuple("", 1U, "ibp26s0", 8, false));
    }
    EXPECT_THAT(ibpma("stat --since - <" + file("before.json")).out, HasSubstr("ibp26s0/1  8 B"));
}

TEST_F(Check, NoIncreaseSpansARestartOrANewAdapter) {
    json before = json::parse(output_of(command("--json")));
    tree.write(kCounters, {{"port_rcv_data", 5}, {"link_downed", 1}});
    const auto judged = [&](const json& earlier) {
        save(earlier.dump());
        EXPECT_FALSE(json::parse(since("stat --json").out)["ports"][0].contains("rx_bytes"));
        return since("check");
    };
    json restarted = before;
    restarted["boot_id"] = "another";
    const Outcome outcome = judged(restarted);
    EXPECT_EQ(said(outcome), Said(0, "OK: 1 of 1 port active; 1 had no earlier count of errors\n"));
    EXPECT_THAT(outcome.err, HasSubstr("this host has restarted"));
    before["ports"][0]["reading"]["series"] = "0.1.2.0.0.0";
    EXPECT_EQ(judged(before).status, 0);
}

TEST_F(Check, AFileOfTheFirstReleaseOpens) {
    save(read_file(IBPMA_ROOT "/tests/stored/host-0.1.0.json"));
    tree.write("mlx5_0/node_guid", "0002:c903:00a1:b2c0");
    tree.write(kCounters,
               {{"port_rcv_data", 9007199254740993 + 250}, {"symbol_error", 7}, {"link_downed", 2}});
    const Outcome outcome = since("stat --json");
    EXPECT_EQ(json::parse(outcome.out)["ports"][0]["rx_bytes"], 1000);
    EXPECT_THAT(outcome.err, HasSubstr("has no boot_id"));
    EXPECT_THAT(since("check").out, HasSubstr("fail  errors  mlx5_0/1  link_downed +2 in"));
}

TEST_F(Check, OtherJsonTakesNoMemoryHoweverLargeItIs) {
    std::string zeros = "0";
    while (zeros.size() < 20'000'000)
        zeros += ",0";
    save(R"({"ports":[{"port":1,"counters":{},"later":[)" + zeros + "]}]}");
    const Outcome outcome = run("ulimit -d 20000; " + command("check --since " + file("before.json")));
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("it has no 'version' and 'ports'"));
}

TEST_F(Check, AStateOfTheLastReleaseStillKnowsWhatIsExpected) {
    fs::copy_file(IBPMA_ROOT "/tests/stored/state-0.2.0.jsonl", file("state"));
    for (int round = 0; round < 2; ++round)
        EXPECT_THAT(with_state().out,
                    testing::ContainsRegex("mlx5_7 +the device has gone\n.* 4X EDR, and was 4X NDR\n"));
    EXPECT_FALSE(fs::exists(file("state.damaged")));
}

TEST_F(Check, AFileThatIsNoReadingIsNamedWithTheCause) {
    const std::string good = output_of(command("--json"));
    const auto changed = [&](const char* from, const char* to) {
        return std::regex_replace(good, std::regex(from), to);
    };
    for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
             {"", "it is empty"},
             {good.substr(0, 200), "it is cut short"},
             {output_of(command("--csv")), "it is not a JSON object"},
             {R"({"name":"other"})", "it has no 'version' and 'ports'"},
             {good + good, "it goes on after its first JSON value"},
             {R"({"a":)" + std::string(1'000'000, '['), "it is nested over 1000 deep"},
             {changed(R"("version":1)", R"("version":2)"), "it has version 2"},
             {changed(R"("value":0)", R"("value":1.8e19)"),
              "the 'value' of port_xmit_data is not an exact whole number"},
             {output_of(command("stat --json -o - -- true")), "it holds the totals of a job"},
             {read_file(IBPMA_ROOT "/tests/stored/fabric-0.1.0.json"), "it has a fabric's ports"}}) {
        save(text);
        const Outcome outcome = since("check");
        EXPECT_EQ(std::tuple(outcome.status, outcome.out), std::tuple(2, "")) << cause;
        EXPECT_THAT(outcome.err, StartsWith("ibpma: --since " + file("before.json") + ": " + cause));
    }
    fs::resize_file(file("before.json"), (256U << 20) + 1);
    EXPECT_THAT(since("stat").err, HasSubstr("larger than 256 MiB"));
    EXPECT_THAT(ibpma("stat --since /no/such").err, HasSubstr("--since /no/such: No such file"));
}

/// The files that the manual gives, with their folders moved into the tree and stand-ins for Slurm's
/// programs.
class Recipe : public Check {
protected:
    Recipe() {
        fs::create_directory(file("bin"));
        fs::create_directory(file("ibpma"));
        for (const auto& [name, body] :
             std::map<std::string, std::string>{{"ibpma", "exec " + command("\"$@\"")},
                                                {"scontrol", R"(printf '%s\n' "$@")"},
                                                {"logger", "cat"}}) {
            write_file(file("bin/" + name), "#!/bin/sh\n" + body + "\n");
            fs::permissions(file("bin/" + name), fs::perms::owner_all);
        }
    }

    /// The indented block that follows the line that names the file.
    std::string text(const std::string& name) const {
        const std::string page = read_file(IBPMA_ROOT "/Documentation/health.rst");
        std::string block;
        for (const std::string& line :
             lines_of(page.substr(page.find("::\n", page.find("``" + name + "``")) + 3))) {
            if (!line.empty() && !line.starts_with("    "))
                break;
            block += line + "\n";
        }
        block = std::regex_replace(block, std::regex("8x400G"), "1x100G");
        block = std::regex_replace(block, std::regex("/usr/bin/"), file("bin/"));
        return std::regex_replace(block, std::regex("(/var/lib|/var/log/slurm|/var/lib/nagios|/run)/ibpma"),
                                  file("ibpma"));
    }

    Outcome slurm_runs(const std::string& name) const {
        write_file(file("script"), text(name));
        return run("env -i SLURM_JOB_ID=42 SLURMD_NODENAME=gpu1 /bin/sh " + file("script"));
    }

    void flap() const { tree.write(kCounters, {{"link_downed", 1}}); }
};

TEST_F(Recipe, NhcFailsOnlyOnAFault) {
    write_file(file("nhc"), "die() { echo \"$2\"; }\n" + text("/etc/nhc/scripts/ibpma.nhc") +
                                std::regex_replace(text("/etc/nhc/nhc.conf"), std::regex(R"(\* \|\|)"), ""));
    EXPECT_EQ(said(run("bash " + file("nhc"))), Said(0, ""));
    tree.write("mlx5_0/ports/1/counters/symbol_error", "junk");
    EXPECT_EQ(said(run("bash " + file("nhc"))), Said(0, ""));
    flap();
    EXPECT_EQ(said(run("bash " + file("nhc"))),
              Said(1, "ibpma: FAIL: mlx5_0/1 has errors, and 1 more of 1 port\n"));
}

TEST_F(Recipe, SlurmsPrologAndEpilogGiveAJobsTrafficAndNeverDrain) {
    EXPECT_EQ(said(slurm_runs("/etc/slurm/epilog.d/ibpma")), Said(0, ""));
    EXPECT_EQ(said(slurm_runs("/etc/slurm/prolog.d/ibpma")), Said(0, ""));
    tree.write(kCounters, {{"port_xmit_data", 250}});
    flap();
    const Outcome epilog = slurm_runs("/etc/slurm/epilog.d/ibpma");
    EXPECT_EQ(epilog.status, 0);
    EXPECT_THAT(epilog.out, StartsWith("FAIL: mlx5_0/1 has errors\n"));
    EXPECT_EQ(json::parse(read_file(file("ibpma-job-42.json")))["ports"][0]["tx_bytes"], 1000);
    EXPECT_FALSE(fs::exists(file("ibpma-42.json")));
}

TEST_F(Recipe, SlurmsHealthCheckDrainsWithTheReason) {
    EXPECT_EQ(said(slurm_runs("/etc/slurm/check-ibpma")), Said(0, ""));
    flap();
    EXPECT_EQ(said(slurm_runs("/etc/slurm/check-ibpma")),
              Said(0, "update\nNodeName=gpu1\nState=DRAIN\nReason=FAIL: mlx5_0/1 has errors\n"));
}

TEST_F(Recipe, NodeProblemDetectorGetsItsStatuses) {
    const json rule = json::parse(text("ibpma-monitor.json"))["rules"][0];
    std::string line = rule["path"];
    for (const json& word : rule["args"])
        line += " " + word.get<std::string>();
    EXPECT_EQ(run(line).status, 0);
    flap();
    EXPECT_EQ(run(line).status, 1);
}

TEST_F(Recipe, NagiosGetsItsStatusesAndPerformanceData) {
    const std::string setting = text("/etc/nagios/nrpe.d/ibpma.cfg");
    const std::string line = setting.substr(setting.find('=') + 1);
    run(line);
    EXPECT_EQ(said(run(line)), Said(0,
                                    "IBPMA OK: 1 of 1 port active, no new errors | checked=1;;;0 fail=0;;0;0 "
                                    "unknown=0;;;0 warn=0;0;;0\n"));
    tree.write(kCounters, {{"symbol_error", 1}});
    EXPECT_EQ(run(line).status, 1);
    tree.write("mlx5_0/ports/1/counters/symbol_error", "junk");
    EXPECT_EQ(run(line).status, 3);
    flap();
    const Outcome critical = run(line);
    EXPECT_EQ(critical.status, 2);
    EXPECT_THAT(critical.out, StartsWith("IBPMA CRITICAL: mlx5_0/1 has errors"));
}

} // namespace
} // namespace ibpma::test
