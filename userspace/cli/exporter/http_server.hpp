// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "exporter/listener.hpp"
#include "exporter/page.hpp"

struct MHD_Daemon;

namespace ibpma::cli {

struct HttpLimits {
    unsigned connections = 256;
    unsigned connections_per_address = 128;
    size_t request_bytes = 16384;
    std::chrono::seconds idle{10};
};

/// Serves /metrics, to GET and HEAD, on threads of its own until it is destroyed.
class HttpServer {
public:
    /// Called on several threads at once, with how long the scraper says that it will wait.
    using Scrape =
        std::function<std::shared_ptr<const Page>(std::optional<std::chrono::milliseconds> patience)>;

    HttpServer(const ListenAddress& address, Scrape scrape, const HttpLimits& limits = {});

    const std::string& address() const { return address_; }

private:
    std::unique_ptr<Scrape> scrape_;
    std::string address_;
    std::unique_ptr<MHD_Daemon, void (*)(MHD_Daemon*)> daemon_;
};

bool accepts_gzip(std::string_view accept_encoding);

} // namespace ibpma::cli
