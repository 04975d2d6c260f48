// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A flap is seen on real kernels: across a load of the module, from a new pod, and on Ethernet.
#include <gmock/gmock.h>

#include "support/process.hpp"
#include "vm/hw_counters.hpp"

namespace ibpma::test {
namespace {

class Verdict : public testing::Test {
protected:
    Outcome check(const std::string& before = "") const {
        return run(before + IBPMA_PROGRAM " check -i 50ms --timeout 60s --state " +
                   (folder.path() / "state").string());
    }

    TempDir folder;
};

TEST_F(Verdict, AFlapCountsOnceAcrossALoadOfTheModuleAndOldErrorsNever) {
    const SimDevice device("mlx5_0", "mlx5_ib");
    // The module's totals hold what a manager has cleared.
    device.port().advance({{"link_downed", 7}, {"symbol_error", 5000}});
    device.port().set_narrow_reading({{"link_downed", 2}, {"symbol_error", 0}});
    EXPECT_THAT(check().out, testing::StartsWith("OK"));
    {
        const Module module;
        EXPECT_THAT(check().out, testing::StartsWith("OK"));
    }
    EXPECT_THAT(check().out, testing::StartsWith("OK"));
    device.port().advance({{"link_downed", 1}});
    const Module module;
    EXPECT_THAT(check().out, testing::HasSubstr("fail  errors  mlx5_0/1  link_downed +1 in"));
}

TEST_F(Verdict, ANewPodOnEachRunSeesAFlap) {
    const Module module;
    const SimDevice device("mlx5_0", "mlx5_ib");
    const std::string pod =
        R"(unshare -num sh -c 'echo pod$$ >/proc/sys/kernel/hostname; mount -t sysfs none /sys; exec "$@"' - )";
    EXPECT_THAT(check(pod).out, testing::StartsWith("OK"));
    device.port().advance({{"link_downed", 1}});
    EXPECT_THAT(check(pod).out, testing::StartsWith("FAIL: mlx5_0/1 has errors: link_downed\n"));
}

TEST_F(Verdict, OnEthernetAPulledCableFailsAndAChangeOfMtuDoesNot) {
    output_of(
        "modprobe -a ibpma_sim rdma_rxe && ip link add net1 up type ibpma_sim && rdma link add rxe1 type rxe "
        "netdev net1");
    const bool has_physical_count = kernel_is_at_least(6, 2);
    const Outcome well = check();
    output_of("ip link set net1 mtu 1400");
    const Outcome changed = check();
    output_of("for n in 1 2; do for up in 0 1; do echo $up >/sys/class/net/net1/carrier; done; done");
    const Outcome pulled = check();
    output_of("rdma link delete rxe1; ip link delete net1");
    EXPECT_THAT(well.out, testing::StartsWith("OK"));
    EXPECT_THAT(changed.out, testing::StartsWith(has_physical_count ? "OK" : "WARN"));
    // rxe counts a down of its own if the kernel's link watch happens to run meanwhile.
    EXPECT_EQ(pulled.status, 1);
    EXPECT_THAT(pulled.out, testing::ContainsRegex(std::string(has_physical_count ? "phy_link_downs .2"
                                                                                  : "eth_carrier_downs .3") +
                                                   " in [^;]*; the limit is"));
}

} // namespace
} // namespace ibpma::test
