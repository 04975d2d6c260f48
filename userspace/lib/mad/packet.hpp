// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <infiniband/umad_types.h>

#include <array>
#include <cstdint>
#include <span>

namespace ibpma::mad {

/// Where a field lies, in bits from the top bit of the first byte. All fields are big-endian.
struct Bits {
    unsigned offset;
    unsigned width;
};

constexpr std::uint64_t get_bits(std::span<const std::uint8_t> bytes, Bits field) {
    // No field that starts inside a byte is wide enough to overflow this.
    const unsigned end = field.offset + field.width;
    std::uint64_t value = bytes[field.offset / 8] & (0xffU >> field.offset % 8);
    for (unsigned byte = field.offset / 8 + 1; byte * 8 < end; ++byte)
        value = value << 8 | bytes[byte];
    return value >> (8 - end % 8) % 8;
}

constexpr void set_bits(std::span<std::uint8_t> bytes, Bits field, std::uint64_t value) {
    for (unsigned end = field.offset + field.width; end > field.offset;) {
        const unsigned byte = (end - 1) / 8;
        const unsigned start = byte * 8 > field.offset ? byte * 8 : field.offset;
        const unsigned shift = byte * 8 + 8 - end;
        const unsigned mask = ((1U << (end - start)) - 1) << shift;
        bytes[byte] = static_cast<std::uint8_t>((bytes[byte] & ~mask) | (value << shift & mask));
        value >>= end - start;
        end = start;
    }
}

// The header that every class shares.
inline constexpr Bits kBaseVersion{0, 8};
inline constexpr Bits kClass{8, 8};
inline constexpr Bits kClassVersion{16, 8};
inline constexpr Bits kMethod{24, 8};
inline constexpr Bits kStatus{32, 16};
inline constexpr Bits kTransaction{96, 32}; // The kernel owns the upper half.
inline constexpr Bits kAttribute{128, 16};
inline constexpr Bits kModifier{160, 32};

// A directed route's path starts at byte 128, with an entry that is not used.
inline constexpr Bits kHopCount{56, 8};
inline constexpr size_t kFirstHop = 129;

/// A field of a performance or subnet management attribute, which start at byte 64.
constexpr Bits in_attribute(unsigned offset, unsigned width) {
    return {64 * 8 + offset, width};
}

/// One management datagram.
struct Packet {
    std::array<std::uint8_t, 256> bytes{};

    constexpr std::uint64_t get(Bits field) const { return get_bits(bytes, field); }
    constexpr void set(Bits field, std::uint64_t value) { set_bits(bytes, field, value); }
};

constexpr bool is_subnet_management(std::uint64_t management_class) {
    return management_class == UMAD_CLASS_SUBN_LID_ROUTED ||
           management_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE;
}

constexpr unsigned class_version(unsigned management_class) {
    return management_class == UMAD_CLASS_SUBN_ADM ? 2 : 1;
}

constexpr Packet get_request(unsigned management_class, unsigned attribute) {
    Packet packet;
    packet.set(kBaseVersion, UMAD_BASE_VERSION);
    packet.set(kClass, management_class);
    packet.set(kClassVersion, class_version(management_class));
    packet.set(kMethod, UMAD_METHOD_GET);
    packet.set(kAttribute, attribute);
    return packet;
}

inline constexpr std::uint16_t kLastUnicastLid = 0xbfff;

constexpr bool is_unicast(std::uint64_t lid) {
    return lid != 0 && lid <= kLastUnicastLid;
}

struct Address {
    std::uint16_t lid = 0;
    std::uint8_t service_level = 0;
    std::uint32_t queue_pair = 1;
    std::uint32_t q_key = UMAD_QKEY;
    std::uint16_t p_key = 0; // 0 leaves the partition to the transport.
    bool second_try = false; // The transport may choose another partition than it did the first time.

    bool operator==(const Address&) const = default;
};

} // namespace ibpma::mad
