// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Chooses what is kept from one check to the next.
#include <algorithm>

#include "health/check.hpp"

namespace ibpma::health {
namespace {

/// Adds the record's active ports to the roster, or brings their entries up to date.
void add_to_roster(Record& roster, const Record& record) {
    std::vector<PortRecord> newcomers;
    for (const Pair& pair : match(roster, record)) {
        if (!pair.after || !pair.after->link.active())
            continue;
        PortRecord entry{*pair.after,      roster.moment,    {},
                         pair.after->link, pair.after->peer, pair.after->host};
        // The roster outlasts a boot, and a registration does not.
        if (!entry.remote())
            entry.node.edit().adapter.edit().registration = {};
        if (pair.change == Change::added || pair.change == Change::replaced) {
            newcomers.push_back(std::move(entry));
            continue;
        }
        if (pair.before->link.rate > entry.link.rate)
            entry.link = pair.before->link;
        roster.ports[pair.before_index] = std::move(entry);
    }
    std::ranges::move(newcomers, std::back_inserter(roster.ports));
}

/// Whether nothing that a limit applies to differs between two readings.
bool same_counts(const Record& a, const Record& b, const Policy& policy) {
    return std::ranges::equal(a.ports, b.ports, [&](const PortRecord& one, const PortRecord& other) {
        return one.number == other.number && change_between(one, other) == Change::same &&
               std::ranges::all_of(policy.limits, [&](const Limit& limit) {
                   const Value* first = one.find(limit.counter);
                   const Value* second = other.find(limit.counter);
                   if (!first || !second)
                       return first == second;
                   const Block &was = one.block_of(*first), &is = other.block_of(*second);
                   return *first == *second && was.source == is.source && was.epoch == is.epoch;
               });
    });
}

} // namespace

Memory remember(std::span<const Record> earlier, const Record& now, const Policy& policy, size_t max_kept) {
    Memory memory{{now.moment, {now.scope.fabric}}};
    std::vector<size_t>& kept = memory.kept;
    for (size_t index = 0; index < earlier.size(); ++index) {
        add_to_roster(memory.roster, earlier[index]);
        if (std::ranges::none_of(earlier[index].ports, &PortRecord::has_values))
            continue;
        // Of the readings from before the longest window, only the last is needed.
        if (now.moment->time - earlier[index].moment->time >= policy.longest_window())
            kept.clear();
        kept.push_back(index);
    }
    add_to_roster(memory.roster, now);

    const auto at = [&](size_t index) -> const Record& {
        return index < kept.size() ? earlier[kept[index]] : now;
    };
    const auto drop = [&](size_t index) { kept.erase(kept.begin() + static_cast<std::ptrdiff_t>(index)); };
    // A reading in the middle of a quiet stretch says nothing that its neighbours do not.
    for (size_t index = kept.size(); index-- > 1;)
        if (same_counts(at(index - 1), at(index), policy) && same_counts(at(index), at(index + 1), policy))
            drop(index);
    // Beyond that, the readings with the closest neighbours go first, which blurs the window's start least.
    while (kept.size() > std::max<size_t>(max_kept, 1)) {
        size_t closest = 1;
        for (size_t index = 2; index < kept.size(); ++index)
            if (at(index + 1).moment->time - at(index - 1).moment->time <
                at(closest + 1).moment->time - at(closest - 1).moment->time)
                closest = index;
        drop(closest);
    }
    return memory;
}

} // namespace ibpma::health
