// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "local/probes/stock_files.hpp"

#include <algorithm>

#include "local/probes/hw_counters.hpp"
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

void StockFiles::plan(const Driver& driver) {
    driver_ = driver;
    const CounterFilter& filter = settings_->counters;
    const std::vector<std::string>& names = plain_.listing().names;
    wide_traffic_ = std::ranges::any_of(names, [](const auto& name) { return name.starts_with("unicast_"); });

    entries_.clear();
    for (const std::string& name : names)
        if (const PmaCounter* standard = kind_of(name).standard;
            filter.wants(name) && (!standard || in_mask(driver.filled, standard)))
            entries_.push_back({CounterId(name), standard, plain_.file(name), nullptr});
    for (const PmaCounter& counter : kPmaCounters) {
        if (!counter.is_traffic() || !extended_.listing().has(extended_name(counter)) ||
            !filter.wants(counter.name))
            continue;
        auto entry = std::ranges::find(entries_, &counter, &Entry::standard);
        if (entry == entries_.end())
            entry = entries_.insert(entry, {CounterId(counter.name), &counter, nullptr, nullptr});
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

void StockFiles::read(const Entry& entry, const Attempt& attempt, Probed& result) {
    Block &extended = result.blocks[0], &plain = result.blocks[1];
    std::optional<std::uint64_t> wide;
    if (entry.extended)
        wide = entry.extended->read(attempt, sysfs::parse_counter);
    extended_counts_ |= wide > 0U ? bit(*entry.standard) : 0;
    // Some kernels leave a counters_ext file at 0. Once it has counted, only that file is read, so that a
    // passing failure cannot swap the total for a smaller one.
    const bool counts_there = entry.extended && in_mask(extended_counts_, entry.standard);
    std::optional<std::uint64_t> number;
    if (entry.plain && !counts_there)
        number = entry.plain->read(attempt, sysfs::parse_counter);
    if (number && driver_.doubtful_wait && entry.id->name == kXmitWait) {
        seen_wait_ = seen_wait_ || number != 0U;
        if (!seen_wait_)
            return;
    }

    if (number && (!wide || number != 0U)) {
        Value& value = plain.values.emplace_back(Value{entry.id, *number, saturated(entry, *number)});
        value.legacy = wide.has_value();
        // An Ethernet port has no PMA in firmware, so nothing makes its narrow traffic counters stick.
        const std::uint64_t narrow = driver_.ethernet && !wide_traffic_ ? kTrafficMask & ~seen_wide_ : 0;
        value.wraps = in_mask(driver_.wrapping | narrow, entry.standard);
    } else if (wide) {
        extended.values.push_back(
            {.id = entry.id, .number = *wide, .saturated = *wide == UINT64_MAX, .legacy = true});
    } else if (entry.exists()) {
        plain.unread.push_back(entry.id);
        failing_ = true;
    }
}

Probed StockFiles::read(const ProbeCall& call) {
    Probed result{{{Source::counters_ext}, {Source::counters}}};
    const Attempt attempt = call.attempt(result.faults);
    // A failure in one folder can be hidden by a value from the other.
    if (std::exchange(failing_, false) || has_extended()) {
        plain_.try_one_refused(attempt);
        extended_.try_one_refused(attempt);
    }
    const Clock::time_point begin = settings_->extras.now();
    std::optional<Clock::time_point> traffic_end;
    for (const Entry& entry : entries_) {
        read(entry, attempt, result);
        if (entry.is_main_traffic())
            traffic_end = settings_->extras.now();
    }
    for (Block& block : result.blocks)
        block.taken = Span::between(begin, traffic_end.value_or(settings_->extras.now()));
    plain_.report(result.faults);
    extended_.report(result.faults);
    return result;
}

std::map<std::string, std::uint64_t> StockFiles::read_narrow(const ProbeCall& call, const PortRecord& port) {
    std::map<std::string, std::uint64_t> narrow;
    for (const Entry& entry : entries_) {
        const Value* total =
            entry.plain && entry.id->group == Group::error ? port.find(entry.id->name) : nullptr;
        if (!total || total->number == 0 || total->stale)
            continue;
        if (const auto number = entry.plain->peek(call.progress, call.now, sysfs::parse_counter);
            number && !saturated(entry, *number))
            narrow.emplace(entry.id->name, *number);
    }
    return narrow;
}

std::uint64_t StockFiles::extended_files() const {
    std::uint64_t mask = 0;
    for (const Entry& entry : entries_)
        mask |= entry.extended ? bit(*entry.standard) : 0;
    return mask;
}

bool StockFiles::has_pma() const {
    return std::ranges::any_of(entries_, [](const Entry& entry) { return entry.standard && entry.exists(); });
}

} // namespace ibpma::local
