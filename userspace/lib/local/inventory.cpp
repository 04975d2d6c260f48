// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "local/inventory.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "model/names.hpp"
#include "model/words.hpp"
#include "sysfs/parse.hpp"

namespace ibpma::local {
namespace {

std::string checked_root(const std::string& typed) {
    std::error_code error;
    const std::filesystem::path root = std::filesystem::absolute(typed, error);
    const auto reject = [&](const std::string& reason) { refuse("sysfs root '" + typed + "': " + reason); };
    if (!std::filesystem::is_directory(root, error))
        reject(error ? error.message() : "Not a directory");
    const std::string tail = (root / "").lexically_normal();
    if ((tail.ends_with("/class/") || tail.ends_with("/class/infiniband/")) &&
        !std::filesystem::exists(root / "class", error))
        reject("give the folder that holds class/");
    return root;
}

bool is_of_link(const std::string& counter) {
    const std::string word = lower_case(trim(counter));
    return word.starts_with("phy_") || word.starts_with("pause_") || word.starts_with("eth_");
}

std::optional<std::string> port_of_planes(const netlink::DeviceReply& reply) {
    if (!reply.is_planes)
        return std::nullopt;
    return reply.parent.empty() ? "" : reply.parent + "/1";
}

/// Names the port that each plane belongs to. Only netlink tells a sub-device for certain. Without it, one is
/// known by having several InfiniBand ports on the function of a device that has one.
void pair_planes(std::vector<Device>& devices) {
    for (Device& device : devices) {
        const bool orphan = device.plane_of && device.plane_of->empty();
        const bool suspect = !device.index && device.ports.size() > 1;
        if (device.bus_address.empty() || !(orphan || suspect))
            continue;
        const auto parent = std::ranges::find_if(devices, [&](const Device& other) {
            return !other.plane_of && other.ports.size() == 1 && other.bus_address == device.bus_address;
        });
        if (parent != devices.end() &&
            (orphan || sysfs::read_quietly(device.folder, "ports/1/link_layer") == kInfiniBand))
            device.plane_of = parent->name + "/1";
    }
}

void mark_virtual(std::vector<Device>& devices, const std::set<std::string>& excluded) {
    // Under a bond, only one function of an adapter has a device.
    std::vector<std::string> parents;
    std::set<std::string_view> slots;
    for (const std::string& address : excluded)
        slots.insert(slot_of(address));
    for (Device& device : devices) {
        std::string& parent = parents.emplace_back(sysfs::link_name(device.folder + "/device/physfn"));
        if (std::error_code error; device.bus_address.find(".sf.") != std::string::npos)
            parent = std::filesystem::canonical(device.folder + "/device", error).parent_path().filename();
        device.is_vf_or_sf = !parent.empty();
        if (!device.is_vf_or_sf)
            slots.insert(slot_of(device.bus_address));
    }
    for (size_t index = 0; index < devices.size(); ++index)
        devices[index].is_virtual = devices[index].is_vf_or_sf && slots.contains(slot_of(parents[index]));
}

/// Orders devices by name, but puts planes straight after their port.
bool comes_first(const Device& a, const Device& b) {
    const auto head = [](const Device& device) {
        return device.plane_of && !device.plane_of->empty()
                   ? device.plane_of->substr(0, device.plane_of->rfind('/'))
                   : device.name;
    };
    if (head(a) != head(b))
        return natural_less(head(a), head(b));
    return a.plane_of.has_value() != b.plane_of.has_value() ? !a.plane_of : natural_less(a.name, b.name);
}

} // namespace

std::vector<std::string> netdevs_of(const Device& device, unsigned port) {
    std::vector<std::string> names;
    if (device.plane_of)
        return names;
    // This file gives EINVAL on InfiniBand, where the netdev is IPoIB's, a child of the same bus device.
    if (std::string roce =
            sysfs::read_quietly(device.folder, "ports/" + std::to_string(port) + "/gid_attrs/ndevs/0");
        !roce.empty())
        names.push_back(std::move(roce));
    const std::string net = device.folder + "/device/net";
    for (const std::string& name : sysfs::list_folder(net).names)
        if (sysfs::read_quietly(net, name + "/dev_port") == std::to_string(port - 1))
            names.push_back(name);
    return names;
}

Settings::Settings(const Options& options, Extras extras)
    : extras(std::move(extras)),
      route(options.sysfs_root.empty() || this->extras.netlink ? options.route : Route::sysfs),
      root(options.sysfs_root.empty() ? "/sys" : checked_root(options.sysfs_root)),
      counters(options.counters),
      by_mad{allows(Source::mad) && counters.wants_any(Origin::standard),
             allows(Source::mad) && this->extras.lanes && counters.wants_any(Origin::lane),
             allows(Source::mad) && this->extras.details && counters.wants_any(Origin::detail)},
      link(options.link || this->extras.health || std::ranges::any_of(options.counters, is_of_link)),
      timeout(options.timeout),
      netlink(this->extras.netlink ? this->extras.netlink : netlink::running_kernel()) {
    if (route != options.route && options.route != Route::automatic)
        refuse("a sysfs root can be read only by the sysfs source");
    if (timeout <= std::chrono::milliseconds(0) || timeout > std::chrono::hours(24))
        refuse("the timeout must be from 1 ms to 24 h");
}

bool Settings::allows(Source source) const {
    const Route its = source == Source::mad                                                  ? Route::mad
                      : source == Source::module_netlink || source == Source::driver_netlink ? Route::netlink
                                                                                             : Route::sysfs;
    return (route == its || route == Route::automatic) && source >= extras.best_source;
}

PortFilter::PortFilter(const Options& options, std::optional<std::uint32_t> device_index)
    : device_index_(device_index) {
    for (const std::string& typed : options.ports)
        choices_.push_back({parse_device_and_port(typed), typed});
    excludes_ = exclusion(options.exclude);
}

std::vector<const Device*> PortFilter::devices_for(const Choice& choice,
                                                   const std::vector<Device>& devices) const {
    const std::string wanted = lower_case(choice.device);
    const NamePattern pattern(wanted);
    std::vector<const Device*> found;
    for (const Device& device : devices) {
        if (device_index_ && device.index ? device_index_ == device.index : device.name == choice.device)
            return {&device};
        // lspci leaves out domain 0000.
        if (!device_index_ && (pattern.fits(device.name) || device.bus_address == wanted ||
                               device.bus_address == "0000:" + wanted))
            found.push_back(&device);
    }
    return found;
}

std::string PortFilter::why_not(const Choice& choice, const std::vector<Device>& devices) const {
    std::vector<std::string> known;
    if (const auto found = devices_for(choice, devices); !found.empty()) {
        for (const unsigned port : found.front()->ports)
            known.push_back(found.front()->name + "/" + std::to_string(port));
        return known.empty() ? "the device has no ports" : "no such port; known ports: " + join(known);
    }
    if (excludes(choice.device))
        return "the device is excluded";
    for (const Device& device : devices)
        known.push_back(device.name);
    return known.empty() ? "no such device; this host has none"
                         : "no such device; known devices: " + join(known);
}

PortFilter::Ports PortFilter::ports_for(const Choice& choice, const std::vector<Device>& devices) const {
    Ports ports;
    const auto add_if = [&](const Device& device, auto fits) {
        for (const unsigned port : device.ports)
            if (choice.port.value_or(port) == port && fits(port))
                ports.emplace_back(&device, port);
    };
    for (const Device& device : devices)
        add_if(device, [&](unsigned port) {
            return std::ranges::count(choice.last_chosen, std::pair(device.registration, port)) != 0;
        });
    const std::vector<const Device*> named = devices_for(choice, devices);
    // A name that has passed to another adapter does not choose that one too, but a new plane is added.
    for (const Device* device : named)
        if (ports.empty() || is_pattern(choice.device) ||
            device->bus_address == ports.front().first->bus_address)
            add_if(*device, [](unsigned /*port*/) { return true; });
    if (!ports.empty() || !named.empty() || device_index_)
        return ports;
    for (const Device& device : devices)
        add_if(device, [&](unsigned port) {
            return std::ranges::count(netdevs_of(device, port), lower_case(choice.device), lower_case) != 0;
        });
    return ports;
}

std::vector<Fault> PortFilter::narrow(std::vector<Device>& devices) {
    if (choices_.empty())
        return {};
    std::vector<Fault> unmatched;
    std::set<std::pair<const Device*, unsigned>> chosen;
    for (Choice& choice : choices_) {
        const Ports ports = ports_for(choice, devices);
        if (ports.empty())
            unmatched.push_back(
                {choice.has_chosen ? Cause::gone : Cause::not_found, choice.typed, why_not(choice, devices)});
        choice.has_chosen = choice.has_chosen || !ports.empty();
        choice.last_chosen.clear();
        for (const auto& [device, port] : ports) {
            chosen.emplace(device, port);
            if (device->registration != Registration())
                choice.last_chosen.emplace_back(device->registration, port);
        }
    }
    for (Device& device : devices)
        std::erase_if(device.ports, [&](unsigned port) { return !chosen.contains({&device, port}); });
    std::erase_if(devices, [](const Device& device) { return device.ports.empty(); });
    return unmatched;
}

Inventory::Inventory(std::shared_ptr<const Settings> settings, PortFilter filter)
    : settings_(std::move(settings)),
      filter_(std::move(filter)),
      class_folder_(settings_->root + "/class/infiniband"),
      event_count_(settings_->root, "kernel/uevent_seqnum", sysfs::File::Kind::attribute) {}

std::shared_ptr<const DeviceList> Inventory::refresh(Progress& progress) {
    const EventCount events = event_count_.peek(progress, settings_->extras.now(), sysfs::parse_counter);
    // With no count of events, only netlink itself can tell whether its list has changed.
    const bool current = current_ && current_->faults.empty() && events == current_->events &&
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
    if (settings_->allows(Source::driver_netlink))
        add_from_netlink(*list, progress);
    if (settings_->route != Route::netlink)
        add_from_sysfs(*list, progress);
    if (settings_->root == "/sys" && !settings_->allows(Source::driver_netlink))
        mark_planes(*list);

    // An ib_core that is built in may have no folder, but is never loaded again.
    const std::uint64_t core_inode =
        std::max<std::uint64_t>(sysfs::identify(settings_->root + "/module/ib_core").inode, 1);
    for (Device& device : list->devices) {
        const sysfs::Identity folder = sysfs::identify(device.folder);
        device.registration = {device.index ? core_inode : 0, device.index.value_or(0), folder.inode,
                               folder.birth};
        device.bus_address = sysfs::link_name(device.folder + "/device");
    }
    mark_virtual(list->devices, list->others);
    pair_planes(list->devices);
    std::ranges::sort(list->devices, comes_first);
    list->module_inode = sysfs::identify(settings_->root + "/module/ibpma").inode;
    for (const Device& device : list->devices)
        if (!device.is_vf_or_sf)
            list->others.insert(device.bus_address);
    list->unmatched = filter_.narrow(list->devices);
    for (const Device& device : list->devices)
        list->others.erase(device.bus_address);
    list->others.erase("");
    return list;
}

// Whichever source gives the counters, only netlink says which devices are planes.
void Inventory::mark_planes(DeviceList& list) const {
    try {
        for (const auto& reply : settings_->ask_netlink(std::mem_fn(&netlink::Kernel::list_devices)))
            if (const auto device = std::ranges::find(list.devices, reply.name, &Device::name);
                device != list.devices.end())
                device->plane_of = port_of_planes(reply);
    } catch (const std::system_error& error) {
        list.netlink_failure = error.code().message();
    }
}

bool Inventory::leave_out(const std::string& device, DeviceList& list) const {
    if (!filter_.excludes(device))
        return false;
    const std::string folder = class_folder_ + "/" + device;
    list.excluded_inodes.push_back(sysfs::identify(folder).inode);
    if (sysfs::link_name(folder + "/device/physfn").empty())
        list.others.insert(sysfs::link_name(folder + "/device"));
    return true;
}

void Inventory::add_from_netlink(DeviceList& list, Progress& progress) {
    if (!settings_->netlink->loaded()) {
        list.netlink_failure = "ib_core is not loaded";
        return;
    }
    progress.begin("netlink");
    try {
        for (const auto& reply : settings_->ask_netlink(std::mem_fn(&netlink::Kernel::list_devices))) {
            if (leave_out(reply.name, list))
                continue;
            Device device{.name = reply.name,
                          .folder = class_folder_ + "/" + reply.name,
                          .index = reply.index,
                          .node_guid = reply.node_guid,
                          .protocol = reply.protocol};
            device.plane_of = port_of_planes(reply);
            // A switch has port 0 alone.
            for (unsigned port = std::min(reply.last_port, 1U); port <= reply.last_port; ++port)
                device.ports.push_back(port);
            list.devices.push_back(std::move(device));
        }
    } catch (const std::system_error& error) {
        list.netlink_failure = error.code().message();
        if (settings_->route == Route::netlink)
            list.faults.push_back({Cause::unread, "netlink", list.netlink_failure});
    }
}

void Inventory::add_from_sysfs(DeviceList& list, Progress& progress) {
    std::set<std::string> known;
    for (const Device& device : list.devices)
        known.insert(device.name);

    progress.begin("class/infiniband");
    folders_.add(class_folder_);
    const sysfs::Listing listing = sysfs::list_folder(class_folder_);
    listing.report("class/infiniband", list.faults);
    for (const std::string& name : listing.names) {
        if (known.contains(name) || leave_out(name, list))
            continue;
        Device device{.name = name, .folder = class_folder_ + "/" + name};
        device.ports = list_ports(device, list.portless);
        list.devices.push_back(std::move(device));
    }
}

std::vector<unsigned> Inventory::list_ports(const Device& device, std::vector<Fault>& faults) {
    folders_.add(device.folder + "/ports");
    const sysfs::Listing listing = sysfs::list_folder(device.folder + "/ports");
    if (listing.error != 0)
        faults.push_back(
            {Cause::hole, device.name + "/ports", std::generic_category().message(listing.error)});
    std::vector<unsigned> ports;
    for (const std::string& name : listing.names)
        if (const auto port = parse_digits(name);
            port && *port <= UINT16_MAX && name == std::to_string(*port))
            ports.push_back(static_cast<unsigned>(*port));
    return ports;
}

} // namespace ibpma::local
