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

    std::string name() const { return endpoint.general.name(); }
};

/// Finds an active InfiniBand port that fits. Either device of a multi-plane adapter stands for the pair.
/// Throws Error, saying why there is none.
LocalPort choose_local_port(const Connection& given);

mad::Exchange open_exchange(const LocalPort& local);

} // namespace ibpma::fabric
