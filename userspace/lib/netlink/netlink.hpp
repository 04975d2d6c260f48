// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// RDMA netlink: asking the kernel, and parsing its replies. A parser gives nothing for a malformed reply.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ibpma::netlink {

/// The bytes must be aligned to 4.
using Bytes = std::span<const char>;

struct Message {
    std::uint32_t sequence = 0;
    int error = 0;     // A positive errno.
    bool last = false; // The message ends a dump.
    Bytes payload;
};

/// Takes the next message off the front of a datagram.
std::optional<Message> take_message(Bytes& datagram);

struct DeviceReply {
    std::uint32_t index = 0;
    std::string name;
    std::uint32_t last_port = 0;
    std::optional<std::uint64_t> node_guid;
    std::string protocol;   // The first port's protocol: "ib", "opa", "roce", "iw" or "usnic"
    bool is_planes = false; // A sub-device whose ports are the planes of another device's port.
    std::string parent{};
};

std::optional<DeviceReply> parse_device(Bytes payload);

struct PortReply {
    std::optional<unsigned> state;
    std::optional<unsigned> physical_state;
    std::string netdev;
    std::optional<std::uint32_t> lid{};
};

std::optional<PortReply> parse_port(Bytes payload);

/// The name points into the payload that was parsed.
struct Statistic {
    std::string_view name;
    std::uint64_t value;
};

/// The statistics keep the kernel's order.
std::optional<std::vector<Statistic>> parse_statistics(Bytes payload);

/// A verbs context or a protection domain.
struct Resource {
    std::optional<std::uint32_t> context{};
    std::optional<std::uint32_t> thread{}; // That made it, if it still runs and can be seen from here.
    std::string module{};                  // Set if it is the kernel's own.

    bool operator==(const Resource&) const = default;
};

enum class Resources : std::uint8_t { contexts, domains };

std::optional<std::vector<Resource>> parse_resources(Bytes payload);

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

/// The kernel's side of RDMA netlink, which tests replace. Several threads may call it at once. A failure
/// to reach the kernel throws std::system_error.
class Kernel {
public:
    virtual ~Kernel() = default;

    /// Whether ib_core is loaded. Without it there is no device, and the other members fail.
    virtual bool loaded() const = 0;
    virtual std::vector<DeviceReply> list_devices() = 0;
    virtual std::vector<Resource> list_resources(std::uint32_t device, Resources kind) = 0;
    /// Gives one reply for each request, in order.
    virtual std::vector<Reply> exchange(std::span<const Request> requests) = 0;
    /// An open socket keeps ib_core from being unloaded, so sockets are kept only from wake() to rest().
    virtual void wake() {}
    virtual void rest() {}
};

std::shared_ptr<Kernel> running_kernel();

} // namespace ibpma::netlink
