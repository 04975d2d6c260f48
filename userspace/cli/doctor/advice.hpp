// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <string>
#include <vector>

#include "model/record.hpp"

namespace ibpma::cli {

/// What `doctor` knows of a port's host beyond the record.
struct Surroundings {
    bool module_loaded = false;
    bool netlink_tried = false;
    bool has_counters_folder = false;
    std::string driver_folder; // such as /sys/bus/pci/drivers/mlx5_core
};

Surroundings look_around(const std::string& sysfs_root, bool netlink_tried, const PortRecord& port);

/// What is wrong with the port's counters, each with the command that would fix it.
std::vector<Problem> fixes_for(const PortRecord& port, const Surroundings& around);

} // namespace ibpma::cli
