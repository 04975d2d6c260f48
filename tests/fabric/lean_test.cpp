// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// ibpma serve --fabric --lean, beside the full page.
#include "fabric/on_fabric.hpp"
#include "support/exporter.hpp"
#include "support/prometheus.hpp"

namespace ibpma::test {
namespace {

using Series = std::map<std::string, std::string>;

/// One port's values by name, and for a mark by its counter too.
Series series_of(const std::string& page, const std::string& node, unsigned port) {
    Series found;
    for (const std::string& line : lines_of(page)) {
        if (line.find("{node=\"" + node + "\"") == std::string::npos ||
            line.find(",port=\"" + std::to_string(port) + "\"") == std::string::npos)
            continue;
        const size_t prefix = std::string_view("ibpma_fabric_").size(), value = line.find("} ") + 2;
        std::string name = line.substr(prefix, line.find('{') - prefix);
        if (const size_t counter = line.find("counter=\""); counter != std::string::npos)
            name.append(" ").append(line, counter + 9, value - counter - 12);
        found[name] = line.substr(value, line.find(' ', value) - value);
    }
    return found;
}

class Lean : public OnFabric {
protected:
    std::string serve(const std::string& flags) const {
        return fabric.script("run") + " " IBPMA_PROGRAM " serve --fabric -i 100ms " + flags;
    }
};

TEST_F(Lean, APortHasSevenSeriesAndAMarkTakesThePlaceOfWhatIsStuck) {
    fabric.set("leaf3", 1, {{"PortCounters.PortXmitWait", 7}, {"PortCounters.SymbolErrorCounter", 300}});
    fabric.set("leaf3", 2,
               {{"PortCounters.PortXmitWait", 4294967295},
                {"PortCounters.SymbolErrorCounter", 65535},
                {"PortCounters.LinkDownedCounter", 255}});
    fabric.set("leaf2", 2, {{"PortCounters.SymbolErrorCounter", 65535}});
    const std::string page = Exporter(serve("--lean")).scrape();
    using testing::_, testing::Pair;
    EXPECT_THAT(
        series_of(page, "leaf3", 1),
        ElementsAre(Pair("capacity_bytes_per_second", "25000000000"), Pair("errors_total", "0"),
                    Pair("port_data_received_bytes_total", _), Pair("port_data_transmitted_bytes_total", _),
                    Pair("port_transmit_wait_total", "7"), Pair("port_up", "1"), Pair("state_id", "4")));
    EXPECT_THAT(
        series_of(page, "leaf3", 2),
        ElementsAre(_, Pair("errors_total", "0"), _, _, Pair("port_up", "1"), Pair("saturated errors", "1"),
                    Pair("saturated port_xmit_wait", "1"), Pair("state_id", "4")));
    EXPECT_THAT(lines_of(page),
                testing::IsSupersetOf({R"(ibpma_fabric_saturated_ports{counter="symbol_error"} 2)",
                                       R"(ibpma_fabric_saturated_ports{counter="link_downed"} 1)"}));
    EXPECT_EQ(series_of(Exporter(serve("")).scrape(), "leaf3", 1).size(), 29U);
    for (const std::string flag : {"--lanes", "--counters symbol_error"}) {
        const Outcome outcome = fabric.ibpma("serve --fabric --lean " + flag);
        EXPECT_EQ(std::tuple(outcome.status, outcome.err),
                  std::tuple(2, "ibpma: --lean takes no --counters or --lanes\n"));
    }
    const Outcome outcome = fabric.ibpma("serve --fabric --link");
    EXPECT_EQ(std::tuple(outcome.status, outcome.err),
              std::tuple(2, "ibpma: --fabric takes no --link; see 'ibpma link --fabric'\n"));
}

TEST_F(Lean, TheAlertsAndTheDashboardWorkOnBothPages) {
    fabric.set("leaf2", 2,
               {{"PortCounters.SymbolErrorCounter", 65535}, {"PortCounters.LinkDownedCounter", 255}});
    const auto manager = fabric.manage();
    const Exporter full(serve("")), lean(serve("--lean"));
    const Prometheus prometheus({full.port, lean.port});
    const auto both_give = [&](const std::string& query, const std::string& value) {
        return eventually(
            [&] {
                const json found = prometheus.query(query);
                return found.size() == 2 && found[0]["value"][1] == value && found[1]["value"][1] == value;
            },
            std::chrono::seconds(90));
    };
    ASSERT_TRUE(both_give(R"(ibpma_fabric_errors_total{node="spine1",port="6"})", "0"));
    fabric.set("spine1", 6, {{"PortCounters.PortRcvErrors", 5000}});
    EXPECT_TRUE(prometheus.comes_to_alert(
        {"InfiniBandFabricErrorRate critical spine1/6", "InfiniBandFabricErrorRate critical spine1/6",
         "InfiniBandCounterStuck warning leaf2/2", "InfiniBandCounterStuck warning leaf2/2"}))
        << prometheus.query("ALERTS");

    const json dashboard =
        json::parse(read_file(IBPMA_ROOT "/userspace/packaging/monitoring/dashboard.json"));
    const auto panel = std::ranges::find(dashboard["panels"], "Fabric: most errors in an hour",
                                         [](const json& each) { return each.value("title", ""); });
    EXPECT_TRUE(both_give(panel->at("targets")[0]["expr"], "5000"));
    // These switches have no known tick.
    const std::string page = lean.scrape();
    for (const std::string& name : lines_of(output_of(
             R"(grep -rohP 'ibpma_fabric_(?!wait_tick)\w+' )" IBPMA_ROOT "/userspace/packaging/monitoring")))
        EXPECT_THAT(page, HasSubstr("\n" + name + "{"));
}

} // namespace
} // namespace ibpma::test
