// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/counter_filter.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "model/counter_table.hpp"
#include "model/traffic.hpp"
#include "model/words.hpp"

namespace ibpma {
namespace {

struct Alias {
    std::string_view name;
    ibpma_counter_id id;
};

// perfquery's names, where they differ by more than case and underscores.
constexpr std::array kPerfqueryNames{
    Alias{"SymbolErrorCounter", IBPMA_SYMBOL_ERROR},
    Alias{"LinkErrorRecoveryCounter", IBPMA_LINK_ERROR_RECOVERY},
    Alias{"LinkDownedCounter", IBPMA_LINK_DOWNED},
    Alias{"PortXmitPkts", IBPMA_XMIT_PACKETS},
    Alias{"PortRcvPkts", IBPMA_RCV_PACKETS},
    Alias{"PortUnicastXmitPkts", IBPMA_UNICAST_XMIT_PACKETS},
    Alias{"PortUnicastRcvPkts", IBPMA_UNICAST_RCV_PACKETS},
    Alias{"PortMulticastXmitPkts", IBPMA_MULTICAST_XMIT_PACKETS},
    Alias{"PortMulticastRcvPkts", IBPMA_MULTICAST_RCV_PACKETS},
};

bool is_pattern(std::string_view word) {
    return word.find_first_of("*?[") != std::string_view::npos;
}

} // namespace

CounterFilter::CounterFilter(const std::vector<std::string>& words) {
    for (const std::string& typed : words) {
        const std::string word = is_pattern(typed) ? lower_case(trim(typed)) : fold_name(trim(typed));
        if (word.empty())
            throw Error(std::errc::invalid_argument, "a counter's name is empty");
        patterns_.push_back(word);
        for (const Alias& alias : kPerfqueryNames)
            if (word == fold_name(alias.name))
                patterns_.push_back(fold_name(kPmaCounters[alias.id].name));
        for (const PmaCounter& counter : kPmaCounters)
            if (word == fold_name(IBPMA_PREFIX) + fold_name(counter.name))
                patterns_.push_back(fold_name(counter.name));
        for (const Traffic traffic : kTraffic)
            if (word == fold_name(to_string(traffic)))
                for (const std::string_view name : traffic_counter_names(traffic))
                    patterns_.push_back(fold_name(name));
    }
}

bool CounterFilter::wants(std::string_view name) const {
    if (all())
        return true;
    const std::string lower = lower_case(name);
    const std::string folded = fold_name(name);
    return std::ranges::any_of(patterns_, [&](const std::string& pattern) {
        return is_pattern(pattern) ? fnmatch(pattern.c_str(), lower.c_str(), 0) == 0 : pattern == folded;
    });
}

} // namespace ibpma
