// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "http_server.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <microhttpd.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <memory>
#include <new>
#include <stdexcept>
#include <system_error>

#include "io/files.hpp"
#include "model/words.hpp"

// With the TLS libraries behind it, libmicrohttpd would take two fifths of the work of every command. So it
// is loaded at its first call, unless it was linked in, as it is in the static program.
#define MHD(name) (microhttpd_function<&MHD_##name>("MHD_" #name))
#pragma weak MHD_add_response_header
#pragma weak MHD_create_response_from_buffer_with_free_callback_cls
#pragma weak MHD_create_response_from_callback
#pragma weak MHD_destroy_response
#pragma weak MHD_lookup_connection_value
#pragma weak MHD_queue_response
#pragma weak MHD_start_daemon
#pragma weak MHD_stop_daemon

namespace ibpma::cli {
namespace {

template <auto Linked>
auto microhttpd_function(const char* name) {
    static const auto function = [name] {
        if (const auto linked = Linked)
            return linked;
        void* library = dlopen("libmicrohttpd.so.12", RTLD_NOW);
        void* loaded = library ? dlsym(library, name) : nullptr;
        if (!loaded)
            throw std::runtime_error(std::string("serve needs libmicrohttpd: ") + dlerror());
        return reinterpret_cast<decltype(Linked)>(loaded);
    }();
    return function;
}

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

/// Returns a listening socket, which the caller owns.
int listen_on(const ListenAddress& address) {
    const std::string failure = "cannot listen on " + address_text(address.host, address.port);
    const addrinfo hints{.ai_flags = AI_PASSIVE | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    if (const int error = getaddrinfo(address.host.empty() ? nullptr : address.host.c_str(),
                                      address.port.c_str(), &hints, &found))
        throw std::runtime_error(failure + ": " + gai_strerror(error));
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);

    io::UniqueFd listener(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    const int fd = listener.get();
    const int on = 1;
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        bind(fd, found->ai_addr, found->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
        return listener.release();
    throw std::system_error(errno, std::generic_category(), failure);
}

using SharedPage = std::shared_ptr<const Page>;

constexpr size_t kPieceSize = 128 * 1024;
constexpr const char* kMetricsType = "text/plain; version=0.0.4; charset=utf-8";
constexpr const char* kPlainType = "text/plain; charset=utf-8";

std::string_view header(MHD_Connection* connection, const char* name) {
    const char* value = MHD(lookup_connection_value)(connection, MHD_HEADER_KIND, name);
    return value ? value : "";
}

std::optional<std::chrono::milliseconds> scraper_patience(MHD_Connection* connection) {
    const auto seconds = parse_real(header(connection, "X-Prometheus-Scrape-Timeout-Seconds"));
    if (!seconds || !(*seconds > 0 && *seconds < 86400))
        return std::nullopt;
    return std::chrono::milliseconds(static_cast<long>(*seconds * 1000));
}

MHD_Response* respond_with_bytes(const SharedPage& page, const std::string& bytes) {
    auto hold = std::make_unique<SharedPage>(page);
    MHD_Response* response = MHD(create_response_from_buffer_with_free_callback_cls)(
        bytes.size(), const_cast<char*>(bytes.data()),
        [](void* held) { delete static_cast<SharedPage*>(held); }, hold.get());
    if (response)
        std::ignore = hold.release();
    return response;
}

MHD_Response* respond_in_pieces(const SharedPage& page) {
    struct Transfer {
        SharedPage page;
        Exposition::Cursor cursor{};
        std::string unsent{};
    };
    const auto next = [](void* held, std::uint64_t /*position*/, char* buffer, size_t room) -> ssize_t {
        auto& [page, cursor, unsent] = *static_cast<Transfer*>(held);
        try {
            page->metrics()->append_text(unsent, cursor, room - std::min(room, unsent.size()));
        } catch (const std::bad_alloc&) {
            return MHD_CONTENT_READER_END_WITH_ERROR;
        }
        const size_t size = unsent.copy(buffer, room);
        unsent.erase(0, size);
        return static_cast<ssize_t>(size);
    };
    auto hold = std::make_unique<Transfer>(Transfer{page});
    MHD_Response* response =
        MHD(create_response_from_callback)(page->metrics()->size(), kPieceSize, next, hold.get(),
                                           [](void* held) { delete static_cast<Transfer*>(held); });
    if (response)
        std::ignore = hold.release();
    return response;
}

MHD_Result send(MHD_Connection* connection, unsigned status, const char* type, const SharedPage& page) {
    const bool gzip =
        status == MHD_HTTP_OK && accepts_gzip(header(connection, MHD_HTTP_HEADER_ACCEPT_ENCODING));
    MHD_Response* response = !gzip && page->metrics()
                                 ? respond_in_pieces(page)
                                 : respond_with_bytes(page, gzip ? page->gzipped() : page->text());
    if (!response)
        return MHD_NO;

    MHD(add_response_header)(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    MHD(add_response_header)(response, MHD_HTTP_HEADER_VARY, MHD_HTTP_HEADER_ACCEPT_ENCODING);
    if (gzip)
        MHD(add_response_header)(response, MHD_HTTP_HEADER_CONTENT_ENCODING, "gzip");
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD(add_response_header)(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    const MHD_Result result = MHD(queue_response)(connection, status, response);
    MHD(destroy_response)(response);
    return result;
}

MHD_Result send_line(MHD_Connection* connection, unsigned status, const std::string& line) {
    return send(connection, status, kPlainType, std::make_shared<const Page>(line + "\n"));
}

MHD_Result route(const HttpServer::Scrape& scrape, MHD_Connection* connection, std::string_view path) {
    if (path == "/")
        return send_line(connection, MHD_HTTP_OK, "ibpma " IBPMA_VERSION ": the metrics are at /metrics");
    if (path != "/metrics" && path != "/metrics/")
        return send_line(connection, MHD_HTTP_NOT_FOUND, "not found: the metrics are at /metrics");
    try {
        return send(connection, MHD_HTTP_OK, kMetricsType, scrape(scraper_patience(connection)));
    } catch (const std::exception& error) {
        return send_line(connection, MHD_HTTP_INTERNAL_SERVER_ERROR, error.what());
    }
}

MHD_Result on_request(void* scrape, MHD_Connection* connection, const char* path, const char* method,
                      const char* /*version*/, const char* /*body*/, size_t* /*body_size*/,
                      void** state) try {
    // An answer at the first call, before any body is read, also closes the connection.
    if (*state == nullptr) {
        if (std::string_view(method) != MHD_HTTP_METHOD_GET &&
            std::string_view(method) != MHD_HTTP_METHOD_HEAD)
            return send_line(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "only GET and HEAD are allowed");
        const std::string_view length = header(connection, MHD_HTTP_HEADER_CONTENT_LENGTH);
        if ((!length.empty() && length != "0") ||
            !header(connection, MHD_HTTP_HEADER_TRANSFER_ENCODING).empty())
            return send_line(connection, MHD_HTTP_CONTENT_TOO_LARGE, "a request may have no body");
        *state = connection;
        return MHD_YES;
    }
    return route(*static_cast<const HttpServer::Scrape*>(scrape), connection, path);
} catch (const std::bad_alloc&) {
    return MHD_NO;
}

} // namespace

const std::string& Page::gzipped() const {
    std::call_once(compressed_, [&] {
        constexpr int gzip_header = 16;
        // A line repeats the one before it, so a small window packs as well as a large one.
        constexpr int window_bits = 12;
        constexpr int memory_level = 5;
        z_stream stream{};
        if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, window_bits + gzip_header, memory_level,
                         Z_DEFAULT_STRATEGY) != Z_OK)
            throw std::bad_alloc();
        const std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&stream, deflateEnd);
        std::string packed;
        const auto pack = [&](const std::string& text, int flush) {
            stream.next_in = reinterpret_cast<const Bytef*>(text.data());
            stream.avail_in = static_cast<uInt>(text.size());
            do {
                std::array<char, 16384> block;
                stream.next_out = reinterpret_cast<Bytef*>(block.data());
                stream.avail_out = block.size();
                deflate(&stream, flush);
                packed.append(block.data(), block.size() - stream.avail_out);
            } while (stream.avail_out == 0);
        };
        Exposition::Cursor cursor;
        for (std::string piece; metrics_ && stream.total_in < metrics_->size(); piece.clear()) {
            metrics_->append_text(piece, cursor, kPieceSize);
            pack(piece, Z_NO_FLUSH);
        }
        pack(text_, Z_FINISH);
        gzipped_ = std::move(packed);
    });
    return gzipped_;
}

SharedRead::Result SharedRead::join_or_run(const std::function<std::string()>& read,
                                           std::chrono::milliseconds timeout) {
    std::unique_lock lock(mutex_);
    while (running_.valid() && running_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
        if (running_timeout_ >= timeout)
            return running_;
        const Result hasty = running_;
        lock.unlock();
        hasty.wait();
        lock.lock();
    }
    std::packaged_task<SharedPage()> task([&] { return std::make_shared<const Page>(read()); });
    Result result = running_ = task.get_future();
    running_timeout_ = timeout;
    const size_t mine = ++reads_;
    lock.unlock();
    task();
    lock.lock();
    if (mine == reads_)
        running_ = {};
    return result;
}

ListenAddress parse_listen_address(std::string_view typed) {
    const std::string_view text = trim(typed);
    const size_t colon = text.rfind(':');
    std::string_view host = colon == std::string_view::npos ? "127.0.0.1" : text.substr(0, colon);
    const auto port = parse_number(text.substr(colon + 1));
    const bool bracketed = host.starts_with('[') && host.ends_with(']');
    if (bracketed)
        host = host.substr(1, host.size() - 2);
    if (!port || *port > UINT16_MAX || (!bracketed && host.find(':') != std::string_view::npos))
        refuse(
            fmt::format("--listen: '{}' is not ADDR:PORT with a port up to 65535, such as 127.0.0.1:9415, "
                        "[::1]:9415 or :9415",
                        typed));
    return {std::string(host), std::to_string(*port)};
}

bool accepts_gzip(std::string_view accept_encoding) {
    while (!accept_encoding.empty()) {
        const std::string_view item = accept_encoding.substr(0, accept_encoding.find(','));
        accept_encoding.remove_prefix(std::min(item.size() + 1, accept_encoding.size()));
        if (lower_case(trim(item.substr(0, item.find(';')))) != "gzip")
            continue;
        const size_t weight = item.find('=');
        return weight == std::string_view::npos || parse_real(item.substr(weight + 1)).value_or(0) > 0;
    }
    return false;
}

HttpServer::HttpServer(const ListenAddress& address, Scrape scrape, const HttpLimits& limits)
    : scrape_(std::make_unique<Scrape>(std::move(scrape))), daemon_(nullptr, MHD(stop_daemon)) {
    constexpr size_t stack_size = 256 * 1024;
    const int listener = listen_on(address);
    address_ = bound_address(listener);
    // The server uses poll(), because the counter files push descriptors beyond select()'s limit.
    daemon_.reset(
        MHD(start_daemon)(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0,
                          nullptr, nullptr, on_request, scrape_.get(), MHD_OPTION_LISTEN_SOCKET, listener, //
                          MHD_OPTION_CONNECTION_LIMIT, limits.connections,                                 //
                          MHD_OPTION_PER_IP_CONNECTION_LIMIT, limits.connections_per_address,              //
                          MHD_OPTION_CONNECTION_MEMORY_LIMIT, limits.request_bytes,                        //
                          MHD_OPTION_CONNECTION_TIMEOUT, static_cast<unsigned>(limits.idle.count()),       //
                          MHD_OPTION_THREAD_STACK_SIZE, stack_size, MHD_OPTION_END));
    if (!daemon_)
        throw std::runtime_error("cannot start the HTTP server on " + address_);
}

} // namespace ibpma::cli
