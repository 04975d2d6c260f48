// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "exporter/listener.hpp"

#include <fmt/format.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <memory>
#include <system_error>

#include <ibpma/error.hpp>

#include "model/words.hpp"

namespace ibpma::cli {
namespace {

std::string address_text(std::string_view host, std::string_view port) {
    return host.find(':') == std::string_view::npos ? fmt::format("{}:{}", host, port)
                                                    : fmt::format("[{}]:{}", host, port);
}

std::string bound_address(int fd) {
    sockaddr_storage storage{};
    auto* address = reinterpret_cast<sockaddr*>(&storage);
    socklen_t size = sizeof storage;
    std::array<char, NI_MAXHOST> host{};
    std::array<char, NI_MAXSERV> port{};
    getsockname(fd, address, &size);
    getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                NI_NUMERICHOST | NI_NUMERICSERV);
    return address_text(host.data(), port.data());
}

} // namespace

ListenAddress parse_listen_address(std::string_view typed) {
    const std::string_view text = trim(typed);
    const size_t colon = text.rfind(':');
    std::string_view host = colon == std::string_view::npos ? "127.0.0.1" : text.substr(0, colon);
    const auto port = parse_number(text.substr(colon + 1));
    const bool bracketed = host.starts_with('[') && host.ends_with(']');
    if (bracketed)
        host = host.substr(1, host.size() - 2);
    if (!port || *port > UINT16_MAX || (!bracketed && host.find(':') != std::string_view::npos))
        throw Error(
            std::errc::invalid_argument,
            fmt::format("--listen: '{}' is not ADDR:PORT with a port up to 65535, such as 127.0.0.1:9415, "
                        "[::1]:9415 or :9415",
                        typed));
    return {std::string(host), std::to_string(*port)};
}

Listener listen_on(const ListenAddress& address) {
    const std::string failure = "cannot listen on " + address_text(address.host, address.port);
    const addrinfo hints{.ai_flags = AI_PASSIVE | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    if (const int error = getaddrinfo(address.host.empty() ? nullptr : address.host.c_str(),
                                      address.port.c_str(), &hints, &found))
        throw std::runtime_error(failure + ": " + gai_strerror(error));
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);

    const int fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const int on = 1;
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        bind(fd, found->ai_addr, found->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
        return {fd, bound_address(fd)};
    const int error = errno;
    close(fd);
    throw std::system_error(error, std::generic_category(), failure);
}

} // namespace ibpma::cli
