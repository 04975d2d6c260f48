// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// ibpma link --fabric.
#include "fabric/vendor_fabric.hpp"

namespace ibpma::test {
namespace {

class FabricLinks : public VendorFabric {
protected:
    /// The switch's local ports 7, 5 and 3 are its ports 1, 2 and 3.
    FabricLinks() {
        for (unsigned port = 1; port <= 3; ++port) {
            const std::string local = std::to_string(9 - 2 * port);
            plant(7, "500a-000" + local + "000000000000", "000" + local + "000" + std::to_string(port));
            plant(7, LinkFirmware{.serial = "LEAF" + std::to_string(port)}, 9 - 2 * port);
        }
        plant(11, LinkFirmware{.serial = "GPU1"});
        worse.advance(3600, 1e-4);
        plant(12, worse);
        plant(13, LinkFirmware());
    }

    std::set<std::string> sent() const {
        const std::vector<std::string> lines = lines_of(read_file(agent.path() / "log"));
        return {lines.begin(), lines.end()};
    }

    LinkFirmware worse{.serial = "GPU2"};
};

TEST_F(FabricLinks, AreRankedWithBothEndsAndOnlyGetsGoOnlyToNvidiasNodes) {
    const Outcome outcome = ibpma("link --fabric");
    EXPECT_EQ(std::pair(outcome.status, outcome.out),
              std::pair(0, std::string(
                               R"(PORT                  RAW  EFFECTIVE    SYMBOL   OVER  SERIAL  NOTE
gpu2 mlx5_0/1      1.2e-6     <8e-18    <8e-18  3.4 d  GPU2
  leaf/2          5.3e-10   <8.1e-18  <8.1e-18  3.4 d  LEAF2
gpu1 mlx5_0/1     5.3e-10   <8.1e-18  <8.1e-18  3.4 d  GPU1
  leaf/1          5.3e-10   <8.1e-18  <8.1e-18  3.4 d  LEAF1
leaf/3            5.3e-10   <8.1e-18  <8.1e-18  3.4 d  LEAF3
  other mlx5_0/1        -          -         -      -  -       the node is not NVIDIA's

3 of 3 links, the worst first; 0 past a limit. Each end counts what it receives.
No ratio could be read of 1 port.

Asked from ibsim0/1.
)")));
    EXPECT_THAT(sent(),
                ElementsAre("11 get 17", "11 get 51", "12 get 17", "12 get 51", "7 get 17", "7 get 51"));
}

TEST_F(FabricLinks, OneStrayErrorOutranksNeitherAHighRawBerNorAHotModule) {
    plant(11, LinkFirmware{.symbol_errors = 1, .serial = "GPU1"});
    EXPECT_THAT(lines_of(ibpma("link --fabric --top 1").out).at(1), testing::StartsWith("gpu2"));
    plant(7, LinkFirmware{.celsius = 79}, 3);
    EXPECT_THAT(ibpma("link --fabric --top 1").out,
                testing::ContainsRegex("NOTE\nleaf/3 .*1 of 3 links, the worst first; 1 past a limit"));
}

TEST_F(FabricLinks, NoOtherCommandSendsAVendorMad) {
    for (const char* words :
         {"fabric", "check --fabric -i 10ms", "query 7", "link --source mad", "doctor --verify"})
        ibpma(words);
    EXPECT_FALSE(std::filesystem::exists(agent.path() / "log"));
}

TEST_F(FabricLinks, APortOrAHostChoosesBothEndsOfItsCablesAndNoOthers) {
    for (const char* words : {"LEAF/2", "--nodes gpu2", "gpu2"}) {
        const Outcome outcome = ibpma(std::string("link --fabric --json ") + words);
        write_file(fabric.folder() / "before", outcome.out);
        const json ports = json::parse(outcome.out)["ports"];
        EXPECT_EQ(std::tuple(ports.size(), ports[0]["cable"]["serial"], ports[1]["cable"]["serial"]),
                  std::tuple(2, "GPU2", "LEAF2"))
            << words;
    }
    EXPECT_THAT(sent(), Not(Contains("11 get 17")));
    worse.advance(400, 3e-5);
    plant(12, worse);
    EXPECT_THAT(lines_of(ibpma("link --fabric leaf/2 --since before").out),
                testing::IsSupersetOf({"  counted    in 6.7 min", "  raw BER    3e-5"}));
    EXPECT_EQ(ibpma("link --fabric leaf/9").err, "ibpma: no port or node 'leaf/9' is on this fabric\n");
    EXPECT_EQ(ibpma("link --fabric --nodes gpu9").status, 1);
}

TEST_F(FabricLinks, ALidThatMayBeAnotherNodesIsNotAsked) {
    fabric.run("ibnetdiscover --cache topo");
    fabric.silence("gpu1", 0x11);
    EXPECT_EQ(ibpma("link --fabric --load-cache topo --timeout 300ms").status, 1);
    EXPECT_THAT(sent(), testing::AllOf(Contains("12 get 17"), Not(Contains("11 get 17"))));
}

TEST_F(FabricLinks, ASilentOrOldNodeCostsOnlyItsOwnEnd) {
    std::filesystem::remove_all(agent.path() / "11");
    std::filesystem::remove_all(agent.path() / "12");
    std::filesystem::create_directory(agent.path() / "12");
    std::filesystem::remove(agent.path() / "7/500a-0003000000000000");
    const Outcome outcome = ibpma("link --fabric --timeout 500ms");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(
        lines_of(outcome.out),
        testing::IsSupersetOf({testing::ContainsRegex("gpu1 .* no answer to vendor MADs"),
                               testing::ContainsRegex("gpu2 .* this firmware gives no registers by MAD"),
                               testing::ContainsRegex("leaf/3 .* the switch does not say"),
                               testing::ContainsRegex("leaf/1 +5.3e-10")}));
    EXPECT_THAT(sent(), Not(Contains("12 get 51")));
}

} // namespace
} // namespace ibpma::test
