// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The MAD source through the kernel's ib_umad.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/process.hpp"
#include "vm/hw_counters.hpp"

namespace ibpma::test {
namespace {

nlohmann::json by_mad(const std::string& arguments) {
    return nlohmann::json::parse(run(IBPMA_PROGRAM " --json " + arguments).out)["ports"].at(0);
}

TEST(Mad, ReadsWideErrorsAndLanesAndNeverSendsASet) {
    const SimDevice device("sim0", "full", {{"ports", 2}});
    const SimPort port = device.port(2);
    const Counts counts{{"port_rcv_data", kWords},      {"symbol_error", 1ULL << 40},
                        {"port_xmit_wait", 1ULL << 41}, {"QP1_dropped", 4},
                        {"vl1_xmit_wait", 5},           {"sl15_rcv_data", 6}};
    port.advance(counts);
    for (const std::string& command :
         {std::string("sim0/2 --source mad --lanes"),
          "query " + std::to_string(port.lid()) + " 2 -C sim0 -P 2 --lanes --timeout 300ms"}) {
        const nlohmann::json counters = by_mad(command)["counters"];
        for (const auto& [name, value] : counts)
            EXPECT_EQ(
                counters.value(name, nlohmann::json()),
                (nlohmann::json{{"value", value}, {"source", "mad"}, {"saturated", false}, {"stale", false}}))
                << command << " " << name;
    }
    const nlohmann::json mixed = by_mad("sim0/2 --lanes")["counters"];
    EXPECT_EQ(std::tuple(mixed["port_rcv_data"]["source"], mixed["vl1_xmit_wait"]["source"]),
              std::tuple("counters", "mad"));
    EXPECT_EQ(port.sets(), 0U);
}

TEST(Mad, Mlx5sAnswerToEverythingMakesNoLanes) {
    const SimDevice device("sim0", "mlx5");
    device.port().advance({{"symbol_error", 9}});
    const nlohmann::json port = by_mad("--source mad --lanes");
    EXPECT_EQ(port["counters"]["symbol_error"]["value"], 9);
    EXPECT_FALSE(port["counters"].contains("vl0_xmit_wait"));
    EXPECT_EQ(port["unsupported"].size(), 5U);
}

TEST(Mad, ResetReportsAFirmwareThatIgnoresIt) {
    const SimDevice device("sim0", "extended");
    const SimPort port = device.port();
    port.advance({{"symbol_error", 9}, {"link_downed", 2}});
    const std::string reset =
        "reset " + std::to_string(port.lid()) + " 1 --counters symbol_error --timeout 300ms";
    port.fault("set=ignored");
    EXPECT_EQ(by_mad(reset)["cleared"], false);
    port.fault("set=none");
    EXPECT_EQ(by_mad(reset)["cleared"], true);
    EXPECT_EQ(output_of("cd " + port.sysfs().string() + "/counters; cat symbol_error link_downed"), "0\n2\n");
}

TEST(Mad, GoesToNoEthernetPortAndSaysWhatAUserLacks) {
    const SimDevice ethernet("roce0", "mlx5_roce");
    const SimDevice device("sim0", "extended");
    const std::uint64_t gets = ethernet.port().gets();
    EXPECT_EQ(by_mad("roce0 --source mad")["errors"][0]["message"], "only an InfiniBand port takes MADs");
    EXPECT_EQ(ethernet.port().gets(), gets);

    const Outcome denied = run("cp " IBPMA_PROGRAM " /run/ibpma && setpriv --reuid 65534 /run/ibpma query 1");
    EXPECT_EQ(denied.status, 1);
    EXPECT_THAT(denied.err,
                testing::HasSubstr("no permission to open /dev/infiniband/umad*; run as root, or"));
    EXPECT_THAT(run("rmmod ib_umad; " IBPMA_PROGRAM " query 1; modprobe ib_umad").err,
                testing::HasSubstr("ib_umad is not loaded; run 'modprobe ib_umad'"));
}

} // namespace
} // namespace ibpma::test
