// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The exporter's server, on loopback.
#include <gmock/gmock.h>

#include <atomic>
#include <latch>
#include <thread>

#include "http_server.hpp"
#include "support/http.hpp"
#include "support/process.hpp"

namespace ibpma::test {
namespace {

using namespace cli;
using namespace std::chrono_literals;
using testing::HasSubstr;

class Http : public testing::Test {
protected:
    void start(const HttpLimits& limits = {}) {
        const auto scrape = [this](std::optional<std::chrono::milliseconds> given) {
            patience = given.value_or(0ms);
            if (page.empty())
                throw std::runtime_error("no page");
            return std::make_shared<const Page>(page);
        };
        port = port_in(server_.emplace(ListenAddress{"127.0.0.1", "0"}, scrape, limits).address());
    }

    std::string page = "up 1\n";
    std::atomic<std::chrono::milliseconds> patience;
    int port = 0;

private:
    std::optional<HttpServer> server_;
};

TEST_F(Http, ServesGetAndHeadAndRefusesTheRest) {
    start();
    const Response got = http(port, "GET", "/metrics?x=1", "X-Prometheus-Scrape-Timeout-Seconds: 1.5\r\n");
    EXPECT_EQ(got.body, "up 1\n");
    EXPECT_THAT(got.head, HasSubstr("Content-Type: text/plain; version=0.0.4"));
    EXPECT_EQ(patience.load(), 1500ms);

    const Response head = http(port, "HEAD", "/metrics");
    EXPECT_EQ(std::pair(head.status, head.body), std::pair(200, std::string()));
    EXPECT_THAT(head.head, HasSubstr("Content-Length: 5"));

    EXPECT_THAT(http(port, "POST", "/metrics").head,
                testing::AllOf(HasSubstr(" 405 "), HasSubstr("Allow: GET, HEAD")));
    EXPECT_EQ(http(port, "GET", "/other").status, 404);
    EXPECT_EQ(http(port, "GET", "/metrics", "Content-Length: 1000000\r\n").status, 413);
    EXPECT_EQ(http(port, "GET", "/metrics", "X-Long: " + std::string(17000, 'x') + "\r\n").status, 431);
}

TEST_F(Http, AFailedScrapeIsAnErrorAndNotAnEmptyPage) {
    page.clear();
    start();
    const Response response = http(port, "GET", "/metrics");
    EXPECT_EQ(std::pair(response.status, response.body), std::pair(500, std::string("no page\n")));
}

TEST_F(Http, GzipUnpacksToThePage) {
    for (unsigned line = 0; line < 20000; ++line)
        page += "series " + std::to_string(line * 2654435761U) + "\n";
    start();
    const Response response = http(port, "GET", "/metrics", "Accept-Encoding: gzip\r\n");
    EXPECT_THAT(response.head, HasSubstr("Content-Encoding: gzip"));
    const TempDir folder;
    write_file(folder.path() / "page.gz", response.body);
    EXPECT_TRUE(output_of("zcat " + (folder.path() / "page.gz").string()) == page);
}

TEST_F(Http, ConnectionsAreLimitedInNumber) {
    start({.connections_per_address = 2});
    const Connection first(port);
    const Connection second(port);
    EXPECT_EQ(http(port, "GET", "/metrics").status, 0);
    first.send("GET /metrics HTTP/1.0\r\n\r\n");
    EXPECT_THAT(first.read_all(), HasSubstr("up 1"));
}

TEST_F(Http, AnIdleConnectionIsClosed) {
    start({.idle = 1s});
    const Connection idle(port);
    idle.send("GET /metr");
    EXPECT_EQ(idle.read_all(), "");
}

TEST(SharedRead, OverlappingRequestsShareOneReadAndLaterOnesDoNot) {
    SharedRead shared;
    std::latch reading(1);
    std::latch may_finish(1);
    const std::jthread first([&] {
        shared.join_or_run([&] {
            reading.count_down();
            may_finish.wait();
            return "first";
        });
    });
    reading.wait();
    const SharedRead::Result second = shared.join_or_run([] { return "second"; });
    may_finish.count_down();
    EXPECT_EQ(second.get()->text(), "first");
    EXPECT_EQ(shared.join_or_run([] { return "third"; }).get()->text(), "third");
}

} // namespace
} // namespace ibpma::test
