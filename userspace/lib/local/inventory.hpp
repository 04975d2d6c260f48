// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Which of this host's devices and ports are to be read, and with what settings.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include <ibpma/reader.hpp>

#include "local/collector.hpp"
#include "model/words.hpp"
#include "netlink/netlink.hpp"
#include "sysfs/file.hpp"

namespace ibpma::local {

/// The checked options of one Collector. Its device readers share them, and one that hangs keeps them alive.
struct Settings {
    /// Throws Error for a bad option.
    Settings(const Options& options, Extras extras);

    bool allows(Source source) const;

    /// Asks netlink, making room for its socket if descriptors have run out. Throws std::system_error.
    template <class Ask>
    auto ask_netlink(Ask ask) const {
        for (unsigned tries = 0;; ++tries) {
            try {
                return ask(*netlink);
            } catch (const std::system_error& error) {
                if (!sysfs::make_room(error.code().value(), tries))
                    throw;
            }
        }
    }

    Extras extras;
    Route route;
    std::string root;
    CounterFilter counters;
    Wanted by_mad; // What the options and the filter allow.
    bool link;     // Whether to read a link's health.
    std::chrono::milliseconds timeout;
    std::shared_ptr<netlink::Kernel> netlink;
    std::shared_ptr<const int> calls_in_flight = std::make_shared<int>(); // Each GuardedCall shares it.
};

/// What is known of a device without opening any of its files.
struct Device {
    std::string name;
    std::string folder;
    std::string bus_address;
    std::vector<unsigned> ports;
    Registration registration;
    std::optional<std::string> plane_of; // As in Adapter.
    bool is_vf_or_sf = false; // A virtual function or a sub-function, which comes and goes by design.
    bool is_virtual = false;  // The same, and the host lists its adapter too.

    // These three are known only if netlink lists the device.
    std::optional<std::uint32_t> index;
    std::optional<std::uint64_t> node_guid;
    std::string protocol;

    bool operator==(const Device&) const = default;
};

/// Follows the module's own test, in kmod/quirks.c. `function` is the folder of a device on its bus.
bool is_physical_function(const std::string& function);

/// The port's network interfaces, its own first.
std::vector<std::string> netdevs_of(const Device& device, unsigned port);

/// The kernel's count of uevents. While it stands still, no device or module has come, gone or been renamed.
/// It is empty for a tree that is not a live sysfs.
using EventCount = std::optional<std::uint64_t>;

/// Which devices and ports were asked for.
class PortFilter {
public:
    /// Throws Error for a bad name or expression.
    PortFilter(const Options& options, std::optional<std::uint32_t> device_index);

    bool excludes(const std::string& device) const { return excludes_(device); }

    /// Leaves only the chosen devices and ports, and returns a fault for each name that chose none.
    /// A name goes on choosing its device after that is renamed.
    std::vector<Fault> narrow(std::vector<Device>& devices);

private:
    struct Choice : DeviceAndPort {
        std::string typed;
        std::vector<std::pair<Registration, unsigned>> last_chosen{};
        bool has_chosen = false;
    };

    using Ports = std::vector<std::pair<const Device*, unsigned>>;

    std::vector<const Device*> devices_for(const Choice& choice, const std::vector<Device>& devices) const;
    Ports ports_for(const Choice& choice, const std::vector<Device>& devices) const;
    std::string why_not(const Choice& choice, const std::vector<Device>& devices) const;

    std::vector<Choice> choices_;
    std::optional<std::uint32_t> device_index_;
    std::function<bool(const std::string&)> excludes_;
};

struct DeviceList {
    std::vector<Device> devices;  // The chosen devices, in order of name.
    std::vector<Fault> faults;    // Failures that leave the list itself incomplete.
    std::vector<Fault> portless;  // Devices whose ports cannot be listed.
    std::vector<Fault> unmatched; // Names from the user that match no port.
    std::set<std::string> others; // As in Scope.
    std::vector<std::uint64_t> excluded_inodes;
    std::string netlink_failure;
    std::uint64_t module_inode = 0;
    EventCount events;
};

/// Follows the host's devices, listing them again only after something has changed.
class Inventory {
public:
    Inventory(std::shared_ptr<const Settings> settings, PortFilter filter);

    std::shared_ptr<const DeviceList> refresh(Progress& progress);
    /// Makes the next refresh() list the devices again.
    void forget() { current_.reset(); }

private:
    std::shared_ptr<DeviceList> list(Progress& progress);
    void add_from_netlink(DeviceList& list, Progress& progress);
    void add_from_sysfs(DeviceList& list, Progress& progress);
    void mark_planes(DeviceList& list) const;
    bool leave_out(const std::string& device, DeviceList& list) const;
    std::vector<unsigned> list_ports(const Device& device, std::vector<Fault>& faults);

    std::shared_ptr<const Settings> settings_;
    PortFilter filter_;
    std::string class_folder_;
    sysfs::File event_count_;
    sysfs::FolderWatch folders_;
    std::shared_ptr<const DeviceList> current_;
};

} // namespace ibpma::local
