// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "support/http.hpp"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <system_error>

namespace ibpma::test {
namespace {

sockaddr_in loopback(int port) {
    return {AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}};
}

} // namespace

Connection::Connection(int port) : fd_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const timeval patience{30, 0};
    setsockopt(fd_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    const sockaddr_in address = loopback(port);
    if (connect(fd_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
        const int error = errno;
        close(fd_);
        throw std::system_error(error, std::generic_category(), "connect");
    }
}

Connection::~Connection() {
    close(fd_);
}

void Connection::send(const std::string& bytes) const {
    ::send(fd_, bytes.data(), bytes.size(), MSG_NOSIGNAL); // a refusal shows in what is read
}

std::string Connection::read_all() const {
    std::string bytes;
    std::array<char, 65536> block;
    ssize_t size = 0;
    while ((size = recv(fd_, block.data(), block.size(), 0)) > 0)
        bytes.append(block.data(), static_cast<size_t>(size));
    if (size < 0 && errno != ECONNRESET)
        throw std::system_error(errno, std::generic_category(), "recv");
    return bytes;
}

Response http(int port, const std::string& method, const std::string& path, const std::string& headers) {
    const Connection connection(port);
    connection.send(method + " " + path + " HTTP/1.0\r\n" + headers + "\r\n");
    const std::string bytes = connection.read_all();
    const size_t gap = bytes.find("\r\n\r\n");
    if (gap == std::string::npos)
        return {};
    return {std::stoi(bytes.substr(bytes.find(' '), 4)), bytes.substr(0, gap), bytes.substr(gap + 4)};
}

int port_in(const std::string& text) {
    const std::string host = "127.0.0.1:";
    const size_t at = text.find(host);
    return at == std::string::npos ? 0 : std::stoi(text.substr(at + host.size(), 5));
}

int free_port() {
    const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    const bool bound = bind(fd, generic, size) == 0 && getsockname(fd, generic, &size) == 0;
    close(fd);
    if (!bound)
        throw std::system_error(errno, std::generic_category(), "bind");
    return ntohs(address.sin_port);
}

} // namespace ibpma::test
