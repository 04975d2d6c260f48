// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "output/error_totals.hpp"

#include <algorithm>

namespace ibpma::cli {

/// Most ports have no errors, and share what the `previous` one has.
std::optional<std::uint64_t> ErrorTotals::Port::advance(const PortRecord& now, Shared<Block>& previous) {
    const auto is_error = [](const CounterKind& kind) { return kind.group == Group::error; };
    if (!now.has_values() || now.has_unread(is_error))
        return std::nullopt;
    Block errors{.epoch = now.blocks.front().epoch};
    for (const Value& value : now.blocks.front().values) {
        if (value.number == 0 || !is_error(value.id.kind()))
            continue;
        errors.values.push_back(value);
        const auto before = std::ranges::find(last->values, value.id, &Value::id);
        const bool has_gone_on = before != last->values.end() && before->number <= value.number;
        if (last && last->epoch == errors.epoch)
            total += value.number - (has_gone_on ? before->number : 0);
    }
    if (!previous || *previous != errors)
        previous = std::move(errors);
    last = previous;
    return total;
}

std::vector<std::optional<std::uint64_t>> ErrorTotals::advance(const Record& sweep) {
    // A port that is missed by a few discoveries comes back with the errors of its outage.
    const std::chrono::microseconds now = sweep.moment->monotonic;
    std::erase_if(ports_, [&](const Port& port) { return now - port.seen >= std::chrono::days(1); });

    std::vector<std::optional<std::uint64_t>> totals;
    totals.reserve(sweep.ports.size());
    ports_.reserve(sweep.ports.size());
    const auto known = std::ssize(ports_);
    Shared<Block> previous;
    for (const PortRecord& port : sweep.ports) {
        const std::pair key(port.node->guid.value_or(0), port.number);
        const auto end = ports_.begin() + known,
                   found = std::ranges::lower_bound(ports_.begin(), end, key, {}, &Port::key);
        Port& own = found != end && found->key == key ? *found : ports_.emplace_back(Port{key});
        own.seen = now;
        totals.push_back(own.advance(port, previous));
    }
    if (std::ssize(ports_) != known)
        std::ranges::sort(ports_, {}, &Port::key);
    return totals;
}

} // namespace ibpma::cli
