// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "local/probes/hw_counters.hpp"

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

/// The module's block and the driver's, in that order, from one read of hw_counters.
class HwResult {
public:
    HwResult(bool by_netlink, Span taken, const Trust& trust, std::vector<Fault> faults = {})
        : trust_(trust),
          result_{{{by_netlink ? Source::module_netlink : Source::module_sysfs, taken},
                   {by_netlink ? Source::driver_netlink : Source::driver_sysfs, taken}},
                  std::move(faults),
                  ModuleCounts{trust[kResets], trust[kQueryErrors], trust[kLosses], trust[kClears],
                               trust[kUnprobed], trust[kErrorSource]}} {}

    Block& block(bool from_module) { return result_.blocks[from_module ? 0 : 1]; }

    /// Adds a value with its marks. If one of the masks is unknown, the value is marked as stale.
    void add(const HwLayout::Item& item, std::uint64_t number) {
        const bool narrow = item.id->origin == Origin::driver && item.id->width == 32;
        Value value{item.id, number, number == UINT64_MAX || (narrow && number == UINT32_MAX)};
        if (const PmaCounter* standard = item.standard()) {
            const auto marked = [&](TrustEntry mask) { return in_mask(trust_[mask].value_or(0), standard); };
            value.saturated = value.saturated || marked(kSaturated);
            value.lossy = marked(kLossy);
            value.stale = marked(kStale) || !trust_[kSaturated] || !trust_[kLossy] || !trust_[kStale];
        } else if (item.from_module && number == UINT64_MAX) {
            // No mask covers lanes, so the module gives all ones for a lane that has no value.
            result_.faults.push_back(
                {Cause::unread, item.id->name, "it is stuck at its hardware maximum, or its query fails"});
            return;
        }
        block(item.from_module).values.push_back(std::move(value));
    }

    Probed finish(const CounterFilter& filter) && {
        // The module serves this port in part, so no other source is asked for the rest.
        for (const PmaCounter& counter : kPmaCounters)
            if (trust_[kResets] && in_mask(trust_[kUnprobed].value_or(0), &counter) &&
                filter.wants(counter.name))
                block(true).unread.emplace_back(counter.name);
        return std::move(result_);
    }

private:
    const Trust& trust_;
    Probed result_;
};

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
            trust_indexes[entry] = found - names.begin();
            first_trust = std::min(first_trust, *trust_indexes[entry]);
        }
    }
    const bool prefixed = std::ranges::any_of(names, is_prefixed);

    for (size_t index = 0; index < names.size(); ++index) {
        std::string_view name = names[index];
        if (name == "lifespan" || (name.starts_with(kPrefix) && !is_prefixed(name)))
            continue;
        const bool from_module = has_module() && (!in_kernel_order || index > first_trust) &&
                                 (prefixed ? is_prefixed(name) : module_could_publish(name));
        if (from_module && prefixed)
            name.remove_prefix(kPrefix.size());
        items.push_back({index, CounterId(name), from_module});
    }
    std::ranges::stable_sort(items, {}, [](const Item& item) {
        return std::pair(!item.from_module, reading_order(item.standard()));
    });
}

bool HwLayout::has_module() const {
    return std::any_of(trust_indexes.begin(), trust_indexes.begin() + kUnprobed,
                       [](const auto& index) { return index.has_value(); });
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
    std::erase_if(layout_.items, [&](const HwLayout::Item& item) { return !filter_->wants(item.id->name); });
}

std::optional<Probed> NetlinkCounters::take(const netlink::Reply& reply, Span taken) {
    const auto statistics = reply.error == 0 ? netlink::parse_statistics(reply.payload) : std::nullopt;
    if (!statistics)
        return std::nullopt;
    backoff_.succeed();
    failure_.clear();

    // Optional counters join and leave the reply as they are switched on and off.
    if (!std::ranges::equal(*statistics, names_, {}, &netlink::Statistic::name)) {
        std::vector<std::string> names;
        for (const netlink::Statistic& statistic : *statistics)
            names.emplace_back(statistic.name);
        set_names(std::move(names));
    }
    worth_asking_ = filter_->all() || !layout_.items.empty() || layout_.trust_indexes[kUnprobed];

    Trust trust;
    for (size_t entry = 0; entry < kTrustEntries; ++entry)
        if (const auto index = layout_.trust_indexes[entry])
            trust[entry] = (*statistics)[*index].value;
    HwResult result(true, taken, trust);
    for (const HwLayout::Item& item : layout_.items)
        result.add(item, (*statistics)[item.index].value);
    return std::move(result).finish(*filter_);
}

void NetlinkCounters::fail(int error, bool has_statistics, Clock::time_point now) {
    set_names({});
    backoff_.fail(now);
    worth_asking_ = has_statistics;
    failure_ = has_statistics ? std::generic_category().message(error) : "";
}

void HwFiles::list(sysfs::FolderWatch& watch) {
    files_.list(watch, may_be_the_modules);
    module_inode_ = sysfs::identify(settings_->root + "/module/ibpma").inode;
}

void HwFiles::plan(const std::vector<std::string>& by_netlink) {
    const std::vector<std::string>& names = files_.listing().names;
    const HwLayout layout(names, false);
    const CounterFilter& filter = settings_->counters;
    has_module_ = layout.has_module();

    chosen_.clear();
    for (const HwLayout::Item& item : layout.items)
        if (filter.wants(item.id->name) &&
            std::ranges::find(by_netlink, names[item.index]) == by_netlink.end())
            chosen_.emplace_back(item, files_.file(names[item.index]));
    chosen_.shrink_to_fit();
    std::stable_partition(chosen_.begin(), chosen_.end(),
                          [](const auto& entry) { return entry.first.id->name == kStartsCache; });

    const auto drivers =
        std::ranges::count_if(chosen_, [](const auto& entry) { return !entry.first.from_module; });
    const bool needs_first = drivers > 1 && !filter.wants(kStartsCache) && files_.listing().has(kStartsCache);
    unwanted_first_ = needs_first ? files_.file(std::string(kStartsCache)) : nullptr;

    const bool reads_module = std::cmp_less(drivers, chosen_.size());
    for (size_t entry = 0; entry < kTrustEntries; ++entry) {
        const auto index = layout.trust_indexes[entry];
        const bool needed =
            reads_module ||
            (entry == kUnprobed && std::ranges::find(by_netlink, kTrustNames[entry]) == by_netlink.end());
        trust_files_[entry] = needed && index ? files_.file(names[*index]) : nullptr;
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
    std::vector<Fault> ignored;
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

Probed HwFiles::read(const ProbeCall& call) {
    const Clock::time_point begin = settings_->extras.now();
    std::vector<Fault> faults;
    const Attempt attempt = call.attempt(faults);
    if (failing_)
        files_.try_one_refused(attempt);
    Trust trust;
    if (!read_values(attempt, trust)) {
        faults.clear();
        if (!read_values(attempt, trust) && trust[kStale])
            *trust[kStale] |= trust[kLossy].value_or(0);
    }
    failing_ = !faults.empty();
    files_.report(faults);

    HwResult result(false, Span::between(begin, settings_->extras.now()), trust, std::move(faults));
    result.block(true).epoch = module_inode_;
    for (size_t i = 0; i < chosen_.size(); ++i) {
        const auto& [item, file] = chosen_[i];
        if (values_[i])
            result.add(item, *values_[i]);
        else if (!file->absent())
            result.block(item.from_module).unread.push_back(item.id);
    }
    return std::move(result).finish(settings_->counters);
}

} // namespace ibpma::local
