// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A multi-plane adapter, and a subnet with keys, through the kernel's ib_umad.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/files.hpp"
#include "support/process.hpp"
#include "vm/hw_counters.hpp"

namespace ibpma::test {
namespace {

/// The first port's node, number and symbol errors, or else the exit status.
std::string first_remote_port(const std::string& arguments) {
    const Outcome outcome = run(IBPMA_PROGRAM " " + arguments + " --json --timeout 900ms");
    // The simulator has no cables, so a sweep always has a hole and its status says nothing.
    if (outcome.out.find("symbol_error") == std::string::npos)
        return "status " + std::to_string(outcome.status);
    const nlohmann::json port = nlohmann::json::parse(outcome.out)["ports"].at(0);
    return port.value("node", "?") + "/" + port["port"].dump() + " " +
           port["counters"]["symbol_error"]["value"].dump();
}

TEST(Planes, SubnetManagementLeavesByAPlaneAndCountersComeFromItsParent) {
    if (!kernel_is_at_least(6, 11)) {
        EXPECT_THROW(SimDevice("planes", "mlx5_plane"), std::system_error);
        return;
    }
    const SimDevice other("sim9", "mlx5", {{"adapter", 201}});
    const SimDevice parent("sim0", "mlx5_planar", {{"adapter", 200}});
    parent.port().advance({{"symbol_error", 9}});
    const std::string query = "query " + std::to_string(parent.port().lid());
    EXPECT_THAT(run(IBPMA_PROGRAM " fabric").err,
                testing::HasSubstr("the SMI device of a multi-plane adapter"));
    EXPECT_EQ(first_remote_port(query + " 1"), "?/1 9");

    // This name comes first, so the plane is the device that is found by default.
    const SimDevice planes("planes", "mlx5_plane", {{"adapter", 200}, {"ports", 4}});
    const std::uint64_t gets = planes.port().gets();
    for (const std::string& command :
         {query, query + " -C sim0", std::string("query planes"), std::string("fabric")})
        EXPECT_EQ(first_remote_port(command), "planes/1 9") << command;
    EXPECT_EQ(planes.port().gets(), gets);
    EXPECT_THAT(run(IBPMA_PROGRAM " fabric -C planes/3").out,
                testing::AllOf(testing::HasSubstr("planes/3"), testing::HasSubstr("Asked from sim0/1.")));
    EXPECT_THAT(run(IBPMA_PROGRAM " " + query + " all --sum").err,
                testing::HasSubstr("the planes of one port"));
    EXPECT_THAT(run(IBPMA_PROGRAM " check --fabric -i 100ms").out,
                testing::HasSubstr("planes/1  the link is up, but its far end does not answer"));
    EXPECT_THAT(run(IBPMA_PROGRAM " check --expect 2x100G -i 100ms").out,
                testing::StartsWith("OK: 2 ports active, no errors in "));
}

TEST(Keys, TheMKeyComesFromAFlagOrAFile) {
    if (!kernel_is_at_least(6, 11)) {
        EXPECT_THROW(SimDevice("smi0", "mlx5_plane"), std::system_error);
        return;
    }
    const SimDevice parent("sim0", "mlx5_planar", {{"adapter", 200}});
    const SimDevice planes("smi0", "mlx5_plane", {{"adapter", 200}, {"ports", 2}, {"m_key", 0x5ec4e7}});
    const TempDir folder;
    write_file(folder.path() / "conf", "m_key=0x5ec4e7\n");
    EXPECT_EQ(first_remote_port("fabric"), "status 1");
    EXPECT_EQ(first_remote_port("fabric -y 0x5ec4e7"), "smi0/1 0");
    EXPECT_EQ(first_remote_port("fabric -z " + (folder.path() / "conf").string()), "smi0/1 0");
}

TEST(Keys, ThePartitionIsFoundOrGivenAndSoIsTheServiceLevel) {
    const SimDevice device("sim0", "extended", {{"pkey_slot", 2}, {"sl", 3}});
    device.port().advance({{"symbol_error", 9}});
    const std::string query = "query " + std::to_string(device.port().lid()) + " 1";
    EXPECT_EQ(first_remote_port(query + " --sl 3"), "?/1 9");
    EXPECT_EQ(first_remote_port(query + " --sl 3 -Y 2"), "?/1 9");
    EXPECT_EQ(first_remote_port(query + " --sl 3 -Y 0"), "status 1");
    EXPECT_EQ(first_remote_port(query + " --sl 3 -Y 3"), "status 2");
    EXPECT_EQ(first_remote_port(query), "status 1");
}

} // namespace
} // namespace ibpma::test
