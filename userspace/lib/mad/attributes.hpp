// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "mad/packet.hpp"
#include "model/record.hpp"

namespace ibpma::mad {

/// The PortSelect that stands for every port of a node.
inline constexpr unsigned kAllPorts = 255;
inline constexpr Bits kPortSelect = in_attribute(8, 8);

/// What ClassPortInfo says that a PMA has.
struct Capabilities {
    std::uint16_t mask = 0;
    std::uint32_t mask2 = 0;

    static Capabilities decode(const Packet& class_port_info);

    bool all_port_select() const { return (mask & 0x0100) != 0; }
    bool extended() const { return (mask & 0x0600) != 0; }
    bool unicast_and_multicast() const { return (mask & 0x0200) != 0; }
    bool samples_only_options() const { return (mask & 0x0800) != 0; }
    bool xmit_wait() const { return (mask & 0x1000) != 0; }
    bool qp1_dropped() const { return (mask & 0x8000) != 0; }
    bool extended_errors() const { return extended() && (mask2 & 0x2) != 0; }
};

/// One counter in one attribute.
struct Field {
    std::string name;
    Bits bits;
    Bits select;             // the bit that clears it
    unsigned option_bit = 0; // in OptionMask, for an optional attribute
};

enum class Group : std::uint8_t { standard, lanes, details };

struct Attribute {
    std::string_view name;
    unsigned id;
    Group group;
    std::vector<Field> fields;
    bool by_op_code = false;

    Packet request(unsigned port) const;
};

/// Which groups to read.
struct Wanted {
    bool standard = true;
    bool lanes = false;
    bool details = false;

    bool has(Group group) const {
        return group == Group::standard ? standard : group == Group::lanes ? lanes : details;
    }
};

/// PortCounters and PortCountersExtended, with the fields that such a PMA really has. Some are in both.
std::vector<Attribute> standard_attributes(Capabilities capabilities);

/// The same with each counter only where it is widest, and without an attribute that adds nothing.
std::vector<Attribute> widest_attributes(Capabilities capabilities);

/// Lanes and details, which no capability bit announces.
const std::vector<Attribute>& optional_attributes();

/// The options that PortSamplesControl offers as running counters.
std::uint64_t decode_options(const Packet& samples_control, Capabilities capabilities);
Packet samples_control_request(unsigned port);

/// Appends the attribute's counters.
void decode_counters(const Attribute& attribute, const Packet& reply, std::vector<Counter>& counters);

} // namespace ibpma::mad
