// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <stdexcept>
#include <string>

#include "support/http.hpp"
#include "support/process.hpp"

namespace ibpma::test {

/// `ibpma serve` on a free loopback port, listening by the time it is made.
class Exporter {
public:
    /// `command` ends with "serve" and any flags.
    explicit Exporter(const std::string& command) : process("exec " + command + " --listen 127.0.0.1:0") {
        if (!eventually([&] { return (port = port_in(process.err())) != 0; }))
            throw std::runtime_error("the exporter did not start: " + process.err());
    }

    std::string scrape(const std::string& headers = "") const {
        return http(port, "GET", "/metrics", headers).body;
    }

    Process process;
    int port = 0;
};

} // namespace ibpma::test
