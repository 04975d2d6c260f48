// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Naming a node, adding up its ports, and clearing them.
#include "fabric/remote_node.hpp"
#include "fake_fabric.hpp"

namespace ibpma::test {
namespace {

TEST(Target, IsALidOrAGuidAsPeopleTypeThem) {
    for (const char* lid : {"26", "0x1A", "0X001a", " 26 "})
        EXPECT_EQ(fabric::parse_target(lid).lid, 26) << lid;
    for (const char* guid :
         {"0x0002C90300A1B2C3", "2c90300a1b2c3", "0002:c903:00a1:b2c3", "00:02:c9:03:00:a1:b2:c3"})
        EXPECT_EQ(fabric::parse_target(guid).guid, 0x0002c90300a1b2c3U) << guid;
    for (const char* wrong : {"", "0", "49152", "-1", "0x10002c90300a1b2c3", "2:c903"})
        EXPECT_THROW(fabric::parse_target(wrong), Error) << wrong;
}

TEST(Target, AnyOtherWordIsAName) {
    const auto parsed = [](const char* text) {
        const fabric::Target target = fabric::parse_target(text);
        return std::pair(target.guid, target.name);
    };
    for (const char* name : {"Leaf3", "1a", "MF0;a:MQM8700/U1", "node7 mlx5_0"})
        EXPECT_EQ(parsed(name), std::pair(0UL, std::string(name)));
    EXPECT_EQ(parsed("ace001"), std::pair(0xace001UL, std::string("ace001")));
    EXPECT_EQ(parsed("a switch@0x0000000000002010"), std::pair(0x2010UL, std::string()));
}

TEST(Target, PortsAreListsAndRanges) {
    fabric::PortList ports;
    ports.add("7, 0x1,5-7");
    EXPECT_THAT(ports.numbers, ElementsAre(1, 5, 6, 7));
    EXPECT_FALSE(ports.all);
    ports.add("ALL");
    EXPECT_TRUE(ports.all);
    for (const char* wrong : {"", "8-5", "1-300", "1-2-3", "-1", "one"})
        EXPECT_THROW(ports.add(wrong), Error) << wrong;
}

class Switch : public FakeFabric {
protected:
    Switch() {
        node.guid = 0x77;
        node.ports = 3;
    }

    fabric::ResetReport reset(const std::vector<std::string>& words) {
        fabric::RemoteNode remote(exchange, {7}, {.lid = 7}, {{2}});
        return remote.reset(fabric::Selection(words));
    }

    /// Each Set as its attribute, port, CounterSelect and CounterSelect2.
    std::vector<std::array<unsigned, 4>> sets() {
        std::vector<std::array<unsigned, 4>> found;
        for (Sent& request : sent) {
            const auto attribute = static_cast<unsigned>(request.packet.get(mad::kAttribute));
            std::uint8_t* data = request.packet.bytes.data() + IB_PC_DATA_OFFS;
            if (request.packet.get(mad::kMethod) != IB_MAD_METHOD_GET)
                found.push_back({attribute, data[1], mad_get_field(data, 0, IB_PC_COUNTER_SELECT_F),
                                 mad_get_field(data, 0,
                                               attribute == 0x12 ? IB_PC_COUNTER_SELECT2_F
                                                                 : IB_PC_EXT_COUNTER_SELECT2_F)});
        }
        sent.clear();
        return found;
    }

    FakeNode& node = nodes[7];
    mad::Exchange exchange = open();
};

TEST_F(Switch, ASumUsesAllPortSelectOnlyWhereItIsOfferedAndNotCutOff) {
    for (const unsigned port : {1U, 2U, 3U})
        node.set(0x12, port, IB_PC_ERR_SYM_F, 30000);
    const auto sum = [&](unsigned mask, std::uint64_t by_agent) {
        node.mask = mask;
        node.set(0x12, 255, IB_PC_ERR_SYM_F, by_agent);
        return *fabric::RemoteNode(exchange, {7}, {.lid = 7}, {})
                    .read_sum({})
                    .ports.at(0)
                    .find("symbol_error");
    };
    EXPECT_EQ(sum(0x1300, 5).number, 5U);
    EXPECT_EQ(sum(0x1200, 5).number, 90000U);
    EXPECT_EQ(sum(0x1300, 65535), (Value{CounterId("symbol_error"), 90000}));
    node.set(0x12, 2, IB_PC_ERR_SYM_F, 65535);
    EXPECT_EQ(sum(0x1300, 65535), (Value{CounterId("symbol_error"), 125535, true}));
    EXPECT_THAT(sets(), IsEmpty());
}

TEST_F(Switch, AResetSelectsOnlyWhatIsNamedInEachWidth) {
    using Set = std::array<unsigned, 4>;
    reset({"link_downed"});
    EXPECT_THAT(sets(), ElementsAre(Set{0x12, 2, 0x0004, 0}));
    reset({"PortXmitWait", "port_rcv_data"});
    EXPECT_THAT(sets(), ElementsAre(Set{0x12, 2, 0x2000, 1}, Set{0x1d, 2, 0x0002, 0}));
    node.mask2 = 2;
    reset({});
    EXPECT_THAT(sets(), ElementsAre(Set{0x12, 2, 0xffff, 1}, Set{0x1d, 2, 0x00ff, 0x1fff}));

    EXPECT_THAT(errors_of(reset({"QP1_dropped"}).last.ports[0]),
                ElementsAre(Problem{"QP1_dropped", "this port has no such counter"}));
    node.ignored = {0x1d};
    reset({"port_rcv_data"});
    EXPECT_THAT(sets(), IsEmpty()) << "a value that was not read would be lost";
}

TEST_F(Switch, AResetIsJudgedByReadingBack) {
    node.set(0x12, 2, IB_PC_ERR_SYM_F, 40);
    node.set(0x12, 2, IB_PC_XMT_WAIT_F, 50);
    node.set(0x12, 2, IB_PC_LINK_DOWNED_F, 6);
    node.on_set = [&](const mad::Packet&) {
        node.set(0x12, 2, IB_PC_ERR_SYM_F, 1);
        node.set(0x12, 2, IB_PC_LINK_DOWNED_F, 0);
    };
    const fabric::ResetReport report = reset({"symbol_error", "port_xmit_wait"});
    const fabric::Clearing& first = report.clearings.at(0).at(0);
    EXPECT_EQ(std::tuple(first.counter, narrowed(first.last.value), first.now, first.result),
              std::tuple("symbol_error", 40U, 1U, fabric::Clearing::Result::cleared));
    EXPECT_THAT(errors_of(report.last.ports[0]),
                ElementsAre(Problem{"link_downed", "was not named, but fell from 6 to 0"},
                            Problem{"port_xmit_wait", "not cleared: it reads 50"}));
}

TEST_F(Switch, ALaterReadingHasThePresentLinkAndOnlyThisNodesCounters) {
    fabric::RemoteNode remote(exchange, {7}, {.lid = 7}, {{2}});
    EXPECT_EQ(remote.read({}).ports.at(0).link.mode.width, 4U);
    node.link_width = 1;
    EXPECT_EQ(remote.read({}).ports.at(0).link.mode.width, 1U);
    node.guid = 0xbad;
    const PortRecord port = remote.read({}).ports.at(0);
    EXPECT_THAT(
        errors_of(port),
        ElementsAre(Problem{"LID", "it now belongs to 0x0000000000000bad; the topology is out of date"}));
    EXPECT_EQ(std::tuple(counters_of(port).size(), port.link.state), std::tuple(0U, std::nullopt));
}

} // namespace
} // namespace ibpma::test
