// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "netlink/ethtool.hpp"

#include <linux/genetlink.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>
#include <netlink/socket.h>

#include <memory>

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

} // namespace ibpma::netlink
