// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The exporter, the alert rules and the dashboard, with Debian's Prometheus.
#include <csignal>
#include <list>
#include <regex>

#include "program.hpp"
#include "support/exporter.hpp"

namespace ibpma::test {
namespace {

constexpr const char* kPrometheus = IBPMA_ROOT "/build/tools/prometheus/usr/bin/prometheus";
constexpr const char* kPromtool = IBPMA_ROOT "/build/tools/prometheus/usr/bin/promtool";

using Monitoring = Program;

TEST_F(Monitoring, PromtoolAcceptsTheMetricsWhateverDevicesAreCalled) {
    tree.write("a\"b\\\n\xff/ports/1/hw_counters", {{"rx_bytes", UINT64_MAX - 1},
                                                    {"RxPkt,32", 1},
                                                    {"pma_stale", 1},
                                                    {"symbol_error", 1},
                                                    {"vl0_data", 1},
                                                    {"QP1_dropped", 1}});
    const Outcome checked = run(command("metrics | ") + kPromtool + " check metrics");
    EXPECT_EQ(std::tuple(checked.status, checked.err), std::tuple(0, ""));
}

TEST_F(Monitoring, TheAlertRulesPassTheirTests) {
    EXPECT_THAT(
        output_of(std::string(kPromtool) + " test rules " IBPMA_ROOT "/tests/program/alerts_test.yml"),
        HasSubstr("SUCCESS"));
}

TEST_F(Monitoring, EveryAlertIsTestedAndEveryQueryNamesRecordedMetrics) {
    const std::string rules = read_file(IBPMA_ROOT "/userspace/packaging/monitoring/alerts.yml");
    const auto expect_each_in = [](const std::string& text, const char* pattern, const std::string& list) {
        const std::regex expression(pattern);
        ASSERT_TRUE(std::regex_search(text, expression));
        for (std::sregex_iterator match(text.begin(), text.end(), expression);
             match != std::sregex_iterator(); ++match)
            EXPECT_TRUE(std::regex_search(list, std::regex("[ \"]" + match->str(1) + "[ {\"]")))
                << match->str(1);
    };
    // An alert counts as tested only if some test expects it to fire.
    const std::string firing =
        R"re(alertname="\K\w+(?=", alertstate="firing".*\n.*\n +exp_samples:\s+(- |\[)\{labels))re";
    expect_each_in(rules, R"(alert: (\w+))",
                   " " + output_of("grep -zoP '" + firing +
                                   "' " IBPMA_ROOT "/tests/program/alerts_test.yml | tr '\\0' ' '"));
    expect_each_in(rules + read_file(IBPMA_ROOT "/userspace/packaging/monitoring/dashboard.json"),
                   R"(((ibpma|node_infiniband)_\w+))",
                   output_of("grep ^metric " IBPMA_ROOT "/tests/interface/record.txt"));
}

TEST_F(Monitoring, TheFabricsPanelsShowOnlyItsWorstLinks) {
    const auto series = [](const std::string& name, const std::string& labels, const std::string& values) {
        return json{{"series", "ibpma_fabric_" + name + "{" + labels + "}"}, {"values", values}};
    };
    const std::string bad = R"(node="bad",peer_guid="1")";
    const std::string good = R"(node="good",peer_guid="2")";
    const std::string stuck = R"(node="stuck",peer_guid="3")";
    json test{
        {"interval", "1m"},
        {"input_series",
         {series("port_transmit_wait_total", bad, "0+6000x10"), series("wait_tick_bytes", bad, "8x10"),
          series("capacity_bytes_per_second", bad, "3200x10"), series("symbol_error_total", bad, "50+3x10"),
          series("state_id", bad, "1x10"), series("port_transmit_wait_total", good, "7x10"),
          series("symbol_error_total", good, "900x10"), series("state_id", good, "4x10"),
          series("state_id", R"(node="uncabled")", "1x10"),
          series("port_transmit_wait_total", stuck, "0x8 9 9"),
          series("saturated", stuck + R"(,counter="port_xmit_wait")", "1x10")}}};
    const std::vector<double> expected{100, 0.25, 30, 1};
    const json dashboard =
        json::parse(read_file(IBPMA_ROOT "/userspace/packaging/monitoring/dashboard.json"));
    for (const json& panel : dashboard["panels"]) {
        if (!panel["title"].get<std::string>().starts_with("Fabric"))
            continue;
        const std::string query = std::regex_replace(panel["targets"][0]["expr"].get<std::string>(),
                                                     std::regex(R"(\$__rate_interval)"), "5m");
        const json sample{{"labels", "{" + bad + "}"},
                          {"value", expected.at(test["promql_expr_test"].size())}};
        test["promql_expr_test"].push_back(
            {{"expr", "(" + query + ") + 0"}, {"eval_time", "10m"}, {"exp_samples", json::array({sample})}});
    }
    ASSERT_EQ(test["promql_expr_test"].size(), expected.size());
    write_file(tree.root() + "/test.yml", json{{"tests", json::array({test})}}.dump());
    EXPECT_THAT(output_of(std::string(kPromtool) + " test rules " + tree.root() + "/test.yml"),
                HasSubstr("SUCCESS"));
}

TEST_F(Monitoring, AHungDeviceGetsHalfOfTheScrapersTimeAndIsNotAskedAgain) {
    tree.add_stock_port("hung");
    tree.block("hung/ports/1/counters/symbol_error");
    // The client gives up long before this timeout, so a scrape that waited for it would fail.
    Exporter exporter(command("serve --timeout 1h"));
    const std::vector<std::string> both{R"(ibpma_device_up{device="hung"} 0)",
                                        R"(ibpma_device_up{device="mlx5_0"} 1)"};
    const auto hasty = lines_of(exporter.scrape("X-Prometheus-Scrape-Timeout-Seconds: 3\r\n"));
    EXPECT_THAT(hasty, testing::IsSupersetOf(both));
    EXPECT_THAT(hasty, Contains(R"(ibpma_device_duration_seconds{device="hung"} 1.5)"));
    EXPECT_THAT(lines_of(exporter.scrape()), testing::IsSupersetOf(both));
    kill(exporter.process.pid(), SIGTERM);
    const Outcome outcome = exporter.process.wait();
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(lines_of(outcome.err),
                ElementsAre(StartsWith("ibpma: listening on http://127.0.0.1:"),
                            StartsWith("ibpma: hung/1: counters/symbol_error: timed out")));
}

TEST_F(Monitoring, AnAddressInUseIsNamed) {
    const Exporter first(command("serve"));
    const std::string port = std::to_string(first.port);
    const Outcome second = ibpma("serve --listen " + port);
    EXPECT_EQ(std::tuple(second.status, second.err),
              std::tuple(1, "ibpma: cannot listen on 127.0.0.1:" + port + ": Address already in use\n"));
}

/// Prometheus scraping three hosts that each move one known step of traffic.
class Cluster : public testing::Test {
protected:
    using Values = std::map<std::string, double>; // by device

    void SetUp() override {
        hosts[0].add_stock_port("stock");
        hosts[1].add_port("efa");
        hosts[1].write("efa/ports/1/hw_counters", {{"rx_bytes", 0}});
        hosts[2].add_stock_port("stuck");
        hosts[2].write("stuck/ports/1/counters", {{"port_xmit_wait", 4294967295}});
        std::string targets;
        for (const SysfsTree& host : hosts)
            targets += "'127.0.0.1:" +
                       std::to_string(
                           exporters_.emplace_back(IBPMA_PROGRAM " serve --sysfs-root " + host.root()).port) +
                       "',";
        const std::string folder = folder_.path();
        write_file(folder + "/config.yml",
                   "scrape_configs: [{job_name: ibpma, scrape_interval: 500ms, "
                   "static_configs: [{targets: [" +
                       targets + "]}]}]\n");
        address_ = "127.0.0.1:" + std::to_string(free_port());
        prometheus_.emplace(std::string("exec ") + kPrometheus + " --config.file=" + folder +
                            "/config.yml --storage.tsdb.path=" + folder +
                            "/data --web.listen-address=" + address_);
    }

    json query(const std::string& expression) const {
        write_file(folder_.path() / "query", expression);
        const Outcome answer =
            run("curl -sSf --noproxy '*' --data-urlencode query@" + (folder_.path() / "query").string() +
                " http://" + address_ + "/api/v1/query");
        return answer.status == 0 ? json::parse(answer.out)["data"]["result"] : json();
    }

    Values values(const std::string& expression) const {
        Values found;
        for (const json& series : query(expression))
            found[series["metric"].value("device", "")] = std::stod(series["value"][1].get<std::string>());
        return found;
    }

    bool becomes(const std::string& expression, const Values& expected) const {
        return eventually([&] { return values(expression) == expected; }, std::chrono::seconds(90));
    }

    std::array<SysfsTree, 3> hosts;

private:
    TempDir folder_;
    std::list<Exporter> exporters_;
    std::string address_;
    std::optional<Process> prometheus_;
};

TEST_F(Cluster, PrometheusGivesTheRightRateAndEveryPanelHasData) {
    ASSERT_TRUE(becomes("ibpma_received_bytes_total", {{"stock", 0}, {"efa", 0}, {"stuck", 0}}));
    hosts[0].write("stock/ports/1/counters", {{"port_rcv_data", 15'000'000'000}});
    hosts[1].write("efa/ports/1/hw_counters", {{"rx_bytes", 30'000'000'000}});
    ASSERT_TRUE(becomes("ibpma_received_bytes_total", {{"stock", 6e10}, {"efa", 3e10}, {"stuck", 0}}));

    for (const auto& [series, bytes] :
         {std::pair("node_infiniband_port_data_received_bytes_total{device='stock'}", 6e10),
          std::pair("ibpma_received_bytes_total{device='efa'}", 3e10)}) {
        const json samples = query(std::string(series) + "[5m]").at(0)["values"];
        const json last = samples.back()[0];
        // The window ends on the last sample and the series starts at 0, so there is nothing to extrapolate.
        EXPECT_EQ(values("rate(" + std::string(series) + "[5m] @ " + last.dump() + ")").begin()->second,
                  bytes / 300);
    }

    const json dashboard =
        json::parse(read_file(IBPMA_ROOT "/userspace/packaging/monitoring/dashboard.json"));
    ASSERT_TRUE(becomes("count_over_time(ibpma_saturated[5m]) > bool 1", {{"stuck", 1}}));
    for (const json& panel : dashboard["panels"]) {
        if (panel["title"].get<std::string>().starts_with("Fabric"))
            continue;
        for (const json& target : panel["targets"]) {
            std::string expression = std::regex_replace(target["expr"].get<std::string>(),
                                                        std::regex(R"(\$__rate_interval)"), "5m");
            expression = std::regex_replace(expression, std::regex(R"(\$(instance|device))"), ".*");
            const Values found = values(expression);
            EXPECT_FALSE(found.empty()) << expression;
            if (expression.find("transmit_wait") != std::string::npos) {
                EXPECT_EQ(found, (Values{{"stock", 0}})) << "a stuck counter must draw no line at 0";
            }
        }
    }
}

} // namespace
} // namespace ibpma::test
