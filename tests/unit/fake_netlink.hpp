// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// RDMA netlink without a kernel.
#pragma once

#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>

#include <map>
#include <system_error>

#include "netlink/netlink.hpp"

namespace ibpma::test {

template <class Value>
std::string bytes_of(const Value& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

inline std::string attribute(unsigned type, const std::string& payload) {
    std::string bytes = bytes_of(nlattr{static_cast<std::uint16_t>(NLA_HDRLEN + payload.size()),
                                        static_cast<std::uint16_t>(type)}) +
                        payload;
    bytes.resize(NLA_ALIGN(bytes.size()));
    return bytes;
}

inline std::string entry(const std::string& name, const std::string& value) {
    return attribute(RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY | NLA_F_NESTED,
                     attribute(RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME, name + '\0') +
                         attribute(RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE, value));
}

inline std::string table(const std::string& entries) {
    return attribute(RDMA_NLDEV_ATTR_STAT_HWCOUNTERS | NLA_F_NESTED, entries);
}

/// Lists no device until a test adds one. Every port is active.
struct FakeNetlink final : netlink::Kernel {
    using Statistics = std::vector<std::pair<std::string, std::uint64_t>>;

    std::vector<netlink::DeviceReply> devices;
    std::map<std::uint32_t, Statistics> statistics; // By device index; a device with no entry gives EINVAL.
    std::map<std::pair<std::uint32_t, netlink::Resources>, std::vector<netlink::Resource>> resources;
    int socket_error = 0;
    int statistics_error = 0;
    std::string netdev; // Of every port.

    bool loaded() const override { return true; }

    std::vector<netlink::DeviceReply> list_devices() override {
        if (socket_error != 0)
            throw std::system_error(socket_error, std::generic_category());
        return devices;
    }

    std::vector<netlink::Resource> list_resources(std::uint32_t device, netlink::Resources kind) override {
        const auto found = resources.find({device, kind});
        if (found == resources.end())
            throw std::system_error(EINVAL, std::generic_category());
        return found->second;
    }

    std::vector<netlink::Reply> exchange(std::span<const netlink::Request> requests) override {
        std::vector<netlink::Reply> replies;
        for (const netlink::Request& request : requests)
            replies.push_back(answer(request));
        return replies;
    }

private:
    netlink::Reply answer(const netlink::Request& request) const {
        std::string payload;
        if (request.ask == netlink::Ask::port) {
            payload = attribute(RDMA_NLDEV_ATTR_PORT_STATE, "\4") +
                      attribute(RDMA_NLDEV_ATTR_PORT_PHYS_STATE, "\5");
            if (!netdev.empty())
                payload += attribute(RDMA_NLDEV_ATTR_NDEV_NAME, netdev + '\0');
        } else if (!statistics.contains(request.device)) {
            return {EINVAL};
        } else if (request.ask == netlink::Ask::statistics && statistics_error != 0) {
            return {statistics_error};
        } else {
            for (const auto& [name, value] : statistics.at(request.device))
                payload += entry(name, bytes_of(value));
            payload = table(payload);
        }
        return {0, {payload.begin(), payload.end()}};
    }
};

} // namespace ibpma::test
