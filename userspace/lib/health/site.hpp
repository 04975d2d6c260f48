// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Whether a reading is of the host or the fabric that a memory is about.
#pragma once

#include <unordered_set>

#include "health/memory.hpp"

namespace ibpma::health {

class SiteMatcher {
public:
    /// The reading must outlive this object.
    explicit SiteMatcher(const Record& now);

    /// Notes a port of the memory that is being considered.
    void see(std::optional<std::uint64_t> port_guid);
    /// Ends that memory, whose last reading had this moment. Returns whether it is the best fit so far.
    bool fits_best(bool of_fabric, const Moment& last);

private:
    const Record& now_;
    std::unordered_set<std::uint64_t> guids_;
    std::unordered_set<std::uint64_t> shared_;
    size_t best_ = 0;
};

} // namespace ibpma::health
