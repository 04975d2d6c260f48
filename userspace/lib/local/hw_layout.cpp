// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "local/hw_layout.hpp"

#include <algorithm>

namespace ibpma::local {
namespace {

constexpr std::array<std::string_view, kTrustEntries> kTrustNames{
    IBPMA_NAME_SATURATED, IBPMA_NAME_LOSSY, IBPMA_NAME_STALE, IBPMA_NAME_RESETS, IBPMA_NAME_QUERY_ERRORS};
constexpr std::string_view kPrefix = IBPMA_PREFIX;

bool module_could_publish(std::string_view name) {
    return find_pma_counter(name) != nullptr || parse_lane(name);
}

bool is_prefixed(std::string_view name) {
    return name.starts_with(kPrefix) && module_could_publish(name.substr(kPrefix.size()));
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
        if (name == "lifespan" || std::ranges::find(kTrustNames, name) != kTrustNames.end())
            continue;
        const bool from_module = has_module() && (!in_kernel_order || place > first_trust) &&
                                 (prefixed ? is_prefixed(name) : module_could_publish(name));
        if (from_module && prefixed)
            name.remove_prefix(kPrefix.size());
        items.push_back(
            {place, std::string(name), from_module, from_module ? find_pma_counter(name) : nullptr});
    }
    std::ranges::stable_sort(items, {}, [](const Item& item) {
        return std::pair(!item.from_module, reading_order(item.standard));
    });
}

bool HwLayout::has_module() const {
    return std::ranges::any_of(trust_places, [](const auto& place) { return place.has_value(); });
}

bool may_be_the_modules(std::string_view name) {
    return name.starts_with(kPrefix) || module_could_publish(name);
}

void add_counter(PortRecord& record, const HwLayout::Item& item, std::uint64_t value, bool by_netlink,
                 const Trust& trust) {
    Counter counter{item.name, value, by_netlink ? Source::driver_netlink : Source::driver_sysfs,
                    value == UINT64_MAX};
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
        // No mask covers lanes, so this is how the module says that one has no value.
        record.errors.push_back({item.name, "it is stuck at its hardware maximum, or its query fails"});
        return;
    }
    record.counters.push_back(std::move(counter));
}

size_t reading_order(const PmaCounter* standard) {
    if (!standard)
        return 2 * kPmaCounters.size();
    return (standard->is_traffic() ? 0 : kPmaCounters.size()) + standard->id;
}

} // namespace ibpma::local
