// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// PortInfo, laid out by libibmad, as the width, speed and tick of a record.
#include "mad/link_state.hpp"

#include "fake_fabric.hpp"
#include "output/tables.hpp"

namespace ibpma::test {
namespace {

class LinkState : public testing::Test {
protected:
    LinkState() {
        set({{IB_PORT_STATE_F, 4},
             {IB_PORT_PHYS_STATE_F, 5},
             {IB_PORT_LINK_WIDTH_ACTIVE_F, 2},
             {IB_PORT_LINK_SPEED_ACTIVE_F, 4},
             {IB_PORT_CAPMASK_F, 0xc000}});
    }

    void set(const std::map<MAD_FIELDS, unsigned>& fields) {
        for (const auto& [field, value] : fields)
            mad_set_field(data.data(), 0, field, value);
    }

    PortRecord described(std::optional<bool> fdr10 = {}) const {
        PortRecord port;
        const auto info = mad::PortInfo::decode(data);
        port.link = mad::describe_link({info, fdr10}, node, info);
        return port;
    }

    mad::SubnetData data{};
    mad::NodeInfo node{.is_switch = true, .vendor = 0x2c9};
};

TEST_F(LinkState, HasNoDataRateWhileQdrMayBeFdr10) {
    node.device = 0xbd36;
    EXPECT_EQ(described().link.data_rate, 32'000'000'000U);
    node.device = 0xc738;
    EXPECT_EQ(std::tuple(described().link.rate, described().link.data_rate, described().link.mode.speed),
              std::tuple(40'000'000'000U, std::nullopt, std::nullopt));
    EXPECT_EQ(described(false).link.data_rate, 32'000'000'000U);
    EXPECT_EQ(std::tuple(described(true).link.data_rate, described(true).link.mode.speed),
              std::tuple(40'000'000'000U, Speed::fdr10));
}

TEST_F(LinkState, XdrIsCodeOneWhereItIsAnnounced) {
    set({{IB_PORT_LINK_SPEED_EXT_ACTIVE_F, 8}});
    data[56] = 0x20; // This libibmad is older than the field.
    EXPECT_EQ(described().link.mode.speed, Speed::ndr);
    set({{IB_PORT_CAPMASK2_F, 0x1800}});
    EXPECT_EQ(std::tuple(described().link.mode, described().link.data_rate),
              std::tuple(LinkMode{4, Speed::xdr}, 800'000'000'000U));
    data[56] = 0x40;
    EXPECT_EQ(described().link.rate, std::nullopt);
}

TEST_F(LinkState, OffersWhatIsBothSupportedAndEnabledUnlessItIsDown) {
    set({{IB_PORT_LINK_WIDTH_SUPPORTED_F, 0x13},
         {IB_PORT_LINK_WIDTH_ENABLED_F, 0x15},
         {IB_PORT_LINK_SPEED_SUPPORTED_F, 7},
         {IB_PORT_LINK_SPEED_ENABLED_F, 1},
         {IB_PORT_LINK_SPEED_EXT_SUPPORTED_F, 7},
         {IB_PORT_LINK_SPEED_EXT_ENABLED_F, 10}});
    const auto bit = [](Speed speed) { return 1 << static_cast<int>(speed); };
    EXPECT_EQ(described().link.offered.widths, 1 << 1 | 1 << 2);
    EXPECT_EQ(described().link.offered.speeds, bit(Speed::sdr) | bit(Speed::edr));
    set({{IB_PORT_LINK_SPEED_EXT_ENABLED_F, 30}});
    EXPECT_EQ(described().link.offered.speeds, bit(Speed::sdr));
    set({{IB_PORT_STATE_F, 1}});
    EXPECT_EQ(std::tuple(described().link.offered.widths, described().link.mode, described().link.rate),
              std::tuple(0, LinkMode{}, std::nullopt));
}

TEST_F(LinkState, KnowsTheTickOfListedSwitchesOnly) {
    for (const auto& [device, bytes] : std::map<unsigned, std::optional<unsigned>>{{0xc738, 128},
                                                                                   {0xcf08, 128},
                                                                                   {0xd2f0, 8},
                                                                                   {0xd2f2, 8},
                                                                                   {0xcb20, std::nullopt},
                                                                                   {0xd2f4, std::nullopt}}) {
        node.device = device;
        EXPECT_EQ(described().link.bytes_per_wait_tick, bytes) << device;
    }
    node = {.is_switch = false, .vendor = 0x2c9, .device = 0xd2f0}; // The aggregation node inside a switch.
    EXPECT_EQ(described().link.bytes_per_wait_tick, std::nullopt);
}

TEST_F(LinkState, AQuantumsWaitIsShownAsAShareOfItsCapacity) {
    node.device = 0xd2f0;
    set({{IB_PORT_LINK_SPEED_EXT_ACTIVE_F, 4}});
    Record before{.ports = {described()}};
    before.ports[0].node = Node{"leaf"};
    before.ports[0].number = 3;
    before.ports[0].block(Source::mad).values = {{CounterId("port_xmit_wait")}};
    Record after = moved(before, WallClock::time_point(10s));
    after.ports[0].blocks[0].values[0].number = 1'000'000'000;
    const Report report(before, after);
    EXPECT_EQ(cli::wait_shares_text(report), "leaf/3 lost 3.2% of its capacity to waiting\n");
    EXPECT_THAT(cli::ranking_text(report, RankBy::wait, 1), testing::ContainsRegex(" 3.2% +- +- +-\n"));

    after.ports[0].blocks[0].values[0].number = 31'250'000'000;
    EXPECT_EQ(intervals(before, after)[0].wait_share(), 1);
    after.ports[0].blocks[0].values[0].number += 1000;
    EXPECT_EQ(intervals(before, after)[0].wait_share(), std::nullopt);
}

} // namespace
} // namespace ibpma::test
