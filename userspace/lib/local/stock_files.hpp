// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <string>
#include <vector>

#include "local/drivers.hpp"
#include "sysfs/file.hpp"

namespace ibpma::local {

/// One port's counters/ and counters_ext/ folders, where each file read is a query to the PMA.
class StockFiles {
public:
    explicit StockFiles(const std::string& port_folder)
        : plain_(port_folder, "counters", sysfs::File::Kind::pma_counter),
          extended_(port_folder, "counters_ext", sysfs::File::Kind::pma_counter) {}

    /// Lists the folders. Call plan() before the next read.
    void list(sysfs::FolderWatch& watch);
    /// Chooses the files that are wanted and that the driver fills.
    void plan(const CounterFilter& filter, const Driver& driver);

    /// Reading takes two calls, so that the port's timestamp can be that of its traffic counters.
    void read_traffic(const Attempt& attempt, PortRecord& record);
    void read_rest(const Attempt& attempt, PortRecord& record);

    /// Fills the record's `legacy` from counters that another source gave.
    void copy_legacy(PortRecord& record) const;

    /// Whether there is a PMA behind the chosen files, even if it is failing.
    bool has_pma() const;
    /// Whether the chosen files include its traffic.
    bool has_traffic() const;
    /// A mask of the traffic counters that nothing shows to be wider than 32 bits.
    std::uint64_t narrow_traffic() const {
        return wide_traffic_ ? 0 : kTrafficMask & ~(seen_wide_ | extended_counts_);
    }
    bool has_plain() const { return !plain_.listing().names.empty(); }
    bool has_extended() const { return !extended_.listing().names.empty(); }

private:
    struct Entry {
        std::string name;
        const PmaCounter* standard;
        sysfs::File* plain;
        sysfs::File* extended;

        bool is_main_traffic() const { return standard && standard->is_traffic() && standard->width != 0; }
        bool exists() const { return (plain && !plain->absent()) || (extended && !extended->absent()); }
    };

    void read(const Entry& entry, const Attempt& attempt, PortRecord& record);
    bool saturated(const Entry& entry, std::uint64_t value);

    sysfs::FileSet plain_;
    sysfs::FileSet extended_;
    std::vector<Entry> entries_;
    bool wide_traffic_ = false;
    bool doubtful_wait_ = false;
    bool seen_wait_ = false;
    bool failing_ = false;
    // Masks by counter id: which counters have passed their narrow maximum, and which count in counters_ext/.
    std::uint64_t seen_wide_ = 0;
    std::uint64_t extended_counts_ = 0;
};

} // namespace ibpma::local
