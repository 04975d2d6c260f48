// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Chooses what is kept from one check to the next.
#include <algorithm>

#include "health/link_rules.hpp"
#include "model/pairing.hpp"

namespace ibpma::health {
namespace {

void enrol(Record& roster, const Record& record) {
    std::vector<PortRecord> newcomers;
    const std::vector<const PortRecord*> known = counterparts(roster, record);
    for (size_t place = 0; place < known.size(); ++place) {
        if (!is_active(record.ports[place]))
            continue;
        PortRecord entry = record.ports[place];
        entry.counters = {};
        entry.errors = {};
        entry.series = {};
        if (!known[place]) {
            newcomers.push_back(std::move(entry));
            continue;
        }
        PortRecord& old = roster.ports[known[place] - roster.ports.data()];
        if (old.rate_bits_per_second > entry.rate_bits_per_second) {
            entry.rate_bits_per_second = old.rate_bits_per_second;
            entry.mode = old.mode;
        }
        old = std::move(entry);
    }
    std::ranges::move(newcomers, std::back_inserter(roster.ports));
}

/// Whether nothing that a limit applies to differs between two readings.
bool alike(const Record& a, const Record& b, const Policy& policy) {
    return std::ranges::equal(a.ports, b.ports, [&](const PortRecord& one, const PortRecord& other) {
        return one.series == other.series && one.port == other.port &&
               std::ranges::all_of(policy.limits, [&](const Limit& limit) {
                   const Counter* first = one.find(limit.counter);
                   const Counter* second = other.find(limit.counter);
                   return first && second ? *first == *second : first == second;
               });
    });
}

} // namespace

Memory remember(std::span<const Record> earlier, const Record& now, const Policy& policy, size_t most) {
    Memory memory{{now.time}};
    std::vector<size_t>& kept = memory.kept;
    for (size_t place = 0; place < earlier.size(); ++place) {
        enrol(memory.roster, earlier[place]);
        if (std::ranges::all_of(earlier[place].ports,
                                [](const PortRecord& port) { return port.counters.empty(); }))
            continue;
        // Of the readings from before the longest window, only the last is needed.
        if (now.time - earlier[place].time >= policy.longest_window())
            kept.clear();
        kept.push_back(place);
    }
    enrol(memory.roster, now);

    const auto at = [&](size_t place) -> const Record& {
        return place < kept.size() ? earlier[kept[place]] : now;
    };
    const auto drop = [&](size_t place) { kept.erase(kept.begin() + static_cast<std::ptrdiff_t>(place)); };
    // A reading in the middle of a quiet stretch says nothing that its neighbours do not.
    for (size_t place = kept.size(); place-- > 1;)
        if (alike(at(place - 1), at(place), policy) && alike(at(place), at(place + 1), policy))
            drop(place);
    // Beyond that, the readings with the closest neighbours go first, which blurs the window's start least.
    while (kept.size() > std::max<size_t>(most, 1)) {
        size_t closest = 1;
        for (size_t place = 2; place < kept.size(); ++place)
            if (at(place + 1).time - at(place - 1).time < at(closest + 1).time - at(closest - 1).time)
                closest = place;
        drop(closest);
    }
    return memory;
}

} // namespace ibpma::health
