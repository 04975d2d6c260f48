// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/local_port.hpp"

#include <endian.h>
#include <fmt/format.h>
#include <infiniband/umad.h>

#include <algorithm>

#include <ibpma/error.hpp>

#include "fabric/site_files.hpp"
#include "model/words.hpp"

namespace ibpma::fabric {
namespace {

static_assert(kWidestWindow == mad::kWidestWindow);

struct Candidate {
    LocalPort port;
    std::string obstacle; // Empty if the port can send MADs.
    bool sm_disabled;     // A port that has planes says this, but so do some others.
    bool is_plane;        // Another port of its device has the same GUID.
    size_t p_key_count;
};

std::vector<std::string> device_names() {
    const std::unique_ptr<umad_device_node, decltype(&umad_free_ca_device_list)> list(
        umad_get_ca_device_list(), umad_free_ca_device_list);
    std::vector<std::string> names;
    for (const umad_device_node* node = list.get(); node; node = node->next)
        names.emplace_back(node->ca_name);
    std::ranges::sort(names, natural_less);
    return names;
}

/// Empty if the device cannot be read.
std::vector<Candidate> ports_of(const std::string& device, unsigned least_state) {
    constexpr unsigned is_sm_disabled = 0x400;
    umad_ca_t adapter{};
    if (umad_get_ca(device.c_str(), &adapter) < 0)
        return {};
    const std::unique_ptr<umad_ca_t, decltype(&umad_release_ca)> owner(&adapter, umad_release_ca);
    std::vector<Candidate> ports;
    for (const umad_port_t* port : adapter.ports) {
        if (!port)
            continue;
        const LocalPort local{.endpoint = {{device, static_cast<unsigned>(port->portnum)}},
                              .lid = static_cast<std::uint16_t>(port->base_lid),
                              .administrator = {static_cast<std::uint16_t>(port->sm_lid),
                                                static_cast<std::uint8_t>(port->sm_sl)},
                              .subnet_prefix = be64toh(port->gid_prefix),
                              .guid = be64toh(port->port_guid),
                              .state = port->state};
        std::string obstacle;
        if (port->link_layer == kEthernet)
            obstacle = local.name() + " is Ethernet";
        else if (port->state < least_state)
            obstacle = fmt::format("{} is {}", local.name(), state_name(port->state));
        const auto shares_guid = [port](const umad_port_t* other) {
            return other && other != port && other->port_guid == port->port_guid && port->port_guid != 0;
        };
        ports.push_back({local, obstacle, (be32toh(port->capmask) & is_sm_disabled) != 0,
                         std::ranges::any_of(adapter.ports, shares_guid), port->pkeys_size});
    }
    return ports;
}

/// As in libibumad, the two sides of a multi-plane port have one GUID, and the side that takes no subnet
/// management says that it cannot run a manager. Other devices are read only if there may be such a pair.
Candidate with_other_side(Candidate chosen, const std::vector<std::string>& devices, unsigned least_state) {
    if (!chosen.sm_disabled && !chosen.is_plane)
        return chosen;
    for (const std::string& device : devices) {
        for (const Candidate& other : ports_of(device, least_state)) {
            if (other.port.guid != chosen.port.guid || other.sm_disabled == chosen.sm_disabled ||
                !other.obstacle.empty())
                continue;
            Candidate pair = chosen.sm_disabled ? chosen : other;
            pair.port.endpoint.plane = (chosen.sm_disabled ? other : chosen).port.endpoint.general;
            return pair;
        }
    }
    return chosen;
}

Candidate first_usable(const Connection& connection, std::vector<std::string> devices, unsigned least_state) {
    if (devices.empty())
        throw Error(std::errc::no_such_device, "this host has no InfiniBand device to send MADs from");
    if (!connection.device.empty()) {
        auto found = std::ranges::find(devices, connection.device);
        if (found == devices.end())
            found = std::ranges::find(devices, lower_case(connection.device), lower_case);
        if (found == devices.end())
            throw Error(std::errc::no_such_device,
                        fmt::format("no device '{}' to send MADs from; this host has {}{}", connection.device,
                                    join(devices), connection.chosen_by));
        devices = {std::string(*found)};
    }
    std::vector<std::string> reasons;
    for (const std::string& device : devices) {
        const std::vector<Candidate> ports = ports_of(device, least_state);
        const size_t known_reasons = reasons.size();
        for (const Candidate& candidate : ports) {
            if (connection.port != 0 && candidate.port.endpoint.general.number != connection.port)
                continue;
            if (candidate.obstacle.empty())
                return candidate;
            reasons.push_back(candidate.obstacle);
        }
        if (reasons.size() == known_reasons)
            reasons.push_back(ports.empty() ? device + " cannot be read"
                                            : fmt::format("{} has no port {}", device, connection.port));
    }
    throw Error(std::errc::network_down,
                "no active InfiniBand port to send MADs from: " + join(reasons) + connection.chosen_by);
}

LocalPort choose_port(const Connection& given, unsigned least_state) {
    const Connection connection = with_config(given);
    const std::vector<std::string> devices = device_names();
    const Candidate chosen =
        with_other_side(first_usable(connection, devices, least_state), devices, least_state);
    LocalPort local = chosen.port;
    if (connection.p_key_index >= chosen.p_key_count)
        refuse(fmt::format("--pkey-idx: the last index of {} is {}", local.name(), chosen.p_key_count - 1));
    local.directed = connection.directed || local.endpoint.plane;
    local.limits = {connection.timeout.value_or(local.limits.timeout), connection.window};
    local.watcher = connection.watcher;
    local.endpoint.m_key = connection.m_key.value_or(0);
    local.endpoint.p_key_index = connection.p_key_index;
    local.endpoint.service_level = connection.service_level;
    return local;
}

} // namespace

LocalPort choose_local_port(const Connection& given) {
    return choose_port(given, kStateActive);
}

LocalPort choose_port_for_sweep(const Connection& given) try {
    return choose_port(given, kStateActive);
} catch (const Error& error) {
    if (error.code() != std::errc::network_down)
        throw;
    return choose_port(given, kStateInit);
}

std::vector<unsigned> ports_of_device(const std::string& name) {
    std::vector<unsigned> numbers;
    for (const std::string& device : device_names())
        if (lower_case(device) == lower_case(name))
            for (const Candidate& candidate : ports_of(device, kStateActive))
                numbers.push_back(candidate.port.endpoint.general.number);
    return numbers;
}

mad::Exchange open_exchange(const LocalPort& local) {
    return {mad::open_umad(local.endpoint), local.limits, local.watcher};
}

} // namespace ibpma::fabric
