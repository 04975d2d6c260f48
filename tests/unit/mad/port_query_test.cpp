// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Which fields are believed, for each kind of PMA.
#include "fake_fabric.hpp"

namespace ibpma::test {
namespace {

class PortQuery : public FakeFabric {
protected:
    using Values = std::map<std::string, std::uint64_t>;

    PortRecord read(Wanted wanted = {}) {
        PortRecord port;
        mad::read_ports(exchange, pma, {1}, wanted,
                        [&](std::vector<Probed> results) { port.add(results.at(0)); });
        exchange.run();
        return port;
    }

    static Values values(const PortRecord& port) {
        Values found;
        for (const Counter& counter : counters_of(port))
            if (counter.value != 0)
                found[counter.name] = counter.value;
        return found;
    }

    FakeNode& node = nodes[7];
    mad::Exchange exchange = open();
    mad::Pma pma{{7}};
};

TEST_F(PortQuery, EachFieldNeedsItsCapabilityBit) {
    // Every field holds something, as those that an agent does not fill may.
    node.set(0x12, 1, IB_PC_ERR_SYM_F, 1);
    node.set(0x12, 1, IB_PC_RCV_BYTES_F, 2);
    node.set(0x12, 1, IB_PC_XMT_WAIT_F, 3);
    node.data(0x12, 1)[21] = 4; // QP1Dropped, which libibmad misplaces
    node.set(0x1d, 1, IB_PC_EXT_ERR_SYM_F, 11);
    node.set(0x1d, 1, IB_PC_EXT_RCV_BYTES_F, 12);
    node.set(0x1d, 1, IB_PC_EXT_XMT_WAIT_F, 13);
    node.set(0x1d, 1, IB_PC_EXT_QP1_DROP_F, 14);
    node.set(0x1d, 1, IB_PC_EXT_RCV_MPKTS_F, 15);

    struct Case {
        unsigned mask, mask2;
        size_t counters, mads;
        std::array<std::uint64_t, 5> values; // 0: absent
    };
    for (const Case& test : std::vector<Case>{{0x0000, 0, 16, 2, {1, 2, 0, 0, 0}},
                                              {0x9000, 0, 18, 2, {1, 2, 3, 4, 0}},
                                              {0x0400, 0, 16, 3, {1, 12, 0, 0, 0}},
                                              {0x5a00, 0, 21, 3, {1, 12, 3, 0, 15}},
                                              {0x5a00, 1, 21, 3, {1, 12, 3, 0, 15}},
                                              {0x5300, 2, 21, 2, {11, 12, 13, 0, 15}},
                                              {0x8200, 2, 21, 2, {11, 12, 0, 14, 15}},
                                              {0x1000, 2, 17, 2, {1, 2, 3, 0, 0}}}) {
        node.mask = test.mask;
        node.mask2 = test.mask2;
        pma.forget();
        sent.clear();
        const PortRecord port = read();
        Values found = values(port);
        EXPECT_THAT(test.values,
                    ElementsAre(found["symbol_error"], found["port_rcv_data"], found["port_xmit_wait"],
                                found["QP1_dropped"], found["multicast_rcv_packets"]))
            << std::hex << test.mask;
        EXPECT_EQ(std::pair(counters_of(port).size(), sent.size()), std::pair(test.counters, test.mads));
    }
}

TEST_F(PortQuery, ACounterIsSaturatedAtTheWidthThatItWasReadIn) {
    node.set(0x12, 1, IB_PC_ERR_EXCESS_OVR_F, 15);
    node.set(0x12, 1, IB_PC_ERR_SYM_F, 255);
    node.set(0x12, 1, IB_PC_XMT_WAIT_F, UINT32_MAX);
    node.set(0x1d, 1, IB_PC_EXT_RCV_BYTES_F, UINT32_MAX);
    node.set(0x1d, 1, IB_PC_EXT_XMT_BYTES_F, UINT64_MAX);
    std::vector<std::string> saturated;
    for (const Counter& counter : counters_of(read()))
        if (counter.saturated)
            saturated.push_back(counter.name);
    EXPECT_THAT(saturated,
                ElementsAre("excessive_buffer_overrun_errors", "port_xmit_wait", "port_xmit_data"));
}

TEST_F(PortQuery, OneAttributeFailsWithoutTheOther) {
    node.ignored = {0x1d};
    const PortRecord port = read();
    EXPECT_THAT(errors_of(port), ElementsAre(Problem{"PortCountersExtended", "no answer"}));
    EXPECT_EQ(std::tuple(counters_of(port).size(), port.find("port_rcv_data"), port.unreadable()),
              std::tuple(13U, nullptr, false));

    node.ignored = {CLASS_PORT_INFO};
    EXPECT_THAT(errors_of(read()), ElementsAre(Problem{"ClassPortInfo", "no answer"}));
}

TEST_F(PortQuery, AReplyAboutAnotherPortIsRefused) {
    network = [&](Sent request) {
        request.packet.set(mad::kPortSelect, 2);
        ask_node(request);
    };
    const PortRecord port = read();
    EXPECT_TRUE(port.unreadable());
    EXPECT_EQ(errors_of(port).at(0), (Problem{"PortCounters", "the reply is about port 2"}));
}

TEST_F(PortQuery, RepliesThatARetryPartedAreAskedForAgainTogether) {
    network = [&](const Sent& request) {
        node.set(0x12, 1, IB_PC_XMT_WAIT_F, elapsed() / 1ms);
        node.set(0x1d, 1, IB_PC_EXT_RCV_BYTES_F, elapsed() / 1ms);
        if (sent.size() != 3)
            ask_node(request);
    };
    const PortRecord port = read();
    EXPECT_EQ(values(port), (Values{{"port_xmit_wait", 666}, {"port_rcv_data", 666}}));
    EXPECT_EQ(port.taken.length, 10us);
}

TEST_F(PortQuery, LanesAndDetailsHaveTheirNamesAndPlaces) {
    node.set(0x1c, 1, IB_PC_PORT_VL_XMIT_WAIT3_F, 1);
    node.set(0x1a, 1, IB_PC_PORT_VL_OP_DATA15_F, 2);
    node.set(0x19, 1, IB_PC_PORT_VL_OP_PACKETS1_F, 3);
    node.set(0x36, 1, IB_PC_XMT_DATA_SL2_F, 4);
    node.set(0x37, 1, IB_PC_RCV_DATA_SL14_F, 5);
    node.set(0x15, 1, IB_PC_RCV_LOOPING_ERR_F, 6);
    node.set(0x16, 1, IB_PC_XMT_SW_HOL_DISC_F, 7);
    EXPECT_EQ(values(read({.lanes = true})), (Values{{"vl3_xmit_wait", 1},
                                                     {"vl15_data", 2},
                                                     {"vl1_packets", 3},
                                                     {"sl2_xmit_data", 4},
                                                     {"sl14_rcv_data", 5}}));
    EXPECT_EQ(values(read({.details = true})),
              (Values{{"port_looping_errors", 6}, {"port_sw_hoq_lifetime_limit_discards", 7}}));
}

TEST_F(PortQuery, ALaneThatIsNotReallyThereIsAbsentWithTheReason) {
    node.mask |= 0x0800;
    node.set(0x10, 1, IB_PSC_OPTION_MASK_F, 1U << 23 | 1U << 21 | 1ULL << 55 | 1ULL << 56);
    node.set(0x10, 1, IB_PSC_SAMPLES_ONLY_OPT_MASK_F, 1U << 21);
    node.known.insert({0x1c, 0x1a, 0x19});
    node.ignored = {0x37};
    const PortRecord port = read({.standard = false, .lanes = true});
    EXPECT_EQ(counters_of(port).size(), 16U);
    EXPECT_THAT(unsupported_of(port), ElementsAre(Problem{"PortVLOpData", "not in its OptionMask"},
                                                  Problem{"PortVLOpPackets", "not in its OptionMask"},
                                                  Problem{"PortXmitDataSL", "not supported"},
                                                  Problem{"PortRcvDataSL", "no answer"}));
    sent.clear();
    EXPECT_EQ(unsupported_of(read({.standard = false, .lanes = true})), unsupported_of(port));
    EXPECT_EQ(sent.size(), 1U);
}

TEST_F(PortQuery, AnAgentThatAnswersEverythingAlikeHasNoLanes) {
    node.answers_everything = true;
    std::fill_n(node.data(0x12, 1), IB_PC_DATA_SZ, 0xff);
    const PortRecord port = read({.lanes = true, .details = true});
    EXPECT_EQ(std::pair(counters_of(port).size(), unsupported_of(port).size()),
              std::pair(size_t{21}, size_t{7}));
    EXPECT_EQ(unsupported_of(port)[0].message, "the agent answers every attribute alike");
}

} // namespace
} // namespace ibpma::test
