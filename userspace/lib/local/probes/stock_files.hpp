// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <string>
#include <vector>

#include "local/drivers.hpp"
#include "local/probe.hpp"

namespace ibpma::local {

/// One port's counters/ and counters_ext/ folders, where each file read is a query to the PMA.
class StockFiles final : public Probe {
public:
    explicit StockFiles(const PortContext& port)
        : settings_(&port.settings),
          plain_(port.folder, "counters", sysfs::File::Kind::pma_counter),
          extended_(port.folder, "counters_ext", sysfs::File::Kind::pma_counter) {}

    /// Call plan() before the next read().
    void list(sysfs::FolderWatch& watch) override;
    /// Chooses the files that are wanted and that the driver fills.
    void plan(const Driver& driver);

    /// The blocks have the time of their traffic counters, which are read first.
    Probed read(const ProbeCall& call) override;

    /// Gives HostPort::narrow for a port that has the module's values.
    std::map<std::string, std::uint64_t> read_narrow(const ProbeCall& call, const PortRecord& port);

    /// A mask of the chosen counters that have a file in counters_ext/.
    std::uint64_t extended_files() const;
    /// Whether there is a PMA behind the chosen files, even if it is failing.
    bool has_pma() const;
    bool has_plain() const { return !plain_.listing().names.empty(); }
    bool has_extended() const { return !extended_.listing().names.empty(); }

private:
    struct Entry {
        CounterId id;
        const PmaCounter* standard;
        sysfs::File* plain;
        sysfs::File* extended;

        bool is_main_traffic() const { return standard && standard->is_traffic() && standard->width != 0; }
        bool exists() const { return (plain && !plain->absent()) || (extended && !extended->absent()); }
    };

    void read(const Entry& entry, const Attempt& attempt, Probed& result);
    bool saturated(const Entry& entry, std::uint64_t value);

    const Settings* settings_;
    Driver driver_;
    sysfs::FileSet plain_;
    sysfs::FileSet extended_;
    std::vector<Entry> entries_;
    bool wide_traffic_ = false;

    bool seen_wait_ = false;
    bool failing_ = false;
    // Masks by counter id: which counters have passed their narrow maximum, and which count in counters_ext/.
    std::uint64_t seen_wide_ = 0;
    std::uint64_t extended_counts_ = 0;
};

} // namespace ibpma::local
