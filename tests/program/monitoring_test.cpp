// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The exporter, the alert rules and the dashboard, with Debian's Prometheus.
#include <csignal>
#include <list>
#include <regex>
#include <sstream>

#include "program.hpp"
#include "support/exporter.hpp"
#include "support/link_firmware.hpp"
#include "support/prometheus.hpp"

namespace ibpma::test {
namespace {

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

constexpr const char* kAlerts = IBPMA_ROOT "/userspace/packaging/monitoring/alerts.yml";

TEST_F(Monitoring, EachFindingRaisesOneAlertAndEachAlertHasItsFinding) {
    struct Case {
        std::string of, kind, severity, counter, alert;
    };
    const std::vector<Case> cases{{"", "down", "fail", "", "PortDown"},
                                  {"", "down", "warn", "", "PortDown"},
                                  {"", "slow", "fail", "", "PortSlow"},
                                  {"", "missing", "fail", "", "DeviceMissing"},
                                  {"", "errors", "fail", "link_downed", "LinkFlapping"},
                                  {"", "errors", "warn", "eth_carrier_downs", "LinkFlapping"},
                                  {"", "errors", "fail", "symbol_error", "ErrorRate"},
                                  {"", "errors", "fail", "out_of_buffer", "ErrorRate"},
                                  {"", "errors", "warn", "packet_seq_err", "PacketLoss"},
                                  {"", "errors", "warn", "out_of_buffer", "NoBuffers"},
                                  {"", "moved", "warn", "", "Moved"},
                                  {"", "signal", "warn", "phy_raw_errors", "PoorSignal"},
                                  {"", "paused", "warn", "pause_rx_us", "Paused"},
                                  {"", "blind", "unknown", "stuck", "CounterStuck"},
                                  {"", "blind", "unknown", "link_downed", "DeviceUnreadable"},
                                  {"", "blind", "unknown", "", "DeviceUnreadable"},
                                  {"fabric_", "down", "fail", "", "FabricLinkDown"},
                                  {"fabric_", "slow", "warn", "", "FabricLinkSlow"},
                                  {"fabric_", "missing", "fail", "", "FabricNodeMissing"},
                                  {"fabric_", "errors", "fail", "port_rcv_errors", "FabricErrorRate"},
                                  {"fabric_", "errors", "warn", "symbol_error", "PacketLoss"},
                                  {"fabric_", "congested", "warn", "port_xmit_wait", "Congestion"},
                                  {"fabric_", "subnet", "fail", "", "FabricSubnet"},
                                  {"fabric_", "odd", "warn", "", "FabricWrongRail"},
                                  {"fabric_", "miswired", "fail", "", "FabricMiswired"},
                                  {"fabric_", "moved", "warn", "", "Moved"},
                                  {"fabric_", "blind", "warn", "stuck", "CounterStuck"},
                                  {"fabric_", "blind", "unknown", "", "FabricUnreadable"}};
    json input = json::parse(R"([
        {"series": "ibpma_saturated{counter='stuck'}", "values": "1x30"},
        {"series": "ibpma_fabric_saturated_ports{counter='stuck'}", "values": "1x30"},
        {"series": "ibpma_no_buffer_events_total{counter='out_of_buffer'}", "values": "0+1x30"},
        {"series": "ibpma_congestion_events_total{port='busy'}", "values": "0+1x30"},
        {"series": "ibpma_congestion_events_total{port='quiet'}", "values": "9x30"}])");
    json firing = json::parse(
        R"([{"labels": "{alertname='InfiniBandCongestionControl',port='busy',severity='info'}", "value": 1}])");
    for (const auto& [of, kind, severity, counter, alert] : cases) {
        std::ostringstream series, labels;
        series << "ibpma_" << of << "finding{kind='" << kind << "',severity='" << severity << "',counter='"
               << counter << "',port='" << input.size() << "'}";
        labels << "{alertname='InfiniBand" << alert << "',port='" << input.size() << "',severity='"
               << (severity == "fail" ? "critical" : "warning") << "'}";
        input.push_back({{"series", series.str()}, {"values", "1x30"}});
        firing.push_back({{"labels", labels.str()}, {"value", 1}});
    }
    const json query{{"expr", "count by (alertname, port, severity) (ALERTS{alertstate='firing'})"},
                     {"eval_time", "25m"},
                     {"exp_samples", firing}};
    const json test{{"interval", "1m"}, {"input_series", input}, {"promql_expr_test", json::array({query})}};
    write_file(tree.root() + "/test.yml",
               json{{"rule_files", {kAlerts}}, {"tests", json::array({test})}}.dump());
    const Outcome outcome = run(std::string(kPromtool) + " test rules " + tree.root() + "/test.yml");
    EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
    for (const std::string& name : lines_of(output_of(std::string("grep -oP 'alert: \\K\\w+' ") + kAlerts))) {
        EXPECT_THAT(firing.dump(), HasSubstr("'" + name + "'"));
        EXPECT_THAT(read_file(IBPMA_ROOT "/Documentation/monitoring.rst"), HasSubstr("``" + name + "``"));
    }
}

TEST_F(Monitoring, EveryQueryNamesRecordedMetrics) {
    const std::string recorded = output_of("grep ^metric " IBPMA_ROOT "/tests/interface/record.txt");
    for (const std::string& name : lines_of(output_of(
             R"(grep -rohP '(ibpma|node_infiniband)_\w+' )" IBPMA_ROOT "/userspace/packaging/monitoring")))
        EXPECT_TRUE(std::regex_search(recorded, std::regex(" " + name + "[ {]"))) << name;
}

TEST_F(Monitoring, TheExporterHasAVerdictAtItsFirstScrapeAndKeepsItOverARestart) {
    const std::string serve =
        command("serve --expect 1x100G --state unused --state " + tree.root() + "/state");
    EXPECT_THAT(
        lines_of(Exporter(serve).scrape()),
        testing::IsSupersetOf({R"(ibpma_verdict{verdict="ok"} 1)", R"(ibpma_verdict{verdict="fail"} 0)"}));
    tree.write(kCounters, {{"link_downed", 1}});
    const char* flap =
        R"(ibpma_finding{kind="errors",severity="fail",port="mlx5_0/1",peer="",counter="link_downed"} 1)";
    EXPECT_THAT(lines_of(Exporter(serve).scrape()),
                testing::IsSupersetOf({R"(ibpma_verdict{verdict="fail"} 1)", flap}));
    EXPECT_THAT(lines_of(ibpma("metrics --state " + tree.root() + "/state").out), Contains(flap));
    EXPECT_THAT(lines_of(ibpma("metrics").out), Contains(R"(ibpma_verdict{verdict="ok"} 1)"));
    EXPECT_THAT(lines_of(ibpma("metrics --counters tx_bytes").out),
                Contains(R"(ibpma_verdict{verdict="unknown"} 1)"));
    EXPECT_EQ(ibpma("serve --listen 0 --limit symbol_eror=1/1h").status, 2);
}

TEST_F(Monitoring, WithAStateThatCannotServeTheExporterStillRemembersAndSaysWhy) {
    Exporter exporter(command("serve --state /no/folder/state"));
    EXPECT_THAT(lines_of(exporter.scrape()), Contains(R"(ibpma_verdict{verdict="unknown"} 1)"));
    tree.write(kCounters, {{"link_downed", 1}});
    EXPECT_THAT(lines_of(exporter.scrape()), Contains(R"(ibpma_verdict{verdict="fail"} 1)"));
    EXPECT_THAT(lines_of(exporter.process.err()),
                ElementsAre(StartsWith("ibpma: listening"),
                            "ibpma: the state cannot be used: /no/folder/state: No such file or directory"));
}

TEST_F(Monitoring, TheFabricsPanelsShowOnlyItsWorstLinks) {
    const auto series = [](const std::string& name, const std::string& labels, const std::string& values) {
        return json{{"series", "ibpma_fabric_" + name + "{" + labels + "}"}, {"values", values}};
    };
    const std::string bad = R"(node="bad",peer_guid="1")";
    const std::string good = R"(node="good",peer_guid="2")";
    const std::string stuck = R"(node="stuck",peer_guid="3")";
    json test{{"interval", "1m"},
              {"input_series",
               {series("port_transmit_wait_total", bad, "0+6000x10"), series("wait_tick_bytes", bad, "8x10"),
                series("capacity_bytes_per_second", bad, "3200x10"), series("errors_total", bad, "50+3x10"),
                series("state_id", bad, "1x10"), series("port_transmit_wait_total", good, "7x10"),
                series("errors_total", good, "900x10"), series("state_id", good, "4x10"),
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
        firmware.serve(hosts[0].path("stock/ports/1"));
        hosts[1].add_port("efa");
        hosts[1].write("efa/ports/1/hw_counters", {{"rx_bytes", 0}});
        hosts[2].add_stock_port("stuck");
        hosts[2].write("stuck/ports/1/counters", {{"port_xmit_wait", 4294967295}});
        std::vector<int> targets;
        targets.reserve(hosts.size());
        for (const SysfsTree& host : hosts)
            targets.push_back(
                exporters_.emplace_back(IBPMA_PROGRAM " serve --sysfs-root " + host.root()).port);
        prometheus.emplace(targets);
    }

    json query(const std::string& expression) const { return prometheus->query(expression); }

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
    LinkFirmware firmware;
    std::optional<Prometheus> prometheus;

private:
    std::list<Exporter> exporters_;
};

TEST_F(Cluster, AFlapAndASlowPortEachRaiseOneAlert) {
    ASSERT_TRUE(becomes("ibpma_received_bytes_total", {{"stock", 0}, {"efa", 0}, {"stuck", 0}}));
    hosts[0].write("stock/ports/1/counters", {{"link_downed", 1}});
    hosts[2].write("stuck/ports/1/rate", "50 Gb/sec (2X EDR)");
    EXPECT_TRUE(prometheus->comes_to_alert({"InfiniBandDeviceUnreadable warning efa/1",
                                            "InfiniBandLinkFlapping critical stock/1",
                                            "InfiniBandPortSlow critical stuck/1"}))
        << query("ALERTS");
}

TEST_F(Cluster, PrometheusGivesTheRightRateAndEveryPanelHasData) {
    ASSERT_TRUE(becomes("ibpma_received_bytes_total", {{"stock", 0}, {"efa", 0}, {"stuck", 0}}));
    hosts[0].write("stock/ports/1/counters", {{"port_rcv_data", 15'000'000'000}});
    firmware.advance(10, 1e-8);
    firmware.serve(hosts[0].path("stock/ports/1"));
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
            // A made-up host has no ethtool.
            EXPECT_EQ(found.empty(), panel["title"] == "Time paused") << expression;
            if (expression.find("transmit_wait") != std::string::npos) {
                EXPECT_EQ(found, (Values{{"stock", 0}})) << "a stuck counter must draw no line at 0";
            }
        }
    }
}

} // namespace
} // namespace ibpma::test
