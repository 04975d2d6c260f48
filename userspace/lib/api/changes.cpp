// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Rates, Sum and Job: what changed between snapshots.
#include <algorithm>

#include <ibpma/job.hpp>

#include "api/access.hpp"
#include "model/totals.hpp"

namespace ibpma {
namespace {

/// A job's totals can be compared only with later totals of the same job.
void require_comparable(const Snapshot& before, const Snapshot& after) {
    const Record &earlier = Access::record(before), &later = Access::record(after);
    if (!earlier.is_totals || !later.is_totals || earlier.moment != later.moment) {
        Access::reading(before);
        Access::reading(after);
    }
}

} // namespace

const Port Rates::port() const noexcept {
    return Access::handle<Port>(Access::data(data_->after), index_);
}

std::optional<double> Rates::seconds() const noexcept {
    return Access::interval(*this).seconds();
}

std::optional<std::uint64_t> Rates::rx_bytes() const noexcept {
    return narrowed(Access::interval(*this).increase(Traffic::rx_bytes));
}

std::optional<std::uint64_t> Rates::tx_bytes() const noexcept {
    return narrowed(Access::interval(*this).increase(Traffic::tx_bytes));
}

std::optional<double> Rates::rx_bytes_per_second() const noexcept {
    return Access::interval(*this).per_second(Traffic::rx_bytes);
}

std::optional<double> Rates::tx_bytes_per_second() const noexcept {
    return Access::interval(*this).per_second(Traffic::tx_bytes);
}

std::optional<double> Rates::rx_packets_per_second() const noexcept {
    return Access::interval(*this).per_second(Traffic::rx_packets);
}

std::optional<double> Rates::tx_packets_per_second() const noexcept {
    return Access::interval(*this).per_second(Traffic::tx_packets);
}

std::optional<double> Rates::rx_utilization() const noexcept {
    return Access::interval(*this).utilization(Traffic::rx_bytes);
}

std::optional<double> Rates::tx_utilization() const noexcept {
    return Access::interval(*this).utilization(Traffic::tx_bytes);
}

std::optional<std::uint64_t> Rates::increase(std::string_view counter) const noexcept {
    const Step* step = Access::step(*this, counter);
    return step ? step->increase() : std::nullopt;
}

std::optional<double> Rates::per_second(std::string_view counter) const noexcept {
    const Step* step = Access::step(*this, counter);
    return step ? step->per_second() : std::nullopt;
}

std::string_view Rates::why_not(std::string_view counter) const noexcept {
    const Interval& interval = Access::interval(*this);
    if (const Step* step = Access::step(*this, counter))
        return step->why ? to_string(*step->why) : std::string_view();
    const auto* traffic = std::ranges::find(kTraffic, counter, [](Traffic each) { return to_string(each); });
    if (traffic != kTraffic.end() && interval.per_second(*traffic))
        return {};
    if (const auto why = traffic != kTraffic.end() ? interval.why_no_rate(*traffic) : std::nullopt)
        return to_string(*why);
    const auto is_meant = [&](const CounterKind& kind) {
        return kind.name == counter || (traffic != kTraffic.end() && kind.group == Group::traffic);
    };
    return interval.port().unreadable() || interval.port().has_unread(is_meant) ? "could not be read"
                                                                                : "no such counter";
}

std::vector<Rates> rates(const Snapshot& before, const Snapshot& after) {
    require_comparable(before, after);
    const auto data = std::make_shared<const RatesData>(
        RatesData{before, after, intervals(Access::record(before), Access::record(after))});
    std::vector<Rates> all;
    for (const size_t index : Access::data(after)->shown)
        all.push_back(Access::handle<Rates>(data, index));
    return all;
}

Sum sum(const Snapshot& before, const Snapshot& after) {
    require_comparable(before, after);
    std::array<Count, kDirections.size()> bytes;
    Amount<double> longest;
    for (const Interval& term : terms_of_sum(Access::record(before), Access::record(after))) {
        for (size_t way = 0; way < bytes.size(); ++way) {
            const auto moved = term.increase(kDirections[way]);
            bytes[way] += Count{moved, !moved};
        }
        longest = {std::max(longest.value, term.seconds()), longest.at_least || !term.seconds()};
    }
    return {narrowed(bytes[0].exact()), narrowed(bytes[1].exact()), longest.exact()};
}

struct Job::State {
    Totals totals;
};

Job::Job() : state_(std::make_unique<State>()) {}
Job::Job(Job&& other) noexcept = default;
Job& Job::operator=(Job&& other) noexcept = default;
Job::~Job() = default;

void Job::add(const Snapshot& snapshot) {
    Record record = Access::reading(snapshot);
    std::erase_if(record.ports, std::mem_fn(&PortRecord::gone));
    state_->totals.add(std::move(record));
}

Snapshot Job::totals() const {
    return Access::snapshot(state_->totals.result().record);
}

} // namespace ibpma
