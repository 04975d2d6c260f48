// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <string>
#include <string_view>

namespace ibpma::cli {

struct ListenAddress {
    std::string host; // empty for every interface
    std::string port;
};

/// "ADDR:PORT", "[::1]:PORT", ":PORT" for every interface, or "PORT" for loopback. Throws Error.
ListenAddress parse_listen_address(std::string_view typed);

/// A listening socket, which the caller owns, and the address that it got.
struct Listener {
    int fd;
    std::string address;
};

Listener listen_on(const ListenAddress& address);

} // namespace ibpma::cli
