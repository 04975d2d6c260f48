// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <ibpma/rates.hpp>

#include "api/access.hpp"
#include "model/interval.hpp"

namespace ibpma {
namespace {

Interval between(const std::optional<Port>& before, const Port& after) {
    return {before ? &Access::record(*before) : nullptr, Access::record(after)};
}

} // namespace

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
