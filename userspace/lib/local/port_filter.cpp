// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "local/port_filter.hpp"

#include <algorithm>
#include <regex>
#include <set>

#include "model/words.hpp"

namespace ibpma::local {
namespace {

std::regex compile(const std::string& expression) {
    constexpr size_t longest = 1024;
    if (expression.size() > longest)
        throw Error(std::errc::invalid_argument, "the exclude expression is longer than 1024 characters");
    try {
        return std::regex(expression, std::regex::ECMAScript | std::regex::icase);
    } catch (const std::regex_error& error) {
        throw Error(std::errc::invalid_argument,
                    "exclude '" + expression + "' is not a regular expression: " + error.what());
    }
}

} // namespace

PortFilter::PortFilter(const Options& options, std::optional<std::uint32_t> device_index)
    : device_index_(device_index) {
    for (const std::string& typed : options.ports)
        choices_.push_back(parse(typed));
    if (!options.exclude.empty())
        excludes_ = [expression = compile(options.exclude)](const std::string& name) {
            return std::regex_search(name, expression);
        };
}

PortFilter::Choice PortFilter::parse(const std::string& typed) {
    std::string_view text = trim(typed);
    if (text.ends_with('/'))
        text.remove_suffix(1);
    size_t split = text.rfind('/');
    // UCX and NCCL write mlx5_0:1. A bus address has a dot after its last colon.
    if (const size_t colon = text.rfind(':'); split == std::string_view::npos &&
                                              colon != std::string_view::npos &&
                                              parse_number(text.substr(colon + 1)))
        split = colon;

    Choice choice{typed, std::string(text.substr(0, split)), std::nullopt};
    const auto port = split == std::string_view::npos ? std::nullopt : parse_number(text.substr(split + 1));
    if (choice.device.empty() || (split != std::string_view::npos && (!port || *port > UINT16_MAX)))
        throw Error(std::errc::invalid_argument,
                    "'" + typed + "' is not DEVICE or DEVICE/PORT, such as mlx5_0/1");
    if (port)
        choice.port = static_cast<unsigned>(*port);
    return choice;
}

std::vector<const Device*> PortFilter::devices_for(const Choice& choice,
                                                   const std::vector<Device>& devices) const {
    const std::string wanted = lower_case(choice.device);
    std::vector<const Device*> found;
    for (const Device& device : devices) {
        if (device_index_ && device.index ? device_index_ == device.index : device.name == choice.device)
            return {&device};
        // lspci leaves out domain 0000.
        if (!device_index_ && (lower_case(device.name) == wanted || device.bus_address == wanted ||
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

std::vector<Problem> PortFilter::narrow(std::vector<Device>& devices) const {
    if (choices_.empty())
        return {};
    std::vector<Problem> unmatched;
    std::set<std::pair<const Device*, unsigned>> chosen;
    for (const Choice& choice : choices_) {
        bool matched = false;
        for (const Device* device : devices_for(choice, devices)) {
            for (const unsigned port : device->ports) {
                if (choice.port.value_or(port) != port)
                    continue;
                chosen.emplace(device, port);
                matched = true;
            }
        }
        if (!matched)
            unmatched.push_back({choice.typed, why_not(choice, devices)});
    }
    for (Device& device : devices)
        std::erase_if(device.ports, [&](unsigned port) { return !chosen.contains({&device, port}); });
    std::erase_if(devices, [](const Device& device) { return device.ports.empty(); });
    return unmatched;
}

} // namespace ibpma::local
