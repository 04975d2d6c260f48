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

// The payloads of the replies to one request.
std::vector<std::string> ask(int command, int flags, const std::map<std::uint16_t, std::uint32_t>& numbers) {
    struct {
        nlmsghdr header;
        std::array<std::pair<nlattr, std::uint32_t>, 2> attributes;
    } request{};
    size_t count = 0;
    for (const auto& [type, number] : numbers)
        request.attributes.at(count++) = {{sizeof request.attributes[0], type}, number};
    request.header.nlmsg_len = NLMSG_LENGTH(count * sizeof request.attributes[0]);
    request.header.nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command);
    request.header.nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;

    const int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_RDMA);
    send(fd, &request, request.header.nlmsg_len, 0);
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

void outlive_lifespan() {
    // 10 ms, rounded up to ticks of 4 ms, and the tick in which it ends.
    std::this_thread::sleep_for(std::chrono::milliseconds(25));
}

} // namespace

std::vector<std::pair<std::string, std::uint64_t>> netlink_entries(const SimPort& port) {
    const std::string reply = ask(RDMA_NLDEV_CMD_STAT_GET, 0,
                                  {{RDMA_NLDEV_ATTR_DEV_INDEX, device_index(port.device())},
                                   {RDMA_NLDEV_ATTR_PORT_INDEX, port.number()}})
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
    return {entries.begin(), entries.end()};
}

std::uint64_t cached_file(const SimPort& port, const std::string& name) {
    return std::stoull(read_file(port.sysfs() / "hw_counters" / name));
}

std::uint64_t fresh_file(const SimPort& port, const std::string& name) {
    outlive_lifespan();
    return cached_file(port, name);
}

Counts by_sysfs(const SimPort& port) {
    outlive_lifespan();
    Counts counts;
    for (const std::string& name : files_in(port.sysfs() / "hw_counters") - Names{"lifespan"})
        counts[name] = cached_file(port, name);
    return counts;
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
