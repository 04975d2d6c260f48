// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include "model/record.hpp"

namespace ibpma::cli {

/// Each port's errors of all kinds since its first sweep. A plain sum would fall when one of its terms is
/// reset, and Prometheus would take all of the others for new.
class ErrorTotals {
public:
    /// Gives one total for each of the sweep's ports, or none where an error counter was not read.
    std::vector<std::optional<std::uint64_t>> advance(const Record& sweep);

private:
    struct Port {
        std::pair<std::uint64_t, unsigned> key; // The node's GUID and the port's number.
        std::chrono::microseconds seen{};       // On Clock.
        std::uint64_t total = 0;
        Shared<Block> last{}; // Its epoch, and the errors that are not 0. Unset until the port has been read.

        std::optional<std::uint64_t> advance(const PortRecord& now, Shared<Block>& previous);
    };

    std::vector<Port> ports_; // In the order of their keys.
};

} // namespace ibpma::cli
