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

TEST(LargePage, IsTheSameWholeInPiecesAndPacked) {
    static constexpr Family first{"first", Family::Type::gauge, "One"};
    static constexpr Family second{"second", Family::Type::counter, "Two"};
    Exposition metrics;
    metrics.add("x_", first, "", 1);
    std::string firsts = "# HELP x_first One\n# TYPE x_first gauge\nx_first 1\n";
    std::string seconds = "# HELP x_second Two\n# TYPE x_second counter\n";
    for (unsigned port = 0; port < 10000; ++port) {
        const std::string labels = "port=\"" + std::to_string(port) + "\"";
        metrics.share_labels(labels);
        metrics.add("x_", first, labels, port);
        metrics.add("x_", second, labels + R"(,vl="3")", 5, 77);
        firsts += "x_first{" + labels + "} " + std::to_string(port) + "\n";
        seconds += "x_second{" + labels + ",vl=\"3\"} 5 77\n";
    }
    const HttpServer server({"127.0.0.1", "0"},
                            [page = std::make_shared<const Page>(metrics)](auto) { return page; });
    const int port = port_in(server.address());
    EXPECT_TRUE(metrics.text() == firsts + seconds);
    EXPECT_TRUE(http(port, "GET", "/metrics").body == firsts + seconds);
    const TempDir folder;
    write_file(folder.path() / "page.gz", http(port, "GET", "/metrics", "Accept-Encoding: gzip\r\n").body);
    EXPECT_TRUE(output_of("zcat " + (folder.path() / "page.gz").string()) == firsts + seconds);
}

TEST(Labels, HoldNoControlCode) {
    std::string labels;
    add_label(labels, "board_id", "MT\x1b[31m\r\n\"é");
    EXPECT_EQ(labels, R"(board_id="MT\\x1b[31m\\x0d\n\"é")");
}

TEST(SharedRead, APatientRequestDoesNotShareAHastyRead) {
    SharedRead shared;
    std::latch reading(1);
    std::latch asking(1);
    const std::jthread hasty([&] {
        shared.join_or_run(
            [&] {
                reading.count_down();
                asking.wait();
                return "hasty";
            },
            100ms);
    });
    reading.wait();
    const SharedRead::Result as_hasty = shared.join_or_run([] { return "not shared"; }, 100ms);
    auto patient =
        std::async(std::launch::async, [&] { return shared.join_or_run([] { return "patient"; }, 2s); });
    EXPECT_EQ(patient.wait_for(50ms), std::future_status::timeout);
    asking.count_down();
    EXPECT_EQ(as_hasty.get()->text(), "hasty");
    EXPECT_EQ(patient.get().get()->text(), "patient");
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
