// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The public C++ classes, which are handles on records.
#include "api/access.hpp"

#include <ibpma/job.hpp>
#include <ibpma/rates.hpp>
#include <ibpma/snapshot.hpp>

#include "api/answers.hpp"
#include "api/hold.hpp"
#include "model/interval.hpp"
#include "model/link.hpp"
#include "model/tally.hpp"

namespace ibpma {
namespace {

Interval between(const std::optional<Port>& before, const Port& after) {
    return {before ? &Access::record(*before) : nullptr, Access::record(after)};
}

/// Owns the Port that Rates::port() refers to, which must be able to outlive the Rates. The layout of Rates
/// is fixed, so this rides as the deleter of its pointer.
struct PortOwner {
    Port port;

    void operator()(const PortRecord* /*record*/) const {}
};

} // namespace

std::string Port::name() const {
    return port_label(*record_);
}

std::string Port::peer() const {
    return record_->peer ? peer_label(*record_->peer) : "";
}

[[gnu::noinline]] const std::string& Port::device() const noexcept {
    hold(record_);
    return record_->device;
}

unsigned Port::number() const noexcept {
    return record_->port;
}

std::string_view Port::state() const noexcept {
    return state_name(record_->state);
}

[[gnu::noinline]] const std::string& Port::link_layer() const noexcept {
    hold(record_);
    return record_->link_layer;
}

std::optional<std::uint64_t> Port::rate_bits_per_second() const noexcept {
    return record_->rate_bits_per_second;
}

std::optional<std::uint64_t> Port::guid() const noexcept {
    return record_->guid;
}

[[gnu::noinline]] const std::string& Port::bus_address() const noexcept {
    hold(record_);
    return record_->bus_address;
}

[[gnu::noinline]] const std::string& Port::netdev() const noexcept {
    hold(record_);
    return record_->netdev;
}

bool Port::is_plane() const noexcept {
    return record_->plane_of.has_value();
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

[[gnu::noinline]] const std::vector<Counter>& Port::counters() const noexcept {
    hold(record_);
    return record_->counters;
}

std::optional<Counter> Port::counter(std::string_view name) const {
    const Counter* found = record_->find(name);
    return found ? std::optional(*found) : std::nullopt;
}

std::string_view Port::unit(std::string_view counter) const noexcept {
    return unit_of(*record_, counter);
}

std::optional<std::uint64_t> Port::resets() const noexcept {
    return record_->resets;
}

std::optional<std::uint64_t> Port::query_errors() const noexcept {
    return record_->query_errors;
}

[[gnu::noinline]] const std::vector<Problem>& Port::errors() const noexcept {
    hold(record_);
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

[[gnu::noinline]] const std::vector<Problem>& Snapshot::errors() const noexcept {
    hold(record_);
    return record_->errors;
}

[[gnu::noinline]] const Port& Rates::port() const noexcept {
    hold(Access::pointer(after_));
    const PortOwner* owner = std::get_deleter<PortOwner>(Access::pointer(after_));
    return owner ? owner->port : after_; // A Rates that was moved from has no owner.
}

std::optional<std::uint64_t> Rates::rx_bytes() const noexcept {
    return traffic_moved(between(before_, after_), Traffic::rx_bytes);
}

std::optional<std::uint64_t> Rates::tx_bytes() const noexcept {
    return traffic_moved(between(before_, after_), Traffic::tx_bytes);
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

std::string_view Rates::why_not(std::string_view counter) const noexcept {
    return reason_for_no_rate(between(before_, after_), counter);
}

std::vector<Rates> rates(const Snapshot& before, const Snapshot& after) {
    std::vector<Rates> all;
    for (const Interval& interval : intervals(Access::record(before), Access::record(after))) {
        std::optional<Port> earlier;
        if (interval.before())
            earlier = Access::port(before, *interval.before());
        Port later = Access::port({&interval.port(), PortOwner{Access::port(after, interval.port())}});
        all.push_back(Access::rates(std::move(earlier), std::move(later)));
    }
    return all;
}

struct Job::State {
    Tally tally{Clock::duration::zero()};
};

Job::Job() : state_(std::make_unique<State>()) {}
Job::Job(Job&& other) noexcept = default;
Job& Job::operator=(Job&& other) noexcept = default;
Job::~Job() = default;

void Job::add(const Snapshot& snapshot) {
    state_->tally.add(Access::record(snapshot));
}

Snapshot Job::totals() const {
    return Access::snapshot(state_->tally.result().record);
}

} // namespace ibpma
