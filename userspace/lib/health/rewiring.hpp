// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The work that turns the cables as they are into those of a plan.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "model/match.hpp"

namespace ibpma::health {

/// Indexes of ports. An end that is not on the fabric is empty.
using CableEnds = std::array<std::optional<size_t>, 2>;

/// How one planned cable comes about.
struct Remedy {
    /// The end whose cable stays in and has its other plug moved. With none, a new cable is needed.
    std::optional<size_t> staying{};
    std::optional<size_t> swapped_with{}; // The planned cable whose plug takes this one's old port.
    std::vector<size_t> after{};          // The planned cables whose plugs must first leave its ports.
    std::vector<size_t> unplugged{};      // Its ports that hold a cable for which there is no use.
};

/// Gives a remedy for each of the `wrong` cables, of which no two share a port. `far` has where each of the
/// ports leads now. A plug moves as short a way as it can.
std::vector<Remedy> remedies_for(const std::vector<CableEnds>& wrong, const PortPointers& ports,
                                 const std::vector<std::optional<size_t>>& far);

/// The `wanted` remedies and those that they wait for, each after the latter unless they form a ring. A swap
/// is listed once.
std::vector<size_t> order_of_work(const std::vector<Remedy>& remedies, const std::vector<size_t>& wanted);

} // namespace ibpma::health
