// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Facts about a local port's host that advice depends on.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <ibpma/error.hpp>

namespace ibpma {

/// What the running kernel's folder of modules says about the ibpma module.
enum class ModuleFile : std::uint8_t { unknown, missing, present };

struct HostSetup {
    std::vector<Problem> passed_over{}; // Why the last read did not use each better source.
    bool module_loaded = false;
    bool netlink_tried = false;
    bool has_counters_folder = false;
    bool has_hw_counters_folder = false;
    bool physical_function = true;
    bool umad_loaded = true;
    std::string driver_folder{}; // Such as /sys/bus/pci/drivers/mlx5_core.
    std::string module_version{};
    std::map<std::string, std::string> module_parameters{};

    // These stay as they are for a tree that is not this host's sysfs.
    std::string kernel_release{};
    std::string rdma_stack{}; // Such as "OFED 25.10"; empty for the kernel's own.
    ModuleFile module_file = ModuleFile::unknown;
    bool can_rebuild = false; // The DKMS package's ibpma-rebuild is installed.

    std::string driver() const { return driver_folder.substr(driver_folder.rfind('/') + 1); }
};

} // namespace ibpma
