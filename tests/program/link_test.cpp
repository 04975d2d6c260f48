// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// ibpma link, and what the other commands say of a link and of PCIe.
#include "check.hpp"
#include "support/link_firmware.hpp"

namespace ibpma::test {
namespace {

class LinkCommand : public Check {
protected:
    LinkCommand() {
        tree.write("mlx5_0/ports/1/rate", "400 Gb/sec (4X NDR)");
        serve();
    }

    void serve() const { firmware.serve(tree.path("mlx5_0/ports/1")); }
    json port(const std::string& words) const {
        return json::parse(output_of(command(words + " --json")))["ports"].at(0);
    }

    /// A PCI function whose link is given as "lanes GT/s", and then what it offers.
    void function(const std::string& path, const std::string& now, const std::string& best,
                  const std::string& vendor = "0x8086") const {
        const fs::path folder = file("devices/pci0000:00/" + path);
        fs::create_directories(folder);
        write_file(folder / "vendor", vendor + "\n");
        for (const auto& [which, link] :
             {std::pair<std::string, std::string>("current", now), {"max", best}}) {
            write_file(folder / (which + "_link_width"), link.substr(0, link.find(' ')) + "\n");
            write_file(folder / (which + "_link_speed"), link.substr(link.find(' ') + 1) + " GT/s PCIe\n");
        }
    }

    void seat(const std::string& device, const std::string& path) const {
        fs::remove(tree.path(device + "/device"));
        fs::create_symlink(file("devices/pci0000:00/" + path), tree.path(device + "/device"));
    }

    Said in_slot(const std::string& now, const std::string& slot, const std::string& words = "",
                 const std::string& vendor = "0x8086") const {
        function("0000:00:01.0", now, slot, vendor);
        function("0000:00:01.0/0000:01:00.0", now, "16 32.0");
        seat("mlx5_0", "0000:00:01.0/0000:01:00.0");
        return said(ibpma("check -i 10ms " + words));
    }

    LinkFirmware firmware;
};

TEST_F(LinkCommand, JsonHasTheKeysOfTheManual) {
    firmware.blame = 2, firmware.down_reason = 35;
    serve();
    in_slot("16 32.0", "16 32.0");
    const json all = port("link");
    EXPECT_EQ(
        all["cable"],
        json::parse(R"({"kind":"optical","vendor":"NVIDIA","part":"MMA4Z00-NS400","serial":"MT2231FT0001",
        "celsius":62,"celsius_low":-10,"celsius_high":80,"rx_dbm":[3.608,3.01,0,-3.01],"rx_dbm_low":-9.914,"rx_dbm_high":6.999,
        "tx_dbm":[2,2,2,1],"tx_dbm_low":-9.914,"tx_dbm_high":6.999})"));
    EXPECT_EQ(all["last_down"], json::parse(R"({"side":"remote","reason":"the peer overheated"})"));
    EXPECT_EQ(
        all["pcie"],
        json::parse(
            R"({"address":"0000:01:00.0","lanes":16,"gt_per_second":32,"best_lanes":16,"best_gt_per_second":32})"));
    EXPECT_EQ(
        std::tuple(all["signal"]["seconds"], all["signal"]["raw_ber"], all["signal"]["lane_raw_ber"][0],
                   all["signal"]["fec"]),
        std::tuple(292596, 65772270 / 1.243533e17, 5550000 / (1.243533e17 / 4), "RS(544,514) with PLR"));
    EXPECT_EQ(all["counters"]["phy_raw_errors_lane1"]["value"], 28835305);
}

TEST_F(LinkCommand, OtherCommandsReadItOnlyWhenAsked) {
    for (const char* words : {"show", "watch -i 10ms -n 1"})
        EXPECT_FALSE(port(words).contains("cable")) << words;
    for (const char* words : {"show --link", "check -i 10ms", "watch --link -i 10ms -n 1"})
        EXPECT_EQ(port(words)["cable"]["celsius"], 62) << words;
    EXPECT_EQ(port("--counters 'PHY_*_bits'")["counters"].size(), 2U);
}

TEST_F(LinkCommand, SinceGivesTheIntervalAndCsvAColumnForEachKey) {
    save(output_of(command("link --json")));
    firmware.advance(600, 4e-5);
    serve();
    EXPECT_THAT(
        lines_of(since("link").out),
        testing::IsSupersetOf({"  counted    in 10 min", "  raw BER    4e-5",
                               "  WARN       lane 0's raw BER 4e-5 in 10 min, where the limit is 1e-5"}));
    EXPECT_THAT(since("check").out, StartsWith("WARN: mlx5_0/1 has a poor signal: phy_raw_errors\n"));
    EXPECT_THAT(lines_of(since("link --csv").out),
                ElementsAre(HasSubstr(",signal_raw_ber,signal_raw_ber_below,"),
                            HasSubstr(",4e-05 4e-05 4e-05 4e-05,")));
}

TEST_F(LinkCommand, AnEarlierReadingThatLacksItIsPointedOut) {
    save();
    EXPECT_THAT(since("check").err, HasSubstr("save it with --link"));
}

TEST_F(LinkCommand, AStateGivesTheDaysAndIsLeftAsItIs) {
    with_state();
    const std::string state = read_file(file("state"));
    firmware.advance(600, 3e-8);
    serve();
    EXPECT_THAT(ibpma("link --state " + file("state")).out, HasSubstr("\n  by day     3e-8 today\n"));
    EXPECT_EQ(port("link --state " + file("state"))["days"],
              json::parse(R"([{"days_ago":0,"raw_ber":3e-8}])"));
    EXPECT_TRUE(read_file(file("state")) == state);
}

TEST_F(LinkCommand, AModulesTextStaysText) {
    firmware.serial = "\x1b[2J\"\n=1";
    serve();
    EXPECT_THAT(ibpma("link").out, HasSubstr("serial \\x1b[2J\"\\x0a=1\n"));
    EXPECT_THAT(ibpma("metrics").out, HasSubstr(R"(serial="\\x1b[2J\"\n=1"} 1)"));
}

TEST_F(LinkCommand, WithoutTheModuleItGivesWhatItCanAndSaysOnceWhatIsLacking) {
    fs::remove_all(tree.path("mlx5_0/ports/1/link_registers"));
    in_slot("16 32.0", "16 32.0");
    plug("mlx5_1", "0000:02:00.0");
    for (const std::string device : {"mlx5_0", "mlx5_1"})
        fs::create_symlink("mlx5_core", tree.path(device + "/device/driver"));
    tree.write("mlx5_0/device/hwmon/hwmon3/temp1_label", "asic");
    tree.write("mlx5_0/device/hwmon/hwmon3/temp2_label", "Module0");
    tree.write("mlx5_0/device/hwmon/hwmon3",
               {{"temp1_input", 90000}, {"temp2_input", 51000}, {"temp2_crit", 75000}});
    EXPECT_THAT(lines_of(output_of(command("link"))),
                ElementsAre(StartsWith("mlx5_0/1"), "  heat       51 C (limit 75)",
                            "  PCIe       x16 at 32 GT/s (504 Gb/s), the most that both ends offer", "",
                            StartsWith("mlx5_1/1"), "",
                            StartsWith("Note: the ibpma module would add bit error rates")));
}

TEST_F(LinkCommand, PcieFailsOnlyIfItCannotCarryThePort) {
    const Said well(0, "OK: 1 port active, no errors\n");
    EXPECT_EQ(in_slot("4 8.0", "16 32.0"),
              Said(1,
                   "FAIL: mlx5_0/1 slow\nfail  slow  mlx5_0/1  PCIe x4 at 8 GT/s, where both ends offer x16 "
                   "at 32 GT/s; that carries 32 Gb/s of the port's 400 Gb/s\n"));
    EXPECT_THAT(in_slot("16 16.0", "16 32.0", "--expect 200G").second, StartsWith("WARN"));
    EXPECT_EQ(in_slot("8 16.0", "8 16.0"), well);
    EXPECT_EQ(in_slot("8 16.0", "32 64.0", "", "0x1b36"), well);
    EXPECT_EQ(in_slot("16 16.0", "1 2.5"), well);
    EXPECT_EQ(in_slot("0 Unknown", "16 32.0"), well);
    in_slot("8 16.0", "16 32.0");
    function("0000:00:01.0", "16 32.0", "16 32.0");
    EXPECT_EQ(said(ibpma("check -i 10ms")), well) << "the ends of a real link run alike";
    tree.write("mlx5_0/ports/1/rate", "200 Gb/sec (4X HDR)");
    firmware.mode = 0x0004'0040;
    serve();
    EXPECT_THAT(in_slot("8 32.0", "16 32.0").second, StartsWith("WARN"));
    EXPECT_THAT(in_slot("8 16.0", "16 32.0").second, StartsWith("FAIL"));
    const std::string state = "--state " + file("state");
    in_slot("8 32.0", "16 32.0", state + " --accept all");
    EXPECT_EQ(in_slot("8 32.0", "16 32.0", state), well);
    EXPECT_THAT(in_slot("4 32.0", "16 32.0", state + " --expect 100G").second, StartsWith("WARN"));
    EXPECT_THAT(in_slot("4 32.0", "16 32.0", state + " --accept all").second, StartsWith("FAIL"));
    EXPECT_EQ(in_slot("4 32.0", "16 32.0", state + " --expect 100G"), well);
}

TEST_F(LinkCommand, ASlowLinkAboveASwitchIsFoundAndIsInTheHistory) {
    const std::string root = "0000:00:01.0", up = root + "/0000:01:00.0", down = up + "/0000:02:08.0";
    function(root, "16 8.0", "16 32.0");
    function(up, "16 8.0", "16 32.0");
    function(down, "16 32.0", "16 32.0");
    function(down + "/0000:03:00.0", "16 32.0", "16 32.0");
    seat("mlx5_0", down + "/0000:03:00.0");
    const std::string words =
        "PCIe x16 at 8 GT/s above 0000:01:00.0, where both ends offer x16 at 32 GT/s; that carries 126 "
        "Gb/s of the port's 400 Gb/s\n";
    EXPECT_THAT(with_state().out, testing::EndsWith("fail  slow  mlx5_0/1  " + words));
    EXPECT_THAT(lines_of(output_of(IBPMA_PROGRAM " history --state " + file("state"))), testing::SizeIs(2));
}

TEST_F(LinkCommand, ASocketDirectAdapterIsNotFailedForOneOfItsPathsButATwoPortOneIs) {
    tree.add_stock_port("mlx5_1");
    for (const std::string device : {"mlx5_0", "mlx5_1"})
        tree.write(device + "/sys_image_guid", "0002:c903:00a1:b2c3");
    for (const auto& [address, verdict] :
         {std::pair<std::string, const char*>("0000:81:00.0", "WARN"), {"0000:01:00.1", "FAIL"}}) {
        function("0000:80:01.0/" + address, "8 32.0", "16 32.0");
        seat("mlx5_1", "0000:80:01.0/" + address);
        EXPECT_THAT(in_slot("8 32.0", "16 32.0", "mlx5_0").second, StartsWith(verdict));
    }
}

TEST_F(LinkCommand, MetricsHaveTheCountsTheLevelsAndTheSerial) {
    in_slot("16 32.0", "16 32.0");
    const std::string port = R"({device="mlx5_0",port="1")";
    EXPECT_THAT(
        lines_of(ibpma("metrics").out),
        testing::IsSupersetOf(
            {"ibpma_link_total" + port + R"(,counter="phy_received_bits"} 124353300000000000)",
             "ibpma_cable_celsius" + port + "} 62", "ibpma_cable_rx_dbm" + port + R"(,lane="3"} -3.01)",
             "ibpma_cable_limit" + port + R"(,of="rx_dbm",bound="low"} -9.914)",
             "ibpma_pcie_lanes" + port + "} 16",
             "ibpma_cable_info" + port +
                 R"(,kind="optical",vendor="NVIDIA",part="MMA4Z00-NS400",serial="MT2231FT0001"} 1)"}));
}

TEST_F(LinkCommand, VerifyShowsEachSumAndNoSerial) {
    const Outcome well = ibpma("doctor --verify");
    EXPECT_THAT(
        std::pair(well.status, well.out),
        testing::Pair(
            0, testing::AllOf(
                   HasSubstr("adds up    signal: the counts give a raw BER of 5.3e-10, and firmware 5e-10\n"),
                   Not(HasSubstr("MT2231")))));
    firmware.average_error = 100;
    serve();
    const Outcome ill = ibpma("doctor --verify");
    EXPECT_THAT(std::pair(ill.status, ill.out), testing::Pair(1, HasSubstr("DIFFERS    signal")));
}

} // namespace
} // namespace ibpma::test
