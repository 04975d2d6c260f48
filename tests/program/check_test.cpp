// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// check and --since on a host.
#include "check.hpp"

namespace ibpma::test {
namespace {

TEST_F(Check, EachVerdictHasItsStatusAndAFirstLineThatStandsAlone) {
    tree.write(kCounters, {{"symbol_error", 5000}});
    EXPECT_EQ(said(ibpma("check -i 10ms")), Said(0, "OK: 1 port active, no errors\n"));
    save();
    tree.write(kCounters, {{"port_rcv_errors", 2}});
    EXPECT_EQ(
        said(since("check")),
        Said(0, "WARN: mlx5_0/1 has errors: port_rcv_errors\nwarn  errors  mlx5_0/1  port_rcv_errors +2\n"));
    EXPECT_EQ(since("check --limit PortRcvErrors=1/1h").status, 1);
    tree.write(kCounters, {{"port_rcv_errors", 0}});
    EXPECT_EQ(said(since("check --expect 400G")),
              Said(1, "FAIL: mlx5_0/1 slow\nfail  slow  mlx5_0/1  100 Gb/s, where 400 Gb/s is expected\n"));
    tree.write("mlx5_0/ports/1/counters/link_downed", "junk");
    EXPECT_EQ(said(since("check")), Said(3,
                                         "UNKNOWN: mlx5_0/1 is blind: link_downed\nunknown  blind  mlx5_0/1  "
                                         "link_downed cannot be read; run: ibpma doctor mlx5_0/1\n"));
}

TEST_F(Check, JsonIsTheRecordWithFindingsAndServesAsAnEarlierReading) {
    save(output_of(command("check -i 10ms --json")));
    tree.write(kCounters, {{"link_downed", 1}});
    json report = json::parse(since("check --json").out);
    report["findings"][0].erase("message");
    EXPECT_EQ(std::tuple(report["verdict"], report["summary"], report["checked"], report["active"]),
              std::tuple("fail", "mlx5_0/1 has errors: link_downed", 1, 1));
    EXPECT_GT(report["covered_seconds"], 0);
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
    for (const auto& [arguments, cause] : std::map<std::string, std::string>{
             {"--expect fast", "is not [COUNTx]RATE"},
             {"--limit symbol_eror=1/1h -i 10ms", "no port has 'symbol_eror'"},
             {"--since x --state x", "give --since or --state, not both"},
             {"--expect 4xNDR", "write 4x400G for 4 ports, or 400G for every port on 4 lanes"},
             {"--nodes a", "--nodes needs --fabric"},
             {"--accept all", "--accept needs --state"},
             {"--jsn", "--jsn"}}) {
        const Outcome outcome = ibpma("check " + arguments);
        EXPECT_EQ(std::tuple(outcome.status, outcome.out), std::tuple(2, "")) << arguments;
        EXPECT_THAT(outcome.err, HasSubstr(cause));
        EXPECT_EQ(ibpma("check --nagios " + arguments).status, 3) << arguments;
    }
}

TEST_F(Check, WithAnEarlierReadingItDoesNotSleep) {
    save();
    with_state();
    for (const std::string& flag : {"--since " + file("before.json"), "--state " + file("state")})
        EXPECT_EQ(output_of("strace -f -qq -e trace=nanosleep,clock_nanosleep -e signal=none " +
                            command("check " + flag) + " 2>&1 >/dev/null"),
                  "");
}

TEST_F(Check, AMistypedFlagIsNamedAndItsValueNeverIs) {
    for (const char* typed : {"--mkey=0xfeed", "--mkey 0xfeed", "--m_key0xfeed", "-m_key 0xfeed",
                              "m_key=0xfeed", "-Y 0xfeedfeed", "-k0xfeed"}) {
        for (const char* name : {"check --fabric", "query 1", "watch"}) {
            const Outcome outcome = run(std::string(IBPMA_PROGRAM " ") + name + " " + typed);
            EXPECT_EQ(outcome.status, 2) << name << typed;
            EXPECT_THAT(outcome.err, Not(HasSubstr("feed")));
        }
    }
}

TEST_F(Check, APatternNamesTheRailsAndTheCountIsOfThemAlone) {
    for (const char* device : {"mlx5_1", "mlx5_2", "mlx5_10"})
        tree.add_stock_port(device);
    tree.write("mlx5_2/ports/1/state", "1: DOWN");
    EXPECT_EQ(said(with_state("'mlx5_[0-1,10]' --expect 3x100G")),
              Said(0, "OK: 3 ports active, no errors\n"));
    EXPECT_THAT(with_state("'mlx5_[0-1]' --expect 3x100G").out,
                StartsWith("FAIL: 2 ports of the 3 expected at 100 Gb/s\n"));
    fs::remove_all(tree.path("mlx5_10"));
    for (const char* names : {"'mlx5_[0-1,10]'", "mlx5_0,MLX5_10:1"})
        EXPECT_EQ(said(with_state(names)),
                  Said(1, "FAIL: mlx5_10 missing\nfail  missing  mlx5_10  the device has gone\n"));
    EXPECT_EQ(with_state("'mlx5_[0-1]'").status, 0);
}

TEST_F(Check, AVirtualFunctionComesAndGoesUnlessItIsAllThatTheHostHas) {
    plug("mlx5_0", "0000:18:00.0");
    plug("mlx5_8", "0000:18:00.2");
    fs::create_symlink("../0000:18:00.0", file("0000:18:00.2/physfn"));
    EXPECT_EQ(said(with_state()), Said(0, "OK: 1 port active, no errors\n"));
    EXPECT_EQ(with_state("--expect 2x100G").status, 1);
    EXPECT_EQ(with_state("--expect 1x100G --exclude mlx5_0").status, 1);
    fs::remove_all(tree.path("mlx5_8"));
    EXPECT_EQ(said(with_state()), Said(0, "OK: 1 port active, no errors\n"));
    plug("mlx5_8", "0000:18:00.2");
    fs::remove_all(tree.path("mlx5_0"));
    EXPECT_EQ(said(ibpma("check -i 10ms --expect 1x100G")), Said(0, "OK: 1 port active, no errors\n"));
}

TEST_F(Check, NamesThatShiftAtARestartHideNoLostRailAndBlameNoOther) {
    for (const std::string number : {"0", "1", "2"}) {
        plug("mlx5_" + number, "0000:1" + number + ":00.0");
        tree.write("mlx5_" + number + "/ports/1/gids/0", "fe80:0000:0000:0000:0002:c903:0000:000" + number);
    }
    json before = json::parse(output_of(command("--json 'mlx5_[01]'")));
    before["boot_id"] = "earlier";
    save(before.dump());
    const auto check = [&] { return said(since("check -i 10ms 'mlx5_[01]' --expect 2x100G")); };
    fs::rename(tree.path("mlx5_1"), tree.path("mlx5_3"));
    fs::rename(tree.path("mlx5_2"), tree.path("mlx5_1"));
    EXPECT_EQ(check(), Said(0, "OK: 2 ports active, no errors\n"));
    fs::remove_all(tree.path("mlx5_3"));
    EXPECT_EQ(
        check(),
        Said(1, "FAIL: mlx5_1 missing\nfail  missing  mlx5_1  the device has gone from 0000:11:00.0\n"));
}

TEST_F(Check, NeitherALimitNorANameKeepsALostDeviceOutOfTheVerdict) {
    tree.add_stock_port("mlx5_1");
    tree.write("mlx5_1/ports/1/hw_counters", {{"vendor_x", 0}});
    EXPECT_EQ(with_state("--limit vendor_x=1/h").status, 0);
    EXPECT_EQ(with_state("mlx5_0 --accept all").status, 0);
    fs::remove_all(tree.path("mlx5_1"));
    EXPECT_EQ(with_state("--limit vendor_x=1/h").status, 1);
    EXPECT_THAT(ibpma("metrics mlx5_0 mlx5_1").out,
                HasSubstr(R"(ibpma_finding{kind="missing",severity="fail",port="mlx5_1")"));
}

TEST_F(Check, ABondThatLosesAMemberFailsWhicheverInterfaceThePortNames) {
    tree.write("mlx5_0/ports/1/link_layer", "Ethernet");
    tree.write("../net/bond0/bonding/slaves", "eth0 eth1");
    tree.write("../net/bond0/speed", "200000");
    for (const std::string member : {"eth0", "eth1"}) {
        tree.write("../net/" + member, {{"carrier_down_count", 0}, {"speed", 100000}});
        fs::create_symlink("../bond0", tree.path("../net/" + member + "/master"));
    }
    for (const char* named : {"bond0", "eth0"}) {
        tree.write("mlx5_0/ports/1/gid_attrs/ndevs/0", named);
        for (const char* member : {"../net/eth0", "../net/eth1"})
            tree.write(member, {{"carrier", 1}});
        fs::remove(file("state"));
        EXPECT_EQ(said(with_state()), Said(0, "OK: 1 port active, no errors\n"));
        tree.write("../net/eth1", {{"carrier", 0}});
        EXPECT_EQ(
            said(with_state()),
            Said(1,
                 "FAIL: mlx5_0/1 down\nfail  down  mlx5_0/1  its bond has no link on eth1, which was up\n"));
    }
}

TEST_F(Check, EachMemberOfABondIsComparedWithItself) {
    tree.write("mlx5_0/ports/1/link_layer", "Ethernet");
    tree.write("mlx5_0/ports/1/gid_attrs/ndevs/0", "bond0");
    tree.write("../net/bond0/bonding/slaves", "eth0 eth1");
    const auto count = [&](const std::string& member, std::uint64_t errors) {
        tree.write("../net/" + member, {{"carrier", 1}, {"carrier_down_count", 0}});
        tree.write("../net/" + member + "/statistics", {{"rx_crc_errors", errors}});
    };
    count("eth0", 9000);
    count("eth1", 0);
    EXPECT_EQ(with_state().status, 0);
    count("eth0", 0);
    count("eth1", 2000);
    EXPECT_THAT(with_state().out, HasSubstr("eth_crc_errors +2000 or more"));
}

TEST_F(Check, ADeviceWithNoPmaAndNoNetdevIsJudgedByItsCountersOfLoss) {
    fs::remove_all(tree.path(kCounters));
    EXPECT_THAT(with_state().out, StartsWith("UNKNOWN: mlx5_0/1 cannot be judged\n"));
    tree.write("mlx5_0/ports/1/link_layer", "Unknown");
    tree.write("mlx5_0/ports/1/hw_counters", {{"rx_bytes", 0}, {"rx_drops", 4}, {"lifespan", 10}});
    EXPECT_EQ(said(with_state()), Said(0, "OK: 1 port active, no errors\n"));
    tree.write("mlx5_0/ports/1/hw_counters", {{"rx_drops", 5}});
    EXPECT_THAT(with_state().out, StartsWith("WARN: mlx5_0/1 has errors: rx_drops\n"));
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
        return since("check -i 10ms");
    };
    json restarted = before;
    restarted["boot_id"] = "another";
    const Outcome outcome = judged(restarted);
    EXPECT_EQ(said(outcome), Said(0,
                                  "WARN: mlx5_0/1 has errors: link_downed\nwarn  errors  mlx5_0/1  "
                                  "link_downed +1 as the link came up\n"));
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
    const Outcome outcome = run("ulimit -d 20000; " + command("stat --since " + file("before.json")));
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("it has no 'version' and 'ports'"));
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
        EXPECT_THAT(since("check -i 10ms --expect 400G").out,
                    testing::AllOf(StartsWith("FAIL: mlx5_0/1 slow, and 1 more"), HasSubstr(cause)));
        const Outcome outcome = since("stat");
        EXPECT_EQ(std::tuple(outcome.status, outcome.out), std::tuple(2, "")) << cause;
        EXPECT_THAT(outcome.err, StartsWith("ibpma: --since " + file("before.json") + ": " + cause));
    }
    fs::resize_file(file("before.json"), (256U << 20) + 1);
    EXPECT_THAT(since("stat").err, HasSubstr("larger than 256 MiB"));
    EXPECT_THAT(ibpma("stat --since /no/such").err, HasSubstr("--since /no/such: No such file"));
}

} // namespace
} // namespace ibpma::test
