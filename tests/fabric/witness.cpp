// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Debian 13's unmodified mstlink and ibpma read one simulated agent, and must give the same values.
#include <regex>

#include "fabric/vendor_fabric.hpp"

namespace ibpma::test {
namespace {

std::vector<std::string> matches(const std::string& text, const char* pattern) {
    const std::regex expression(pattern);
    return {std::sregex_token_iterator(text.begin(), text.end(), expression, 1), {}};
}

/// Such as "3.608,3.010 [-9.914..6.999]".
json numbers_in(const json& text) {
    json numbers;
    for (const std::string& word : matches(text, R"((-?[0-9]+(\.[0-9]+)?))"))
        numbers.push_back(std::stod(word));
    return numbers;
}

class Witness : public VendorFabric {
protected:
    void SetUp() override {
        LinkFirmware firmware{.mode = 0x0004'0040,
                              .blame = 2,
                              .down_reason = 123,
                              .effective_errors = 311,
                              .symbol_errors = 17,
                              .celsius = -3,
                              .module_lanes = {7, 5, 6, 4}};
        // mstlink asks for the module's page in both units, and for its own registers.
        LinkFirmware in_dbm = firmware;
        in_dbm.features.erase(66);
        in_dbm.most_light = 7;
        plant(11, in_dbm);
        plant(11, firmware);
        plant(11, "5004-0001000100000000", "0001000100000000" + std::string(64, '0') + "00040040");
        plant(11, "5006-0001000000000000", "00010101");
        plant(11, "5012-0000000000000000", "00000101");
        plant(11, "5027-0001000000000000", "05010000");
        std::filesystem::copy_file(VENDOR_AGENT, agent.path() / "agent.so");

        const json ports = json::parse(ibpma("link --fabric gpu1 --json --timeout 200ms").out)["ports"];
        ours = ports.at(0);
    }

    std::string mstlink(const std::string& arguments) const {
        return output_of(
            "bwrap --unshare-all --uid 0 --gid 0 --bind " IBPMA_ROOT
            "/build/tools/mstflint / --proc /proc --dev /dev --bind " +
            agent.path().string() +
            " /tmp --chdir /tmp --setenv VENDOR_AGENT /tmp --setenv VENDOR_AGENT_ALONE 1 --setenv LD_PRELOAD "
            "/tmp/agent.so mstlink -d lid-11 " +
            arguments);
    }

    std::string counter(const std::string& name) const {
        return ours.at("counters").at(name).at("value").dump();
    }

    json ours;
};

TEST_F(Witness, TheModuleAndTheCounts) {
    const json theirs = json::parse(mstlink("-m -c --json"))["result"]["output"];
    const json &module = theirs.at("Module Info"), &counts = theirs.at("Physical Counters and BER Info"),
               &cable = ours.at("cable");
    EXPECT_EQ(std::tuple(module["Vendor Name"], module["Vendor Part Number"], module["Vendor Serial Number"]),
              std::tuple(cable["vendor"], cable["part"], cable["serial"]));
    for (const auto& [title, key] : {std::pair<std::string, std::string>("Temperature [C]", "celsius"),
                                     {"Rx Power Current [dBm]", "rx_dbm"},
                                     {"Tx Power Current [dBm]", "tx_dbm"}}) {
        json levels = cable[key].is_array() ? cable[key] : json::array({cable[key]});
        levels.insert(levels.end(), {cable[key + "_low"], cable[key + "_high"]});
        EXPECT_EQ(numbers_in(module[title]), levels) << title;
    }
    EXPECT_EQ(counts["Effective Physical Errors"], counter("phy_effective_errors"));
    EXPECT_EQ(counts["Symbol Errors"], counter("phy_symbol_errors"));
    for (size_t lane = 0; lane < 4; ++lane)
        EXPECT_EQ(counts["Raw Physical Errors Per Lane"]["values"][lane],
                  counter("phy_raw_errors_lane" + std::to_string(lane)));
    EXPECT_EQ(numbers_in(counts["Time Since Last Clear [Min]"])[0],
              ours["signal"]["seconds"].get<double>() / 60);
    EXPECT_EQ(std::tuple(theirs["Operational Info"]["FEC"], theirs["Troubleshooting Info"]["Recommendation"]),
              std::tuple("Interleaved_Standard_RS_FEC_PLR - (544,514)", ours["signal"]["advice"]));
    EXPECT_EQ(ours["signal"]["fec"], "RS(544,514) with PLR");
}

TEST_F(Witness, TheHistogramRetransmissionAndTheLastDown) {
    mstlink("--amber_collect /tmp/amber.csv");
    const std::vector<std::string> rows = lines_of(read_file(agent.path() / "amber.csv"));
    const auto names = matches(rows.at(0) + ",", "([^,]*),"), values = matches(rows.at(1) + ",", "([^,]*),");
    const auto theirs = [&](const std::string& name) {
        return values.at(std::ranges::find(names, name) - names.begin());
    };
    for (int bin = 0; bin < 16; ++bin)
        EXPECT_EQ(theirs("hist" + std::to_string(bin)), counter("phy_fec_codewords_" + std::to_string(bin)));
    for (const auto& [name, own] : {std::pair("PlrRcvCodes", "phy_received_codewords"),
                                    {"PlrRcvCodeErr", "phy_rejected_codewords"},
                                    {"PlrXmitCodes", "phy_sent_codewords"},
                                    {"PlrXmitRetryCodes", "phy_resent_codewords"}})
        EXPECT_EQ(theirs(name), counter(own)) << name;
    EXPECT_EQ(std::pair(theirs("down_blame"), theirs("remote_reason_opcode")),
              std::pair(std::string("Remote_phy"), std::string("Cable_was_unplugged")));
    EXPECT_EQ(ours["last_down"], json::parse(R"({"side":"remote","reason":"the cable was unplugged"})"));
}

} // namespace
} // namespace ibpma::test
