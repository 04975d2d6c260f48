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

struct MHD_Daemon;

namespace ibpma::cli {

/// A finished response body that any number of requests share, and that is compressed at most once.
class Page {
public:
    explicit Page(std::string text) : text_(std::move(text)) {}

    const std::string& text() const { return text_; }
    const std::string& gzipped() const;

private:
    std::string text_;
    mutable std::once_flag compressed_;
    mutable std::string gzipped_;
};

/// Lets requests that overlap share one read. Nothing is kept after it, so no scrape gets an old page.
class SharedRead {
public:
    using Result = std::shared_future<std::shared_ptr<const Page>>;

    /// Runs `read` on this thread. If another read is under way, returns that one's future result instead.
    Result join_or_run(const std::function<std::string()>& read) {
        std::unique_lock lock(mutex_);
        if (running_.valid() && running_.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
            return running_;
        std::packaged_task<std::shared_ptr<const Page>()> task(
            [&] { return std::make_shared<const Page>(read()); });
        Result result = running_ = task.get_future();
        const size_t mine = ++reads_;
        lock.unlock();
        task();
        lock.lock();
        if (mine == reads_)
            running_ = {};
        return result;
    }

private:
    std::mutex mutex_;
    Result running_;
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
