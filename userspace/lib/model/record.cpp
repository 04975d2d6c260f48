// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/record.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>

#include <algorithm>
#include <ctime>
#include <span>

#include "io/files.hpp"
#include "model/words.hpp"

namespace ibpma {
namespace {

bool has_pma_traffic(const Block& block) {
    const auto is_traffic = [](const CounterId& id) { return in_mask(kTrafficMask, id->standard); };
    return !from_driver(block.source) && (std::ranges::any_of(block.values, is_traffic, &Value::id) ||
                                          std::ranges::any_of(block.unread, is_traffic));
}

} // namespace

Moment Moment::now(bool own_ports) {
    static const std::string& boot_id = *new std::string(io::read_line("/proc/sys/kernel/random/boot_id"));
    utsname system{};
    uname(&system);
    Moment moment{WallClock::now(), system.nodename, boot_id};
    moment.monotonic = floor<std::chrono::microseconds>(Clock::now().time_since_epoch());
    if (timespec uptime{}; own_ports && clock_gettime(CLOCK_BOOTTIME, &uptime) == 0)
        moment.booted = floor<std::chrono::seconds>(moment.time) - std::chrono::seconds(uptime.tv_sec + 1);
    return moment;
}

std::optional<Source> source_named(std::string_view name) {
    for (std::uint8_t number = 0; !to_string(Source{number}).empty(); ++number)
        if (to_string(Source{number}) == name)
            return Source{number};
    return std::nullopt;
}

std::string_view to_string(Source source) noexcept {
    constexpr std::array<std::string_view, 10> names{
        "module-netlink", "module-sysfs", "counters-ext", "counters",  "mad",
        "driver-netlink", "driver-sysfs", "netdev",       "registers", "ethtool"};
    const auto index = static_cast<size_t>(source);
    return index < names.size() ? names[index] : std::string_view();
}

const std::string& PortRecord::link_layer() const {
    static const std::string& of_fabric = *new std::string(kInfiniBand);
    return remote() ? of_fabric : host->link_layer;
}

std::chrono::milliseconds PortRecord::cache_time(Source source) const {
    return is_cached(source) && host->lifespan ? kCacheLifespans * *host->lifespan
                                               : std::chrono::milliseconds();
}

Block& PortRecord::block(Source source) {
    const auto found = std::ranges::lower_bound(blocks, source, {}, &Block::source);
    return found != blocks.end() && found->source == source ? *found : *blocks.insert(found, {source});
}

void PortRecord::add(Probed probed) {
    for (Block& more : probed.blocks) {
        if (more.empty())
            continue;
        taken = taken.known() ? taken : more.taken;
        if (Block& own = block(more.source); own.empty()) {
            own = std::move(more);
        } else {
            std::ranges::move(more.values, std::back_inserter(own.values));
            std::ranges::move(more.unread, std::back_inserter(own.unread));
            std::ranges::move(more.gauges, std::back_inserter(own.gauges));
        }
    }
    std::ranges::move(probed.faults, std::back_inserter(faults));
    physical = probed.physical ? std::move(probed.physical) : physical;
}

std::vector<const Value*> PortRecord::values() const {
    std::vector<const Value*> all;
    for (const Block& block : blocks) {
        all.reserve(all.size() + block.values.size());
        for (const Value& value : block.values)
            all.push_back(&value);
    }
    return all;
}

const Value* PortRecord::find(std::string_view name) const {
    for (const Block& block : blocks)
        for (const Value& value : block.values)
            if (value.id->name == name)
                return &value;
    return nullptr;
}

std::optional<double> PortRecord::level(std::string_view gauge) const {
    for (const Block& block : blocks)
        for (const Gauge& each : block.gauges)
            if (each.id->name == gauge)
                return each.level;
    return std::nullopt;
}

std::vector<double> PortRecord::lane_levels(std::string_view gauge) const {
    std::vector<double> levels;
    while (const auto next =
               levels.size() < kMaxPhysicalLanes ? level(of_lane(gauge, levels.size())) : std::nullopt)
        levels.push_back(*next);
    return levels;
}

const Block& PortRecord::block_of(const Value& value) const {
    return *std::ranges::find_if(blocks, [&](const Block& block) {
        return !block.values.empty() && !std::less()(&value, &block.values.front()) &&
               !std::less()(&block.values.back(), &value);
    });
}

bool PortRecord::has_values() const {
    return best_source(*this).has_value();
}

bool PortRecord::has_unread(const std::function<bool(const CounterKind&)>& fits) const {
    return std::ranges::any_of(blocks, [&](const Block& block) {
        return std::ranges::any_of(block.unread, fits, &CounterId::kind);
    });
}

void PortRecord::keep_only(const std::function<bool(const CounterKind&)>& wanted) {
    for (Block& block : blocks) {
        std::erase_if(block.values, [&](const Value& value) { return !wanted(value.id.kind()); });
        std::erase_if(block.unread, [&](const CounterId& id) { return !wanted(id.kind()); });
        std::erase_if(block.gauges, [&](const Gauge& gauge) { return !wanted(gauge.id.kind()); });
    }
    std::erase_if(blocks, std::mem_fn(&Block::empty));
}

bool PortRecord::has(Cause cause) const {
    return std::ranges::find(faults, cause, &Fault::cause) != faults.end();
}

std::vector<Fault> PortRecord::errors() const {
    std::vector<Fault> shown = faults;
    std::erase_if(shown, [](const Fault& fault) { return fault.cause == Cause::unsupported; });
    return shown;
}

bool PortRecord::has_read_errors() const {
    return std::ranges::any_of(faults, [](const Fault& fault) {
        return fault.cause != Cause::unsupported && fault.cause != Cause::too_large;
    });
}

bool PortRecord::unreadable() const {
    return !has_values() && (has(Cause::unread) || has(Cause::not_asked) || gone());
}

void Record::stamp(const Shared<Moment>& at) {
    moment = at;
    for (PortRecord& port : ports)
        port.moment = at;
}

void Record::keep_only(const CounterFilter& filter) {
    if (!filter.all())
        for (PortRecord& port : ports)
            port.keep_only([&](const CounterKind& kind) { return filter.wants(kind.name); });
}

std::chrono::milliseconds Record::cache_time() const {
    std::chrono::milliseconds longest{};
    for (const PortRecord& port : ports)
        for (const Block& block : port.blocks)
            longest = std::max(longest, port.cache_time(block.source));
    return longest;
}

Record failed_reading(Scope scope, std::string what, const Error& error) {
    return {.moment = Moment::now(),
            .scope = std::move(scope),
            .faults = {{Cause::unread, std::move(what), error.what()}},
            .failed = true};
}

std::optional<Source> best_source(const PortRecord& port) {
    for (const Block& block : port.blocks)
        if (!block.values.empty())
            return block.source;
    return std::nullopt;
}

std::string_view source_name(const PortRecord& port) {
    const auto source = best_source(port);
    return source ? to_string(*source) : "";
}

std::string node_label(const PortId& port) {
    if (!port.node->shown_name().empty())
        return port.node->shown_name();
    return port.guid ? guid_text(*port.guid) : port.lid ? fmt::format("lid {}", *port.lid) : "?";
}

std::string port_label(const PortId& port) {
    return node_label(port) + "/" + (port.number == kAllPorts ? "sum" : std::to_string(port.number));
}

std::string peer_label(const PortRecord& port) {
    return port.peer ? port_label(*port.peer) : "";
}

bool is_unused(const PortRecord& port) {
    return port.link.down() && !port.peer && total(port, Group::error).value.value_or(0) == 0;
}

std::vector<std::string_view> marked_counters(const PortRecord& port, bool Value::*flag) {
    std::vector<std::string_view> names;
    for (const Block& block : port.blocks)
        for (const Value& value : block.values)
            if (value.*flag)
                names.push_back(value.id->name);
    return names;
}

TrafficTerms traffic_terms(const PortRecord& port, Traffic traffic) {
    const auto column = static_cast<size_t>(traffic);
    const bool from_pma = std::ranges::any_of(port.blocks, has_pma_traffic);
    const std::span all(traffic_names());
    for (const TrafficNames& names : from_pma ? all.first(1) : all.subspan(1)) {
        const Value* first = port.find(names.first[column]);
        const bool alone = names.second[column].empty();
        const Value* second = alone ? nullptr : port.find(names.second[column]);
        const unsigned data_unit = from_pma ? port.word_size() : names.data_unit;
        if (first && (alone || second) && from_pma != from_driver(port.block_of(*first).source))
            return {{first, second}, alone ? 1U : 2U, counts_bytes(traffic) ? data_unit : 1};
    }
    return {};
}

Count total(const Value& value, unsigned scale) {
    return {Wide{value.number} * scale, value.saturated || value.lossy, value.saturated, value.stale};
}

Count total(const PortRecord& port, Traffic traffic) {
    Count sum;
    const TrafficTerms terms = traffic_terms(port, traffic);
    for (const Value* value : terms)
        sum += total(*value, terms.scale);
    return sum;
}

Count total(const PortRecord& port, Group group) {
    Count sum;
    for (const Block& block : port.blocks)
        for (const Value& value : block.values)
            if (value.id->group == group)
                sum += total(value);
    if (port.has_unread([group](const CounterKind& kind) { return kind.group == group; }))
        sum += Count::missing();
    return sum;
}

std::optional<std::uint64_t> traffic_total(const PortRecord& port, Traffic traffic) {
    return narrowed(total(port, traffic).current());
}

void report_traffic_overflow(PortRecord& port) {
    // No total can overflow below this, which spares looking up its terms by name.
    const auto is_large = [](const Value* value) { return value->number > UINT64_MAX / 8; };
    if (std::ranges::none_of(port.values(), is_large))
        return;
    for (const Traffic traffic : kTraffic)
        if (total(port, traffic).current() > UINT64_MAX)
            port.faults.push_back({Cause::too_large, std::string(to_string(traffic)),
                                   "the total does not fit in 64 bits; see " +
                                       traffic_terms(port, traffic).values[0]->id->name});
}

} // namespace ibpma
