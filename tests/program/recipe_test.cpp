// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The recipes of the manual.
#include "check.hpp"

namespace ibpma::test {
namespace {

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
                                                {"sinfo", "cat " + file("reason")},
                                                {"logger", R"(echo "logger $*"; cat)"}}) {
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

    Outcome slurm_runs(const std::string& name, const char* flag = "--expect") const {
        write_file(file("script"), std::regex_replace(text(name), std::regex("--expect"), flag));
        return run("env -i SLURM_JOB_ID=42 SLURMD_NODENAME=gpu1 /bin/sh " + file("script"));
    }
};

TEST_F(Recipe, NhcFailsOnlyOnAFaultAndTellsOfAllElse) {
    const auto nhc = [&](const std::string& more = "") {
        write_file(file("nhc"), "die() { echo \"die $2\"; }; syslog() { echo \"syslog $1\"; }\n" +
                                    text("/etc/nhc/scripts/ibpma.nhc") + "set -f; set -- " +
                                    lines_of(text("/etc/nhc/nhc.conf")).at(1).substr(9) + more + "; \"$@\"");
        return said(run("bash " + file("nhc")));
    };
    EXPECT_EQ(nhc(), Said(0, ""));
    EXPECT_EQ(nhc(" --limt 1"),
              Said(0,
                   "logger -s -t ibpma -p daemon.crit\nthe check did not run: ibpma: there "
                   "is no flag --limt; did you mean --limit? (see 'ibpma check --help')\n"));
    tree.write(kCounters, {{"symbol_error", 1}});
    EXPECT_THAT(nhc(), testing::Pair(0, StartsWith("syslog ibpma: WARN: mlx5_0/1 has errors")));
    tree.write("mlx5_0/ports/1/counters/symbol_error", "junk");
    EXPECT_THAT(nhc(), testing::Pair(0, StartsWith("syslog ibpma: UNKNOWN: mlx5_0/1 is blind")));
    flap();
    EXPECT_EQ(nhc(), Said(1, "die ibpma: FAIL: mlx5_0/1 has errors: link_downed, and 1 more\n"));
}

TEST_F(Recipe, SlurmsPrologAndEpilogGiveAJobsTrafficAndNeverDrain) {
    EXPECT_EQ(said(slurm_runs("/etc/slurm/epilog.d/ibpma")), Said(0, ""));
    EXPECT_EQ(said(slurm_runs("/etc/slurm/prolog.d/ibpma")), Said(0, ""));
    tree.write(kCounters, {{"port_xmit_data", 250}});
    flap();
    const Outcome epilog = slurm_runs("/etc/slurm/epilog.d/ibpma");
    EXPECT_EQ(epilog.status, 0);
    EXPECT_THAT(epilog.out, StartsWith("logger -t ibpma-job-42\nFAIL: mlx5_0/1 has errors: link_downed\n"));
    EXPECT_EQ(json::parse(read_file(file("ibpma-job-42.json")))["ports"][0]["tx_bytes"], 1000);
    EXPECT_FALSE(fs::exists(file("ibpma-42.json")));
}

TEST_F(Recipe, SlurmsHealthCheckDrainsAndResumesButOnlyForItsOwnReason) {
    const auto with_reason = [&](const std::string& reason, const char* flag = "--expect") {
        write_file(file("reason"), reason);
        return said(slurm_runs("/etc/slurm/check-ibpma", flag));
    };
    EXPECT_EQ(with_reason("none\n"), Said(0, ""));
    EXPECT_EQ(with_reason("GPU 3 awaits a replacement\n"), Said(0, ""));
    EXPECT_EQ(with_reason("ibpma: FAIL: earlier\nibpma: FAIL: earlier\n"),
              Said(0, "update\nNodeName=gpu1\nState=RESUME\n"));
    EXPECT_THAT(with_reason("ibpma: FAIL: earlier\n", "--expct").second,
                testing::AllOf(StartsWith("logger -t ibpma -p daemon.crit\nthe check did not run"),
                               Not(HasSubstr("State="))));
    tree.write("mlx5_0/ports/1/counters/symbol_error", "junk");
    EXPECT_THAT(
        with_reason("ibpma: FAIL: earlier\n").second,
        testing::AllOf(StartsWith("logger -t ibpma -p daemon.warning\nUNKNOWN"), Not(HasSubstr("State="))));
    tree.write(kCounters, {{"symbol_error", 0}});
    flap();
    EXPECT_THAT(
        with_reason("none\nnone\n").second,
        testing::EndsWith(
            "update\nNodeName=gpu1\nState=DRAIN\nReason=ibpma: FAIL: mlx5_0/1 has errors: link_downed\n"));
    for (const char* reason : {"GPU 3 awaits a replacement\n", ""})
        EXPECT_THAT(with_reason(reason).second, Not(HasSubstr("State=")));
}

TEST_F(Recipe, NodeProblemDetectorGetsAConditionForAFaultAndAnEventForAWarning) {
    const auto statuses = [&] {
        std::vector<int> found;
        const json monitor = json::parse(text("ibpma-monitor.json"));
        for (const json& rule : monitor["rules"]) {
            std::string line = rule["path"];
            for (const json& word : rule["args"])
                line += " '" + word.get<std::string>() + "'";
            found.push_back(run(line).status);
        }
        return found;
    };
    EXPECT_THAT(statuses(), ElementsAre(0, 0));
    tree.write(kCounters, {{"symbol_error", 1}});
    EXPECT_THAT(statuses(), ElementsAre(0, 1));
    flap();
    EXPECT_THAT(statuses(), ElementsAre(1, 2));
}

TEST_F(Recipe, NagiosGetsItsStatusesAndPerformanceData) {
    const std::string setting = text("/etc/nagios/nrpe.d/ibpma.cfg");
    const std::string line = setting.substr(setting.find('=') + 1);
    run(line);
    EXPECT_EQ(said(run(line)), Said(0,
                                    "IBPMA OK: 1 port active, no errors | checked=1;;;0 fail=0;;0;0 "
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
