// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "output/error_totals.hpp"

#include <algorithm>

namespace ibpma::cli {

std::optional<std::uint64_t> ErrorTotals::Port::advance(const PortRecord& now) {
    const auto is_error = [](const CounterKind& kind) { return kind.group == Group::error; };
    if (!now.has_values() || now.has_unread(is_error))
        return std::nullopt;
    const Block& block = now.blocks.front();
    std::vector<Value> counted;
    for (const Value& value : block.values) {
        if (value.number == 0 || !is_error(value.id.kind()))
            continue;
        counted.push_back(value);
        const auto before = std::ranges::find(last, value.id, &Value::id);
        if (epoch && epoch == block.epoch)
            total +=
                value.number - (before != last.end() && before->number <= value.number ? before->number : 0);
    }
    last = std::move(counted);
    epoch = block.epoch;
    return total;
}

std::vector<std::optional<std::uint64_t>> ErrorTotals::advance(const Record& sweep) {
    std::vector<std::optional<std::uint64_t>> totals;
    totals.reserve(sweep.ports.size());
    decltype(ports_) present;
    for (const PortRecord& port : sweep.ports) {
        const std::pair key(port.node->guid.value_or(0), port.number);
        present.insert(ports_.extract(key));
        totals.push_back(present[key].advance(port));
    }
    ports_ = std::move(present);
    return totals;
}

} // namespace ibpma::cli
