// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "health/site.hpp"

#include <algorithm>
#include <utility>

namespace ibpma::health {

SiteMatcher::SiteMatcher(const Record& now) : now_(now) {
    for (const PortRecord& port : now.ports)
        if (port.guid.value_or(0) != 0)
            guids_.insert(*port.guid);
}

void SiteMatcher::see(std::optional<std::uint64_t> port_guid) {
    if (port_guid && guids_.contains(*port_guid))
        shared_.insert(*port_guid);
}

bool SiteMatcher::fits_best(bool of_fabric, const Moment& last) {
    const size_t shared = std::exchange(shared_, {}).size();
    if (of_fabric != now_.scope.fabric)
        return false;
    size_t fit = 0;
    if (of_fabric) {
        // The port that sweeps is on another fabric too, once its cable has been moved there.
        fit = shared >= (guids_.size() > 2 ? 2 : 1) ? shared : 0;
    } else {
        // Each pod has a name of its own, and an adapter may be moved to another host. An old state has no
        // name.
        const Moment& moment = *now_.moment;
        fit = (!last.boot_id.empty() && last.boot_id == moment.boot_id ? 8 : 0) + (shared != 0 ? 4 : 0) +
              (last.host == moment.host ? 2
               : last.host.empty()      ? 1
                                        : 0);
    }
    return fit > std::exchange(best_, std::max(best_, fit));
}

} // namespace ibpma::health
