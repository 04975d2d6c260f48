// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "netlink/parse.hpp"

struct nl_sock;

namespace ibpma::netlink {

enum class Ask : std::uint8_t { port, statistics, statistic_names };

struct Request {
    Ask ask;
    std::uint32_t device;
    std::uint32_t port;
};

struct Reply {
    int error = 0;
    std::vector<char> payload;
};

/// A NETLINK_RDMA socket, for one thread at a time. A failure of the socket itself throws std::system_error.
class Socket {
public:
    Socket();

    std::vector<DeviceReply> list_devices();

    /// One reply for each request, sent in as few batches as the receive buffer has room to answer.
    std::vector<Reply> exchange(std::span<const Request> requests);

private:
    void send(void* messages, size_t size);
    Bytes receive();

    std::unique_ptr<nl_sock, void (*)(nl_sock*)> socket_;
    std::vector<char> buffer_;
    size_t batch_size_ = 1;
};

/// Lends sockets, so that there are as many as devices being read at once and not one for each device.
class SocketPool {
public:
    /// A socket on which `use` threw is dropped, with any replies still in it.
    template <class Use>
    auto with_socket(Use use) {
        std::unique_ptr<Socket> socket = take();
        auto result = use(*socket);
        const std::lock_guard lock(mutex_);
        if (!spare_)
            spare_ = std::move(socket);
        return result;
    }

private:
    std::unique_ptr<Socket> take();

    std::mutex mutex_;
    std::unique_ptr<Socket> spare_;
};

} // namespace ibpma::netlink
