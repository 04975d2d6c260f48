// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "mad/attributes.hpp"
#include "mad/exchange.hpp"

namespace ibpma::mad {

/// A performance management agent, and what has been learnt of it. Keep it from one sample to the next.
struct Pma {
    Address address;
    std::optional<Capabilities> capabilities{};

    // For the groups that have been probed:
    Wanted probed{false, false, false};
    std::vector<Attribute> optional{};
    std::vector<Problem> unsupported{};

    void forget() { *this = Pma{address}; }
};

/// Submits the requests that read these ports of one PMA, and calls `done` after the last reply.
///
/// Each record names its `port`, and gets `counters`, `errors`, `unsupported`, `unreadable`, `taken` and
/// `taken_width`. The PMA and the records must last until the exchange has run.
void read_ports(Exchange& exchange, Pma& pma, std::span<PortRecord> ports, Wanted wanted,
                std::function<void()> done = {});

} // namespace ibpma::mad
