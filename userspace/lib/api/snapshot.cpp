// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <ibpma/snapshot.hpp>

#include "api/access.hpp"
#include "model/link.hpp"
#include "model/traffic.hpp"

namespace ibpma {

const std::string& Port::device() const noexcept {
    return record_->device;
}

unsigned Port::number() const noexcept {
    return record_->port;
}

std::string_view Port::state() const noexcept {
    return state_name(record_->state);
}

const std::string& Port::link_layer() const noexcept {
    return record_->link_layer;
}

std::optional<std::uint64_t> Port::rate_bits_per_second() const noexcept {
    return record_->rate_bits_per_second;
}

std::optional<std::uint64_t> Port::guid() const noexcept {
    return record_->guid;
}

const std::string& Port::bus_address() const noexcept {
    return record_->bus_address;
}

const std::string& Port::netdev() const noexcept {
    return record_->netdev;
}

std::optional<std::uint64_t> Port::rx_bytes() const noexcept {
    return traffic_total(*record_, Traffic::rx_bytes);
}

std::optional<std::uint64_t> Port::tx_bytes() const noexcept {
    return traffic_total(*record_, Traffic::tx_bytes);
}

std::optional<std::uint64_t> Port::rx_packets() const noexcept {
    return traffic_total(*record_, Traffic::rx_packets);
}

std::optional<std::uint64_t> Port::tx_packets() const noexcept {
    return traffic_total(*record_, Traffic::tx_packets);
}

const std::vector<Counter>& Port::counters() const noexcept {
    return record_->counters;
}

std::optional<Counter> Port::counter(std::string_view name) const {
    const Counter* found = record_->find(name);
    return found ? std::optional(*found) : std::nullopt;
}

std::optional<std::uint64_t> Port::resets() const noexcept {
    return record_->resets;
}

std::optional<std::uint64_t> Port::query_errors() const noexcept {
    return record_->query_errors;
}

const std::vector<Problem>& Port::errors() const noexcept {
    return record_->errors;
}

std::chrono::system_clock::time_point Snapshot::time() const noexcept {
    return record_->time;
}

std::vector<Port> Snapshot::ports() const {
    std::vector<Port> all;
    all.reserve(record_->ports.size());
    for (const PortRecord& port : record_->ports)
        all.push_back(Access::port(*this, port));
    return all;
}

std::optional<Port> Snapshot::port(std::string_view device, unsigned number) const {
    for (const PortRecord& port : record_->ports)
        if (port.device == device && port.port == number)
            return Access::port(*this, port);
    return std::nullopt;
}

const std::vector<Problem>& Snapshot::errors() const noexcept {
    return record_->errors;
}

} // namespace ibpma
