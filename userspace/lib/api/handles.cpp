// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Snapshot and Port, which are handles on a record.
#include "api/access.hpp"

#include <algorithm>

#include "store/json.hpp"

namespace ibpma {
namespace {

Counter public_counter(const Value& value, Source source) {
    return {value.id->name, value.number, source, value.saturated, value.stale, value.lossy};
}

std::string_view data_unit_name(unsigned bytes) {
    return bytes == 1 ? "bytes" : bytes == 4 ? "4-byte words" : "8-byte words";
}

} // namespace

SnapshotData::SnapshotData(Record taken) : record(std::move(taken)), lists_(record.ports.size()) {
    for (const Fault& fault : record.faults)
        errors.push_back({fault.what, fault.message});
    for (size_t index = 0; index < record.ports.size(); ++index) {
        constexpr size_t max_searched = 128;
        const std::vector<const Value*> values = record.ports[index].values();
        for (size_t value = 0; values.size() > max_searched && value < values.size(); ++value)
            indexes_[index].emplace(values[value]->id->name, value);
        // A device that has gone is only an error here, so that a loop over the ports sees those that exist.
        const PortRecord& port = record.ports[index];
        if (!port.gone() || record.is_totals)
            shown.push_back(index);
        else if (errors.empty() || errors.back().what != port.node->name)
            errors.push_back({port.node->name, port.faults.front().message});
    }
}

std::optional<size_t> SnapshotData::index_of(size_t port, std::string_view counter) const noexcept {
    if (const auto names = indexes_.find(port); names != indexes_.end()) {
        const auto found = names->second.find(counter);
        return found == names->second.end() ? std::nullopt : std::optional(found->second);
    }
    size_t index = 0;
    for (const Block& block : record.ports[port].blocks)
        for (auto value = block.values.begin(); value != block.values.end(); ++value, ++index)
            if (value->id->name == counter)
                return index;
    return std::nullopt;
}

const SnapshotData::Lists& SnapshotData::lists(size_t port) const {
    std::call_once(lists_[port].filled, [&] {
        std::vector<Counter> counters;
        std::vector<Problem> problems;
        for (const Block& block : record.ports[port].blocks)
            for (const Value& value : block.values)
                counters.push_back(public_counter(value, block.source));
        for (const Fault& fault : record.ports[port].errors())
            problems.push_back({fault.what, fault.message});
        lists_[port].counters = std::move(counters);
        lists_[port].errors = std::move(problems);
    });
    return lists_[port];
}

std::string Port::name() const {
    return port_label(Access::record(*this));
}

std::string Port::peer() const {
    return peer_label(Access::record(*this));
}

const std::string& Port::device() const noexcept {
    return Access::record(*this).remote() ? Shared<Node>()->name : Access::record(*this).node->name;
}

unsigned Port::number() const noexcept {
    return Access::record(*this).number;
}

std::string_view Port::state() const noexcept {
    return state_name(Access::record(*this).link.state);
}

std::string_view Port::physical_state() const noexcept {
    return physical_state_name(Access::record(*this).link.physical_state);
}

const std::string& Port::link_layer() const noexcept {
    return Access::record(*this).link_layer();
}

std::optional<std::uint64_t> Port::rate_bits_per_second() const noexcept {
    return Access::record(*this).link.rate;
}

std::optional<unsigned> Port::width() const noexcept {
    return Access::record(*this).link.mode.width;
}

std::string_view Port::speed() const noexcept {
    return speed_name(Access::record(*this).link.mode.speed);
}

std::optional<std::uint64_t> Port::guid() const noexcept {
    return Access::record(*this).guid;
}

std::optional<std::uint16_t> Port::lid() const noexcept {
    return Access::record(*this).lid;
}

const std::string& Port::bus_address() const noexcept {
    return Access::record(*this).node->adapter->bus_address;
}

const std::string& Port::netdev() const noexcept {
    return Access::record(*this).host->netdev;
}

bool Port::is_plane() const noexcept {
    return Access::record(*this).plane_of().has_value();
}

std::optional<std::uint64_t> Port::rx_bytes() const noexcept {
    return traffic_total(Access::record(*this), Traffic::rx_bytes);
}

std::optional<std::uint64_t> Port::tx_bytes() const noexcept {
    return traffic_total(Access::record(*this), Traffic::tx_bytes);
}

std::optional<std::uint64_t> Port::rx_packets() const noexcept {
    return traffic_total(Access::record(*this), Traffic::rx_packets);
}

std::optional<std::uint64_t> Port::tx_packets() const noexcept {
    return traffic_total(Access::record(*this), Traffic::tx_packets);
}

std::optional<std::uint64_t> Port::resets() const noexcept {
    return Access::record(*this).host->module.resets;
}

std::optional<std::uint64_t> Port::query_errors() const noexcept {
    return Access::record(*this).host->module.query_errors;
}

const List<Counter> Port::counters() const {
    return List<Counter>({data_, &data_->lists(index_).counters});
}

const List<Problem> Port::errors() const {
    return List<Problem>({data_, &data_->lists(index_).errors});
}

std::optional<Counter> Port::counter(std::string_view name) const {
    auto index = Access::index_of(*this, name);
    for (const Block& block : Access::record(*this).blocks) {
        if (index && *index < block.values.size())
            return public_counter(block.values[*index], block.source);
        index = index ? std::optional(*index - block.values.size()) : std::nullopt;
    }
    return std::nullopt;
}

std::string_view Port::unit(std::string_view counter) const noexcept {
    const PortRecord& port = Access::record(*this);
    const Value* value = kind_of(counter).name.empty() ? nullptr : port.find(counter);
    if (!value)
        return {};
    // Indexed by Unit.
    const std::array<std::string_view, 8> names{
        "events", "packets", "bytes",        data_unit_name(port.word_size()),
        "ticks",  "bits",    "milliseconds", "microseconds"};
    for (const Traffic traffic : kDirections)
        if (const TrafficTerms terms = traffic_terms(port, traffic); std::ranges::count(terms, value) != 0)
            return data_unit_name(terms.scale);
    return names[static_cast<size_t>(value->id->unit)];
}

std::chrono::system_clock::time_point Snapshot::time() const noexcept {
    return data_->record.moment->time;
}

std::vector<Port> Snapshot::ports() const {
    std::vector<Port> all;
    all.reserve(data_->shown.size());
    for (const size_t index : data_->shown)
        all.push_back(Access::handle<Port>(data_, index));
    return all;
}

std::optional<Port> Snapshot::port(std::string_view device, unsigned number) const {
    for (const size_t index : data_->shown)
        if (Port port = Access::handle<Port>(data_, index);
            port.device() == device && port.number() == number)
            return port;
    return std::nullopt;
}

const List<Problem> Snapshot::errors() const& {
    return List<Problem>({data_, &data_->errors});
}

std::string Snapshot::to_json() const {
    return store::json_text(Report(data_->record));
}

Snapshot Snapshot::from_json(std::string_view text) try {
    return Access::snapshot(store::parse_record(text));
} catch (const Error& error) {
    throw Error(error.code(), std::string("that is not a snapshot: ") + error.what());
}

} // namespace ibpma
