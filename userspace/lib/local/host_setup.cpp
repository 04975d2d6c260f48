// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Gathers HostSetup. No file read here makes a driver query its device.
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "io/files.hpp"
#include "local/collector.hpp"
#include "local/inventory.hpp"
#include "model/words.hpp"
#include "sysfs/file.hpp"

namespace ibpma::local {
namespace {

ModuleFile find_module_file(const std::string& release) try {
    const std::string list = io::read_file("/lib/modules/" + release + "/modules.dep", 64);
    for (const std::string_view line : split(list, '\n'))
        if (line.find("/ibpma.ko") < line.find(':'))
            return ModuleFile::present;
    return ModuleFile::missing;
} catch (const Error&) {
    return ModuleFile::unknown;
}

void add_installation(HostSetup& setup) {
    utsname system{};
    uname(&system);
    setup.kernel_release = system.release;
    if (sysfs::exists("/sys/module/mlx_compat"))
        setup.rdma_stack = trim("OFED " + io::read_line("/sys/module/mlx5_core/version"));
    if (setup.module_loaded)
        return;
    setup.module_file = find_module_file(setup.kernel_release);
    setup.can_rebuild = sysfs::exists("/usr/sbin/ibpma-rebuild");
}

} // namespace

bool is_physical_function(const std::string& function) {
    constexpr std::array kVirtualIds{IBPMA_CONNECTX_VF_IDS};
    const std::string bus = sysfs::link_name(function + "/subsystem");
    if ((!bus.empty() && bus != "pci") || sysfs::exists(function + "/physfn"))
        return false;
    const auto id = static_cast<int>(parse_number(io::read_line(function + "/device")).value_or(0));
    return io::read_line(function + "/vendor") != "0x15b3" || std::ranges::count(kVirtualIds, id) == 0;
}

HostSetup Collector::host_setup(const PortRecord& port) const {
    const std::string& root = settings_->root;
    const std::string module = root + "/module/ibpma";
    const std::string device = root + "/class/infiniband/" + port.node->name;
    const std::string port_folder = device + "/ports/" + std::to_string(port.number);
    std::error_code no_driver;
    HostSetup setup{
        .passed_over = passed_over(port),
        .module_loaded = sysfs::exists(module),
        .netlink_tried = settings_->allows(Source::module_netlink),
        .has_counters_folder = sysfs::exists(port_folder + "/counters"),
        .has_hw_counters_folder = sysfs::exists(port_folder + "/hw_counters"),
        .physical_function = is_physical_function(device + "/device"),
        .driver_folder = std::filesystem::canonical(device + "/device/driver", no_driver),
        .module_version = io::read_line(module + "/version"),
    };
    const std::string parameters = module + "/parameters/";
    for (const std::string& name : sysfs::list_folder(parameters).names)
        setup.module_parameters[name] = io::read_line(parameters + name);
    if (root == "/sys") {
        setup.umad_loaded = sysfs::exists("/sys/class/infiniband_mad");
        add_installation(setup);
    }
    return setup;
}

} // namespace ibpma::local
