// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/record.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "model/words.hpp"

namespace ibpma {
namespace {

std::string end_label(std::string_view name, std::optional<std::uint64_t> guid,
                      std::optional<std::uint16_t> lid, unsigned number) {
    const std::string port = number == kAllPorts ? "sum" : std::to_string(number);
    if (!name.empty())
        return fmt::format("{}/{}", name, port);
    if (guid)
        return fmt::format("{}/{}", guid_text(*guid), port);
    return lid ? fmt::format("lid {}/{}", *lid, port) : fmt::format("?/{}", port);
}

} // namespace

std::string_view to_string(Source source) noexcept {
    constexpr std::array<std::string_view, 7> names{"module-netlink", "module-sysfs", "counters-ext",
                                                    "counters",       "mad",          "driver-netlink",
                                                    "driver-sysfs"};
    const auto place = static_cast<size_t>(source);
    return place < names.size() ? names[place] : std::string_view();
}

const Counter* PortRecord::find(std::string_view name) const {
    const auto found = std::ranges::find(counters, name, &Counter::name);
    return found == counters.end() ? nullptr : &*found;
}

void PortRecord::set_taken(Clock::time_point begin, Clock::time_point end) {
    taken_width = end - begin;
    taken = begin + taken_width / 2;
}

void Record::keep_only(const CounterFilter& filter) {
    if (filter.all())
        return;
    for (PortRecord& port : ports) {
        std::erase_if(port.counters, [&](const Counter& counter) { return !filter.wants(counter.name); });
        std::erase_if(port.unread, [&](const std::string& name) { return !filter.wants(name); });
    }
}

std::optional<Source> best_source(const PortRecord& port) {
    if (port.counters.empty())
        return std::nullopt;
    return std::ranges::min_element(port.counters, {}, &Counter::source)->source;
}

std::string_view source_name(const PortRecord& port) {
    const auto source = best_source(port);
    return source ? to_string(*source) : "";
}

std::string port_label(const PortRecord& port) {
    return end_label(!port.remote()       ? port.device
                     : port.label.empty() ? port.node
                                          : port.label,
                     port.guid, port.lid, port.port);
}

std::string peer_label(const Peer& peer) {
    return end_label(peer.label.empty() ? peer.node : peer.label, peer.guid, peer.lid, peer.port);
}

std::vector<std::string_view> marked_counters(const PortRecord& port, bool Counter::*flag) {
    std::vector<std::string_view> names;
    for (const Counter& counter : port.counters)
        if (counter.*flag)
            names.push_back(counter.name);
    return names;
}

TrafficTerms traffic_terms(const PortRecord& port, Traffic traffic) {
    const auto column = static_cast<size_t>(traffic);
    const std::span all(traffic_names());
    for (const TrafficNames& names : port.traffic_from_driver ? all.subspan(1) : all.first(1)) {
        const Counter* first = port.find(names.first[column]);
        const bool alone = names.second[column].empty();
        const Counter* second = alone ? nullptr : port.find(names.second[column]);
        const unsigned data_unit = port.traffic_from_driver ? names.data_unit : port.data_unit;
        if (first && (alone || second))
            return {{first, second}, alone ? 1U : 2U, counts_bytes(traffic) ? data_unit : 1};
    }
    return {};
}

Count total(const Counter& counter, unsigned scale) {
    return {Wide{counter.value} * scale, counter.saturated || counter.lossy, counter.saturated,
            counter.stale};
}

Count total(const PortRecord& port, Traffic traffic) {
    Count sum;
    const TrafficTerms terms = traffic_terms(port, traffic);
    for (const Counter* counter : terms)
        sum += total(*counter, terms.scale);
    return sum;
}

Count total(const PortRecord& port, Group group) {
    Count sum;
    for (const Counter& counter : port.counters)
        if (kind_of(counter.name).group == group)
            sum += total(counter);
    for (const std::string& name : port.unread)
        if (kind_of(name).group == group)
            sum += Count::missing();
    return sum;
}

std::optional<std::uint64_t> traffic_total(const PortRecord& port, Traffic traffic) {
    const auto sum = total(port, traffic).current();
    return sum && *sum <= UINT64_MAX ? std::optional(static_cast<std::uint64_t>(*sum)) : std::nullopt;
}

void report_traffic_overflow(PortRecord& port) {
    for (const Traffic traffic : kTraffic) {
        if (total(port, traffic).current() > UINT64_MAX) {
            port.errors.push_back(
                {std::string(to_string(traffic)),
                 "the total does not fit in 64 bits; see " + traffic_terms(port, traffic).counters[0]->name});
            ++port.remarks;
        }
    }
}

} // namespace ibpma
