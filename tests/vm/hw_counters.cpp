// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "vm/hw_counters.hpp"

#include <fcntl.h>
#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <map>
#include <string_view>
#include <system_error>
#include <thread>

#include "support/files.hpp"

namespace ibpma::test {
namespace {

using Attributes = std::multimap<int, std::string_view>;

template <typename T>
T as(std::string_view bytes) {
    T value{};
    bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
}

// Those of one type keep their order.
Attributes parse(std::string_view bytes) {
    Attributes attributes;
    while (bytes.size() >= NLA_HDRLEN) {
        const auto header = as<nlattr>(bytes);
        attributes.emplace(header.nla_type & NLA_TYPE_MASK,
                           bytes.substr(NLA_HDRLEN, header.nla_len - NLA_HDRLEN));
        bytes.remove_prefix(std::min<size_t>(NLA_ALIGN(header.nla_len), bytes.size()));
    }
    return attributes;
}

template <typename T>
std::string bytes_of(const T& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

// The payloads of the replies to one request.
std::vector<std::string> ask(int command, int flags, const std::map<std::uint16_t, std::string>& attributes) {
    std::string request;
    for (const auto& [type, value] : attributes) {
        request += bytes_of(nlattr{static_cast<std::uint16_t>(NLA_HDRLEN + value.size()), type}) + value;
        request.resize(NLA_ALIGN(request.size()));
    }
    request.insert(0,
                   bytes_of(nlmsghdr{static_cast<std::uint32_t>(NLMSG_LENGTH(request.size())),
                                     static_cast<std::uint16_t>(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command)),
                                     static_cast<std::uint16_t>(NLM_F_REQUEST | NLM_F_ACK | flags), 0, 0}));

    const int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_RDMA);
    send(fd, request.data(), request.size(), 0);
    std::vector<std::string> replies;
    std::array<char, 32768> buffer; // NOLINT: filled by recv
    for (ssize_t size = 0; (size = recv(fd, buffer.data(), buffer.size(), 0)) > 0;) {
        for (std::string_view rest(buffer.data(), size); !rest.empty();) {
            const auto header = as<nlmsghdr>(rest);
            const auto payload = rest.substr(NLMSG_HDRLEN, header.nlmsg_len - NLMSG_HDRLEN);
            if (header.nlmsg_type == NLMSG_DONE || header.nlmsg_type == NLMSG_ERROR) {
                close(fd);
                if (payload.size() >= sizeof(int) && as<int>(payload) < 0)
                    throw std::system_error(-as<int>(payload), std::generic_category(), "netlink");
                return replies;
            }
            replies.emplace_back(payload);
            rest.remove_prefix(NLMSG_ALIGN(header.nlmsg_len));
        }
    }
    const int error = errno;
    close(fd);
    throw std::system_error(error, std::generic_category(), "recv");
}

std::uint32_t device_index(const std::string& name) {
    for (const std::string& reply : ask(RDMA_NLDEV_CMD_GET, NLM_F_DUMP, {})) {
        const Attributes device = parse(reply);
        if (name == device.find(RDMA_NLDEV_ATTR_DEV_NAME)->second.data())
            return as<std::uint32_t>(device.find(RDMA_NLDEV_ATTR_DEV_INDEX)->second);
    }
    throw std::system_error(ENODEV, std::generic_category(), name);
}

bool is_pma_counter(const std::string& name) {
    static const Names standard = kTraffic + kUnicast + kMulticast + kErrors + kWait + Names{"QP1_dropped"};
    return standard.contains(name) || name.starts_with("vl") || name.starts_with("sl");
}

Counts with_plain_names(const Counts& entries) {
    Counts counts;
    for (const auto& [name, value] : entries) {
        if (name.starts_with("pma_") && is_pma_counter(name.substr(4)))
            counts[name.substr(4)] = value;
        else
            counts[is_pma_counter(name) ? "driver_" + name : name] = value;
    }
    return counts;
}

void outlive_lifespan() {
    // 10 ms, rounded up to ticks of 4 ms, and the tick in which it ends.
    std::this_thread::sleep_for(std::chrono::milliseconds(25));
}

} // namespace

std::vector<std::pair<std::string, std::uint64_t>> netlink_entries(const SimPort& port) {
    const std::string reply = ask(RDMA_NLDEV_CMD_STAT_GET, 0,
                                  {{RDMA_NLDEV_ATTR_DEV_INDEX, bytes_of(device_index(port.device()))},
                                   {RDMA_NLDEV_ATTR_PORT_INDEX, bytes_of(port.number())}})
                                  .at(0);
    std::vector<std::pair<std::string, std::uint64_t>> entries;
    for (const auto& nested : parse(parse(reply).find(RDMA_NLDEV_ATTR_STAT_HWCOUNTERS)->second)) {
        const Attributes entry = parse(nested.second);
        entries.emplace_back(
            entry.find(RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME)->second.data(),
            as<std::uint64_t>(entry.find(RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE)->second));
    }
    return entries;
}

Counts by_netlink(const SimPort& port) {
    const auto entries = netlink_entries(port);
    return with_plain_names({entries.begin(), entries.end()});
}

std::uint64_t cached_file(const SimPort& port, const std::string& name) {
    return std::stoull(
        read_file(port.sysfs() / "hw_counters" / (is_pma_counter(name) ? "pma_" + name : name)));
}

std::uint64_t fresh_file(const SimPort& port, const std::string& name) {
    outlive_lifespan();
    return cached_file(port, name);
}

Counts by_sysfs(const SimPort& port) {
    outlive_lifespan();
    return with_plain_names(files_as_they_are(port));
}

Counts files_as_they_are(const SimPort& port) {
    Counts counts;
    for (const std::string& name : files_in(port.sysfs() / "hw_counters") - Names{"lifespan"})
        counts[name] = std::stoull(read_file(port.sysfs() / "hw_counters" / name));
    return counts;
}

void add_planes(const SimDevice& parent, const std::string& name) {
    // Linux 6.11's numbers, which Debian 12's headers lack.
    constexpr int kNewDevice = 26;
    constexpr std::uint16_t kDeviceType = 99;
    constexpr std::uint8_t kSmi = 1;
    ask(kNewDevice, 0,
        {{RDMA_NLDEV_ATTR_DEV_INDEX, bytes_of(device_index(parent.name()))},
         {RDMA_NLDEV_ATTR_DEV_NAME, name + '\0'},
         {kDeviceType, bytes_of(kSmi)}});
}

Names files_in(const std::filesystem::path& folder) {
    Names names;
    std::error_code absent;
    for (const auto& file : std::filesystem::directory_iterator(folder, absent))
        names.insert(file.path().filename());
    return names;
}

Names names_of(const Counts& counts) {
    Names names;
    for (const auto& count : counts)
        names.insert(count.first);
    return names;
}

Names operator+(Names left, const Names& right) {
    left.insert(right.begin(), right.end());
    return left;
}

Names operator-(Names left, const Names& right) {
    for (const std::string& name : right)
        left.erase(name);
    return left;
}

std::uint64_t mask(std::initializer_list<ibpma_counter_id> ids) {
    std::uint64_t bits = 0;
    for (const ibpma_counter_id id : ids)
        bits |= 1ULL << id;
    return bits;
}

int module_users() {
    return std::stoi(read_file("/sys/module/ibpma/refcnt"));
}

bool kernel_is_at_least(int major, int minor) {
    const std::string release = read_file("/proc/sys/kernel/osrelease");
    return std::pair(std::stoi(release), std::stoi(release.substr(release.find('.') + 1))) >=
           std::pair(major, minor);
}

KernelLog::KernelLog() : fd_(open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC)) {
    if (lseek(fd_, 0, SEEK_END) < 0)
        throw std::system_error(errno, std::generic_category(), "/dev/kmsg");
}

KernelLog::~KernelLog() {
    close(fd_);
}

std::vector<std::string> KernelLog::take() const {
    constexpr std::string_view kPrefix = ";ibpma: ";
    std::vector<std::string> lines;
    std::array<char, 8192> buffer{};
    for (ssize_t size = 0; (size = read(fd_, buffer.data(), buffer.size())) > 0;) {
        const std::string record = lines_of({buffer.data(), static_cast<size_t>(size)}).at(0);
        // The kernel's own remarks on the first module to taint it bear that module's name.
        if (const size_t start = record.find(kPrefix);
            start != std::string::npos && record.find("taint") == std::string::npos)
            lines.push_back(record.substr(start + kPrefix.size()));
    }
    return lines;
}

} // namespace ibpma::test
