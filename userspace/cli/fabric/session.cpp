// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/session.hpp"

#include <endian.h>
#include <fmt/format.h>
#include <infiniband/umad.h>

#include <algorithm>

#include "model/counter_table.hpp"
#include "model/link.hpp"
#include "model/words.hpp"
#include "values.hpp"

namespace ibpma::cli {
namespace {

using namespace std::chrono_literals;

std::vector<std::string> device_names() {
    const std::unique_ptr<umad_device_node, decltype(&umad_free_ca_device_list)> list(
        umad_get_ca_device_list(), umad_free_ca_device_list);
    std::vector<std::string> names;
    for (const umad_device_node* node = list.get(); node; node = node->next)
        names.emplace_back(node->ca_name);
    std::ranges::sort(names, natural_less);
    return names;
}

/// Adds to `reasons` why each port that fits will not do.
std::optional<LocalPort> usable_port(const std::string& device, unsigned number,
                                     std::vector<std::string>& reasons) {
    umad_ca_t adapter{};
    if (umad_get_ca(device.c_str(), &adapter) < 0) {
        reasons.push_back(device + " cannot be read");
        return std::nullopt;
    }
    const std::unique_ptr<umad_ca_t, decltype(&umad_release_ca)> owner(&adapter, umad_release_ca);
    const size_t known_reasons = reasons.size();
    for (const umad_port_t* port : adapter.ports) {
        if (!port || (number != 0 && port->portnum != static_cast<int>(number)))
            continue;
        const std::string name = fmt::format("{}/{}", device, port->portnum);
        if (port->link_layer == kEthernet)
            reasons.push_back(name + " is Ethernet");
        else if (port->state != kStateActive)
            reasons.push_back(fmt::format("{} is {}", name, state_name(port->state)));
        else
            return LocalPort{device,
                             static_cast<unsigned>(port->portnum),
                             static_cast<std::uint16_t>(port->base_lid),
                             static_cast<std::uint16_t>(port->sm_lid),
                             static_cast<std::uint8_t>(port->sm_sl),
                             be64toh(port->gid_prefix),
                             be64toh(port->port_guid)};
    }
    if (reasons.size() == known_reasons)
        reasons.push_back(fmt::format("{} has no port {}", device, number));
    return std::nullopt;
}

} // namespace

std::vector<Flag> local_port_flags(MadOptions& options) {
    const auto set_port = [&options](const std::string& value) {
        options.port = static_cast<unsigned>(parse_count("-P", value, 1, 254));
    };
    const auto set_device = [&options, set_port](const std::string& value) {
        const size_t slash = value.find('/');
        options.device = trim(value.substr(0, slash));
        if (slash != std::string::npos)
            set_port(value.substr(slash + 1));
    };
    return {{"-C,--ca", Flag::Takes::value, "DEV", "Send MADs from this device (default: the first active)",
             set_device},
            {"-P,--port", Flag::Takes::value, "N", "Send MADs from this port of it", set_port}};
}

Flag mad_timeout_flag(MadOptions& options) {
    return {"--timeout", Flag::Takes::value, "TIME",
            "How long a node has to answer, with retries (default 2s)", [&options](const std::string& value) {
                options.limits.timeout = parse_duration("--timeout", value, 10ms, 60s);
            }};
}

LocalPort choose_local_port(const MadOptions& options) {
    std::vector<std::string> names = device_names();
    if (names.empty())
        throw Error(std::errc::no_such_device, "this host has no InfiniBand device to send MADs from");
    if (!options.device.empty()) {
        auto found = std::ranges::find(names, options.device);
        if (found == names.end())
            found = std::ranges::find(names, lower_case(options.device), lower_case);
        if (found == names.end())
            throw Error(std::errc::no_such_device,
                        fmt::format("-C: no device '{}'; this host has {}", options.device, join(names)));
        names = {std::string(*found)};
    }
    std::vector<std::string> reasons;
    for (const std::string& name : names)
        if (auto port = usable_port(name, options.port, reasons))
            return *port;
    throw Error(std::errc::network_down, "no active InfiniBand port to send MADs from: " + join(reasons));
}

mad::Exchange open_exchange(const LocalPort& local, const mad::Limits& limits) {
    return {mad::open_umad(local.device, local.number), limits};
}

Selection::Selection(const std::vector<std::string>& words, mad::Wanted wanted)
    : filter_(words), wanted_(wanted) {
    for (const std::string& word : words) {
        const CounterFilter one({word});
        const auto named = [&](const auto& counter) { return one.wants(counter.name); };
        if (std::ranges::any_of(kPmaCounters, named))
            continue;
        bool known = false;
        for (const mad::Attribute& attribute : mad::optional_attributes()) {
            if (std::ranges::any_of(attribute.fields, named)) {
                (attribute.group == mad::Group::lanes ? wanted_.lanes : wanted_.details) = true;
                known = true;
            }
        }
        if (!known)
            throw Error(std::errc::invalid_argument,
                        fmt::format("--counters: '{}' is not a counter that MADs can read; names are like "
                                    "symbol_error, PortXmitWait or 'vl*_data'",
                                    word));
    }
}

void Selection::apply(Record& record) const {
    if (filter_.all())
        return;
    for (PortRecord& port : record.ports)
        std::erase_if(port.counters, [&](const Counter& counter) { return !filter_.wants(counter.name); });
}

std::vector<Flag> group_flags(mad::Wanted& wanted) {
    return {switch_flag("--lanes", "Add the counters of each virtual lane and service level", wanted.lanes),
            switch_flag("--details", "Add the kinds of receive errors and discards", wanted.details)};
}

} // namespace ibpma::cli
