// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The local port that MADs leave from.
#pragma once

#include "fabric/connection.hpp"
#include "mad/exchange.hpp"

namespace ibpma::fabric {

struct LocalPort {
    mad::Endpoint endpoint;
    bool directed = false; // Subnet management goes by directed routes.
    std::uint16_t lid = 0;
    mad::Address administrator;
    std::uint64_t subnet_prefix = 0;
    std::uint64_t guid = 0;
    mad::Limits limits{};
    unsigned state = kStateActive;
    StageWatcher watcher{};

    std::string name() const { return endpoint.general.name(); }
};

/// Finds an active InfiniBand port that fits. Either device of a multi-plane adapter stands for the pair.
/// Throws Error, saying why there is none.
LocalPort choose_local_port(const Connection& given);
/// The same, but failing that it takes a port whose link is only up, from which directed routes still work.
LocalPort choose_port_for_sweep(const Connection& given);

/// The numbers of the ports of this host's device, by its name in any case. There are none if it has no such
/// device.
std::vector<unsigned> ports_of_device(const std::string& name);

mad::Exchange open_exchange(const LocalPort& local);

} // namespace ibpma::fabric
