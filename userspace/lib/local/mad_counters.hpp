// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <optional>
#include <string>

#include "local/inventory.hpp"
#include "mad/pma.hpp"

namespace ibpma::local {

/// Reads a local port's counters by sending MADs to its own LID.
class MadCounters {
public:
    /// The settings and the device must outlive this object.
    MadCounters(const Settings& settings, const Device& device, unsigned port, const std::string& folder);

    /// Adds what was asked for by MAD, or what no other source gave, to a record that has its link's state.
    /// `pma_in_reach` says that another source reads the PMA, even if the record has none of its traffic.
    void read(const Attempt& attempt, Clock::time_point deadline, bool pma_in_reach, PortRecord& record);

    /// Closes the umad file, which would keep ib_core from being unloaded.
    void rest() { exchange_.reset(); }
    bool wide_traffic() const { return pma_.capabilities && pma_.capabilities->extended(); }

    /// Why the last read failed; empty if it did not, or if there was none.
    const std::string& failure() const { return failure_; }
    /// Whether the last read came too long after the record's other counters to share their timestamp.
    bool lagged() const { return lagged_; }

private:
    Wanted wanted_for(const PortRecord& record, bool pma_in_reach) const;
    std::optional<PortRecord> query(const Attempt& attempt, Clock::time_point deadline, Wanted wanted);
    void merge(PortRecord answer, bool standard, PortRecord& record);

    const Settings* settings_;
    const Device* device_;
    unsigned port_;
    sysfs::File lid_;
    Wanted allowed_; // What the options and the counter filter permit.
    std::optional<mad::Exchange> exchange_;
    mad::Pma pma_;
    Backoff backoff_;
    std::string failure_;
    bool lagged_ = false;
};

} // namespace ibpma::local
