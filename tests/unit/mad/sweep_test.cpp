// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Sweeping many nodes, where time and the number of MADs matter.
#include "fabric/sweeper.hpp"
#include "fake_fabric.hpp"
#include "model/interval.hpp"

namespace ibpma::test {
namespace {

/// Ten switches of 40 ports, each cabled to the next of its pair.
class Sweep : public FakeFabric {
protected:
    Sweep() {
        const mad::LinkState link{{.state = 4, .physical_state = 5, .width = {2, 3}, .speed = {4, 7}}};
        for (std::uint16_t lid = 1; lid <= 10; ++lid) {
            nodes[lid].guid = 0x100 + lid;
            nodes[lid].ports = 40;
            auto& node = topology.nodes.emplace_back();
            node.info = {nodes[lid].guid, nodes[lid].guid, true, 40};
            node.description = "switch" + std::to_string(lid);
            node.ports.push_back({0, node.info.guid, lid, link});
            for (unsigned port = 1; port <= 40; ++port)
                node.ports.push_back(
                    {port, node.info.guid, lid, link, fabric::Topology::End{(lid - 1U) ^ 1U, port}});
        }
    }

    fabric::Topology topology;
    mad::Exchange exchange = open();
};

TEST_F(Sweep, CostsTwoMadsAPortOneALinkAndTwoANode) {
    topology.from_cache = true;
    fabric::Sweeper sweeper(topology, {});
    for (const unsigned class_port_infos : {10U, 0U}) {
        sent.clear();
        const Record record = sweeper.sweep(exchange);
        EXPECT_THAT(errors_of(record), IsEmpty());
        EXPECT_EQ(std::ranges::count_if(record.ports, &Link::active, &PortRecord::link), 400);
        EXPECT_EQ(sent.size(), 2U * 400 + 200 + 10 + class_port_infos);
    }
    EXPECT_EQ(most_in_flight, 64U);
}

TEST_F(Sweep, ASwitchWith64BitErrorsTakesOneMadAPort) {
    for (auto& [lid, node] : nodes)
        node.mask2 = 2;
    nodes[2].set(0x1d, 3, IB_PC_EXT_ERR_SYM_F, 70'000);
    const Record record = fabric::Sweeper(topology, {}).sweep(exchange);
    EXPECT_EQ(std::tuple(sent.size(), record.ports[42].values().size(),
                         record.ports[42].find("symbol_error")->number),
              std::tuple(400U + 2 * 10, 21U, 70'000U));
}

TEST_F(Sweep, ANodeIsAskedWhoItIsAfterItsOwnCountersAndBeforeItsLinks) {
    topology.from_cache = true;
    network = [&](const Sent& request) { ask_node(request, request.to.lid == 10 ? 10ms : 10us); };
    fabric::Sweeper(topology, {}).sweep(exchange);
    // Each letter is a run of counters, identity or links.
    std::map<std::uint16_t, std::string> orders;
    std::uint16_t first_link_end = 0;
    for (const auto& [to, packet] : sent) {
        const char kind = packet.get(mad::kClass) == IB_PERFORMANCE_CLASS    ? 'c'
                          : packet.get(mad::kAttribute) == IB_ATTR_NODE_INFO ? 'i'
                                                                             : 'l';
        if (!orders[to.lid].ends_with(kind))
            orders[to.lid] += kind;
        first_link_end = kind == 'l' && orders[10] == "c" ? std::max(first_link_end, to.lid) : first_link_end;
    }
    for (const auto& [lid, order] : orders)
        EXPECT_EQ(order, lid % 2 != 0 ? "cil" : "ci") << lid;
    EXPECT_EQ(first_link_end, 9) << "the others do not wait for the slow one";
}

TEST_F(Sweep, ALinkIsAskedAgainIfItsFarEndThenTurnsOutDead) {
    topology.from_cache = true;
    nodes.erase(2);
    network = [&](const Sent& request) {
        nodes[1].link_width = elapsed() < 1s ? 2 : 1;
        ask_node(request);
    };
    EXPECT_EQ(fabric::Sweeper(topology, {}).sweep(exchange).ports[0].link.mode.width, 1U);
}

TEST_F(Sweep, ThirtyNodesThatDieBetweenSweepsCostOneTimeout) {
    for (std::uint16_t lid = 11; lid <= 60; ++lid) {
        nodes[lid].guid = 0x100 + lid;
        topology.nodes.push_back({{nodes[lid].guid, nodes[lid].guid, false, 1},
                                  "host" + std::to_string(lid),
                                  {{1, nodes[lid].guid, lid, topology.nodes[0].ports[0].link}}});
    }
    fabric::Sweeper sweeper(topology, {});
    sweeper.sweep(exchange);
    nodes.erase(nodes.find(32), nodes.end());
    nodes.erase(1);
    const Record record = sweeper.sweep(exchange);
    EXPECT_EQ(std::pair(std::ranges::count(record.ports, true, &PortRecord::unreadable), elapsed() / 100ms),
              std::pair(29L + 40, 20L));
}

TEST_F(Sweep, TheLinksOfANodeThatIsAnotherAreNotAsked) {
    topology.from_cache = true;
    nodes[3].guid = 0xbad;
    const Record record = fabric::Sweeper(topology, {}).sweep(exchange);
    EXPECT_EQ(std::pair(record.ports[80].link, record.ports[0].link.active()), std::pair(Link(), true));
}

TEST_F(Sweep, AfterALinkWentDownOnlyAWalkConfirmsANode) {
    fabric::Sweeper sweeper(topology, {});
    EXPECT_THAT(errors_of(sweeper.sweep(exchange)), IsEmpty());
    // These nodes do not answer by directed routes.
    nodes[1].set(0x12, 1, IB_PC_LINK_DOWNED_F, 1);
    const Record record = sweeper.sweep(exchange);
    EXPECT_EQ(std::ranges::count_if(
                  record.ports, [](const PortRecord& port) { return port.has_values() || port.link.state; }),
              0);
}

TEST_F(Sweep, ItsRecordTakesAtMostOneKibAPort) {
    const Record record = fabric::Sweeper(topology, {}).sweep(exchange);
    const auto heap_size = [](const auto& items) {
        constexpr size_t overhead = 16;
        return items.capacity() == 0 ? 0 : items.capacity() * sizeof(items[0]) + overhead;
    };
    size_t bytes = heap_size(record.ports);
    std::set<const Node*> shared;
    for (const PortRecord& port : record.ports) {
        ASSERT_EQ(port.values().size(), 21U);
        bytes += heap_size(port.blocks) + heap_size(port.blocks[0].values) + heap_size(port.faults);
        shared.insert({&*port.node, &*port.peer->node});
    }
    EXPECT_EQ(shared.size(), 10U);
    EXPECT_LE(bytes + shared.size() * 2 * sizeof(Node), 1024 * record.ports.size());
}

TEST_F(Sweep, BothEndsOfALinkThatCouldRunBetterSayWhatTheyOffer) {
    topology.from_cache = true;
    nodes[1].link_width = nodes[2].link_width = 1;
    const Record record = fabric::Sweeper(topology, {}).sweep(exchange);
    constexpr unsigned one_and_four_lanes = 0x12;
    for (const size_t place : {0U, 40U})
        EXPECT_EQ(std::tuple(record.ports[place].link.mode.width, record.ports[place].link.offered.widths),
                  std::tuple(1U, one_and_four_lanes));
    // The fourth switch was not asked, so what the cache says it offers is left out.
    EXPECT_EQ(std::tuple(record.ports[120].link.mode.width, record.ports[120].link.offered.widths),
              std::tuple(4U, 0));
}

TEST_F(Sweep, DeadNodesCostOneTimeoutTogetherAndAreListed) {
    nodes.erase(2);
    nodes.erase(9);
    fabric::Sweeper sweeper(topology, {});
    const Record record = sweeper.sweep(exchange);
    EXPECT_THAT(errors_of(record),
                ElementsAre(Problem{"switch2 (lid 2)", "ClassPortInfo: no answer (40 of 40 ports)"},
                            Problem{"switch9 (lid 9)", "ClassPortInfo: no answer (40 of 40 ports)"}));
    EXPECT_EQ(std::ranges::count(record.ports, true, &PortRecord::unreadable), 80);
    EXPECT_EQ(elapsed() / 10ms, 200);

    nodes.erase(5);
    EXPECT_EQ(errors_of(sweeper.sweep(exchange)).size(), 3U);
    EXPECT_EQ(elapsed() / 10ms, 400);
}

TEST_F(Sweep, ALidThatHasPassedToAnotherNodeGivesNoCounters) {
    nodes[3].guid = 0xbad;
    const Record record = fabric::Sweeper(topology, {}).sweep(exchange);
    EXPECT_THAT(errors_of(record),
                ElementsAre(Problem{"switch3 (lid 3)",
                                    "LID: it now belongs to 0x0000000000000bad; the topology is out of date "
                                    "(40 of 40 ports)"}));
    EXPECT_THAT(counters_of(record.ports[80]), IsEmpty());
}

TEST_F(Sweep, ClosedSubnetManagementGivesNoCountersAndCostsTwoTimeouts) {
    topology.from_cache = true;
    for (auto& node : nodes)
        node.second.guid = 0;
    const Record record = fabric::Sweeper(topology, {}).sweep(exchange);
    EXPECT_EQ(std::ranges::count(record.ports, true, &PortRecord::unreadable), 400);
    EXPECT_LT(elapsed(), 5s);
}

TEST_F(Sweep, RatesUseEachPortsOwnTimeAndItsPresentLinkRate) {
    network = [&](const Sent& request) { ask_node(request, 0s); };
    fabric::Sweeper sweeper(topology, {});
    const Record before = sweeper.sweep(exchange);

    exchange.submit({99}, {mad::get_request(IB_PERFORMANCE_CLASS, 1), [](const mad::Reply&) {}});
    exchange.run(); // 2 s pass
    nodes[1].set(0x1d, 1, IB_PC_EXT_XMT_BYTES_F, 500'000'000);
    nodes[3].link_width = nodes[4].link_width = 1;
    const Record after = sweeper.sweep(exchange);

    const Interval first = intervals(before, after).at(0);
    EXPECT_EQ(std::tuple(first.per_second(Traffic::tx_bytes), first.utilization(Traffic::tx_bytes)),
              std::tuple(1e9, 0.25));
    EXPECT_EQ(after.ports[120].link.rate, 10'000'000'000U);
}

} // namespace
} // namespace ibpma::test
