// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Reading a node's counters, and what to say when its subnet management does not confirm them.
#pragma once

#include <span>

#include "mad/pma.hpp"
#include "model/words.hpp"

namespace ibpma::fabric {

/// Subnet management ignores partitions, and performance management does not.
inline constexpr std::string_view kPartitionAdvice =
    "the likely cause is that this port is not a full member of the management partition (see --pkey-idx and "
    "--sl)";

inline Fault lid_has_moved(std::uint64_t owner) {
    return {Cause::unread, "LID", "it now belongs to " + guid_text(owner) + "; the topology is out of date"};
}

inline Fault lid_is_shared(std::uint64_t other) {
    return {Cause::unread, "LID", guid_text(other) + " has it too, and may be the one that answers"};
}

inline Fault lid_is_misrouted(std::uint64_t other) {
    return {Cause::unread, "LID", "what is sent to it arrives at " + guid_text(other) + "; a route is wrong"};
}

inline Fault identity_unknown() {
    return {Cause::unread, "NodeInfo", "no answer, so the counters at this LID may be another node's"};
}

/// A PMA's reply does not say whose it is, so counters are kept only if the node is seen to hold the LID.
inline void discard_counters(std::span<PortRecord> ports, const Fault& why) {
    for (PortRecord& port : ports) {
        port.blocks.clear();
        port.faults = {why};
    }
}

/// Submits the requests for these ports of one PMA. They must last until the exchange has run.
inline void read_into(
    std::span<PortRecord> ports, mad::Exchange& exchange, mad::Pma& pma, Wanted wanted,
    std::function<void()> done = [] {}) {
    std::vector<unsigned> numbers;
    for (const PortRecord& port : ports)
        numbers.push_back(port.number);
    mad::read_ports(exchange, pma, std::move(numbers), wanted,
                    [ports, done = std::move(done)](std::vector<Probed> results) {
                        for (size_t index = 0; index < ports.size(); ++index) {
                            ports[index].add(std::move(results[index]));
                            report_traffic_overflow(ports[index]);
                        }
                        done();
                    });
}

} // namespace ibpma::fabric
