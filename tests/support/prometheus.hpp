// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#pragma once

#include <nlohmann/json.hpp>

#include <set>

#include "support/http.hpp"
#include "support/process.hpp"

namespace ibpma::test {

/// Debian's Prometheus with our alert rules, scraping exporters on these loopback ports.
class Prometheus {
public:
    explicit Prometheus(const std::vector<int>& ports) : process_(prepare(ports)) {}

    /// Null until the server answers.
    nlohmann::json query(const std::string& expression) const {
        write_file(folder_.path() / "query", expression);
        const Outcome answer =
            run("curl -sSf --noproxy '*' --data-urlencode query@" + (folder_.path() / "query").string() +
                " http://" + address_ + "/api/v1/query");
        return answer.status == 0 ? nlohmann::json::parse(answer.out)["data"]["result"] : nlohmann::json();
    }

    /// Waits until exactly these are pending or firing. Each is a name, a severity and a port.
    bool comes_to_alert(const std::multiset<std::string>& expected) const {
        const auto alerts = [&] {
            std::multiset<std::string> found;
            for (const nlohmann::json& series : query("ALERTS")) {
                const nlohmann::json& labels = series["metric"];
                found.insert(labels.value("alertname", "") + " " + labels.value("severity", "") + " " +
                             labels.value("port", ""));
            }
            return found;
        };
        return eventually([&] { return alerts() == expected; }, std::chrono::seconds(90));
    }

private:
    std::string prepare(const std::vector<int>& ports) const {
        std::string targets;
        for (const int port : ports)
            targets += "'127.0.0.1:" + std::to_string(port) + "',";
        const std::string folder = folder_.path();
        write_file(folder + "/config.yml",
                   "global: {scrape_interval: 500ms, evaluation_interval: 500ms}\n"
                   "rule_files: [" IBPMA_ROOT
                   "/userspace/packaging/monitoring/alerts.yml]\n"
                   "scrape_configs: [{job_name: ibpma, static_configs: [{targets: [" +
                       targets + "]}]}]\n");
        return "exec " IBPMA_ROOT "/build/tools/prometheus/usr/bin/prometheus --config.file=" + folder +
               "/config.yml --storage.tsdb.path=" + folder + "/data --web.listen-address=" + address_;
    }

    TempDir folder_;
    std::string address_ = "127.0.0.1:" + std::to_string(free_port());
    Process process_;
};

} // namespace ibpma::test
