// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "local/hw_files.hpp"

#include <algorithm>
#include <utility>

#include "sysfs/parse.hpp"

namespace ibpma::local {
namespace {

// mlx5 asks firmware for every counter at each file, but starts the cache period only at its first one.
constexpr std::string_view kStartsCache = "rx_write_requests";

/// Marks from before and after the values, since the cache may be refreshed between any two files.
void merge(Trust& later, const Trust& earlier) {
    for (const TrustEntry mask : {kSaturated, kLossy, kStale})
        later[mask] =
            later[mask] && earlier[mask] ? std::optional(*later[mask] | *earlier[mask]) : std::nullopt;
}

} // namespace

void HwFiles::list(sysfs::FolderWatch& watch) {
    files_.list(watch);
}

void HwFiles::plan(const CounterFilter& filter, const std::vector<std::string>& by_netlink) {
    const std::vector<std::string>& names = files_.listing().names;
    const HwLayout layout(names, false);
    has_module_ = layout.has_module();

    chosen_.clear();
    for (const HwLayout::Item& item : layout.items)
        if (filter.wants(item.name) && std::ranges::find(by_netlink, names[item.place]) == by_netlink.end())
            chosen_.emplace_back(item, files_.file(names[item.place]));
    chosen_.shrink_to_fit();
    std::stable_partition(chosen_.begin(), chosen_.end(),
                          [](const auto& entry) { return entry.first.name == kStartsCache; });

    const auto drivers =
        std::ranges::count_if(chosen_, [](const auto& entry) { return !entry.first.from_module; });
    const bool needs_first = drivers > 1 && !filter.wants(kStartsCache) && files_.listing().has(kStartsCache);
    unwanted_first_ = needs_first ? files_.file(std::string(kStartsCache)) : nullptr;

    reads_module_ = std::cmp_less(drivers, chosen_.size());
    for (size_t entry = 0; entry < kTrustEntries; ++entry) {
        const auto place = layout.trust_places[entry];
        trust_files_[entry] = reads_module_ && place ? files_.file(names[*place]) : nullptr;
    }
}

Trust HwFiles::read_trust(const Attempt& attempt) {
    Trust trust{0, 0, 0}; // a mask with no file marks nothing
    for (size_t entry = 0; entry < kTrustEntries; ++entry)
        if (trust_files_[entry])
            trust[entry] = trust_files_[entry]->read(attempt, sysfs::parse_counter);
    return trust;
}

void HwFiles::read(const Attempt& attempt, PortRecord& record) {
    files_.report(attempt.errors);
    std::vector<Problem> ignored;
    const Attempt quietly{attempt.progress, attempt.now, ignored};
    if (unwanted_first_)
        unwanted_first_->read(quietly, sysfs::parse_counter);

    std::optional<Trust> earlier;
    std::vector<std::optional<std::uint64_t>> values;
    values.reserve(chosen_.size());
    for (const auto& [item, file] : chosen_) {
        if (item.from_module && !earlier)
            earlier = read_trust(quietly);
        values.push_back(file->read(attempt, sysfs::parse_counter));
    }

    Trust trust;
    if (earlier) {
        trust = read_trust(attempt);
        merge(trust, *earlier);
        record.resets = trust[kResets];
        record.query_errors = trust[kQueryErrors];
    }
    for (size_t i = 0; i < chosen_.size(); ++i)
        if (values[i])
            add_counter(record, chosen_[i].first, *values[i], false, trust);
}

} // namespace ibpma::local
