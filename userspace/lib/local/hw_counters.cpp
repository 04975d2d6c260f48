// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "local/hw_counters.hpp"

#include <algorithm>
#include <utility>

#include "sysfs/parse.hpp"

namespace ibpma::local {
namespace {

constexpr std::array<std::string_view, kTrustEntries> kTrustNames{
    IBPMA_NAME_SATURATED,    IBPMA_NAME_LOSSY,        IBPMA_NAME_STALE,
    IBPMA_NAME_RESETS,       IBPMA_NAME_QUERY_ERRORS, IBPMA_NAME_LOSSES,
    IBPMA_NAME_ERROR_SOURCE, IBPMA_NAME_CLEARS,       IBPMA_NAME_UNPROBED};
constexpr std::string_view kPrefix = IBPMA_PREFIX;

bool module_could_publish(std::string_view name) {
    const Origin origin = kind_of(name).origin;
    return origin == Origin::standard || origin == Origin::lane;
}

bool may_be_the_modules(std::string_view name) {
    return name.starts_with(kPrefix) || module_could_publish(name);
}

bool is_prefixed(std::string_view name) {
    return name.starts_with(kPrefix) && module_could_publish(name.substr(kPrefix.size()));
}

/// Adds a counter with its marks. If one of the masks is unknown, the counter is marked as stale.
void add_counter(PortRecord& record, const HwLayout::Item& item, std::uint64_t value, bool by_netlink,
                 const Trust& trust) {
    Counter counter{item.name, value, by_netlink ? Source::driver_netlink : Source::driver_sysfs,
                    value == UINT64_MAX || (item.narrow && value == UINT32_MAX)};
    if (item.from_module)
        counter.source = by_netlink ? Source::module_netlink : Source::module_sysfs;
    if (item.standard) {
        const auto marked = [&](TrustEntry mask) {
            return (trust[mask].value_or(0) >> item.standard->id & 1) != 0;
        };
        counter.saturated = counter.saturated || marked(kSaturated);
        counter.lossy = marked(kLossy);
        counter.stale = marked(kStale) || !trust[kSaturated] || !trust[kLossy] || !trust[kStale];
    } else if (item.from_module && value == UINT64_MAX) {
        // No mask covers lanes, so the module gives all ones for a lane that has no value.
        record.errors.push_back({item.name, "it is stuck at its hardware maximum, or its query fails"});
        return;
    }
    record.counters.push_back(std::move(counter));
}

void store(const Trust& trust, const CounterFilter& filter, PortRecord& record) {
    record.resets = trust[kResets];
    record.query_errors = trust[kQueryErrors];
    record.losses = trust[kLosses];
    record.clears = trust[kClears];
    record.error_source = trust[kErrorSource];
    record.unprobed = trust[kUnprobed];
    if (!record.resets || record.unprobed.value_or(0) == 0)
        return;
    // The module serves this port in part, so no other source is asked for the rest.
    for (const PmaCounter& counter : kPmaCounters)
        if ((*record.unprobed >> counter.id & 1) != 0 && filter.wants(counter.name) &&
            std::ranges::find(record.unread, counter.name) == record.unread.end())
            record.unread.emplace_back(counter.name);
}

// mlx5 asks firmware for every counter at each file, but starts the cache period only at its first one.
constexpr std::string_view kStartsCache = "rx_write_requests";

/// Combines the marks read before and after the values, since the cache may be refreshed between two files.
void merge(Trust& later, const Trust& earlier) {
    for (const TrustEntry mask : {kSaturated, kLossy, kStale})
        later[mask] =
            later[mask] && earlier[mask] ? std::optional(*later[mask] | *earlier[mask]) : std::nullopt;
}

} // namespace

HwLayout::HwLayout(const std::vector<std::string>& names, bool in_kernel_order) {
    size_t first_trust = names.size();
    for (size_t entry = 0; entry < kTrustEntries; ++entry) {
        if (const auto found = std::ranges::find(names, kTrustNames[entry]); found != names.end()) {
            trust_places[entry] = found - names.begin();
            first_trust = std::min(first_trust, *trust_places[entry]);
        }
    }
    const bool prefixed = std::ranges::any_of(names, is_prefixed);

    for (size_t place = 0; place < names.size(); ++place) {
        std::string_view name = names[place];
        if (name == "lifespan" || (name.starts_with(kPrefix) && !is_prefixed(name)))
            continue;
        const bool from_module = has_module() && (!in_kernel_order || place > first_trust) &&
                                 (prefixed ? is_prefixed(name) : module_could_publish(name));
        if (from_module && prefixed)
            name.remove_prefix(kPrefix.size());
        const CounterKind& kind = kind_of(name);
        items.push_back({place, std::string(name), from_module, from_module ? kind.standard : nullptr,
                         kind.origin == Origin::driver && kind.width == 32});
    }
    std::ranges::stable_sort(items, {}, [](const Item& item) {
        return std::pair(!item.from_module, reading_order(item.standard));
    });
}

bool HwLayout::has_module() const {
    return std::any_of(trust_places.begin(), trust_places.begin() + kUnprobed,
                       [](const auto& place) { return place.has_value(); });
}

size_t reading_order(const PmaCounter* standard) {
    if (!standard)
        return 2 * kPmaCounters.size();
    return (standard->is_traffic() ? 0 : kPmaCounters.size()) + standard->id;
}

void NetlinkCounters::set_names(std::vector<std::string> names) {
    names_changed_ = names_changed_ || names != names_;
    names_ = std::move(names);
    layout_ = HwLayout(names_, true);
    std::erase_if(layout_.items, [&](const HwLayout::Item& item) { return !filter_->wants(item.name); });
}

bool NetlinkCounters::take(const netlink::Reply& reply, PortRecord& record) {
    const auto statistics = reply.error == 0 ? netlink::parse_statistics(reply.payload) : std::nullopt;
    if (!statistics)
        return false;
    backoff_.succeed();
    failure_.clear();

    // Optional counters join and leave the reply as they are switched on and off.
    if (!std::ranges::equal(*statistics, names_, {}, &netlink::Statistic::name)) {
        std::vector<std::string> names;
        for (const netlink::Statistic& statistic : *statistics)
            names.emplace_back(statistic.name);
        set_names(std::move(names));
    }
    worth_asking_ = filter_->all() || !layout_.items.empty() || layout_.trust_places[kUnprobed];

    Trust trust;
    for (size_t entry = 0; entry < kTrustEntries; ++entry)
        if (const auto place = layout_.trust_places[entry])
            trust[entry] = (*statistics)[*place].value;
    store(trust, *filter_, record);
    for (const HwLayout::Item& item : layout_.items)
        add_counter(record, item, (*statistics)[item.place].value, true, trust);
    return true;
}

void NetlinkCounters::fail(int error, bool has_statistics, Clock::time_point now) {
    set_names({});
    backoff_.fail(now);
    worth_asking_ = has_statistics;
    failure_ = has_statistics ? std::generic_category().message(error) : "";
}

void HwFiles::list(sysfs::FolderWatch& watch) {
    files_.list(watch, may_be_the_modules);
}

void HwFiles::plan(const std::vector<std::string>& by_netlink) {
    const std::vector<std::string>& names = files_.listing().names;
    const HwLayout layout(names, false);
    const CounterFilter& filter = *filter_;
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
        const bool needed =
            reads_module_ ||
            (entry == kUnprobed && std::ranges::find(by_netlink, kTrustNames[entry]) == by_netlink.end());
        trust_files_[entry] = needed && place ? files_.file(names[*place]) : nullptr;
    }
}

Trust HwFiles::read_trust(const Attempt& attempt) {
    Trust trust{0, 0, 0}; // A mask that has no file marks nothing.
    for (size_t entry = 0; entry < kTrustEntries; ++entry)
        if (trust_files_[entry])
            trust[entry] = trust_files_[entry]->read(attempt, sysfs::parse_counter);
    for (const TrustEntry count : {kResets, kLosses, kClears})
        if (trust_files_[count] && !trust[count])
            trust[kStale].reset();
    return trust;
}

/// Returns false if a reset or a loss came between two files, which leaves it unknown whether the values
/// are from before it or after.
bool HwFiles::read_values(const Attempt& attempt, Trust& trust) {
    std::vector<Problem> ignored;
    const Attempt quietly{attempt.progress, attempt.now, ignored};
    if (unwanted_first_)
        unwanted_first_->read(quietly, sysfs::parse_counter);

    std::optional<Trust> earlier;
    values_.clear();
    for (const auto& [item, file] : chosen_) {
        if (item.from_module && !earlier)
            earlier = read_trust(quietly);
        values_.push_back(file->read(attempt, sysfs::parse_counter));
    }
    trust = read_trust(attempt);
    if (!earlier)
        return true;
    merge(trust, *earlier);
    return trust[kResets] == (*earlier)[kResets] && trust[kLosses] == (*earlier)[kLosses];
}

void HwFiles::read(const Attempt& attempt, PortRecord& record) {
    files_.report(attempt.errors);
    const size_t earlier_errors = attempt.errors.size();
    if (failing_)
        files_.probe(attempt);
    Trust trust;
    if (!read_values(attempt, trust)) {
        attempt.errors.resize(earlier_errors);
        if (!read_values(attempt, trust) && trust[kStale])
            *trust[kStale] |= trust[kLossy].value_or(0);
    }
    failing_ = attempt.errors.size() > earlier_errors;
    if (reads_module_)
        store(trust, *filter_, record);
    else if (trust_files_[kUnprobed])
        record.unprobed = trust[kUnprobed];
    for (size_t i = 0; i < chosen_.size(); ++i) {
        if (values_[i])
            add_counter(record, chosen_[i].first, *values_[i], false, trust);
        else if (!chosen_[i].second->absent())
            record.unread.push_back(chosen_[i].first.name);
    }
}

} // namespace ibpma::local
