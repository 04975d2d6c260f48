// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fcntl.h>
#include <infiniband/umad.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <map>

#include "mad/exchange.hpp"

namespace ibpma::mad {
namespace {

std::error_code system_code(int number) {
    return {number, std::generic_category()};
}

int whole_milliseconds(Clock::duration duration) {
    return static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(duration).count());
}

[[noreturn]] void refuse(const std::string& port, int error) {
    const std::string start = "cannot send MADs from " + port + ": ";
    if (error == EACCES || error == EPERM)
        throw Error(std::errc::permission_denied,
                    start +
                        "no permission to open /dev/infiniband/umad*; run as root, or give this user "
                        "access to that file with a udev rule");
    if (error == ENOENT)
        throw Error(std::errc::no_such_device,
                    start +
                        "its /dev/infiniband/umad* file is missing; in a container, pass "
                        "/dev/infiniband in");
    throw Error(std::errc::no_such_device, start + "it has no usable umad device");
}

class UmadTransport final : public Transport {
public:
    UmadTransport(std::string device, unsigned port) : device_(std::move(device)), port_(port) {
        // libibumad would print a complaint if this file were missing.
        const int version = open(IB_UMAD_ABI_DIR "/" IB_UMAD_ABI_FILE, O_RDONLY | O_CLOEXEC);
        if (version < 0)
            throw Error(std::errc::no_such_device, "cannot send MADs from " + name() +
                                                       ": ib_umad is not loaded; run 'modprobe ib_umad'");
        close(version);

        descriptor_ = umad_open_port(device_.c_str(), static_cast<int>(port_));
        if (descriptor_ < 0)
            refuse(name(), descriptor_ == -EIO ? errno : -descriptor_); // EIO stands for a failed open()
        fcntl(descriptor_, F_SETFD, FD_CLOEXEC);
    }

    UmadTransport(const UmadTransport&) = delete;
    UmadTransport& operator=(const UmadTransport&) = delete;

    ~UmadTransport() override {
        for (const auto& agent : agents_)
            umad_unregister(descriptor_, agent.second);
        umad_close_port(descriptor_);
    }

    std::error_code send(const Address& to, const Packet& packet, Clock::duration patience) override {
        const int agent = agent_for(static_cast<unsigned>(packet.get(kClass)));
        if (agent < 0)
            return system_code(EOPNOTSUPP); // For example, a virtual function has no QP0.
        const auto p_key_index = find_p_key(to.p_key);
        if (!p_key_index)
            return system_code(ENOKEY);

        Buffer buffer{};
        umad_set_addr(&buffer, to.lid, static_cast<int>(to.queue_pair), to.service_level,
                      static_cast<int>(to.q_key));
        umad_set_pkey(&buffer, *p_key_index);
        std::memcpy(umad_get_mad(&buffer), packet.bytes.data(), kSize);
        // With a timeout of 0 the kernel would expect no reply.
        if (umad_send(descriptor_, agent, &buffer, kSize, std::max(whole_milliseconds(patience), 1), 0) < 0)
            return system_code(errno);
        return {};
    }

    std::optional<Arrival> receive(Clock::time_point until) override {
        if (umad_poll(descriptor_, std::max(whole_milliseconds(until - now()), 0)) < 0)
            return std::nullopt;
        Buffer buffer{};
        int length = kSize;
        if (umad_recv(descriptor_, &buffer, &length, 0) < 0) {
            if (errno == EAGAIN || errno == EINTR)
                return std::nullopt;
            throw Error(std::errc::io_error,
                        "cannot receive MADs on " + name() + ": " + system_code(errno).message());
        }
        Arrival arrival;
        std::memcpy(arrival.packet.bytes.data(), umad_get_mad(&buffer), kSize);
        if (umad_status(&buffer) != 0)
            arrival.kind = Arrival::Kind::lost;
        else if (length < kSize)
            arrival.kind = Arrival::Kind::truncated;
        return arrival;
    }

    Clock::time_point now() override { return Clock::now(); }

private:
    static constexpr int kSize = sizeof(Packet::bytes);
    struct alignas(ib_user_mad) Buffer {
        std::array<std::uint8_t, sizeof(ib_user_mad) + kSize> bytes;
    };

    std::string name() const { return device_ + "/" + std::to_string(port_); }

    int agent_for(unsigned management_class) {
        if (const auto known = agents_.find(management_class); known != agents_.end())
            return known->second;
        const int agent = umad_register(descriptor_, static_cast<int>(management_class),
                                        static_cast<int>(class_version(management_class)), 0, nullptr);
        if (agent >= 0)
            agents_.emplace(management_class, agent);
        return agent;
    }

    /// Finds a partition's place in the port's table. Only a redirected request names a partition.
    std::optional<int> find_p_key(std::uint16_t p_key) {
        constexpr unsigned partition = 0x7fff; // the top bit is the kind of membership
        if ((p_key & partition) == 0)
            return 0;
        if (const auto known = p_key_indexes_.find(p_key); known != p_key_indexes_.end())
            return known->second;
        umad_port_t port{};
        if (umad_get_port(device_.c_str(), static_cast<int>(port_), &port) < 0)
            return std::nullopt;
        std::optional<int> found;
        for (unsigned index = 0; index < port.pkeys_size; ++index)
            if (((port.pkeys[index] ^ p_key) & partition) == 0 && (!found || port.pkeys[index] > partition))
                found = static_cast<int>(index);
        umad_release_port(&port);
        if (found)
            p_key_indexes_.emplace(p_key, *found);
        return found;
    }

    std::string device_;
    unsigned port_;
    int descriptor_ = -1;
    std::map<unsigned, int> agents_; // by class
    std::map<std::uint16_t, int> p_key_indexes_;
};

} // namespace

std::unique_ptr<Transport> open_umad(const std::string& device, unsigned port) {
    return std::make_unique<UmadTransport>(device, port);
}

} // namespace ibpma::mad
