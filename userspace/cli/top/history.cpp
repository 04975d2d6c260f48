// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "top/history.hpp"

#include <utility>

#include "model/counter_table.hpp"
#include "output/text.hpp"

namespace ibpma::cli::top {
namespace {

constexpr size_t kSamplesKept = 400;
constexpr std::chrono::seconds kErrorIsRecent{10};

void extend(PortHistory& port) {
    for (size_t way = 0; way < kWays.size(); ++way) {
        port.bytes[way].push_back(port.latest.per_second(kWays[way]));
        if (port.bytes[way].size() > kSamplesKept)
            port.bytes[way].pop_front();
    }
    for (const PmaCounter& kind : kPmaCounters) {
        if (const auto more = port.latest.increase(kind.name); kind.is_error() && more > 0U) {
            port.new_errors[std::string(kind.name)] += *more;
            port.last_error = port.latest.port().taken;
        }
    }
}

} // namespace

std::uint64_t PortHistory::new_error_count() const {
    std::uint64_t count = 0;
    for (const auto& [name, more] : new_errors)
        count += more;
    return count;
}

bool PortHistory::recent_error() const {
    return last_error && !latest.port().unreadable && latest.port().taken - *last_error < kErrorIsRecent;
}

void History::add(Record record) {
    std::map<std::string, PortHistory*> known;
    for (PortHistory& port : ports_)
        known.emplace(port_label(port.latest.port()), &port);

    before_ = std::exchange(after_, std::make_shared<const Record>(std::move(record)));
    std::vector<PortHistory> ports;
    for (const Interval& interval : intervals(*before_, *after_)) {
        const auto found = known.find(port_label(interval.port()));
        if (found == known.end()) {
            ports.push_back({interval});
            continue;
        }
        ports.push_back(std::move(*found->second));
        ports.back().latest = interval;
        extend(ports.back());
    }
    ports_ = std::move(ports);
}

} // namespace ibpma::cli::top
