// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/subnet.hpp"

#include <infiniband/mad.h>

#include <algorithm>

#include "model/link.hpp"

namespace ibpma::cli {
namespace {

constexpr unsigned kMellanoxVendor = 0x0002c9;
constexpr unsigned kLinkUp = 5;
constexpr std::uint16_t kPermissiveLid = 0xffff;

constexpr unsigned kHasExtendedSpeeds = 1U << 14;  // CapabilityMask
constexpr unsigned kHasCapabilityMask2 = 1U << 15; // CapabilityMask
constexpr unsigned kHasExtendedSpeeds2 = 1U << 11; // CapabilityMask2
constexpr mad::Bits kExtendedSpeed2{449, 2};       // newer than libibmad 44

struct Speed {
    unsigned code;
    std::string_view name;
    std::uint64_t megabits_per_lane; // as sysfs rounds it
};

constexpr std::array kSpeeds{Speed{1, "SDR", 2'500}, Speed{2, "DDR", 5'000}, Speed{4, "QDR", 10'000}};
constexpr std::array kExtendedSpeeds{Speed{1, "FDR", 14'000}, Speed{2, "EDR", 25'000},
                                     Speed{4, "HDR", 50'000}, Speed{8, "NDR", 100'000}};
constexpr std::array kExtendedSpeeds2{Speed{2, "XDR", 200'000}};

const Speed* find_speed(std::span<const Speed> speeds, unsigned code) {
    const auto found = std::ranges::find(speeds, code, &Speed::code);
    return found == speeds.end() ? nullptr : &*found;
}

const Speed* active_speed(const PortInfo& info, const PortInfo& management) {
    if (management.has_extended_speed2 && info.extended_speed2 != 0)
        return find_speed(kExtendedSpeeds2, info.extended_speed2);
    if (management.has_extended_speed && info.extended_speed != 0)
        return find_speed(kExtendedSpeeds, info.extended_speed);
    return find_speed(kSpeeds, info.speed);
}

unsigned lane_count(unsigned width) {
    constexpr std::array<std::pair<unsigned, unsigned>, 5> widths{{{1, 1}, {2, 4}, {4, 8}, {8, 12}, {16, 2}}};
    for (const auto& known : widths)
        if (known.first == width)
            return known.second;
    return 0;
}

SubnetRequest request(std::uint16_t lid, unsigned management_class, unsigned attribute, unsigned modifier) {
    SubnetRequest request{{.lid = lid, .queue_pair = 0, .q_key = 0},
                          mad::get_request(management_class, attribute)};
    request.packet.set(mad::kModifier, modifier);
    return request;
}

} // namespace

SubnetData subnet_data(const mad::Packet& reply) {
    SubnetData data;
    std::copy_n(reply.bytes.begin() + IB_SMP_DATA_OFFS, data.size(), data.begin());
    return data;
}

NodeInfo NodeInfo::decode(SubnetData data) {
    const auto field = [&](MAD_FIELDS name) { return mad_get_field(data.data(), 0, name); };
    return {mad_get_field64(data.data(), 0, IB_NODE_GUID_F),
            mad_get_field64(data.data(), 0, IB_NODE_PORT_GUID_F),
            field(IB_NODE_TYPE_F) == IB_NODE_SWITCH,
            std::min(field(IB_NODE_NPORTS_F), 254U),
            field(IB_NODE_LOCAL_PORT_F),
            field(IB_NODE_VENDORID_F) == kMellanoxVendor};
}

PortInfo PortInfo::decode(SubnetData data) {
    const auto field = [&](MAD_FIELDS name) { return mad_get_field(data.data(), 0, name); };
    const unsigned capabilities = field(IB_PORT_CAPMASK_F);
    return {
        static_cast<std::uint16_t>(field(IB_PORT_LID_F)),
        field(IB_PORT_STATE_F),
        field(IB_PORT_PHYS_STATE_F),
        field(IB_PORT_LINK_WIDTH_ACTIVE_F),
        field(IB_PORT_LINK_SPEED_ACTIVE_F),
        field(IB_PORT_LINK_SPEED_EXT_ACTIVE_F),
        static_cast<unsigned>(mad::get_bits(data, kExtendedSpeed2)),
        (capabilities & kHasExtendedSpeeds) != 0,
        (capabilities & kHasCapabilityMask2) != 0 && (field(IB_PORT_CAPMASK2_F) & kHasExtendedSpeeds2) != 0};
}

bool PortInfo::link_up() const {
    return physical_state == kLinkUp;
}

std::string decode_description(const SubnetData& data) {
    return {data.begin(), std::ranges::find(data, 0)};
}

void describe_link(PortRecord& port, const PortInfo& info, const PortInfo& management, bool mellanox,
                   std::optional<bool> fdr10) {
    port.state = info.state;
    port.physical_state = info.physical_state;
    port.rate_bits_per_second.reset();
    port.data_bits_per_second.reset();
    const Speed* speed = active_speed(info, management);
    const unsigned lanes = lane_count(info.width);
    if (!info.link_up() || !speed || lanes == 0)
        return;
    const std::uint64_t nominal = speed->megabits_per_lane * lanes * 1'000'000;
    port.rate_bits_per_second = nominal;
    if (speed->name != "QDR" || !mellanox)
        port.data_bits_per_second = data_rate(nominal, speed->name);
    else if (fdr10)
        port.data_bits_per_second = data_rate(nominal, *fdr10 ? "FDR10" : "QDR");
}

SubnetRequest subnet_get(std::uint16_t lid, unsigned attribute, unsigned modifier) {
    return request(lid, UMAD_CLASS_SUBN_LID_ROUTED, attribute, modifier);
}

SubnetRequest subnet_get(const DirectedPath& path, unsigned attribute, unsigned modifier) {
    SubnetRequest directed = request(kPermissiveLid, UMAD_CLASS_SUBN_DIRECTED_ROUTE, attribute, modifier);
    std::uint8_t* bytes = directed.packet.bytes.data();
    std::array<std::uint8_t, kMostHops + 1> hops{}; // the first is not used
    const size_t count = std::min(path.size(), kMostHops);
    std::copy_n(path.begin(), count, hops.begin() + 1);
    mad_set_field(bytes, 0, IB_DRSMP_HOPCNT_F, static_cast<std::uint32_t>(count));
    mad_set_field(bytes, 0, IB_DRSMP_DRSLID_F, kPermissiveLid);
    mad_set_field(bytes, 0, IB_DRSMP_DRDLID_F, kPermissiveLid);
    mad_set_array(bytes, 0, IB_DRSMP_PATH_F, hops.data());
    return directed;
}

} // namespace ibpma::cli
