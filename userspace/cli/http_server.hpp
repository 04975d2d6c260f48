// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Serves a page of metrics over HTTP.
#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "output/exposition.hpp"

struct MHD_Daemon;

namespace ibpma::cli {

/// A finished response body that any number of requests share, and that is compressed at most once.
class Page {
public:
    explicit Page(std::string text) : text_(std::move(text)) {}
    /// For a page that is too large to keep as text. It is written out piece by piece for each request.
    explicit Page(Exposition metrics) : metrics_(std::move(metrics)) {}

    /// A page has either text or metrics.
    const std::string& text() const { return text_; }
    const std::optional<Exposition>& metrics() const { return metrics_; }
    const std::string& gzipped() const;

private:
    std::string text_;
    std::optional<Exposition> metrics_;
    mutable std::once_flag compressed_;
    mutable std::string gzipped_;
};

/// Lets requests that overlap share one read. Nothing is kept after it, so no scrape gets an old page.
class SharedRead {
public:
    using Result = std::shared_future<std::shared_ptr<const Page>>;

    /// Runs `read`, which waits for devices for `timeout`, on this thread. If another read is under way,
    /// returns that one's future result instead, unless it would give up on devices sooner.
    Result join_or_run(const std::function<std::string()>& read, std::chrono::milliseconds timeout = {});

private:
    std::mutex mutex_;
    Result running_;
    std::chrono::milliseconds running_timeout_{};
    size_t reads_ = 0;
};

struct ListenAddress {
    std::string host; // Empty stands for every interface.
    std::string port;
};

/// Takes "ADDR:PORT", "[::1]:PORT", ":PORT" for every interface, or "PORT" for loopback. Throws Error.
ListenAddress parse_listen_address(std::string_view typed);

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
