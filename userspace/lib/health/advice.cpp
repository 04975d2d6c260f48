// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "health/advice.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "health/commands.hpp"
#include "model/link.hpp"
#include "model/words.hpp"

namespace ibpma {
namespace {

using health::shell_word;

constexpr const char* kReprobe = "echo 1 | sudo tee /sys/module/ibpma/parameters/reprobe";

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
    const auto proves_wide = [](const Value* value) {
        const PmaCounter* kind = value->id->standard;
        return kind && kind->is_traffic() && (kind->width == 0 || value->number > UINT32_MAX);
    };
    const Value* data = port.find(kPmaCounters[IBPMA_RCV_DATA].name);
    return data && port.block_of(*data).source == Source::counters &&
           std::ranges::none_of(port.values(), proves_wide);
}

bool is_served_by_module(const PortRecord& port) {
    const auto source = best_source(port);
    return source && from_module(*source);
}

bool parameter_is(const HostSetup& setup, const std::string& name, std::string_view value) {
    const auto found = setup.module_parameters.find(name);
    return found != setup.module_parameters.end() && found->second == value;
}

/// modprobe reads its files in order of name, and the last word on a parameter wins.
std::string option_command(std::string_view name, std::string_view value) {
    return fmt::format("echo 'options ibpma {0}={1}' | sudo tee /etc/modprobe.d/zz-ibpma-{0}.conf", name,
                       value);
}

Problem option_fix(std::string gain, std::string_view name, std::string_view value) {
    return {std::move(gain), option_command(name, value) + "   # then reboot"};
}

std::string rebind_command(const PortRecord& port, const HostSetup& setup) {
    if (setup.driver_folder.empty())
        return "sudo reboot   # or reload the adapter's driver, which stops its traffic";
    return fmt::format("echo {0} | sudo tee {1}; echo {0} | sudo tee {2}   # stops the adapter's traffic",
                       shell_word(port.node->adapter->bus_address),
                       shell_word(setup.driver_folder + "/unbind"),
                       shell_word(setup.driver_folder + "/bind"));
}

/// Adds to `fault` what stands in the way of loading the module.
Problem load_fix(std::string fault, const HostSetup& setup) {
    const std::string load = "sudo modprobe ibpma";
    const std::string kernel = "Linux " + setup.kernel_release;
    if (setup.can_rebuild) {
        // A module for another ib_core may load without complaint, so it is always checked first.
        fault +=
            setup.module_file == ModuleFile::missing
                ? fmt::format("; the module has not been built for {}, which needs its headers", kernel)
                : fmt::format("; the module is built again if {} has changed",
                              setup.rdma_stack.empty() ? kernel + " or its RDMA stack" : setup.rdma_stack);
        return {fault, fmt::format("sudo ibpma-rebuild {} && {}", shell_word(setup.kernel_release), load)};
    }
    if (setup.module_file == ModuleFile::missing)
        fault += fmt::format("; first install the ibpma-dkms package, since {} has no such module", kernel);
    return {fault, load};
}

Problem missing_module_fix(const PortRecord& port, const HostSetup& setup) {
    if (traffic_may_be_narrow(port)) {
        Problem fix = load_fix(
            "the traffic counters may be 32 bits wide, and would then stick at 17.2 GB unless the module may "
            "clear them, which other readers will see too",
            setup);
        fix.message.insert(0, option_command("clear", "traffic") + " && ");
        return fix;
    }
    if (is_mlx5(port, setup) && is_infiniband(port.link_layer()))
        return load_fix(
            "wait and errors can stick, and only the module reads the adapter's 64-bit group of them", setup);
    return load_fix("without the module, any program's reset takes the counters back to 0", setup);
}

/// An InfiniBand port always has counters/, and a driver's counters always have hw_counters/.
bool looks_contained(const PortRecord& port, const HostSetup& setup) {
    return !setup.has_counters_folder && !setup.has_hw_counters_folder &&
           (is_infiniband(port.link_layer()) || best_source(port) == Source::driver_netlink);
}

void add_source_fixes(const PortRecord& port, const HostSetup& setup, std::vector<Problem>& fixes) {
    const auto source = best_source(port);
    const bool has_pma = source && !from_driver(*source);
    const bool has_traffic = port.find(kPmaCounters[IBPMA_RCV_DATA].name) ||
                             traffic_total(port, Traffic::rx_packets) ||
                             traffic_total(port, Traffic::rx_bytes);
    if (port.host->module.unprobed.value_or(0) != 0) {
        fixes.push_back(
            {"some counters have never answered the module, which by now asks for them rarely or not at all",
             kReprobe});
    } else if (source == Source::module_sysfs && setup.netlink_tried) {
        fixes.push_back(
            {"rdma statistic and containers do not see this port's PMA counters until its driver binds again",
             rebind_command(port, setup)});
    } else if (has_pma && !from_module(*source) && !setup.module_loaded) {
        fixes.push_back(missing_module_fix(port, setup));
    } else if (!has_pma && !has_traffic && !port.unreadable() && looks_contained(port, setup)) {
        const std::string fault =
            "this is a container with its own network namespace, where only the module can bring a PMA's "
            "counters";
        if (!setup.module_loaded)
            fixes.push_back({fault + "; on the host", "sudo modprobe ibpma"});
        fixes.push_back(
            {fault + ", and only if the driver binds after it; on the host", rebind_command(port, setup)});
    }
}

void add_reset_fix(const PortRecord& port, const HostSetup& setup, const std::vector<std::string_view>& stuck,
                   std::vector<Problem>& fixes) {
    if (stuck.empty() || !port.guid || !port.link.active() || !setup.physical_function)
        return;
    fixes.push_back(
        {"stuck counters have no rate until they are cleared, which other readers will see too",
         (setup.umad_loaded ? "" : "sudo modprobe ib_umad && ") + health::reset_command(port, stuck)});
}

std::vector<std::string_view> stuck_and_clearable(const PortRecord& port) {
    if (!health::can_be_cleared(port))
        return {};
    std::vector<std::string_view> stuck = marked_counters(port, &Value::saturated);
    std::erase_if(stuck, [](std::string_view name) { return kind_of(name).origin == Origin::driver; });
    return stuck;
}

void add_parameter_fix(const PortRecord& port, const HostSetup& setup,
                       const std::vector<std::string_view>& stuck, std::vector<Problem>& fixes) {
    if (!is_served_by_module(port))
        return;
    const auto any_stuck = [&](bool traffic) {
        return std::ranges::any_of(stuck, [&](std::string_view name) {
            const PmaCounter* kind = kind_of(name).standard;
            return kind && kind->is_traffic() == traffic;
        });
    };
    const std::uint64_t source = port.host->module.error_source.value_or(IBPMA_SOURCE_PMA);
    const bool group_set_aside = source == IBPMA_SOURCE_REFUSED || source == IBPMA_SOURCE_DISAGREES;
    if (any_stuck(false) && group_set_aside && setup.physical_function)
        fixes.push_back(
            {"if firmware's fault has passed, the module can use its 64-bit group again", kReprobe});
    if (any_stuck(false) && port.host->module.error_source == IBPMA_SOURCE_TURNED_OFF) {
        fixes.push_back(option_fix("the module can read wait and errors in 64 bits, and clear nothing",
                                   "wide_errors", "1"));
    } else if (any_stuck(false) && setup.physical_function &&
               port.host->module.error_source != IBPMA_SOURCE_UNTESTED &&
               !parameter_is(setup, "clear", "all")) {
        fixes.push_back(option_fix(
            "the module can clear narrow counters before they stick, and keep the totals", "clear", "all"));
    } else if ((any_stuck(true) || port.host->module.clears) && parameter_is(setup, "clear", "never")) {
        fixes.push_back(
            option_fix("the traffic counters are 32 bits wide, and stick at 17.2 GB; the module can clear "
                       "them in time, which other readers will see too, and keep the totals",
                       "clear", "traffic"));
    }
}

/// The module logs under the device's name, and a driver under its bus address.
std::string log_command(const PortRecord& port) {
    if (port.node->adapter->bus_address.empty())
        return "sudo dmesg | grep -F " + shell_word(port.node->name);
    return fmt::format("sudo dmesg | grep -F -e {} -e {}", shell_word(port.node->name),
                       shell_word(port.node->adapter->bus_address));
}

std::string_view group_outcome(std::uint64_t error_source) {
    switch (error_source) {
        case IBPMA_SOURCE_PROVEN:
            return "the adapter's 64-bit group, which has been seen counting beyond the narrow counters";
        case IBPMA_SOURCE_AGREES:
            return "the adapter's 64-bit group, which has agreed with the narrow counters so far";
        case IBPMA_SOURCE_UNTESTED:
            return "narrow counters, until the adapter's 64-bit group is seen to count";
        case IBPMA_SOURCE_TURNED_OFF:
            return "narrow counters, since the module's wide_errors parameter is off";
        case IBPMA_SOURCE_UNREACHABLE:
            return "narrow counters, since the 64-bit group needs an InfiniBand port of a PCI function";
        case IBPMA_SOURCE_ABSENT:
            return "narrow counters, since this firmware has no 64-bit group";
        case IBPMA_SOURCE_REFUSED:
            return "narrow counters, since firmware refuses to read its 64-bit group";
        case IBPMA_SOURCE_STICKS:
            return "narrow counters wherever this firmware's 64-bit group stops where they do";
        case IBPMA_SOURCE_DISAGREES:
            return "narrow counters wherever this firmware's 64-bit group contradicted them";
        default:
            return "the port's PMA, through the module";
    }
}

} // namespace

bool is_mlx5(const PortRecord& port, const HostSetup& setup) {
    return port.host->module.error_source || setup.driver().starts_with("mlx5_core");
}

std::string wait_and_errors_origin(const PortRecord& port, const HostSetup& setup) {
    const auto block = std::ranges::find_if(port.blocks, [](const Block& each) {
        return !from_driver(each.source) && std::ranges::any_of(each.values, [](const Value& value) {
            return value.id->standard && !value.id->standard->is_traffic();
        });
    });
    if (block == port.blocks.end())
        return {};
    if (from_module(block->source))
        return std::string(group_outcome(port.host->module.error_source.value_or(IBPMA_SOURCE_PMA)));
    if (block->source == Source::mad)
        return "the port's PMA, by MAD";
    if (is_mlx5(port, setup) && is_infiniband(port.link_layer()))
        return "narrow counters, since only the module reads the adapter's 64-bit group";
    return "narrow counters";
}

std::vector<Problem> fixes_for(const PortRecord& port, const HostSetup& setup) {
    std::vector<Problem> fixes;
    add_source_fixes(port, setup, fixes);
    const std::vector<std::string_view> stuck = stuck_and_clearable(port);
    add_reset_fix(port, setup, stuck, fixes);
    add_parameter_fix(port, setup, stuck, fixes);
    if (port.unreadable() || !marked_counters(port, &Value::stale).empty())
        fixes.push_back(
            {"the device is not answering queries; its driver may have logged why", log_command(port)});
    if (port.unreadable())
        fixes.push_back({"a function that may not be queried is best left alone",
                         "ibpma --exclude " + shell_word(whole_name_pattern(port.node->name))});
    return fixes;
}

} // namespace ibpma
