// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "local/device.hpp"
#include "local/port_filter.hpp"
#include "local/settings.hpp"
#include "model/attempt.hpp"
#include "sysfs/file.hpp"
#include "sysfs/folder.hpp"

namespace ibpma::local {

struct DeviceList {
    std::vector<Device> devices;    // the chosen ones, by name
    std::vector<Problem> errors;    // the list itself is incomplete
    std::vector<Problem> portless;  // devices whose ports cannot be listed
    std::vector<Problem> unmatched; // names that chose nothing
    std::string netlink_failure;
    EventCount events;
};

/// Follows the host's devices, listing them again only after something has changed.
class Inventory {
public:
    Inventory(std::shared_ptr<const Settings> settings, PortFilter filter);

    std::shared_ptr<const DeviceList> refresh(Progress& progress);

private:
    std::shared_ptr<DeviceList> list(Progress& progress);
    void add_from_netlink(DeviceList& list, Progress& progress);
    void add_from_sysfs(DeviceList& list, Progress& progress);
    std::vector<unsigned> list_ports(const Device& device, std::vector<Problem>& errors);

    std::shared_ptr<const Settings> settings_;
    PortFilter filter_;
    std::string class_folder_;
    sysfs::File event_count_;
    sysfs::FolderWatch folders_;
    std::shared_ptr<const DeviceList> current_;
};

} // namespace ibpma::local
