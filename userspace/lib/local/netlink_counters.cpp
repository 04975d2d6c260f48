// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "local/netlink_counters.hpp"

#include <algorithm>

namespace ibpma::local {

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
    worth_asking_ = filter_->all() || !layout_.items.empty();

    Trust trust;
    for (size_t entry = 0; entry < kTrustEntries; ++entry)
        if (const auto place = layout_.trust_places[entry])
            trust[entry] = (*statistics)[*place].value;
    record.resets = trust[kResets];
    record.query_errors = trust[kQueryErrors];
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

} // namespace ibpma::local
