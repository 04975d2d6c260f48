// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Subnets that want directed routes, or that keep counters from this host.
#include "fabric/on_fabric.hpp"

namespace ibpma::test {
namespace {

using Subnet = OnFabric;

TEST_F(Subnet, DirectedRoutesGiveTheSameAnswers) {
    fabric.run("ibnetdiscover --cache topo");
    const auto answer = [&](const std::string& command) {
        json found = ports(command + " --counters symbol_error");
        for (json& port : found)
            port.erase("reading"); // It holds the time.
        return found;
    };
    for (const std::string command :
         {"fabric", "fabric --load-cache topo", "query 4", "query 1013", "query 1000", "--source mad --peer"})
        EXPECT_EQ(answer(command + " --directed"), answer(command)) << command;
}

TEST_F(Subnet, DirectedRoutesFindTwoLiveCablesThatWereSwapped) {
    fabric.run("ibnetdiscover --cache topo");
    fabric.console(
        "Unlink \"leaf2\"[1]\nUnlink \"leaf2\"[2]\nLink \"leaf2\"[1] \"host9\"[1]\nLink \"leaf2\"[2] "
        "\"host8\"[1]");
    output_of(fabric.script("configure"));
    EXPECT_THAT(fabric.ibpma("fabric --load-cache topo --directed").err,
                HasSubstr("leaf2/1: its cable leads to host9 mlx5_0/1;"));
}

TEST_F(Subnet, SilentPmasBehindAWorkingDiscoveryPointToThePartition) {
    fabric.run("ibnetdiscover --cache topo");
    constexpr unsigned class_port_info = 1;
    const std::string advice =
        "the likely cause is that this port is not a full member of the management partition";
    fabric.silence("host1", class_port_info);
    EXPECT_THAT(fabric.ibpma("query 1001").out, HasSubstr(advice));
    EXPECT_THAT(fabric.ibpma("fabric").err, Not(HasSubstr(advice)));
    for (int host = 2; host < 16; ++host)
        fabric.silence("host" + std::to_string(host), class_port_info);
    for (const char* command : {"fabric", "fabric --load-cache topo"})
        EXPECT_THAT(
            lines_of(fabric.ibpma(command).err).back(),
            HasSubstr("partition: 15 of 22 nodes answer subnet management and give no counters; " + advice));

    fabric.silence("leaf0");
    EXPECT_THAT(fabric.ibpma("fabric --load-cache topo").err, Not(HasSubstr(advice)));
}

TEST_F(Subnet, AKeyIsAskedForAndNeverShown) {
    // Without a terminal, the prompt reads standard input.
    const auto typing = [&](const std::string& key) {
        write_file(fabric.folder() / "typed", key + "\n");
        return fabric.run("setsid -w " IBPMA_PROGRAM " query 1 1 --json -y 0xa5k <" +
                          (fabric.folder() / "typed").string());
    };
    const Outcome good = typing("0x5ec4e7");
    const Outcome bad = typing("0x5ec4e7x");
    EXPECT_EQ(std::pair(good.status, bad.status), std::pair(0, 2));
    EXPECT_THAT(good.out + good.err + bad.out + bad.err,
                Not(testing::AnyOf(HasSubstr("5ec4e7"), HasSubstr("a5k"))));
}

} // namespace
} // namespace ibpma::test
