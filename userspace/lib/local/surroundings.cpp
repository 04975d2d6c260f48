// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Gathers Surroundings. No file read here makes a driver query its device.
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

#include "local/collector.hpp"
#include "local/inventory.hpp"
#include "model/words.hpp"
#include "sysfs/file.hpp"

namespace ibpma::local {
namespace {

std::string first_line_of(const std::string& path) {
    std::string line;
    std::getline(std::ifstream(path), line);
    return line;
}

/// Follows the module's own test, in kmod/quirks.c.
bool is_physical_function(const std::string& function) {
    constexpr std::array kVirtualIds{IBPMA_CONNECTX_VF_IDS};
    const std::string bus = sysfs::link_name(function + "/subsystem");
    if ((!bus.empty() && bus != "pci") || sysfs::exists(function + "/physfn"))
        return false;
    const auto id = static_cast<int>(parse_number(first_line_of(function + "/device")).value_or(0));
    return first_line_of(function + "/vendor") != "0x15b3" || std::ranges::count(kVirtualIds, id) == 0;
}

ModuleFile find_module_file(const std::string& release) {
    std::ifstream list("/lib/modules/" + release + "/modules.dep");
    if (!list)
        return ModuleFile::unknown;
    for (std::string line; std::getline(list, line);)
        if (line.find("/ibpma.ko") < line.find(':'))
            return ModuleFile::present;
    return ModuleFile::missing;
}

void add_installation(Surroundings& around) {
    utsname system{};
    uname(&system);
    around.kernel_release = system.release;
    if (sysfs::exists("/sys/module/mlx_compat"))
        around.rdma_stack = trim("OFED " + first_line_of("/sys/module/mlx5_core/version"));
    if (around.module_loaded)
        return;
    around.module_file = find_module_file(around.kernel_release);
    around.can_rebuild = sysfs::exists("/usr/sbin/ibpma-rebuild");
}

} // namespace

Surroundings Collector::surroundings(const PortRecord& port) const {
    const std::string& root = settings_->root;
    const std::string module = root + "/module/ibpma";
    const std::string device = root + "/class/infiniband/" + port.device;
    const std::string port_folder = device + "/ports/" + std::to_string(port.port);
    std::error_code no_driver;
    Surroundings around{
        .module_loaded = sysfs::exists(module),
        .netlink_tried = settings_->may_use(Route::netlink),
        .has_counters_folder = sysfs::exists(port_folder + "/counters"),
        .has_hw_counters_folder = sysfs::exists(port_folder + "/hw_counters"),
        .physical_function = is_physical_function(device + "/device"),
        .driver_folder = std::filesystem::canonical(device + "/device/driver", no_driver),
        .module_version = first_line_of(module + "/version"),
    };
    const std::string parameters = module + "/parameters/";
    for (const std::string& name : sysfs::list_folder(parameters).names)
        around.module_parameters[name] = first_line_of(parameters + name);
    if (root == "/sys") {
        around.umad_loaded = sysfs::exists("/sys/class/infiniband_mad");
        add_installation(around);
    }
    return around;
}

} // namespace ibpma::local
