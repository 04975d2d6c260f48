// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "netlink/netlink.hpp"

#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>
#include <netlink/socket.h>
#include <rdma/rdma_netlink.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <system_error>

namespace ibpma::netlink {
namespace {

/// Calls visit(type, payload) for each attribute. Returns false if bytes are left over.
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

// Headers before Linux 6.11 lack RDMA_NLDEV_ATTR_DEV_TYPE, _PARENT_NAME and RDMA_DEVICE_TYPE_SMI.
constexpr int kDeviceType = 99;
constexpr int kParentName = 100;
constexpr std::uint8_t kTypeSmi = 1;

constexpr int kWantedReceiveBuffer = 256 * 1024;
// A reply is at most 8 KiB, and the socket is charged for its sk_buff too.
constexpr size_t kReplyCost = 9 * 1024;
constexpr size_t kLargestDatagram = 32 * 1024;

[[noreturn]] void fail(int error) {
    throw std::system_error(error, std::generic_category());
}

/// Appends one request. One that names no port is for a dump.
void append_request(std::string& batch, int command, std::optional<std::uint32_t> device,
                    std::optional<std::uint32_t> port, size_t sequence) {
    const std::unique_ptr<nl_msg, void (*)(nl_msg*)> message(
        nlmsg_alloc_simple(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), NLM_F_REQUEST | (port ? 0 : NLM_F_DUMP)),
        nlmsg_free);
    if (!message || (device && nla_put_u32(message.get(), RDMA_NLDEV_ATTR_DEV_INDEX, *device) < 0) ||
        (port && nla_put_u32(message.get(), RDMA_NLDEV_ATTR_PORT_INDEX, *port) < 0))
        fail(ENOMEM);
    nlmsghdr* header = nlmsg_hdr(message.get());
    header->nlmsg_seq = static_cast<std::uint32_t>(sequence);
    batch.append(reinterpret_cast<const char*>(header), header->nlmsg_len);
}

int command_for(Ask ask) {
    return ask == Ask::port         ? RDMA_NLDEV_CMD_PORT_GET
           : ask == Ask::statistics ? RDMA_NLDEV_CMD_STAT_GET
                                    : RDMA_NLDEV_CMD_STAT_GET_STATUS;
}

/// A NETLINK_RDMA socket, for one thread at a time.
class Socket {
public:
    Socket();

    std::vector<DeviceReply> list_devices();
    std::vector<Resource> list_resources(std::uint32_t device, Resources kind);
    /// Sends the requests in as few batches as the receive buffer has room to answer.
    std::vector<Reply> exchange(std::span<const Request> requests);

private:
    template <class Take>
    void dump(int command, std::optional<std::uint32_t> device, Take take);
    void send(std::string batch);
    Bytes receive();

    std::unique_ptr<nl_sock, void (*)(nl_sock*)> socket_;
    std::vector<char> buffer_;
    size_t batch_size_ = 1;
};

/// Lends sockets to threads, so that there is one for each device being read and not one for each device.
class RunningKernel final : public Kernel {
public:
    bool loaded() const override {
        return access("/sys/module/ib_core", F_OK) == 0 || access("/sys/module", F_OK) != 0;
    }

    std::vector<DeviceReply> list_devices() override {
        return with_socket<std::vector<DeviceReply>>([](Socket& socket) { return socket.list_devices(); });
    }

    std::vector<Resource> list_resources(std::uint32_t device, Resources kind) override {
        return with_socket<std::vector<Resource>>(
            [&](Socket& socket) { return socket.list_resources(device, kind); });
    }

    std::vector<Reply> exchange(std::span<const Request> requests) override {
        return with_socket<std::vector<Reply>>([&](Socket& socket) { return socket.exchange(requests); });
    }

    void wake() override {
        const std::lock_guard lock(mutex_);
        awake_ = true;
    }

    void rest() override {
        const std::lock_guard lock(mutex_);
        awake_ = false;
        spares_.clear();
    }

private:
    std::unique_ptr<Socket> take_spare() {
        const std::lock_guard lock(mutex_);
        if (spares_.empty())
            return nullptr;
        std::unique_ptr<Socket> socket = std::move(spares_.back());
        spares_.pop_back();
        return socket;
    }

    /// If `use` throws, the socket is dropped together with any replies that are still in it.
    template <class Result, class Use>
    Result with_socket(Use use) {
        std::unique_ptr<Socket> socket = take_spare();
        // Opening a socket would load ib_core on a host that has no use for it.
        if (!socket && !loaded())
            fail(ENODEV);
        if (!socket)
            socket = std::make_unique<Socket>();
        Result result = use(*socket);
        if (const std::lock_guard lock(mutex_); awake_)
            spares_.push_back(std::move(socket));
        return result;
    }

    std::mutex mutex_;
    std::vector<std::unique_ptr<Socket>> spares_;
    bool awake_ = false;
};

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
    constexpr std::uint32_t max_ports = 65535;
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
        else if (type == kDeviceType)
            device.is_planes = number<std::uint8_t>(bytes) == kTypeSmi;
        else if (type == kParentName)
            device.parent = text(bytes);
    });
    if (!whole || !index || device.name.empty() || !last_port || *last_port > max_ports)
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
        else if (type == RDMA_NLDEV_ATTR_LID)
            port.lid = number<std::uint32_t>(bytes);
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

std::optional<std::vector<Resource>> parse_resources(Bytes payload) {
    std::vector<Resource> resources;
    bool sound = true;
    const auto take_entry = [&](int /*type*/, Bytes entry) {
        Resource& resource = resources.emplace_back();
        sound &= each_attribute(entry, [&](int type, Bytes bytes) {
            if (type == RDMA_NLDEV_ATTR_RES_CTXN)
                resource.context = number<std::uint32_t>(bytes);
            else if (type == RDMA_NLDEV_ATTR_RES_PID && number<std::uint32_t>(bytes) != 0U)
                resource.thread = number<std::uint32_t>(bytes);
            else if (type == RDMA_NLDEV_ATTR_RES_KERN_NAME)
                resource.module = text(bytes);
        });
    };
    const bool whole = each_attribute(payload, [&](int type, Bytes table) {
        if ((type == RDMA_NLDEV_ATTR_RES_CTX || type == RDMA_NLDEV_ATTR_RES_PD) &&
            !each_attribute(table, take_entry))
            sound = false;
    });
    return whole && sound ? std::optional(std::move(resources)) : std::nullopt;
}

Socket::Socket() : socket_(nl_socket_alloc(), nl_socket_free), buffer_(kLargestDatagram) {
    // errno says more than the codes that libnl returns.
    if (!socket_ || nl_connect(socket_.get(), NETLINK_RDMA) < 0 ||
        nl_socket_set_buffer_size(socket_.get(), kWantedReceiveBuffer, 0) < 0)
        fail(errno);
    int granted = 0;
    socklen_t size = sizeof granted;
    getsockopt(nl_socket_get_fd(socket_.get()), SOL_SOCKET, SO_RCVBUF, &granted, &size);
    batch_size_ = std::max<size_t>(static_cast<size_t>(granted) / kReplyCost, 1);
}

void Socket::send(std::string batch) {
    if (nl_sendto(socket_.get(), batch.data(), batch.size()) < 0)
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

template <class Take>
void Socket::dump(int command, std::optional<std::uint32_t> device, Take take) {
    std::string request;
    append_request(request, command, device, std::nullopt, 0);
    send(std::move(request));
    for (Bytes datagram;;) {
        if (datagram.empty())
            datagram = receive();
        const auto message = take_message(datagram);
        if (!message || message->error != 0)
            fail(message ? message->error : EBADMSG);
        if (message->last)
            return;
        take(message->payload);
    }
}

std::vector<DeviceReply> Socket::list_devices() {
    std::vector<DeviceReply> devices;
    dump(RDMA_NLDEV_CMD_GET, std::nullopt, [&](Bytes payload) {
        if (auto device = parse_device(payload))
            devices.push_back(std::move(*device));
    });
    return devices;
}

std::vector<Resource> Socket::list_resources(std::uint32_t device, Resources kind) {
    std::vector<Resource> all;
    dump(kind == Resources::contexts ? RDMA_NLDEV_CMD_RES_CTX_GET : RDMA_NLDEV_CMD_RES_PD_GET, device,
         [&](Bytes payload) {
             const auto more = parse_resources(payload);
             if (!more)
                 fail(EBADMSG);
             all.insert(all.end(), more->begin(), more->end());
         });
    return all;
}

std::vector<Reply> Socket::exchange(std::span<const Request> requests) {
    std::vector<Reply> replies;
    replies.reserve(requests.size());
    while (replies.size() < requests.size()) {
        const size_t end = std::min(replies.size() + batch_size_, requests.size());
        std::string batch;
        for (size_t i = replies.size(); i < end; ++i)
            append_request(batch, command_for(requests[i].ask), requests[i].device, requests[i].port, i);
        send(std::move(batch));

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

std::shared_ptr<Kernel> running_kernel() {
    return std::make_shared<RunningKernel>();
}

} // namespace ibpma::netlink
