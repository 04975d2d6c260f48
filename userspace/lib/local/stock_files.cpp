// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "local/stock_files.hpp"

#include <algorithm>

#include "local/hw_counters.hpp"
#include "sysfs/parse.hpp"

namespace ibpma::local {
namespace {

/// The name that vendor kernels give a traffic counter in counters_ext/.
std::string extended_name(const PmaCounter& counter) {
    const std::string name(counter.name);
    return counter.width == 0 ? "port_" + name : name + "_64";
}

std::uint64_t bit(const PmaCounter& counter) {
    return std::uint64_t{1} << counter.id;
}

} // namespace

void StockFiles::list(sysfs::FolderWatch& watch) {
    plain_.list(watch);
    extended_.list(watch);
}

void StockFiles::plan(const CounterFilter& filter, const Driver& driver) {
    doubtful_wait_ = driver.doubtful_wait;
    const std::vector<std::string>& names = plain_.listing().names;
    wide_traffic_ = std::ranges::any_of(names, [](const auto& name) { return name.starts_with("unicast_"); });

    entries_.clear();
    for (const std::string& name : names)
        if (const PmaCounter* standard = kind_of(name).standard;
            filter.wants(name) && (!standard || in_mask(driver.filled, standard)))
            entries_.push_back({name, standard, plain_.file(name), nullptr});
    for (const PmaCounter& counter : kPmaCounters) {
        if (!counter.is_traffic() || !extended_.listing().has(extended_name(counter)) ||
            !filter.wants(counter.name))
            continue;
        auto entry = std::ranges::find(entries_, &counter, &Entry::standard);
        if (entry == entries_.end())
            entry = entries_.insert(entry, {std::string(counter.name), &counter, nullptr, nullptr});
        entry->extended = extended_.file(extended_name(counter));
    }
    std::ranges::stable_sort(entries_, {}, [](const Entry& entry) { return reading_order(entry.standard); });
}

bool StockFiles::saturated(const Entry& entry, std::uint64_t value) {
    const PmaCounter* standard = entry.standard;
    if (!standard || standard->width == 0 || (standard->is_traffic() && wide_traffic_))
        return value == UINT64_MAX;
    if (value > all_ones(standard->width))
        seen_wide_ |= bit(*standard);
    return value == all_ones((seen_wide_ & bit(*standard)) != 0 ? 64 : standard->width);
}

void StockFiles::read(const Entry& entry, const Attempt& attempt, PortRecord& record) {
    std::optional<Counter> counter;
    if (entry.extended) {
        if (const auto value = entry.extended->read(attempt, sysfs::parse_counter)) {
            counter = Counter{entry.name, *value, Source::counters_ext, *value == UINT64_MAX};
            record.legacy.push_back(*counter);
            extended_counts_ |= *value != 0 ? bit(*entry.standard) : 0;
        }
    }
    // Some kernels leave a counters_ext file at 0. Once it has counted, only that file is read, so that a
    // passing failure cannot swap the total for a smaller one.
    if (entry.plain && !(entry.extended && (extended_counts_ & bit(*entry.standard)) != 0)) {
        const auto value = entry.plain->read(attempt, sysfs::parse_counter);
        if (value && (!counter || *value != 0))
            counter = Counter{entry.name, *value, Source::counters, saturated(entry, *value)};
    }
    if (counter && doubtful_wait_ && entry.name == kXmitWait) {
        seen_wait_ = seen_wait_ || counter->value != 0;
        if (!seen_wait_)
            return;
    }
    if (counter) {
        record.counters.push_back(std::move(*counter));
    } else if (entry.exists()) {
        record.unread.push_back(entry.name);
        failing_ = true;
    }
}

void StockFiles::read_traffic(const Attempt& attempt, PortRecord& record) {
    // A failure in one folder can be hidden by a value from the other.
    if (std::exchange(failing_, false) || has_extended()) {
        plain_.probe(attempt);
        extended_.probe(attempt);
    }
    for (const Entry& entry : entries_)
        if (entry.is_main_traffic())
            read(entry, attempt, record);
}

void StockFiles::read_rest(const Attempt& attempt, PortRecord& record) {
    plain_.report(attempt.errors);
    extended_.report(attempt.errors);
    for (const Entry& entry : entries_)
        if (!entry.is_main_traffic())
            read(entry, attempt, record);
}

void StockFiles::copy_legacy(PortRecord& record) const {
    for (const Entry& entry : entries_)
        if (const Counter* counter = entry.extended ? record.find(entry.name) : nullptr)
            record.legacy.push_back(*counter);
}

bool StockFiles::has_pma() const {
    return std::ranges::any_of(entries_, [](const Entry& entry) { return entry.standard && entry.exists(); });
}

bool StockFiles::has_traffic() const {
    return std::ranges::any_of(entries_,
                               [](const Entry& entry) { return entry.is_main_traffic() && entry.exists(); });
}

} // namespace ibpma::local
