// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "netlink/parse.hpp"

#include <netlink/attr.h>
#include <netlink/msg.h>
#include <rdma/rdma_netlink.h>

#include <algorithm>
#include <cstring>

namespace ibpma::netlink {
namespace {

/// Calls visit(type, payload) for each attribute. False if bytes are left over.
template <class Visit>
bool each_attribute(Bytes bytes, Visit visit) {
    int left = static_cast<int>(bytes.size());
    for (const auto* attribute = reinterpret_cast<const nlattr*>(bytes.data()); nla_ok(attribute, left) != 0;
         attribute = nla_next(attribute, &left))
        visit(nla_type(attribute),
              Bytes(static_cast<const char*>(nla_data(attribute)), static_cast<size_t>(nla_len(attribute))));
    return left <= 0;
}

template <class Number>
std::optional<Number> number(Bytes bytes) {
    Number value{};
    if (bytes.size() != sizeof value)
        return std::nullopt;
    std::memcpy(&value, bytes.data(), sizeof value);
    return value;
}

std::string_view text(Bytes bytes) {
    return {bytes.data(), strnlen(bytes.data(), bytes.size())};
}

std::optional<Statistic> parse_entry(Bytes entry) {
    std::string_view name;
    std::optional<std::uint64_t> value;
    const bool whole = each_attribute(entry, [&](int type, Bytes bytes) {
        if (type == RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME)
            name = text(bytes);
        else if (type == RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE)
            value = number<std::uint64_t>(bytes);
    });
    if (!whole || name.empty() || !value)
        return std::nullopt;
    return Statistic{name, *value};
}

} // namespace

std::optional<Message> take_message(Bytes& datagram) {
    const auto* header = reinterpret_cast<const nlmsghdr*>(datagram.data());
    if (nlmsg_ok(header, static_cast<int>(datagram.size())) == 0 || header->nlmsg_len > datagram.size())
        return std::nullopt;
    Message message{header->nlmsg_seq, 0, header->nlmsg_type == NLMSG_DONE,
                    datagram.first(header->nlmsg_len).subspan(NLMSG_HDRLEN)};
    datagram = datagram.subspan(std::min<size_t>(NLMSG_ALIGN(header->nlmsg_len), datagram.size()));

    if (header->nlmsg_type == NLMSG_ERROR || message.last) {
        constexpr int largest_errno = 4095;
        const auto code = number<int>(message.payload.first(std::min(sizeof(int), message.payload.size())));
        if (!code || *code > 0 || *code < -largest_errno)
            return std::nullopt;
        message.error = -*code;
        message.payload = {};
    }
    return message;
}

std::optional<DeviceReply> parse_device(Bytes payload) {
    constexpr std::uint32_t most_ports = 65535;
    DeviceReply device;
    std::optional<std::uint32_t> index;
    std::optional<std::uint32_t> last_port;
    const bool whole = each_attribute(payload, [&](int type, Bytes bytes) {
        if (type == RDMA_NLDEV_ATTR_DEV_INDEX)
            index = number<std::uint32_t>(bytes);
        else if (type == RDMA_NLDEV_ATTR_DEV_NAME)
            device.name = text(bytes);
        else if (type == RDMA_NLDEV_ATTR_PORT_INDEX)
            last_port = number<std::uint32_t>(bytes);
        else if (type == RDMA_NLDEV_ATTR_NODE_GUID)
            device.node_guid = number<std::uint64_t>(bytes);
        else if (type == RDMA_NLDEV_ATTR_DEV_PROTOCOL)
            device.protocol = text(bytes);
    });
    if (!whole || !index || device.name.empty() || !last_port || *last_port > most_ports)
        return std::nullopt;
    device.index = *index;
    device.last_port = *last_port;
    return device;
}

std::optional<PortReply> parse_port(Bytes payload) {
    PortReply port;
    const bool whole = each_attribute(payload, [&](int type, Bytes bytes) {
        if (type == RDMA_NLDEV_ATTR_PORT_STATE)
            port.state = number<std::uint8_t>(bytes);
        else if (type == RDMA_NLDEV_ATTR_PORT_PHYS_STATE)
            port.physical_state = number<std::uint8_t>(bytes);
        else if (type == RDMA_NLDEV_ATTR_NDEV_NAME)
            port.netdev = text(bytes);
    });
    return whole && port.state ? std::optional(port) : std::nullopt;
}

std::optional<std::vector<Statistic>> parse_statistics(Bytes payload) {
    std::optional<Bytes> table;
    const bool whole = each_attribute(payload, [&](int type, Bytes bytes) {
        if (type == RDMA_NLDEV_ATTR_STAT_HWCOUNTERS)
            table = bytes;
    });
    if (!whole || !table)
        return std::nullopt;

    constexpr size_t smallest_entry = 24;
    std::vector<Statistic> statistics;
    statistics.reserve(table->size() / smallest_entry);
    bool sound = true;
    const bool whole_table = each_attribute(*table, [&](int type, Bytes bytes) {
        if (type != RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY)
            return;
        if (const auto statistic = parse_entry(bytes))
            statistics.push_back(*statistic);
        else
            sound = false;
    });
    return whole_table && sound ? std::optional(std::move(statistics)) : std::nullopt;
}

} // namespace ibpma::netlink
