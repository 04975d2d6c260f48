// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// One record in each format.
#include "console.hpp"
#include "health/advice.hpp"
#include "host.hpp"
#include "model/words.hpp"
#include "output/formats.hpp"
#include "output/metrics.hpp"
#include "output/tables.hpp"
#include "store/json.hpp"

namespace ibpma::test {
namespace {

using namespace cli;
using testing::IsSupersetOf;
using testing::Not;

class Output : public Host {
protected:
    Record at_noon() { return moved(snapshot(), WallClock::from_time_t(1769860800) + 5ms); }

    void add_troubled_port() {
        tree.add_port("mlx5_0");
        add_module({{"port_rcv_data", 50},
                    {"port_xmit_data", 1'000'000},
                    {"port_xmit_wait", 4294967295},
                    {"symbol_error", 3},
                    {"pma_saturated", 1 << 12},
                    {"pma_stale", 1 << 14}});
        tree.write("mlx5_0/ports/1/hw_counters/link_downed", "junk");
    }

    std::vector<std::string> samples() {
        std::vector<std::string> lines = lines_of(host_metrics(snapshot(), {}));
        std::erase_if(lines, [](const std::string& line) { return line.starts_with('#'); });
        return lines;
    }
};

TEST_F(Output, TheTableMarksWhatCannotBeTakenAtItsWord) {
    add_troubled_port();
    EXPECT_EQ(totals_text(at_noon(), Listed::notable),
              "PORT      STATE       LINK     RX        TX  RX-PKTS  TX-PKTS     WAIT  ERRORS  SOURCE\n"
              "mlx5_0/1  ACTIVE  100 Gb/s  200 B  4.00 MB?        -        -  >=4.29G     >=3  module-sysfs\n"
              "\n"
              "PORT      COUNTER              VALUE  SOURCE        MARK\n"
              "mlx5_0/1  port_xmit_data     1000000  module-sysfs  stale\n"
              "mlx5_0/1  symbol_error             3  module-sysfs\n"
              "mlx5_0/1  port_xmit_wait  4294967295  module-sysfs  saturated\n"
              "\n"
              "saturated: stuck at its hardware maximum; the true count is at least this (>=)\n"
              "stale: its last query failed; this is the last value known (?)\n"
              "\n"
              "mlx5_0/1: hw_counters/link_downed: unexpected text 'junk'\n");
}

TEST_F(Output, JsonLeavesOutWhatIsUnknown) {
    tree.add_port("mlx5_0");
    tree.write(kCounters, {{"port_rcv_data", 50}, {"port_xmit_data", UINT64_MAX}});
    tree.write("mlx5_0/ports/1/counters/VL15_dropped", "\xff\x1b");
    Record record = at_noon();
    record.stamp(Moment{record.moment->time, "gpu1"});
    EXPECT_EQ(
        store::json_text(Report(record)),
        R"({"version":1,"time":"2026-01-31T12:00:00.005Z","time_ns":1769860800005000000,"host":"gpu1",)"
        R"("ports":[{"device":"mlx5_0","port":1,)"
        R"("state":"ACTIVE","link_layer":"InfiniBand","rate_bits_per_second":100000000000,"rx_bytes":200,)"
        R"("physical_state":"LinkUp","width":4,"speed":"EDR","data_bits_per_second":100000000000,"reading":{)"
        R"("blocks":[{"source":"counters","unread":["VL15_dropped"]}],"device_us":0},)"
        R"("counters":{"port_xmit_data":{"value":18446744073709551615,"source":"counters",)"
        R"("saturated":true,"stale":false},)"
        R"("port_rcv_data":{"value":50,"source":"counters","saturated":false,"stale":false}},)"
        R"("errors":[{"what":"counters/VL15_dropped","message":"unexpected text '\uFFFD\u001B'","cause":"unread"}]}]})"
        "\n");
}

TEST_F(Output, CsvKeepsTheCountersOfALaterDeviceThatHaveNoColumn) {
    tree.add_stock_port("mlx5_0");
    const cli::Writer csv = cli::csv_writer(CounterFilter());
    csv(Report(snapshot()));
    tree.add_port("efa0");
    tree.write("efa0/ports/1/hw_counters", {{"rx_drops", 7}});
    EXPECT_THAT(
        lines_of(csv(Report(snapshot(1min)))),
        ElementsAre(testing::EndsWith(",counters with no column: rx_drops=7"), testing::EndsWith(",")));
}

TEST_F(Output, CsvHasEmptyCellsMarksAndNoFormulas) {
    add_troubled_port();
    std::filesystem::rename(tree.path("mlx5_0"), tree.path("=a,\"b\"\n"));
    options.counters = {"port_*_data", "port_xmit_wait", "link_downed"};
    const Record record = at_noon();
    const Writer writer = csv_writer(CounterFilter(options.counters));
    const std::string row =
        R"(2026-01-31T12:00:00.005Z,"'=a,""b""\x0a",1,ACTIVE,InfiniBand,100000000000,,,,,0,0,)"
        ",,200,,,,,LinkUp,4,EDR,,,,,,,,,module-sysfs,,4294967295,1000000,50,port_xmit_wait,port_xmit_data,,"
        "hw_counters/link_downed: unexpected text 'junk'\n";
    EXPECT_EQ(
        writer(Report(record)),
        "time,device,port,state,link_layer,rate_bits_per_second,guid,node_guid,bus_address,netdev,resets,"
        "query_errors,losses,clears,rx_bytes,tx_bytes,rx_packets,tx_packets,traffic_lossy,physical_state,"
        "width,"
        "speed,loss_events,loss_events_at_least,congestion_events,congestion_events_at_least,"
        "no_buffer_events,no_buffer_events_at_least,plane_of,gone,source,link_downed,"
        "port_xmit_wait,port_xmit_data,port_rcv_data,saturated,stale,lossy,errors\n" +
            row);
    EXPECT_EQ(writer(Report(record)), row);
}

TEST_F(Output, TheRateTableSaysWhyARateIsMissing) {
    add_troubled_port();
    const Record before = at_noon();
    tree.write(kHwCounters, {{"port_rcv_data", 1'562'500'050}, {"symbol_error", 5}});
    const Record after = at_noon();
    EXPECT_EQ(
        RateTable(RateTable::Rows::ports, false)({before, after}),
        "TIME(UTC)  PORT             RX         TX  RX-USE  TX-USE  RX-PKT/s  TX-PKT/s  WAIT/s  ERRORS  "
        "NOTE\n"
        "12:00:00   mlx5_0/1  6.25 GB/s          -   50.0%       -         -         -       -     >=2  "
        "saturated: port_xmit_wait; stale: port_xmit_data\n");
}

TEST_F(Output, AProblemIsNewsOnce) {
    add_troubled_port();
    ProblemLog log;
    testing::internal::CaptureStderr();
    log.tell_news(snapshot());
    log.tell_news(snapshot());
    EXPECT_EQ(testing::internal::GetCapturedStderr(),
              "ibpma: mlx5_0/1: hw_counters/link_downed: unexpected text 'junk'\n");
}

TEST(Text, HumanAmountsHaveThreeDigits) {
    EXPECT_EQ(human(0.0), "0");
    EXPECT_EQ(human(0.5), "0.50");
    EXPECT_EQ(human(0.001), "<0.01");
    EXPECT_EQ(human(999.0, "B"), "999 B");
    EXPECT_EQ(human(999.5, "B"), "1.00 kB");
    EXPECT_EQ(human(9996.0), "10.0k");
    EXPECT_EQ(human(12.5e9, "B/s"), "12.5 GB/s");
    EXPECT_EQ(human(8 * 0x1p64, "B"), "148 EB");
}

TEST(Text, ALowerBoundIsRoundedDown) {
    const auto at_least = [](double value) { return cell(Amount<double>{value, true}); };
    EXPECT_EQ(at_least(17179869180), ">=17.1G");
    EXPECT_EQ(at_least(65535), ">=65.5k");
    EXPECT_EQ(at_least(999999), ">=999k");
    EXPECT_EQ(at_least(255), ">=255");
    EXPECT_EQ(at_least(15), ">=15");
    EXPECT_EQ(at_least(9.999), ">=9.99");
    EXPECT_EQ(at_least(0.001), ">=0");
}

TEST(Text, NothingFromADeviceSteersATerminal) {
    EXPECT_EQ(printable("a\x1b[2J\r\x7f"), R"(a\x1b[2J\x0d\x7f)");
    EXPECT_EQ(printable("\xc2\x9b \xff \xed\xa0\x80"), R"(\xc2\x9b \xff \xed\xa0\x80)");
    EXPECT_EQ(printable(std::string{'\xe2', '\x80', '\xae', '\0'}), R"(\xe2\x80\xae\x00)");
    EXPECT_EQ(printable("nœud 交换"), "nœud 交换");
    EXPECT_EQ(display_width("nœud 交换"), 9U);
    EXPECT_EQ(clip("a交换", 4), "a交");
}

TEST_F(Output, MetricsKeepNodeExportersNamesLabelsAndUnits) {
    tree.add_port("mlx5_0");
    tree.write("mlx5_0/board_id", "MT_\"0\\\n\xff");
    tree.write("mlx5_0/fw_ver", "16.1");
    tree.write(kCounters,
               {{"port_rcv_data", UINT64_MAX - 1}, {"port_xmit_wait", 4294967295}, {"VL15_dropped", 2}});
    tree.write("mlx5_0/ports/1/counters_ext", {{"port_xmit_data_64", 5}});
    tree.write(kHwCounters, {{"out_of_buffer", 3}, {"lifespan", 1999}, {"active_qps", 4}});
    const std::string port = R"({device="mlx5_0",port="1")";
    EXPECT_THAT(
        samples(),
        testing::UnorderedElementsAreArray<std::string>({
            R"(node_infiniband_info{board_id="MT_\"0\\\n\\xff",device="mlx5_0",firmware_version="16.1",hca_type=""} 1)",
            "node_infiniband_state_id" + port + "} 4",
            "node_infiniband_physical_state_id" + port + "} 5",
            "node_infiniband_rate_bytes_per_second" + port + "} 12500000000",
            "node_infiniband_lifespan_seconds" + port + "} 1",
            "node_infiniband_port_data_received_bytes_total" + port + "} 73786976294838206456",
            "node_infiniband_port_data_transmitted_bytes_total" + port + "} 20",
            "node_infiniband_legacy_data_transmitted_bytes_total" + port + "} 20",
            "node_infiniband_port_transmit_wait_total" + port + "} 4294967295",
            "node_infiniband_vl15_dropped_total" + port + "} 2",
            "node_infiniband_out_of_buffer_drops_total" + port + "} 3",
            "ibpma_no_buffer_events_total" + port + R"(,counter="out_of_buffer"} 3)",
            "ibpma_width_lanes" + port + "} 4",
            "ibpma_capacity_bytes_per_second" + port + "} 12500000000",
            "ibpma_received_bytes_total" + port + "} 73786976294838206456",
            "ibpma_transmitted_bytes_total" + port + "} 20",
            "ibpma_saturated" + port + R"(,counter="port_xmit_wait"} 1)",
            "ibpma_driver_value" + port + R"(,counter="active_qps"} 4)",
            "ibpma_port_info" + port +
                R"(,guid="",node_guid="",bus_address="",netdev="",link_layer="InfiniBand",source="counters-ext"} 1)",
            R"(ibpma_device_up{device="mlx5_0"} 1)",
            R"(ibpma_device_errors{device="mlx5_0"} 1)",
            R"(ibpma_device_duration_seconds{device="mlx5_0"} 0)",
            "ibpma_devices 1",
            "ibpma_host_errors 0",
            R"(ibpma_verdict{verdict="ok"} 1)",
            R"(ibpma_verdict{verdict="warn"} 0)",
            R"(ibpma_verdict{verdict="unknown"} 0)",
            R"(ibpma_verdict{verdict="fail"} 0)",
        }));
}

TEST_F(Output, MetricsCarryTheModulesMarksLanesAndFlits) {
    add_troubled_port();
    tree.write("mlx5_0/ports/1/counters_ext", {{"port_rcv_data_64", 1}});
    tree.write(kHwCounters, {{"TxWords", 0},
                             {"vl3_data", 2},
                             {"sl10_rcv_data", 3},
                             {"vl0_xmit_wait", 4},
                             {"QP1_dropped", 5},
                             {"pma_resets", 6},
                             {"pma_lossy", 1}});
    const std::string port = R"({device="mlx5_0",port="1")";
    const std::vector<std::string> lines = samples();
    EXPECT_THAT(lines, IsSupersetOf({
                           "node_infiniband_port_data_received_bytes_total" + port + "} 400",
                           "node_infiniband_legacy_data_received_bytes_total" + port + "} 400",
                           "ibpma_vl_data_bytes_total" + port + R"(,vl="3"} 16)",
                           "ibpma_sl_received_bytes_total" + port + R"(,sl="10"} 24)",
                           "ibpma_vl_transmit_wait_total" + port + R"(,vl="0"} 4)",
                           "ibpma_other_total" + port + R"(,counter="QP1_dropped"} 5)",
                           "ibpma_resets_total" + port + "} 6",
                           "ibpma_stale" + port + R"(,counter="port_xmit_data"} 1)",
                           "ibpma_lossy" + port + R"(,counter="symbol_error"} 1)",
                       }));
    EXPECT_THAT(lines, Not(testing::Contains(HasSubstr("ibpma_transmitted_bytes_total"))));
}

TEST_F(Output, ASymptomIsNotADriversValueToo) {
    tree.write(kHwCounters, {{"out_of_seq_request", 3}});
    std::vector<std::string> lines = samples();
    std::erase_if(
        lines, [](const std::string& line) { return line.find("out_of_seq_request") == std::string::npos; });
    EXPECT_THAT(
        lines,
        ElementsAre(R"(ibpma_loss_events_total{device="mlx5_0",port="1",counter="out_of_seq_request"} 3)"));
}

TEST_F(Output, DoctorsCommandsAreSafeToPaste) {
    tree.write("a'; reboot.1/ports/1/counters/symbol_error", "junk");
    const std::vector<Problem> fixes = fixes_for(port(), {.has_counters_folder = true});
    ASSERT_EQ(fixes.size(), 2U);
    EXPECT_EQ(fixes[0].message, R"(sudo dmesg | grep -F 'a'\''; reboot.1')");
    EXPECT_EQ(fixes[1].message, R"(ibpma --exclude '^a'\''; reboot\.1$')");
}

} // namespace
} // namespace ibpma::test
