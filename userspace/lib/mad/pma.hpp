// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A performance management agent (PMA): its attributes, and reading ports' counters from it.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mad/exchange.hpp"

namespace ibpma::mad {

inline constexpr Bits kPortSelect = in_attribute(8, 8);

/// A PMA's capabilities, from ClassPortInfo.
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
    CounterId id;
    Bits bits;
    Bits select;             // The bit that clears the counter.
    unsigned option_bit = 0; // The bit of OptionMask that announces an optional attribute's counter.
};

struct Attribute {
    std::string_view name;
    unsigned id;
    Origin origin;
    std::vector<Field> fields;
    bool by_op_code = false;

    Packet request(unsigned port) const;
};

/// PortCounters and PortCountersExtended, with the fields that such a PMA has. Some counters are in both.
std::vector<Attribute> standard_attributes(Capabilities capabilities);

/// Like standard_attributes(), but each counter is only in the attribute where it is widest. The list
/// lasts as long as the calling thread.
const std::vector<Attribute>& widest_attributes(Capabilities capabilities);

/// The attributes that hold lanes and details. No capability bit announces them.
const std::vector<Attribute>& optional_attributes();

/// What has been learnt about one PMA. Keeping it from one reading to the next saves requests.
struct Pma {
    Address address;
    std::optional<Capabilities> capabilities{};

    // `optional` and `unsupported` cover the kinds of attribute that have been probed.
    Wanted probed{false, false, false};
    std::vector<Attribute> optional{};
    std::vector<Fault> unsupported{};
    bool silent = false; // The last reading ended with a request that got no answer.

    void forget() { *this = Pma{address}; }
};

/// Submits the requests that read these ports of one PMA. After the last reply, `done` gets a result for each
/// port. The PMA must last until the exchange has run.
void read_ports(Exchange& exchange, Pma& pma, std::vector<unsigned> ports, Wanted wanted,
                std::function<void(std::vector<Probed>)> done);

} // namespace ibpma::mad
