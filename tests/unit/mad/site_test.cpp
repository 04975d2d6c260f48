// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What a site sets up for its subnet: names, the M_Key and partitions.
#include "fabric/naming.hpp"
#include "fake_fabric.hpp"
#include "mad/partitions.hpp"
#include "support/files.hpp"

namespace ibpma::test {
namespace {

class SiteFile : public testing::Test {
protected:
    SiteFile() {
        connection.config = connection.name_map = path;
        connection.warn = [this](const std::string& message) {
            warnings.push_back(message.substr(path.size()));
        };
    }

    fabric::NameMap names(const std::string& text) {
        write_file(path, text);
        return load_name_map(connection);
    }

    std::uint64_t key(const std::string& text) {
        write_file(path, text);
        return with_config(connection).m_key.value_or(0);
    }

    TempDir folder;
    std::string path = folder.path() / "file";
    fabric::Connection connection;
    std::vector<std::string> warnings;
};

TEST_F(SiteFile, ANameMapIsReadAsPeopleSaveIt) {
    EXPECT_EQ(names("\xef\xbb\xbf"
                    "0x1 \"leaf  1\" # a note\r\n"
                    "\r\n  # a comment\r"
                    "\t0X2\tleaf 2 # a note\r\n"
                    "0000:0000:0000:0003 \"sw#3\"\n"
                    "0000000000000010 \"sixteen\"\n"
                    "10 ten\n"
                    "0x1 \"leaf  1\""),
              (fabric::NameMap{{1, "leaf  1"}, {2, "leaf 2"}, {3, "sw#3"}, {16, "sixteen"}, {10, "ten"}}));
    EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(SiteFile, ABadLineIsNamedAndCostsOnlyItself) {
    EXPECT_EQ(names("0x1 \"a\"\r\n<guid> \"b\"\r\n0x1 \"c\"\r\n0x2 # note\r\n0x3 \"d\"\r\n0x4 \"cut"),
              (fabric::NameMap{{1, "a"}, {3, "d"}}));
    EXPECT_THAT(warnings,
                ElementsAre(testing::StartsWith(": line 2 is left out: it is not a GUID and a name"),
                            ": line 3 is left out: an earlier line gives this GUID another name",
                            ": line 4 is left out: it has no name",
                            ": line 6 is left out: its name has no closing quote"));
}

TEST_F(SiteFile, AForeignOrHugeFileIsRefusedBriefly) {
    std::string foreign;
    for (int line = 0; line < 500; ++line)
        foreign += "Switch 40\n";
    names(foreign);
    EXPECT_EQ(std::pair(warnings.size(), warnings.back()),
              std::pair(11UL, std::string(": 500 lines are left out in all; it is not a node name map")));
    const auto refusal = [](const char* reason) {
        return testing::ThrowsMessage<Error>(testing::HasSubstr(reason));
    };
    EXPECT_THAT([&] { names(std::string("0\0x\0", 4)); }, refusal("file: it is not UTF-8 text"));
    EXPECT_THAT([&] { names(std::string((16 << 20) + 1, '#')); }, refusal("file: it is larger than 16 MiB"));
    connection.name_map += "-missing";
    EXPECT_THAT([&] { load_name_map(connection); }, refusal("file-missing: No such file or directory"));
}

TEST_F(SiteFile, TheKeyComesFromTheFlagOrElseTheFileAndIsNeverShown) {
    EXPECT_EQ(key("#m_key=0x00\nsa_key=7\n"), 0U);
    EXPECT_EQ(key("m_key=1\r\n m_key = 0xFEDCBA9876543210 # ours\r\n"), 0xfedcba9876543210U);
    EXPECT_EQ(key("m_key=010\nm_key=0xsecret\n"), 8U);
    EXPECT_THAT(warnings, ElementsAre(": line 2 is left out: its m_key is not a 64-bit number"));
    connection.m_key = 0;
    EXPECT_EQ(key("m_key=5\n"), 0U);
}

TEST_F(SiteFile, ThePortAndTheTimeoutComeFromTheFileUnlessAFlagGivesThem) {
    const auto chosen = [&] {
        const fabric::Connection made = with_config(connection);
        return std::tuple(made.device, made.port, made.timeout.value_or(0s));
    };
    write_file(path, "CA = mlx5_9 # storage\r\nport=0x2\r\ntimeout=50\r\n");
    EXPECT_EQ(chosen(), std::tuple("mlx5_9", 2U, 150ms));
    connection.port = 1;
    connection.timeout = 1s;
    EXPECT_EQ(chosen(), std::tuple("mlx5_9", 1U, 1s));
    connection.port = 0;
    connection.device = "mlx5_0";
    EXPECT_EQ(chosen(), std::tuple("mlx5_0", 0U, 1s));
    connection.device.clear();
    for (const char* bad : {"CA=\n", "Port=two\n", "Port=255\n"}) {
        write_file(path, bad);
        EXPECT_THROW(chosen(), Error) << bad;
    }
}

TEST(Naming, AWholeNameGoesBeforeAShortOne) {
    fabric::Topology topology;
    for (const char* description : {"n1 mlx5_0", "n1 mlx5_1", "n2 HCA-1 ", "MF0;leaf3:MQM8700/U1", "n2"})
        topology.nodes.push_back({{topology.nodes.size()}, description, {}});
    const fabric::Naming naming({{1, "rail1"}});
    for (const auto& [typed, guid] : std::map<std::string, unsigned>{
             {"N1 MLX5_0", 0}, {"rail1", 1}, {"n1 mlx5_1", 1}, {"n2 HCA-1", 2}, {"leaf3", 3}, {"n2", 4}})
        EXPECT_THAT(naming.find(topology, typed), ElementsAre(&topology.nodes[guid])) << typed;
    EXPECT_THAT(naming.find(topology, "n"), IsEmpty());
    EXPECT_THAT(naming.find(topology, "n1"), ElementsAre(topology.nodes.data(), &topology.nodes[1]));
    topology.nodes[1].description = "n1 mlx5_0";
    EXPECT_THROW(naming.find(topology, "n1"), Error);
}

TEST(Partitions, TheDefaultOneIsFoundWhereverItIs) {
    using Keys = std::vector<std::uint16_t>;
    const auto index = [](const Keys& keys, const mad::Address& to) {
        return mad::Partitions{keys, 5}.index_for(to);
    };
    EXPECT_EQ(index({0x8002, 0x7fff, 0xffff}, {9}), 2U);
    EXPECT_EQ(index({0x8002}, {9}), 0U);
    const Keys tenant{0x8002, 0x7fff, 0x0003};
    EXPECT_EQ(index(tenant, {9}), 1U);
    EXPECT_EQ(index(tenant, {.lid = 9, .second_try = true}), 0U);
    EXPECT_EQ(index(tenant, {5}), 0U);
    EXPECT_EQ(index(tenant, {.lid = 9, .p_key = 0x8003}), 2U);
    EXPECT_EQ(index(tenant, {.lid = 9, .p_key = 0x8004}), std::nullopt);
}

} // namespace
} // namespace ibpma::test
