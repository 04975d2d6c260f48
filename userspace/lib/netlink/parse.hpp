// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Replies of RDMA netlink. Each parser gives nothing for a malformed one.
namespace ibpma::netlink {

/// Aligned to 4 bytes.
using Bytes = std::span<const char>;

struct Message {
    std::uint32_t sequence = 0;
    int error = 0;     // a positive errno
    bool last = false; // ends a dump
    Bytes payload;
};

/// Takes the next message off the front of a datagram.
std::optional<Message> take_message(Bytes& datagram);

struct DeviceReply {
    std::uint32_t index = 0;
    std::string name;
    std::uint32_t last_port = 0;
    std::optional<std::uint64_t> node_guid;
    std::string protocol; // of the first port: "ib", "opa", "roce", "iw" or "usnic"
};

std::optional<DeviceReply> parse_device(Bytes payload);

struct PortReply {
    std::optional<unsigned> state;
    std::optional<unsigned> physical_state;
    std::string netdev;
};

std::optional<PortReply> parse_port(Bytes payload);

/// In the kernel's order. The names point into the payload.
struct Statistic {
    std::string_view name;
    std::uint64_t value;
};

std::optional<std::vector<Statistic>> parse_statistics(Bytes payload);

} // namespace ibpma::netlink
