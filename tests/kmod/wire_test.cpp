// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Layouts, against bytes written out from the attribute definitions.
#include <gmock/gmock.h>

#include "model.hpp"

namespace ibpma::test {
namespace {

using Attribute = std::array<u8, IBPMA_ATTR_SIZE>;

std::vector<u64> decode(const Attribute& data, bool wide, unsigned count) {
    std::vector<u64> values(count);
    for (unsigned id = 0; id < count; ++id)
        values[id] = ibpma_field_get(data.data(), ibpma_counter_field(id, wide));
    return values;
}

// Each byte holds its own offset.
Attribute ramp() {
    Attribute data{};
    for (size_t i = 0; i < data.size(); ++i)
        data[i] = static_cast<u8>(i);
    return data;
}

TEST(Wire, DecodesPortCounters) {
    EXPECT_THAT(
        decode(ramp(), false, IBPMA_RCV_PACKETS + 1),
        testing::ElementsAre(0x0405, 0x06, 0x07, 0x0809, 0x0a0b, 0x0c0d, 0x0e0f, 0x10, 0x11, 0x1, 0x3, 0x1617,
                             0x28292a2b, 0x1415, 0x18191a1b, 0x1c1d1e1f, 0x20212223, 0x24252627));
}

TEST(Wire, DecodesPortCountersExtended) {
    const std::vector<u64> values = decode(ramp(), true, IBPMA_NUM_COUNTERS);
    EXPECT_EQ(values[IBPMA_XMIT_DATA], 0x08090a0b0c0d0e0f);
    EXPECT_EQ(values[IBPMA_RCV_PACKETS], 0x2021222324252627);
    EXPECT_EQ(values[IBPMA_MULTICAST_RCV_PACKETS], 0x4041424344454647);
    EXPECT_EQ(values[IBPMA_SYMBOL_ERROR], 0x48494a4b4c4d4e4f);
    EXPECT_EQ(values[IBPMA_XMIT_WAIT], 0xa8a9aaabacadaeaf);
    EXPECT_EQ(values[IBPMA_QP1_DROPPED], 0xb0b1b2b3b4b5b6b7);
}

TEST(Wire, OffersWhatTheCapabilitiesSay) {
    const auto offer = [](u8 caps_high, u8 byte7, u32 unadvertised = 0) {
        const Attribute info{1, 1, caps_high, 0, 0, 0, 0, byte7};
        const ibpma_offer found = ibpma_decode_offer(info.data(), unadvertised);
        return std::pair(found.narrow, found.wide);
    };
    using testing::Pair;
    EXPECT_THAT(offer(0x00, 0), Pair(0x3cfff, 0));
    EXPECT_THAT(offer(0x10, 0), Pair(0x3dfff, 0));
    EXPECT_THAT(offer(0x80, 0), Pair(0x3efff, 0));
    EXPECT_THAT(offer(0x04, 0), Pair(0x3cfff, 0x03c000));
    EXPECT_THAT(offer(0x02, 0, IBPMA_BIT(XMIT_WAIT)), Pair(0x3dfff, 0x3fc000));
    // The low five bits are RespTimeValue, and the next is the PM key.
    EXPECT_THAT(offer(0x5a, 0x3f), Pair(0x3dfff, 0x3fc000));
    EXPECT_THAT(offer(0x53, 0x40), Pair(0x3dfff, 0x3fdfff));
    EXPECT_THAT(offer(0x00, 0x40), Pair(0x3cfff, 0));
}

TEST(Wire, EncodesAClear) {
    const auto selects = [](u32 counters) {
        Attribute data{};
        ibpma_encode_clear(data.data(), counters);
        return std::array<int, 3>{data[2], data[3], data[18]};
    };
    using testing::ElementsAre;
    EXPECT_THAT(selects(IBPMA_TRAFFIC), ElementsAre(0xf0, 0x00, 0));
    EXPECT_THAT(selects(IBPMA_ERRORS), ElementsAre(0x0f, 0xff, 0));
    EXPECT_THAT(selects(IBPMA_BIT(XMIT_WAIT) | IBPMA_BIT(LINK_DOWNED)), ElementsAre(0x00, 0x04, 1));
    EXPECT_THAT(selects(IBPMA_BIT(QP1_DROPPED)), ElementsAre(0x00, 0x00, 2));
}

} // namespace
} // namespace ibpma::test
