// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// How `doctor --verify` judges one path against counters/.
#include "health/verify.hpp"

#include <gmock/gmock.h>

#include "output/verification.hpp"

namespace ibpma::test {
namespace {

/// A counter's value by counters/ and by another path, in each of the two rounds.
struct TwoRounds {
    std::string counter;
    std::array<std::uint64_t, 2> stock;
    std::array<std::uint64_t, 2> other;
    Source source = Source::module_sysfs;
    bool lossy = false;
    bool mlx5 = false;
};

/// One path's view of the script.
class ScriptedPort final : public RecordReader {
public:
    ScriptedPort(const TwoRounds& script, const size_t& round, bool stock)
        : script_(script), round_(round), stock_(stock) {}

    Record read(const ReadOptions& /*options*/) override {
        PortRecord port{{.node = Node{.name = "mlx5_0", .adapter = Adapter()}, .number = 1}};
        const std::uint64_t number = (stock_ ? script_.stock : script_.other)[round_];
        port.block(stock_ ? Source::counters : script_.source).values = {
            {CounterId(script_.counter), number, stock_ && number == 65535, false, !stock_ && script_.lossy}};
        if (stock_)
            port.blocks[0].values.push_back({CounterId("unicast_rcv_packets")});
        return {.ports = {port}};
    }

private:
    const TwoRounds& script_;
    const size_t& round_;
    bool stock_;
};

Verification verified(const TwoRounds& script) {
    size_t round = 0;
    ScriptedPort stock(script, round, true);
    ScriptedPort other(script, round, false);
    const auto sleep = [&](Clock::duration time) { round += time >= std::chrono::seconds(1) ? 1 : 0; };
    return verify({stock, other, nullptr, &other, sleep}, [&](const PortRecord&) {
        return HostSetup{.driver_folder = script.mlx5 ? "/sys/bus/pci/drivers/mlx5_core" : ""};
    });
}

TEST(Verify, JudgesValuesAndThenGrowth) {
    const std::vector<std::pair<TwoRounds, Agreement>> cases{
        {{"symbol_error", {5, 9}, {5, 9}}, Agreement::equal},
        {{"symbol_error", {5, 9}, {105, 109}}, Agreement::grows_alike},
        {{"symbol_error", {5, 5}, {105, 105}}, Agreement::ahead},
        {{"symbol_error", {65535, 65535}, {70000, 80000}}, Agreement::beyond},
        {{"symbol_error", {9, 2}, {9, 11}}, Agreement::disturbed},
        {{"symbol_error", {30000, 31000}, {30000, 71000}}, Agreement::disturbed},
        {{"symbol_error", {5, 9}, {0, 0}}, Agreement::differs},
        {{"symbol_error", {5, 9}, {105, 106}}, Agreement::differs},
        {{"symbol_error", {5, 9}, {105, 200}}, Agreement::differs},
        {{"symbol_error", {65535, 65535}, {80000, 70000}}, Agreement::differs},
        {{"port_rcv_data", {5, 9}, {105, 109}}, Agreement::differs},
        {{"port_rcv_data", {5, 9}, {105, 109}, Source::module_sysfs, true}, Agreement::grows_alike},
        {{"port_rcv_data", {5, 9}, {105, 200}, Source::mad}, Agreement::differs},
        {{"port_rcv_data", {5, 9}, {105, 200}, Source::mad, false, true}, Agreement::whole_port},
    };
    for (const auto& [script, expected] : cases) {
        const Verification found = verified(script);
        EXPECT_EQ(found.ports.at(0).counters.at(0).worst(), expected)
            << script.counter << testing::PrintToString(script.stock) << testing::PrintToString(script.other);
        EXPECT_EQ(found.disagreements(), expected == Agreement::differs ? 1U : 0U);
    }
}

TEST(Verify, TheReportShowsADisagreement) {
    EXPECT_EQ(cli::verification_text(verified({"symbol_error", {5, 9}, {0, 0}})),
              "A sysfs tree\n"
              "The module is not loaded\n"
              "\n"
              "mlx5_0/1: \n"
              "Wait and errors come from the port's PMA, through the module\n"
              "COUNTER       COUNTERS/  NETLINK  HW_COUNTERS  MAD  RESULT\n"
              "symbol_error          9        -            0    -  DIFFERS\n"
              "0 by every path: unicast_rcv_packets\n"
              "\n"
              "1 counter compared, 1 disagreement\n");
}

} // namespace
} // namespace ibpma::test
