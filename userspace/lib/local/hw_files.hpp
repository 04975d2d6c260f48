// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <array>
#include <string>
#include <vector>

#include "local/file_set.hpp"
#include "local/hw_layout.hpp"
#include "model/counter_filter.hpp"

namespace ibpma::local {

/// One port's hw_counters/ folder: the module's counters and the driver's.
class HwFiles {
public:
    explicit HwFiles(const std::string& port_folder) : files_(port_folder, "hw_counters") {}

    /// `plan` must follow.
    void list(sysfs::FolderWatch& watch);
    /// Chooses the files that are wanted and that netlink did not bring.
    void plan(const CounterFilter& filter, const std::vector<std::string>& by_netlink);
    void read(const Attempt& attempt, PortRecord& record);

    const sysfs::Listing& listing() const { return files_.listing(); }
    bool has_module() const { return has_module_; }
    bool reads_module() const { return reads_module_; }
    bool reads_any() const { return !chosen_.empty(); }

private:
    Trust read_trust(const Attempt& attempt);

    FileSet files_;
    std::vector<std::pair<HwLayout::Item, sysfs::File*>> chosen_; // in the order of reading
    std::array<sysfs::File*, kTrustEntries> trust_files_{};
    sysfs::File* unwanted_first_ = nullptr;
    bool has_module_ = false;
    bool reads_module_ = false;
};

} // namespace ibpma::local
