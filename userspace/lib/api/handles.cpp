// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The public C++ classes, which are handles on records.
#include "api/access.hpp"

#include <infiniband/verbs.h>

#include <mutex>

#include <ibpma/rates.hpp>
#include <ibpma/reader.hpp>
#include <ibpma/snapshot.hpp>

#include "local/collector.hpp"
#include "model/interval.hpp"
#include "model/link.hpp"

namespace ibpma {
namespace {

Interval between(const std::optional<Port>& before, const Port& after) {
    return {before ? &Access::record(*before) : nullptr, Access::record(after)};
}

} // namespace

struct Reader::State {
    State(const Options& options, local::Extras extras) : collector(options, std::move(extras)) {}

    std::mutex mutex;
    local::Collector collector;
};

Reader::Reader(const Options& options) : state_(std::make_unique<State>(options, local::Extras())) {}

Reader::Reader(ibv_context* context, unsigned port, const Options& options) {
    if (!context)
        throw Error(std::errc::invalid_argument, "the verbs context is null");
    Options one_port = options;
    one_port.ports = {std::string(ibv_get_device_name(context->device)) + "/" + std::to_string(port)};
    local::Extras extras;
    if (const int index = ibv_get_device_index(context->device); index >= 0)
        extras.device_index = index;
    state_ = std::make_unique<State>(one_port, std::move(extras));
}

Reader::Reader(Reader&& other) noexcept = default;
Reader& Reader::operator=(Reader&& other) noexcept = default;
Reader::~Reader() = default;

std::vector<PortName> Reader::ports() {
    const std::lock_guard lock(state_->mutex);
    return state_->collector.ports();
}

Snapshot Reader::snapshot() {
    const std::lock_guard lock(state_->mutex);
    return Access::snapshot(state_->collector.read());
}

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

std::optional<double> Rates::seconds() const noexcept {
    return between(before_, after_).seconds();
}

std::optional<double> Rates::rx_bytes_per_second() const noexcept {
    return between(before_, after_).per_second(Traffic::rx_bytes);
}

std::optional<double> Rates::tx_bytes_per_second() const noexcept {
    return between(before_, after_).per_second(Traffic::tx_bytes);
}

std::optional<double> Rates::rx_packets_per_second() const noexcept {
    return between(before_, after_).per_second(Traffic::rx_packets);
}

std::optional<double> Rates::tx_packets_per_second() const noexcept {
    return between(before_, after_).per_second(Traffic::tx_packets);
}

std::optional<double> Rates::rx_utilization() const noexcept {
    return between(before_, after_).utilization(Traffic::rx_bytes);
}

std::optional<double> Rates::tx_utilization() const noexcept {
    return between(before_, after_).utilization(Traffic::tx_bytes);
}

std::optional<std::uint64_t> Rates::increase(std::string_view counter) const noexcept {
    return between(before_, after_).increase(counter);
}

std::optional<double> Rates::per_second(std::string_view counter) const noexcept {
    return between(before_, after_).per_second(counter);
}

std::vector<Rates> rates(const Snapshot& before, const Snapshot& after) {
    std::vector<Rates> all;
    for (const Interval& interval : intervals(Access::record(before), Access::record(after))) {
        std::optional<Port> earlier;
        if (interval.before())
            earlier = Access::port(before, *interval.before());
        all.push_back(Access::rates(std::move(earlier), Access::port(after, interval.port())));
    }
    return all;
}

} // namespace ibpma
