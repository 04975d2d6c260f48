// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <ibpma/counter.hpp>

namespace ibpma {

using Clock = std::chrono::steady_clock;

/// Equal in two records only if their counters are one series: it changes when a device is replaced.
using Instance = std::array<std::uint64_t, 4>;

/// The far end of a cable.
struct Peer {
    std::string node;
    std::optional<std::uint64_t> guid;
    std::optional<std::uint16_t> lid;
    unsigned port = 0;
};

/// What every source fills and every writer prints. What is unknown stays empty.
struct PortRecord {
    // A local port has a device; a remote one has node, guid, lid and peer.
    std::string device;
    std::string node;
    unsigned port = 0;
    std::optional<std::uint64_t> guid;
    std::optional<std::uint16_t> lid;
    std::optional<Peer> peer;

    std::optional<std::uint64_t> node_guid;
    std::string bus_address;
    std::string netdev;
    std::string board_id;
    std::string firmware_version;
    std::string hca_type;

    std::string link_layer;
    std::optional<unsigned> state;
    std::optional<unsigned> physical_state;
    std::optional<std::uint64_t> rate_bits_per_second; // nominal
    std::optional<std::uint64_t> data_bits_per_second; // what line coding leaves of it

    std::vector<Counter> counters;
    unsigned data_unit = 4;           // bytes in one count of port_rcv_data and port_xmit_data
    bool traffic_from_driver = false; // there is no PMA
    std::vector<Counter> legacy;      // what counters_ext/ offers, under the standard names
    std::optional<std::uint64_t> resets;
    std::optional<std::uint64_t> query_errors;
    std::optional<std::chrono::milliseconds> lifespan; // how long sysfs caches hw_counters

    std::vector<Problem> errors;
    std::vector<Problem> passed_over; // why each better source was not used
    std::vector<Problem> unsupported; // lanes and details that were asked for by MAD, and that it lacks
    bool unreadable = false;          // it should have counters, and gave none

    Instance instance{};
    Clock::time_point taken;       // the middle of the read that gave the traffic counters
    Clock::duration taken_width{}; // how long that read lasted
    Clock::duration device_time{}; // how long the whole device took

    const Counter* find(std::string_view name) const;
    bool failed_to_read(std::string_view counter) const;
    bool remote() const { return device.empty(); }
};

struct Record {
    std::chrono::system_clock::time_point time;
    std::vector<PortRecord> ports;
    std::vector<Problem> errors; // those that belong to no port
};

constexpr bool from_module(Source source) {
    return source == Source::module_netlink || source == Source::module_sysfs;
}

constexpr bool from_driver(Source source) {
    return source == Source::driver_netlink || source == Source::driver_sysfs;
}

/// The best source among the port's counters.
std::optional<Source> best_source(const PortRecord& port);

} // namespace ibpma
