// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "netlink/ethtool.hpp"

#include <linux/ethtool.h>
#include <linux/genetlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>
#include <netlink/socket.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <memory>
#include <system_error>

namespace ibpma::netlink {
namespace {

// From linux/ethtool_netlink.h, which the oldest distributions lack.
constexpr std::uint8_t kGetLinkState = 6;
constexpr int kRequestHeader = 1;
constexpr int kHeaderName = 2;
constexpr int kHeaderFlags = 3;
constexpr std::uint32_t kWithStatistics = 1U << 2;
constexpr int kDownCount = 7;

/// Sends a generic netlink request, whose attributes `fill` adds, and gives one number from the reply.
template <class Number, class Fill>
std::optional<Number> ask_for_number(nl_sock* socket, int family, std::uint8_t command, int attribute,
                                     Fill fill) {
    const std::unique_ptr<nl_msg, decltype(&nlmsg_free)> request(nlmsg_alloc_simple(family, NLM_F_REQUEST),
                                                                 nlmsg_free);
    genlmsghdr header{.cmd = command, .version = 1};
    if (!request || nlmsg_append(request.get(), &header, sizeof header, NLMSG_ALIGNTO) < 0 ||
        !fill(request.get()) || nl_send_auto(socket, request.get()) < 0)
        return std::nullopt;

    sockaddr_nl sender{};
    unsigned char* bytes = nullptr;
    const int size = nl_recv(socket, &sender, &bytes, nullptr);
    const std::unique_ptr<nlmsghdr, decltype(&free)> reply(reinterpret_cast<nlmsghdr*>(bytes), free);
    if (size <= 0 || nlmsg_ok(reply.get(), size) == 0 || reply->nlmsg_type != family)
        return std::nullopt;
    const nlattr* found = nlmsg_find_attr(reply.get(), GENL_HDRLEN, attribute);
    Number number{};
    return found && nla_memcpy(&number, found, sizeof number) == sizeof number ? std::optional(number)
                                                                               : std::nullopt;
}

/// Room for a reply, before a page that cannot be written. If the driver's list has grown since it was
/// counted, an older kernel writes all of it.
class ReplyBuffer {
public:
    explicit ReplyBuffer(size_t size)
        : usable_((size / page_ + 1) * page_),
          bytes_(mmap(nullptr, usable_ + page_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
        if (bytes_ == MAP_FAILED || mprotect(bytes_, usable_, PROT_READ | PROT_WRITE) != 0)
            throw std::bad_alloc();
    }
    ReplyBuffer(const ReplyBuffer&) = delete;
    ReplyBuffer& operator=(const ReplyBuffer&) = delete;
    ~ReplyBuffer() { munmap(bytes_, usable_ + page_); }

    template <class Request>
    Request* begin_with(const Request& request) const {
        return static_cast<Request*>(std::memcpy(bytes_, &request, sizeof request));
    }

private:
    size_t page_ = static_cast<size_t>(getpagesize());
    size_t usable_;
    void* bytes_;
};

} // namespace

std::optional<std::uint32_t> physical_downs(const std::string& netdev) {
    const std::unique_ptr<nl_sock, decltype(&nl_socket_free)> socket(nl_socket_alloc(), nl_socket_free);
    if (!socket || nl_connect(socket.get(), NETLINK_GENERIC) < 0)
        return std::nullopt;
    nl_socket_disable_auto_ack(socket.get());
    const auto family = ask_for_number<std::uint16_t>(
        socket.get(), GENL_ID_CTRL, CTRL_CMD_GETFAMILY, CTRL_ATTR_FAMILY_ID,
        [](nl_msg* request) { return nla_put_string(request, CTRL_ATTR_FAMILY_NAME, "ethtool") == 0; });
    if (!family)
        return std::nullopt;
    return ask_for_number<std::uint32_t>(
        socket.get(), *family, kGetLinkState, kDownCount, [&](nl_msg* request) {
            nlattr* header = nla_nest_start(request, kRequestHeader | NLA_F_NESTED);
            return header && nla_put_string(request, kHeaderName, netdev.c_str()) == 0 &&
                   nla_put_u32(request, kHeaderFlags, kWithStatistics) == 0 &&
                   nla_nest_end(request, header) == 0;
        });
}

Statistics driver_statistics(const std::string& netdev) {
    const std::unique_ptr<nl_sock, decltype(&nl_socket_free)> socket(nl_socket_alloc(), nl_socket_free);
    if (!socket || nl_connect(socket.get(), NETLINK_GENERIC) < 0)
        throw std::system_error(EMFILE, std::generic_category());
    const auto ask = [&](void* request) {
        ifreq call{};
        netdev.copy(call.ifr_name, IFNAMSIZ - 1);
        call.ifr_data = static_cast<char*>(request);
        if (ioctl(nl_socket_get_fd(socket.get()), SIOCETHTOOL, &call) != 0)
            throw std::system_error(errno, std::generic_category());
    };
    const ReplyBuffer first(sizeof(ethtool_sset_info) + sizeof(std::uint32_t));
    auto* sets =
        first.begin_with(ethtool_sset_info{.cmd = ETHTOOL_GSSET_INFO, .sset_mask = 1U << ETH_SS_STATS});
    ask(sets);
    const std::uint32_t count = sets->sset_mask != 0 ? sets->data[0] : 0;
    if (count == 0)
        return {};

    // The names are read each time, since mlx5 lists only the priorities that have PFC now.
    const ReplyBuffer second(sizeof(ethtool_gstrings) + size_t{count} * ETH_GSTRING_LEN);
    const ReplyBuffer third(sizeof(ethtool_stats) + count * sizeof(std::uint64_t));
    auto* names = second.begin_with(
        ethtool_gstrings{.cmd = ETHTOOL_GSTRINGS, .string_set = ETH_SS_STATS, .len = count});
    auto* values = third.begin_with(ethtool_stats{.cmd = ETHTOOL_GSTATS, .n_stats = count});
    ask(names);
    ask(values);
    if (names->len != count || values->n_stats != count)
        throw std::system_error(EAGAIN, std::generic_category());
    Statistics statistics;
    for (size_t index = 0; index < count; ++index) {
        const char* name = reinterpret_cast<const char*>(names->data) + index * ETH_GSTRING_LEN;
        statistics.emplace(std::string(name, strnlen(name, ETH_GSTRING_LEN)), values->data[index]);
    }
    return statistics;
}

} // namespace ibpma::netlink
