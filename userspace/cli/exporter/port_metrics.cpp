// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "exporter/port_metrics.hpp"

#include "exporter/node_names.hpp"
#include "model/counter_table.hpp"
#include "output/text.hpp"

namespace ibpma::cli {
namespace {

using enum Family::Type;

constexpr Family kState{"state_id", gauge,
                        "1 down, 2 init, 3 armed, 4 active, 5 active with deferred errors"};
constexpr Family kPhysicalState{"physical_state_id", gauge,
                                "1 sleep, 2 polling, 3 disabled, 4 training, 5 up, 6 error recovery, 7 test"};
constexpr Family kRate{"rate_bytes_per_second", gauge, "The link's nominal rate"};
constexpr Family kCapacity{"capacity_bytes_per_second", gauge, "The link's data rate, after line coding"};

constexpr std::array<Family, kMarks.size()> kMarkFamilies{{
    {"saturated", gauge, "Present while a counter is stuck at its hardware maximum"},
    {"stale", gauge, "Present while a counter shows the last value known, because its query fails"},
    {"lossy", gauge, "Present once a counter has been stuck, which makes it a lower bound"},
}};

constexpr Family kOther{"other_total", counter, "A PMA counter with no series of its own, in its own unit"};
constexpr Family kDriver{"driver_value", untyped,
                         "A driver's statistic with no series of its own; most are counters"};

constexpr std::array<std::pair<std::string_view, Family>, 5> kLaneFamilies{{
    {"xmit_wait",
     {"vl_transmit_wait_total", counter, "Ticks with data to send on a virtual lane and none sent"}},
    {"data", {"vl_data_bytes_total", counter, "Bytes on a virtual lane"}},
    {"packets", {"vl_packets_total", counter, "Packets on a virtual lane"}},
    {"xmit_data", {"sl_transmitted_bytes_total", counter, "Bytes sent at a service level"}},
    {"rcv_data", {"sl_received_bytes_total", counter, "Bytes received at a service level"}},
}};

} // namespace

std::string PortMetrics::labels_with(std::string_view name, std::string_view value) const {
    std::string more = labels;
    add_label(more, name, value);
    return more;
}

Wide PortMetrics::scaled(const Counter& counter) const {
    const bool in_words = !from_driver(counter.source) && counter.name.ends_with("_data");
    return Wide{counter.value} * (in_words ? port.data_unit : 1);
}

void PortMetrics::add_link() const {
    if (port.state)
        out.add(node_prefix, kState, labels, *port.state);
    if (port.physical_state)
        out.add(node_prefix, kPhysicalState, labels, *port.physical_state);
    if (port.rate_bits_per_second)
        out.add(node_prefix, kRate, labels, *port.rate_bits_per_second / 8);
    if (port.data_bits_per_second)
        out.add(own_prefix, kCapacity, labels, *port.data_bits_per_second / 8);
}

void PortMetrics::add_counter(const Counter& counter) const {
    if (const Family* family = node_family(counter)) {
        out.add(node_prefix, *family, labels, scaled(counter), timestamp);
    } else if (from_driver(counter.source)) {
        out.add(own_prefix, kDriver, labels_with("counter", counter.name), counter.value, timestamp);
    } else if (const auto lane = parse_lane(counter.name)) {
        for (const auto& [quantity, lane_family] : kLaneFamilies)
            if (quantity == lane->quantity)
                out.add(own_prefix, lane_family, labels_with(lane->kind, std::to_string(lane->number)),
                        scaled(counter), timestamp);
    } else {
        out.add(own_prefix, kOther, labels_with("counter", counter.name), counter.value, timestamp);
    }
}

void PortMetrics::add_counters() const {
    for (const Counter& counter : port.counters) {
        add_counter(counter);
        for (size_t mark = 0; mark < kMarks.size(); ++mark)
            if (counter.*kMarks[mark].flag)
                out.add(own_prefix, kMarkFamilies[mark], labels_with("counter", counter.name), 1);
    }
    for (const Counter& counter : port.legacy)
        out.add(node_prefix, *legacy_node_family(counter), labels, scaled(counter));
}

} // namespace ibpma::cli
