// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "local/inventory.hpp"

#include <algorithm>
#include <set>

#include "model/words.hpp"
#include "sysfs/parse.hpp"

namespace ibpma::local {

Inventory::Inventory(std::shared_ptr<const Settings> settings, PortFilter filter)
    : settings_(std::move(settings)),
      filter_(std::move(filter)),
      class_folder_(settings_->root + "/class/infiniband"),
      event_count_(settings_->root, "kernel/uevent_seqnum", sysfs::File::Kind::attribute) {}

std::shared_ptr<const DeviceList> Inventory::refresh(Progress& progress) {
    std::vector<Problem> ignored;
    const EventCount events =
        event_count_.read({progress, settings_->extras.now(), ignored}, sysfs::parse_counter);
    // With no count of events, only netlink itself can tell whether its list has changed.
    const bool current = current_ && current_->errors.empty() && events == current_->events &&
                         (events || (settings_->route == Route::sysfs && !folders_.changed()));
    if (!current) {
        const std::shared_ptr<DeviceList> fresh = list(progress);
        fresh->events = events;
        current_ = fresh;
    }
    return current_;
}

std::shared_ptr<DeviceList> Inventory::list(Progress& progress) {
    auto list = std::make_shared<DeviceList>();
    folders_.clear();
    if (settings_->may_use(Route::netlink))
        add_from_netlink(*list, progress);
    if (settings_->route != Route::netlink)
        add_from_sysfs(*list, progress);

    for (Device& device : list->devices) {
        const sysfs::Identity folder = sysfs::identify(device.folder);
        device.instance = {device.index.value_or(0), folder.inode, folder.birth, 0};
        device.bus_address = sysfs::link_name(device.folder + "/device");
    }
    std::ranges::sort(list->devices, natural_less, &Device::name);
    list->unmatched = filter_.narrow(list->devices);
    return list;
}

void Inventory::add_from_netlink(DeviceList& list, Progress& progress) {
    // Opening the socket would load ib_core on a host that has no use for it.
    if (sysfs::identify("/sys/module").inode != 0 && sysfs::identify("/sys/module/ib_core").inode == 0) {
        list.netlink_failure = "ib_core is not loaded";
        return;
    }
    progress.begin("netlink");
    try {
        for (const auto& reply :
             settings_->sockets.with_socket([](auto& socket) { return socket.list_devices(); })) {
            if (filter_.excludes(reply.name))
                continue;
            Device device{.name = reply.name,
                          .folder = class_folder_ + "/" + reply.name,
                          .index = reply.index,
                          .node_guid = reply.node_guid,
                          .protocol = reply.protocol};
            // A switch has port 0 alone.
            for (unsigned port = std::min(reply.last_port, 1U); port <= reply.last_port; ++port)
                device.ports.push_back(port);
            list.devices.push_back(std::move(device));
        }
    } catch (const std::system_error& error) {
        list.netlink_failure = error.code().message();
        if (settings_->route == Route::netlink)
            list.errors.push_back({"netlink", list.netlink_failure});
    }
}

void Inventory::add_from_sysfs(DeviceList& list, Progress& progress) {
    std::set<std::string> known;
    for (const Device& device : list.devices)
        known.insert(device.name);

    progress.begin("class/infiniband");
    folders_.add(class_folder_);
    const sysfs::Listing listing = sysfs::list_folder(class_folder_);
    listing.report("class/infiniband", list.errors);
    for (const std::string& name : listing.names) {
        if (known.contains(name) || filter_.excludes(name))
            continue;
        Device device{.name = name, .folder = class_folder_ + "/" + name};
        device.ports = list_ports(device, list.portless);
        list.devices.push_back(std::move(device));
    }
}

std::vector<unsigned> Inventory::list_ports(const Device& device, std::vector<Problem>& errors) {
    folders_.add(device.folder + "/ports");
    const sysfs::Listing listing = sysfs::list_folder(device.folder + "/ports");
    if (listing.error != 0)
        errors.push_back({device.name + "/ports", std::generic_category().message(listing.error)});
    std::vector<unsigned> ports;
    for (const std::string& name : listing.names)
        if (const auto port = parse_digits(name);
            port && *port <= UINT16_MAX && name == std::to_string(*port))
            ports.push_back(static_cast<unsigned>(*port));
    return ports;
}

} // namespace ibpma::local
