// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <string>

namespace ibpma::test {

/// A TCP connection to a port on loopback. Reads throw after 30 s of silence.
class Connection {
public:
    explicit Connection(int port);
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;
    ~Connection();

    void send(const std::string& bytes) const;
    /// Everything until the server closes.
    std::string read_all() const;

private:
    int fd_;
};

struct Response {
    int status = 0; // 0 if the server closed without answering
    std::string head;
    std::string body;
};

/// `headers` are whole lines, each ending in CRLF.
Response http(int port, const std::string& method, const std::string& path, const std::string& headers = "");

/// The port of the first "127.0.0.1:PORT" in the text, or 0.
int port_in(const std::string& text);

/// A loopback port that was free a moment ago, for a server that cannot pick its own.
int free_port();

} // namespace ibpma::test
