// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Subnet management on a fabric that drops bursts of it.
#include <infiniband/umad_sm.h>

#include "fake_fabric.hpp"
#include "mad/link_state.hpp"

namespace ibpma::test {
namespace {

class SubnetPace : public FakeFabric {
protected:
    /// A request takes 200 us, and is dropped if so many are already at its node, or on their way to any.
    void drop_beyond(size_t at_a_node, size_t in_all) {
        network = [=, this](const Sent& request) {
            std::erase_if(busy_, [&](const auto& each) { return each.second <= elapsed(); });
            if (busy_.size() >= in_all || busy_.count(request.to.lid) >= at_a_node || !survives(request)) {
                ++drops;
                return;
            }
            busy_.emplace(request.to.lid, elapsed() + 200us);
            deliver(reply_to(request.packet), 200us);
        };
    }

    /// Asks each of the nodes for as many ports, and gives the number of answers.
    size_t ask_all(std::uint8_t node_count, unsigned ports, bool directed = false) {
        mad::Exchange exchange = open({.pace = pace});
        drops = most_in_flight = 0;
        size_t answers = 0;
        for (std::uint8_t node = 1; node <= node_count; ++node)
            for (unsigned port = 0; port < ports; ++port)
                mad::ask(exchange,
                         mad::subnet_get(
                             directed ? mad::SubnetRoute(mad::DirectedPath{1, node}) : std::uint16_t{node},
                             UMAD_SM_ATTR_PORT_INFO, port),
                         [&](const mad::SubnetData&) { ++answers; });
        exchange.run();
        return answers;
    }

    std::shared_ptr<mad::SubnetPace> pace = std::make_shared<mad::SubnetPace>();
    std::function<bool(const Sent&)> survives = [](const Sent&) { return true; };
    size_t drops = 0;

private:
    std::multimap<std::uint16_t, Clock::duration> busy_;
};

TEST_F(SubnetPace, EachDirectedRouteHasAQueueOfItsOwn) {
    drop_beyond(99, 99);
    EXPECT_EQ(ask_all(1, 40, true), 40U);
    EXPECT_EQ(most_in_flight, 2U);
    EXPECT_EQ(ask_all(20, 40, true), 800U);
    EXPECT_EQ(most_in_flight, 8U);
}

TEST_F(SubnetPace, ANodeThatDropsBurstsGetsOneAtATimeFromThenOn) {
    drop_beyond(1, 99);
    EXPECT_EQ(ask_all(3, 40), 120U);
    EXPECT_EQ(std::pair(drops, pace->window()), std::pair(size_t{3}, 4U));
    EXPECT_EQ(ask_all(3, 40), 120U);
    EXPECT_EQ(std::pair(drops, most_in_flight), std::pair(size_t{0}, size_t{3}));
}

TEST_F(SubnetPace, ASwitchOnTheWayThatDropsBurstsCostsNoAnswer) {
    drop_beyond(99, 2);
    // This lasts longer than a timeout, so retries come in the middle of other requests.
    EXPECT_EQ(ask_all(200, 150), 30'000U);
    EXPECT_EQ(std::pair(drops, pace->window()), std::pair(size_t{19}, 2U));
    pass(59min);
    EXPECT_EQ(ask_all(20, 40), 800U);
    EXPECT_EQ(std::pair(drops, most_in_flight), std::pair(size_t{0}, size_t{2}));
    pass(1min);
    drop_beyond(99, 99);
    EXPECT_EQ(ask_all(20, 40), 800U);
    EXPECT_EQ(most_in_flight, 8U);
}

TEST_F(SubnetPace, DeadNodesDoNotNarrowTheWindowAndCostTwoTimeouts) {
    drop_beyond(99, 99);
    survives = [](const Sent& request) { return request.to.lid > 3; };
    EXPECT_EQ(ask_all(20, 40), 680U);
    EXPECT_EQ(std::pair(pace->window(), elapsed() / 10ms), std::pair(8U, 400L));
}

TEST_F(SubnetPace, OneBadCableNarrowsItOnce) {
    drop_beyond(99, 99);
    survives = [&](const Sent&) { return sent.size() % 3 != 0; };
    for (int sweep = 0; sweep < 3; ++sweep)
        EXPECT_EQ(ask_all(1, 40), 40U);
    EXPECT_EQ(pace->window(), 4U);
}

TEST_F(SubnetPace, WhatABadCableHasLostDoesNotFillANarrowWindow) {
    for (const unsigned agent : {1, 2})
        pace->note_drop(agent, Clock::time_point(1h), Clock::time_point(1h));
    drop_beyond(99, 99);
    survives = [](const Sent&) { return false; };
    EXPECT_EQ(ask_all(4, 2), 0U);
    EXPECT_EQ(elapsed() / 100ms, 23) << "8 are outstanding after three twentieths of a timeout";
    const Clock::duration before = elapsed();
    EXPECT_EQ(ask_all(9, 1), 0U);
    EXPECT_EQ((elapsed() - before) / 100ms, 40) << "and never 9";
}

TEST_F(SubnetPace, AnAnswerThatIsOnlyLateOrComesAfterBusyIsNoDrop) {
    network = [&](const Sent& request) { deliver(reply_to(request.packet), 900ms); };
    EXPECT_EQ(ask_all(1, 1), 1U);
    sent.clear();
    network = [&](const Sent& request) { deliver(reply_to(request.packet, sent.size() == 1 ? 1 : 0)); };
    EXPECT_EQ(ask_all(1, 1), 1U);
    EXPECT_EQ(pace->window(), 8U);
}

TEST_F(SubnetPace, AnAttributeThatANodeIgnoresIsNotAskedOfEachPort) {
    mad::Exchange exchange = open();
    for (unsigned port = 1; port <= 36; ++port)
        mad::ask_for_fdr10(exchange, std::uint16_t{1}, port, [](bool) { ADD_FAILURE(); });
    exchange.run();
    EXPECT_EQ(std::pair(sent.size(), elapsed() / 10ms), std::pair(size_t{2} * 3, 200L));
}

TEST_F(SubnetPace, ANodeIsGivenUpOnlyAfterASecondRoundOfSilence) {
    drop_beyond(99, 99);
    survives = [](const Sent& request) { return request.packet.get(mad::kModifier) % 10 > 1; };
    EXPECT_EQ(ask_all(1, 40), 32U);
    pace->note_drop(1, Clock::time_point(1h), Clock::time_point(1h));
    survives = [](const Sent& request) { return request.packet.get(mad::kModifier) % 10 != 0; };
    EXPECT_EQ(ask_all(1, 40), 36U);
    survives = [](const Sent& request) { return request.packet.get(mad::kModifier) < 5; };
    EXPECT_EQ(ask_all(1, 40), 5U);
    EXPECT_EQ(drops, 2U * 2 * 3) << "two rounds of two requests";
}

} // namespace
} // namespace ibpma::test
