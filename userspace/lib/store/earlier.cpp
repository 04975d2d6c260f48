// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "store/earlier.hpp"

#include <algorithm>

#include "model/link_health.hpp"
#include "model/match.hpp"
#include "model/words.hpp"

namespace ibpma::store {

void keep_comparable(Record& earlier, const Record& now) {
    if (earlier.is_totals)
        refuse("it holds the totals of a job, from 'ibpma stat', and not a reading");
    const auto other_kind = [&](const PortRecord& port) { return port.remote() != now.scope.fabric; };
    if (std::erase_if(earlier.ports, other_kind) > 0 && earlier.ports.empty())
        refuse(now.scope.fabric ? "it has a host's own ports, and not a fabric's"
                                : "it has a fabric's ports, and not a host's own");
    earlier.scope.fabric = now.scope.fabric;
}

void narrow_to_scope(Record& earlier, const Record& now) {
    if (now.scope.named.empty()) {
        const auto excludes = exclusion(now.scope.exclude);
        std::erase_if(earlier.ports, [&](const PortRecord& port) { return excludes(port.node->name); });
        return;
    }
    std::vector<PortRecord> kept;
    for (const Pair& pair : match(earlier, now))
        if (pair.change == Change::same || pair.change == Change::restarted)
            kept.push_back(*pair.before);
    earlier.ports = std::move(kept);
}

std::vector<std::string> comparison_notes(const Record& earlier, const Record& now) {
    const Moment &was = *earlier.moment, &is = *now.moment;
    const bool boots_known = !was.boot_id.empty() && !is.boot_id.empty();
    std::vector<std::string> notes;
    if (rebooted(was, is) && !now.scope.fabric && !earlier.ports.empty())
        notes.emplace_back(
            "this host has restarted since that reading, or it is another's, so its counters have no "
            "increase");
    else if (!boots_known)
        notes.emplace_back(
            "that reading has no boot_id, so it is timed by the wall clock, and a driver or a node that "
            "restarted since shows only if a counter fell");
    if ((!boots_known || was.boot_id != is.boot_id) && is.time <= was.time)
        notes.emplace_back("that reading is dated " + utc_text(was.time) +
                           ", which is not in the past, so counters have no increase");
    const auto has_link_counts = [](const PortRecord& port) {
        return signal_sample(port) || pause_sample(port);
    };
    if (std::ranges::any_of(now.ports, has_link_counts) &&
        std::ranges::none_of(earlier.ports, has_link_counts))
        notes.emplace_back(
            "it has no bit errors or pause to compare with; save it with --link, or from 'ibpma link'");
    return notes;
}

} // namespace ibpma::store
