// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <deque>
#include <memory>

#include "local/inventory.hpp"

namespace ibpma::local {

/// Remembers the devices that have gone, so that an adapter that falls off its bus does not just disappear.
class Departures {
public:
    struct Departure {
        Device device;
        Clock::time_point forget_at;
    };

    /// Call with each list, changed or not.
    void update(const std::shared_ptr<const DeviceList>& list, Clock::time_point now);

    /// The oldest first.
    const std::deque<Departure>& gone() const { return gone_; }

private:
    std::shared_ptr<const DeviceList> last_;
    std::deque<Departure> gone_;
};

} // namespace ibpma::local
