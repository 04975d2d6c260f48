// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "netlink/socket.hpp"

#include <netlink/netlink.h>
#include <netlink/socket.h>
#include <rdma/rdma_netlink.h>

#include <algorithm>
#include <system_error>

namespace ibpma::netlink {
namespace {

constexpr int kWantedReceiveBuffer = 256 * 1024;
// A reply is at most 8 KiB, and the socket is charged for its sk_buff too.
constexpr size_t kReplyCost = 9 * 1024;
constexpr size_t kLargestDatagram = 32 * 1024;

[[noreturn]] void fail(int error) {
    throw std::system_error(error, std::generic_category());
}

struct NumberAttribute {
    nlattr header;
    std::uint32_t value;

    NumberAttribute(std::uint16_t type, std::uint32_t number) : header{sizeof *this, type}, value(number) {}
};

struct PortRequest {
    nlmsghdr header;
    NumberAttribute device;
    NumberAttribute port;
};

nlmsghdr make_header(size_t size, unsigned command, unsigned flags, size_t sequence) {
    return {static_cast<std::uint32_t>(size),
            static_cast<std::uint16_t>(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command)),
            static_cast<std::uint16_t>(NLM_F_REQUEST | flags), static_cast<std::uint32_t>(sequence), 0};
}

PortRequest encode(const Request& request, size_t sequence) {
    const unsigned command = request.ask == Ask::port         ? RDMA_NLDEV_CMD_PORT_GET
                             : request.ask == Ask::statistics ? RDMA_NLDEV_CMD_STAT_GET
                                                              : RDMA_NLDEV_CMD_STAT_GET_STATUS;
    return {make_header(sizeof(PortRequest), command, 0, sequence),
            {RDMA_NLDEV_ATTR_DEV_INDEX, request.device},
            {RDMA_NLDEV_ATTR_PORT_INDEX, request.port}};
}

} // namespace

Socket::Socket() : socket_(nl_socket_alloc(), nl_socket_free), buffer_(kLargestDatagram) {
    // libnl's own codes say less than the errno behind them.
    if (!socket_ || nl_connect(socket_.get(), NETLINK_RDMA) < 0 ||
        nl_socket_set_buffer_size(socket_.get(), kWantedReceiveBuffer, 0) < 0)
        fail(errno);
    int granted = 0;
    socklen_t size = sizeof granted;
    getsockopt(nl_socket_get_fd(socket_.get()), SOL_SOCKET, SO_RCVBUF, &granted, &size);
    batch_size_ = std::max<size_t>(static_cast<size_t>(granted) / kReplyCost, 1);
}

void Socket::send(void* messages, size_t size) {
    if (nl_sendto(socket_.get(), messages, size) < 0)
        fail(errno);
}

Bytes Socket::receive() {
    // The kernel answers inside send(), or inside the recv() before, so there is never a reply to wait for.
    const ssize_t size =
        recv(nl_socket_get_fd(socket_.get()), buffer_.data(), buffer_.size(), MSG_DONTWAIT | MSG_TRUNC);
    if (size < 0)
        fail(errno);
    if (static_cast<size_t>(size) > buffer_.size())
        fail(EMSGSIZE);
    return {buffer_.data(), static_cast<size_t>(size)};
}

std::vector<DeviceReply> Socket::list_devices() {
    nlmsghdr request = make_header(sizeof request, RDMA_NLDEV_CMD_GET, NLM_F_DUMP, 0);
    send(&request, sizeof request);
    std::vector<DeviceReply> devices;
    for (Bytes datagram;;) {
        if (datagram.empty())
            datagram = receive();
        const auto message = take_message(datagram);
        if (!message || message->error != 0)
            fail(message ? message->error : EBADMSG);
        if (message->last)
            return devices;
        if (auto device = parse_device(message->payload))
            devices.push_back(std::move(*device));
    }
}

std::vector<Reply> Socket::exchange(std::span<const Request> requests) {
    std::vector<Reply> replies;
    replies.reserve(requests.size());
    while (replies.size() < requests.size()) {
        const size_t end = std::min(replies.size() + batch_size_, requests.size());
        std::vector<PortRequest> batch;
        for (size_t i = replies.size(); i < end; ++i)
            batch.push_back(encode(requests[i], i));
        send(batch.data(), batch.size() * sizeof(PortRequest));

        while (replies.size() < end) {
            Bytes datagram = receive();
            const auto message = take_message(datagram);
            if (!message || message->sequence != replies.size())
                fail(EBADMSG);
            replies.push_back({message->error, {message->payload.begin(), message->payload.end()}});
        }
    }
    return replies;
}

std::unique_ptr<Socket> SocketPool::take() {
    const std::lock_guard lock(mutex_);
    return spare_ ? std::move(spare_) : std::make_unique<Socket>();
}

} // namespace ibpma::netlink
