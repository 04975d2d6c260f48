// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fcntl.h>
#include <infiniband/umad.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <map>

#include "io/files.hpp"
#include "mad/exchange.hpp"
#include "mad/partitions.hpp"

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

/// One open umad file.
class UmadPort {
public:
    explicit UmadPort(const Endpoint::Port& port) : name_(port.name()) {
        // libibumad would print a complaint if this file were missing.
        if (!io::UniqueFd(open(IB_UMAD_ABI_DIR "/" IB_UMAD_ABI_FILE, O_RDONLY | O_CLOEXEC)))
            throw Error(std::errc::no_such_device,
                        "cannot send MADs from " + name_ + ": ib_umad is not loaded; run 'modprobe ib_umad'");

        descriptor_ = umad_open_port(port.device.c_str(), static_cast<int>(port.number));
        if (descriptor_ < 0)
            refuse(name_, descriptor_ == -EIO ? errno : -descriptor_); // EIO stands for a failed open()
        fcntl(descriptor_, F_SETFD, FD_CLOEXEC);
    }

    UmadPort(const UmadPort&) = delete;
    UmadPort& operator=(const UmadPort&) = delete;

    ~UmadPort() {
        for (const auto& agent : agents_)
            umad_unregister(descriptor_, agent.second);
        umad_close_port(descriptor_);
    }

    int descriptor() const { return descriptor_; }

    std::error_code send(const Address& to, unsigned p_key_index, const Packet& packet,
                         Clock::duration patience) {
        const int agent = agent_for(static_cast<unsigned>(packet.get(kClass)));
        if (agent < 0)
            return system_code(EOPNOTSUPP); // For example, a virtual function has no QP0.
        Buffer buffer{};
        umad_set_addr(&buffer, to.lid, static_cast<int>(to.queue_pair), to.service_level,
                      static_cast<int>(to.q_key));
        umad_set_pkey(&buffer, static_cast<int>(p_key_index));
        std::memcpy(umad_get_mad(&buffer), packet.bytes.data(), kSize);
        // With a timeout of 0 the kernel would expect no reply.
        if (umad_send(descriptor_, agent, &buffer, kSize, std::max(whole_milliseconds(patience), 1), 0) < 0)
            return system_code(errno);
        return {};
    }

    std::optional<Arrival> receive() {
        Buffer buffer{};
        int length = kSize;
        if (umad_recv(descriptor_, &buffer, &length, 0) < 0) {
            if (errno == EAGAIN || errno == EINTR)
                return std::nullopt;
            throw Error(std::errc::io_error,
                        "cannot receive MADs on " + name_ + ": " + system_code(errno).message());
        }
        Arrival arrival;
        std::memcpy(arrival.packet.bytes.data(), umad_get_mad(&buffer), kSize);
        if (umad_status(&buffer) != 0)
            arrival.kind = Arrival::Kind::lost;
        else if (length < kSize)
            arrival.kind = Arrival::Kind::truncated;
        return arrival;
    }

private:
    static constexpr int kSize = sizeof(Packet::bytes);
    struct alignas(ib_user_mad) Buffer {
        std::array<std::uint8_t, sizeof(ib_user_mad) + kSize> bytes;
    };

    int agent_for(unsigned management_class) {
        if (const auto known = agents_.find(management_class); known != agents_.end())
            return known->second;
        const int agent = umad_register(descriptor_, static_cast<int>(management_class),
                                        static_cast<int>(class_version(management_class)), 0, nullptr);
        if (agent >= 0)
            agents_.emplace(management_class, agent);
        return agent;
    }

    std::string name_;
    int descriptor_ = -1;
    std::map<unsigned, int> agents_; // by class
};

Partitions read_partitions(const Endpoint::Port& of) {
    umad_port_t port{};
    if (umad_get_port(of.device.c_str(), static_cast<int>(of.number), &port) < 0)
        return {};
    const std::unique_ptr<umad_port_t, decltype(&umad_release_port)> owner(&port, umad_release_port);
    return {{port.pkeys, port.pkeys + port.pkeys_size}, static_cast<std::uint16_t>(port.base_lid)};
}

class UmadTransport final : public Transport {
public:
    explicit UmadTransport(const Endpoint& endpoint)
        : endpoint_(endpoint), general_(endpoint.general), partitions_(read_partitions(endpoint.general)) {
        if (endpoint.plane)
            plane_.emplace(*endpoint.plane);
    }

    std::error_code send(const Address& to, const Packet& packet, Clock::duration patience) override {
        const std::uint64_t management_class = packet.get(kClass);
        if (is_subnet_management(management_class)) {
            constexpr Bits m_key{192, 64};
            Packet keyed = packet;
            keyed.set(m_key, endpoint_.m_key);
            return (plane_ ? *plane_ : general_).send(to, 0, keyed, patience);
        }
        const bool redirected = to.p_key != 0 || to.queue_pair != Address().queue_pair;
        const auto index =
            endpoint_.p_key_index && to.p_key == 0 ? endpoint_.p_key_index : partitions_.index_for(to);
        if (!index)
            return system_code(ENOKEY);
        Address address = to;
        if (management_class == UMAD_CLASS_PERF_MGMT && !redirected)
            address.service_level = endpoint_.service_level.value_or(to.service_level);
        return general_.send(address, *index, packet, patience);
    }

    std::optional<Arrival> receive(Clock::time_point until) override {
        const int wait = std::max(whole_milliseconds(until - now()), 0);
        if (!plane_)
            return umad_poll(general_.descriptor(), wait) < 0 ? std::nullopt : general_.receive();
        std::array files{pollfd{general_.descriptor(), POLLIN, 0}, pollfd{plane_->descriptor(), POLLIN, 0}};
        if (poll(files.data(), files.size(), wait) <= 0)
            return std::nullopt;
        return (files[1].revents != 0 ? *plane_ : general_).receive();
    }

    Clock::time_point now() override { return Clock::now(); }

private:
    Endpoint endpoint_;
    UmadPort general_;
    std::optional<UmadPort> plane_;
    Partitions partitions_;
};

} // namespace

std::unique_ptr<Transport> open_umad(const Endpoint& endpoint) {
    return std::make_unique<UmadTransport>(endpoint);
}

} // namespace ibpma::mad
