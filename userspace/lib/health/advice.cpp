// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "health/advice.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/link.hpp"
#include "model/words.hpp"

namespace ibpma {
namespace {

constexpr std::string_view kLoadModule = "sudo modprobe ibpma";
constexpr std::string_view kClearAll =
    "echo 'options ibpma clear=all' | sudo tee /etc/modprobe.d/ibpma-clear.conf   # then reboot";

/// Quotes text from a device, so that it is one harmless word in a command that an operator pastes.
std::string shell_word(std::string_view text) {
    constexpr std::string_view safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:,";
    if (text.find_first_not_of(safe) == std::string_view::npos)
        return std::string(text);
    std::string quoted = "'";
    for (const char letter : text)
        quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
    return quoted + "'";
}

std::string whole_name_pattern(std::string_view name) {
    std::string pattern = "^";
    for (const char letter : name) {
        if (std::string_view("\\^$.|?*+()[]{}").find(letter) != std::string_view::npos)
            pattern += '\\';
        pattern += letter;
    }
    return pattern + "$";
}

bool traffic_may_be_narrow(const PortRecord& port) {
    const auto proves_wide = [](const Counter& counter) {
        const PmaCounter* kind = kind_of(counter.name).standard;
        return kind && kind->is_traffic() && (kind->width == 0 || counter.value > UINT32_MAX);
    };
    const Counter* data = port.find(kPmaCounters[IBPMA_RCV_DATA].name);
    return data && data->source == Source::counters && std::ranges::none_of(port.counters, proves_wide);
}

std::string rebind_command(const PortRecord& port, const Surroundings& around) {
    if (around.driver_folder.empty())
        return "sudo reboot   # or reload the adapter's driver, which stops its traffic";
    return fmt::format("echo {0} | sudo tee {1}; echo {0} | sudo tee {2}   # stops the adapter's traffic",
                       shell_word(port.bus_address), shell_word(around.driver_folder + "/unbind"),
                       shell_word(around.driver_folder + "/bind"));
}

void add_source_fixes(const PortRecord& port, const Surroundings& around, std::vector<Problem>& fixes) {
    const auto source = best_source(port);
    const bool has_pma = source && !from_driver(*source);
    const bool has_traffic = port.find(kPmaCounters[IBPMA_RCV_DATA].name) ||
                             traffic_total(port, Traffic::rx_packets) ||
                             traffic_total(port, Traffic::rx_bytes);
    if (source == Source::module_sysfs && around.netlink_tried) {
        fixes.push_back(
            {"rdma statistic and containers do not see this port's PMA counters until its driver binds again",
             rebind_command(port, around)});
    } else if (has_pma && !from_module(*source) && !around.module_loaded) {
        fixes.push_back({traffic_may_be_narrow(port)
                             ? "the traffic counters may be 32 bits wide, and would then stick at 17.2 GB"
                             : "without the module, wait and error counters are narrow and can stick",
                         std::string(kLoadModule)});
    } else if (!has_pma && !has_traffic && !port.unreadable && !around.has_counters_folder) {
        fixes.push_back(
            {"there is no counters/ folder: the driver has no PMA, or this is a container with its own "
             "network namespace, where only netlink can bring PMA counters",
             std::string(kLoadModule) + "   # on the host, before the adapter's driver"});
    }
}

void add_stuck_fixes(const PortRecord& port, std::vector<Problem>& fixes) {
    const auto stuck = marked_counters(port, &Counter::saturated);
    if (stuck.empty())
        return;
    if (port.guid && port.link_layer == kInfiniBand)
        fixes.push_back(
            {"stuck counters have no rate until they are cleared, which other readers will see too",
             fmt::format("sudo ibpma reset -C {} -P {} {} {} --counters {}", shell_word(port.device),
                         port.port, guid_text(*port.guid), port.port, shell_word(join(stuck, ",")))});
    fixes.push_back({"the module can clear narrow counters before they stick, and keep the totals",
                     std::string(kClearAll)});
}

} // namespace

std::vector<Problem> fixes_for(const PortRecord& port, const Surroundings& around) {
    std::vector<Problem> fixes;
    add_source_fixes(port, around, fixes);
    add_stuck_fixes(port, fixes);
    if (port.unreadable || !marked_counters(port, &Counter::stale).empty())
        fixes.push_back({"the device is not answering queries; its driver may have logged why",
                         "sudo dmesg | grep -F " +
                             shell_word(port.bus_address.empty() ? port.device : port.bus_address)});
    if (port.unreadable)
        fixes.push_back({"a function that may not be queried is best left alone",
                         "ibpma --exclude " + shell_word(whole_name_pattern(port.device))});
    return fixes;
}

} // namespace ibpma
