// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The main job, on an mlx5 that has everything turned on.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include <ibpma/ibpma.hpp>

#include "support/process.hpp"
#include "vm/hw_counters.hpp"

namespace ibpma::test {
namespace {

class EveryWay : public testing::TestWithParam<std::uint64_t> {};

TEST_P(EveryWay, GivesTheSame64BitValuesWithAQpBoundAndOptionalCountersOn) {
    const Module module;
    const SimDevice device("sim0", "mlx5_core", {{"optional_types", GetParam()}, {"qp_count", 1000}});
    output_of(
        "rdma statistic set link sim0/1 optional-counters cc_rx_ce_pkts,rdma_tx_packets,rdma_tx_bytes,"
        "rdma_rx_packets,rdma_rx_bytes && rdma statistic qp bind link sim0/1 lqpn 16777217");
    Counts expected;
    for (const std::string& name : kTraffic + kUnicast + kMulticast + kErrors + kWait)
        expected.emplace(name, kWords + expected.size());
    device.port().advance(expected);

    const auto by_rdma = nlohmann::json::parse(output_of("rdma -j statistic show link sim0/1")).at(0);
    EXPECT_EQ(by_rdma.at("cc_rx_ce_pkts"), 1001);
    std::string cat = "cd " + device.port().sysfs().string() + "/hw_counters; cat";
    std::string lines;
    const Port read = Reader({.timeout = std::chrono::seconds(60)}).snapshot().ports().at(0);
    for (const auto& [name, value] : expected) {
        EXPECT_EQ(by_rdma.at(name), value) << name;
        EXPECT_EQ(read.counter(name), (Counter{name, value, Source::module_netlink}));
        cat += " " + name;
        lines += std::to_string(value) + "\n";
    }
    EXPECT_EQ(output_of(cat), lines);
    for (const Counter& counter : read.counters())
        EXPECT_THAT(counter.name, testing::Not(testing::AnyOf(testing::StartsWith("pma_"), "unused")));
}

INSTANTIATE_TEST_SUITE_P(OptionalTypes, EveryWay, testing::Values(5, 7));

} // namespace
} // namespace ibpma::test
