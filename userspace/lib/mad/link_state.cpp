// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "mad/link_state.hpp"

#include <infiniband/umad_sm.h>

#include <algorithm>
#include <bit>

namespace ibpma::mad {
namespace {

constexpr unsigned kMellanox = 0x0002c9;
constexpr unsigned kBull = 0x00119f; // Bull sells Mellanox's chips under its own ids.

// Bit N of a code in PortInfo stands for entry N of its list.
constexpr std::array kLaneCodes{1U, 4U, 8U, 12U, 2U};
constexpr std::array kSpeedCodes{Speed::sdr, Speed::ddr, Speed::qdr};
constexpr std::array kExtendedSpeedCodes{Speed::fdr, Speed::edr, Speed::hdr, Speed::ndr};
constexpr std::array kExtendedSpeed2Codes{Speed::xdr};

template <class Meaning, size_t Size>
std::optional<Meaning> one_of(const std::array<Meaning, Size>& meanings, unsigned code) {
    const auto bit = static_cast<size_t>(std::countr_zero(code));
    return std::has_single_bit(code) && bit < Size ? std::optional(meanings[bit]) : std::nullopt;
}

template <class Meaning, size_t Size>
unsigned set_of(const std::array<Meaning, Size>& meanings, unsigned codes) {
    unsigned set = 0;
    for (size_t bit = 0; bit < Size; ++bit)
        set |= (codes >> bit & 1) << static_cast<unsigned>(meanings[bit]);
    return set;
}

std::optional<Speed> active_speed(const PortInfo& info, const PortInfo& management) {
    if (management.has_extended_speed2 && info.extended_speed2.active != 0)
        return one_of(kExtendedSpeed2Codes, info.extended_speed2.active);
    if (management.has_extended_speed && info.extended_speed.active != 0)
        return one_of(kExtendedSpeedCodes, info.extended_speed.active);
    return one_of(kSpeedCodes, info.speed.active);
}

LinkModes offered_modes(const LinkState& link, const PortInfo& management) {
    unsigned speeds = set_of(kSpeedCodes, link.info.speed.offered);
    if (link.fdr10.value_or(false))
        speeds |= 1U << static_cast<unsigned>(Speed::fdr10);
    if (management.has_extended_speed)
        speeds |= set_of(kExtendedSpeedCodes, link.info.extended_speed.offered);
    if (management.has_extended_speed2)
        speeds |= set_of(kExtendedSpeed2Codes, link.info.extended_speed2.offered);
    return {static_cast<std::uint16_t>(set_of(kLaneCodes, link.info.width.offered)),
            static_cast<std::uint16_t>(speeds)};
}

/// FDR10 is Mellanox's own speed, and came with ConnectX-3 and SwitchX.
bool has_fdr10(const NodeInfo& node) {
    const bool older_adapter = node.device >= 0x5a44 && node.device <= 0x6fff; // InfiniHost to ConnectX-2
    const bool older_switch = node.device >= 0xa87c && node.device <= 0xbd36; // InfiniScale to InfiniScale IV
    return node.vendor == kBull || (node.vendor == kMellanox && !older_adapter && !older_switch);
}

/// NVIDIA gives the tick of these switches in its manual of ibdiagnet, and that of no adapter.
std::optional<unsigned> wait_tick_bytes(const NodeInfo& node, std::optional<unsigned> lanes) {
    if (!node.is_switch || node.vendor != kMellanox || !lanes)
        return std::nullopt;
    switch (node.device) {
        case 0xc738: // SwitchX
        case 0xcf08: // Switch-IB 2
            return 32 * *lanes;
        case 0xd2f0: // Quantum
        case 0xd2f2: // Quantum-2
            return 8;
        default:
            return std::nullopt;
    }
}

/// Whether such a port's PMA counts for the one plane or for all of them is not known.
bool may_be_plane(const NodeInfo& node, const LinkMode& mode) {
    return !node.is_switch && node.port_count > 1 && mode == LinkMode{1, Speed::xdr};
}

} // namespace

bool may_be_fdr10(const NodeInfo& node, const PortInfo& info) {
    return has_fdr10(node) && info.link_up() && one_of(kSpeedCodes, info.speed.active) == Speed::qdr &&
           info.extended_speed.active == 0 && info.extended_speed2.active == 0;
}

void ask_for_fdr10(Exchange& exchange, const SubnetRoute& route, unsigned port,
                   std::function<void(bool)> handle) {
    constexpr unsigned mellanox_port_info = 0xff90;
    constexpr Bits fdr10_active = in_attribute(127, 1);
    const SubnetRequest request = subnet_get(route, mellanox_port_info, port);
    exchange.submit(request.to, {request.packet, [=, handle = std::move(handle)](const Reply& reply) {
                                     if (reply.ok() || reply.outcome == Outcome::unsupported)
                                         handle(reply.ok() && reply.packet.get(fdr10_active) != 0);
                                 }});
}

void ask_for_link(Exchange& exchange, const SubnetRoute& route, const NodeInfo& node, unsigned port,
                  std::function<void(const LinkState&)> handle, std::function<void()> then) {
    const SubnetRequest request = subnet_get(route, UMAD_SM_ATTR_PORT_INFO, port);
    auto done = [&exchange, route, node, port, handle = std::move(handle),
                 then = std::move(then)](const Reply& reply) {
        if (reply.ok()) {
            const PortInfo info = PortInfo::decode(subnet_data(reply.packet));
            handle({info});
            if (port != 0 && may_be_fdr10(node, info))
                ask_for_fdr10(exchange, route, port, [handle, info](bool fdr10) { handle({info, fdr10}); });
        }
        then();
    };
    exchange.submit(request.to, {request.packet, std::move(done), true});
}

Link describe_link(const LinkState& state, const NodeInfo& node, const std::optional<PortInfo>& management) {
    if (state.info.state == 0)
        return {};
    Link link{state.info.state, state.info.physical_state};
    // The other fields of a port that is down mean nothing.
    if (!state.info.link_up() || !management)
        return link;
    if (const unsigned code = state.info.vls_code; code >= 1 && code <= 5)
        link.vls = std::min(1U << (code - 1), 15U);
    if (const unsigned code = state.info.mtu_code; code >= 1 && code <= 5)
        link.mtu = 128U << code;
    link.offered = offered_modes(state, *management);
    link.mode = {one_of(kLaneCodes, state.info.width.active), active_speed(state.info, *management)};
    link.bytes_per_wait_tick = wait_tick_bytes(node, link.mode.width);
    if (!link.mode.width || !link.mode.speed)
        return link;
    link.rate =
        kSpeeds[static_cast<size_t>(*link.mode.speed)].megabits_per_lane * *link.mode.width * 1'000'000;
    if (link.mode.speed == Speed::qdr && has_fdr10(node))
        link.mode.speed =
            state.fdr10 ? std::optional(*state.fdr10 ? Speed::fdr10 : Speed::qdr) : std::nullopt;
    if (link.mode.speed && !may_be_plane(node, link.mode))
        link.data_rate = data_rate(*link.rate, link.mode.speed);
    return link;
}

Link link_from_far_end(const Link& far, const NodeInfo& node) {
    Link link = far;
    link.data_rate = may_be_plane(node, far.mode) ? std::nullopt : far.data_rate;
    link.offered = {};
    link.bytes_per_wait_tick = wait_tick_bytes(node, far.mode.width);
    return link;
}

} // namespace ibpma::mad
