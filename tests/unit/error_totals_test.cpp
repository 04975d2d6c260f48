// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The fabric exporter's total of errors.
#include "output/error_totals.hpp"

#include <gtest/gtest.h>

namespace ibpma::test {
namespace {

class ErrorTotal : public testing::Test {
protected:
    ErrorTotal() { port.node = Node{.guid = 7}; }

    std::optional<std::uint64_t> after(std::uint64_t symbols, std::uint64_t downs, std::uint64_t epoch = 1) {
        port.blocks = {{Source::mad,
                        {},
                        epoch,
                        {{CounterId("symbol_error"), symbols},
                         {CounterId("link_downed"), downs},
                         {CounterId("port_xmit_wait"), ++wait}},
                        unread}};
        return totals.advance({.moment = moment, .ports = {port}}).at(0);
    }

    cli::ErrorTotals totals;
    Moment moment;
    PortRecord port;
    std::vector<CounterId> unread;
    std::uint64_t wait = 0;
};

TEST_F(ErrorTotal, StartsAtZeroAndRisesOnlyByNewErrors) {
    EXPECT_EQ(after(300, 0), 0U);
    EXPECT_EQ(after(310, 2), 12U);
    EXPECT_EQ(after(310, 0), 12U) << "one counter was reset";
    EXPECT_EQ(after(4, 1), 17U) << "the other was reset, and has counted since";
    EXPECT_EQ(after(90'000, 1, 2), 17U) << "other firmware has wider counters";
    EXPECT_EQ(after(90'001, 1, 2), 18U);
}

TEST_F(ErrorTotal, IsAbsentWhileACounterIsUnreadAndThenCatchesUp) {
    EXPECT_EQ(after(5, 0), 0U);
    unread = {CounterId("port_rcv_errors")};
    EXPECT_EQ(after(6, 0), std::nullopt);
    unread.clear();
    port.blocks.clear();
    EXPECT_EQ(totals.advance({.moment = moment, .ports = {port}}).at(0), std::nullopt);
    EXPECT_EQ(after(8, 0), 3U);
}

TEST_F(ErrorTotal, APortThatHasLeftIsRememberedForADay) {
    after(5, 0);
    moment.monotonic += std::chrono::hours(23);
    totals.advance({.moment = moment});
    EXPECT_EQ(after(6, 1), 2U);
    moment.monotonic += std::chrono::hours(24);
    EXPECT_EQ(after(9, 1), 0U);
}

TEST_F(ErrorTotal, EachPortHasItsOwnInWhateverOrderTheyCome) {
    for (const unsigned number : {9U, 3U, 5U}) {
        port.number = number;
        EXPECT_EQ(after(number, 0), 0U);
    }
    for (const unsigned number : {3U, 9U, 5U}) {
        port.number = number;
        EXPECT_EQ(after(10, 0), 10U - number);
    }
}

} // namespace
} // namespace ibpma::test
