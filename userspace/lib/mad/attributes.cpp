// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "mad/attributes.hpp"

#include <algorithm>

#include "model/counter_table.hpp"

namespace ibpma::mad {
namespace {

constexpr unsigned kLanes = 16;
constexpr Bits kOpCode = in_attribute(0, 8);
constexpr unsigned kEveryOpCode = 0xff;

constexpr Bits kCounterSelect = in_attribute(16, 16);
constexpr Bits kCounterSelect2 = in_attribute(144, 8);
constexpr Bits kExtendedCounterSelect2 = in_attribute(32, 32);

/// Bits from 16 up are in the second mask.
constexpr Bits select_bit(unsigned bit, Bits second = kCounterSelect2) {
    const Bits mask = bit < 16 ? kCounterSelect : second;
    return {mask.offset + mask.width - 1 - bit % 16, 1};
}

bool advertised(const PmaCounter& counter, Capabilities capabilities) {
    if (counter.id == IBPMA_XMIT_WAIT)
        return capabilities.xmit_wait();
    if (counter.id == IBPMA_QP1_DROPPED)
        return capabilities.qp1_dropped();
    return counter.width != 0 || capabilities.unicast_and_multicast();
}

bool in_extended(const PmaCounter& counter, Capabilities capabilities) {
    return counter.is_traffic() ? capabilities.extended() : capabilities.extended_errors();
}

std::vector<Attribute> split_counters(Capabilities capabilities, bool widest_only) {
    Attribute narrow{"PortCounters", 0x12, Group::standard, {}};
    Attribute wide{"PortCountersExtended", 0x1d, Group::standard, {}};
    for (const PmaCounter& counter : kPmaCounters) {
        if (!advertised(counter, capabilities))
            continue;
        const bool extended = in_extended(counter, capabilities);
        if (extended)
            wide.fields.push_back({std::string(counter.name), in_attribute(counter.extended_offset, 64),
                                   select_bit(counter.extended_select_bit, kExtendedCounterSelect2)});
        if (counter.width != 0 && !(extended && widest_only))
            narrow.fields.push_back({std::string(counter.name), in_attribute(counter.offset, counter.width),
                                     select_bit(counter.select_bit)});
    }
    std::vector<Attribute> attributes;
    for (Attribute* attribute : {&narrow, &wide})
        if (!attribute->fields.empty())
            attributes.push_back(std::move(*attribute));
    return attributes;
}

Field nth_field(std::string name, unsigned place, unsigned width, unsigned option_bit) {
    return {std::move(name), in_attribute(32 + place * width, width), select_bit(place), option_bit};
}

std::vector<Field> lane_fields(const char* kind, const char* quantity, unsigned width, unsigned option_bit) {
    std::vector<Field> fields;
    for (unsigned lane = 0; lane < kLanes; ++lane)
        fields.push_back(nth_field(kind + std::to_string(lane) + "_" + quantity, lane, width, option_bit));
    return fields;
}

std::vector<Field> detail_fields(std::initializer_list<const char*> names, unsigned first_option_bit) {
    std::vector<Field> fields;
    for (const char* name : names) {
        const auto place = static_cast<unsigned>(fields.size());
        fields.push_back(nth_field(name, place, 16, first_option_bit + place));
    }
    return fields;
}

} // namespace

Capabilities Capabilities::decode(const Packet& class_port_info) {
    return {static_cast<std::uint16_t>(class_port_info.get(in_attribute(16, 16))),
            static_cast<std::uint32_t>(class_port_info.get(in_attribute(32, 27)))};
}

Packet Attribute::request(unsigned port) const {
    Packet packet = get_request(UMAD_CLASS_PERF_MGMT, id);
    packet.set(kPortSelect, port);
    if (by_op_code)
        packet.set(kOpCode, kEveryOpCode);
    return packet;
}

std::vector<Attribute> standard_attributes(Capabilities capabilities) {
    return split_counters(capabilities, false);
}

std::vector<Attribute> widest_attributes(Capabilities capabilities) {
    return split_counters(capabilities, true);
}

const std::vector<Attribute>& optional_attributes() {
    // Never destroyed: a thread that waits on a hung device may outlive main().
    static const auto& attributes = *new std::vector<Attribute>{
        {"PortRcvErrorDetails", 0x15, Group::details,
         detail_fields(
             {"port_local_physical_errors", "port_malformed_packet_errors", "port_buffer_overrun_errors",
              "port_dlid_mapping_errors", "port_vl_mapping_errors", "port_looping_errors"},
             6)},
        {"PortXmitDiscardDetails", 0x16, Group::details,
         detail_fields({"port_inactive_discards", "port_neighbor_mtu_discards",
                        "port_sw_lifetime_limit_discards", "port_sw_hoq_lifetime_limit_discards"},
                       12)},
        {"PortVLXmitWaitCounters", 0x1c, Group::lanes, lane_fields("vl", "xmit_wait", 16, 23)},
        {"PortVLOpData", 0x1a, Group::lanes, lane_fields("vl", "data", 32, 21), true},
        {"PortVLOpPackets", 0x19, Group::lanes, lane_fields("vl", "packets", 16, 20), true},
        {"PortXmitDataSL", 0x36, Group::lanes, lane_fields("sl", "xmit_data", 32, 55)},
        {"PortRcvDataSL", 0x37, Group::lanes, lane_fields("sl", "rcv_data", 32, 56)},
    };
    return attributes;
}

Packet samples_control_request(unsigned port) {
    return Attribute{"PortSamplesControl", 0x10, Group::standard, {}}.request(port);
}

std::uint64_t decode_options(const Packet& samples_control, Capabilities capabilities) {
    const std::uint64_t samples_only =
        capabilities.samples_only_options() ? samples_control.get(in_attribute(576, 64)) : 0;
    return samples_control.get(in_attribute(96, 64)) & ~samples_only;
}

void decode_counters(const Attribute& attribute, const Packet& reply, std::vector<Counter>& counters) {
    for (const Field& field : attribute.fields) {
        const std::uint64_t value = reply.get(field.bits);
        counters.push_back({field.name, value, Source::mad, value == all_ones(field.bits.width)});
    }
}

} // namespace ibpma::mad
