// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/record.hpp"

#include <algorithm>

namespace ibpma {

std::string_view to_string(Source source) noexcept {
    switch (source) {
        case Source::module_netlink:
            return "module-netlink";
        case Source::module_sysfs:
            return "module-sysfs";
        case Source::counters_ext:
            return "counters-ext";
        case Source::counters:
            return "counters";
        case Source::mad:
            return "mad";
        case Source::driver_netlink:
            return "driver-netlink";
        case Source::driver_sysfs:
            return "driver-sysfs";
    }
    return {};
}

const Counter* PortRecord::find(std::string_view name) const {
    const auto found = std::ranges::find(counters, name, &Counter::name);
    return found == counters.end() ? nullptr : &*found;
}

bool PortRecord::failed_to_read(std::string_view counter) const {
    return std::ranges::any_of(errors,
                               [&](const Problem& problem) { return problem.what.ends_with(counter); });
}

std::optional<Source> best_source(const PortRecord& port) {
    if (port.counters.empty())
        return std::nullopt;
    return std::ranges::min_element(port.counters, {}, &Counter::source)->source;
}

} // namespace ibpma
