// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Every command that doctor prints is run as printed, and must cure what it claims to. Also --verify.
#include <gmock/gmock.h>

#include <list>
#include <nlohmann/json.hpp>

#include "support/process.hpp"
#include "vm/hw_counters.hpp"

namespace ibpma::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Not;
using testing::StartsWith;

class Doctor : public testing::Test {
protected:
    static constexpr const char* kRebuild = "/usr/sbin/ibpma-rebuild";
    static constexpr std::uint64_t kTicks = 5'000'000'000;
    static constexpr std::uint64_t kUnderMax = 3'000'000'000;

    // What the guest writes stays in its memory.
    Doctor() { std::filesystem::remove(kRebuild); }

    ~Doctor() override {
        EXPECT_TRUE(eventually([] { return Module::try_unload() != EWOULDBLOCK; }));
        std::filesystem::remove(kRebuild);
        for (const std::string& name : files_in("/etc/modprobe.d"))
            std::filesystem::remove("/etc/modprobe.d/" + name);
    }

    /// `wrapper` goes before the program, as a container's command does.
    static nlohmann::json diagnoses(const std::string& wrapper = "") {
        return nlohmann::json::parse(
            run(wrapper + IBPMA_PROGRAM " doctor --json --timeout 60s").out)["ports"];
    }

    static nlohmann::json diagnosis(const std::string& wrapper = "") { return diagnoses(wrapper).at(0); }

    static std::vector<std::string> commands(const std::string& wrapper = "") {
        const nlohmann::json port = diagnosis(wrapper);
        std::vector<std::string> found;
        for (const auto& fix : port.value("fixes", nlohmann::json::array()))
            found.push_back(fix["message"]);
        return found;
    }

    static std::string paste(const std::string& command) {
        return output_of("set -e; sudo() { \"$@\"; }; ibpma() { " IBPMA_PROGRAM " \"$@\"; }\n" + command);
    }

    /// Does to the module and a device what a reboot does, but keeps the hardware's counters.
    static void reboot(const SimDevice& device) {
        device.unplug();
        EXPECT_TRUE(eventually([] { return Module::try_unload() != EWOULDBLOCK; }));
        output_of("modprobe ibpma");
        device.plug();
    }

    static void expect_to_pass_32_bits(const SimPort& port, const std::string& name) {
        const std::uint64_t start = by_netlink(port).at(name);
        for (std::uint64_t step = 1; step <= 2; ++step) {
            port.advance({{name, kUnderMax}});
            EXPECT_EQ(by_netlink(port).at(name), start + step * kUnderMax);
        }
    }
};

TEST_F(Doctor, TakesAStockMlx5ToNothingToFix) {
    const SimDevice device("mlx5_0", "mlx5_ib");
    device.port().advance({{"port_xmit_wait", kTicks}});
    EXPECT_THAT(diagnosis()["wait_and_errors"], HasSubstr("since only the module reads"));
    ASSERT_EQ(commands().at(0), "sudo modprobe ibpma");
    paste("sudo modprobe ibpma");
    EXPECT_EQ(fresh_file(device.port(), "port_xmit_wait"), kTicks);

    const auto rebind = commands();
    ASSERT_THAT(rebind, ElementsAre(HasSubstr("/sys/bus/pci/drivers/mlx5_core/unbind")));
    paste(rebind[0]);
    EXPECT_EQ(by_netlink(device.port()).at("port_xmit_wait"), kTicks);
    EXPECT_THAT(
        output_of(IBPMA_PROGRAM " doctor"),
        AllOf(HasSubstr("wait       and errors come from the adapter's 64-bit group, which has been seen"),
              HasSubstr("nothing to fix")));
}

TEST_F(Doctor, LoadingTheModuleFreesStuckTrafficAndARebootBringsNetlink) {
    const SimDevice device("sim0", "basic");
    device.port().advance({{"port_rcv_data", kWords}});
    const auto stuck = commands();
    ASSERT_THAT(stuck,
                ElementsAre(AllOf(HasSubstr("clear=traffic"), testing::EndsWith(" && sudo modprobe ibpma")),
                            StartsWith("sudo ibpma reset")));
    paste(stuck[0]);
    ASSERT_TRUE(eventually([&] { return device.port().sets() == 1; }));

    ASSERT_THAT(commands(), ElementsAre(StartsWith("sudo reboot")));
    reboot(device);
    expect_to_pass_32_bits(device.port(), "port_rcv_data");
}

TEST_F(Doctor, AdvisesClearingA32BitPmaBeforeItSticksAndNoOtherPma) {
    output_of("modprobe ibpma");
    const SimDevice device("sim0", "basic", {{"verbs", 0}});
    {
        const SimDevice wide("sim1", "mlx4", {{"verbs", 0}}), wrapping("sim2", "ocrdma", {{"verbs", 0}});
        for (const nlohmann::json& port : diagnoses())
            EXPECT_EQ(port.value("fixes", nlohmann::json::array()).size(), port["device"] == "sim0" ? 1 : 0)
                << port;
    }
    const std::string command = commands().at(0);
    ASSERT_THAT(command, HasSubstr("clear=traffic"));
    paste(command);
    reboot(device);
    expect_to_pass_32_bits(device.port(), "port_rcv_data");
    EXPECT_THAT(commands(), IsEmpty());
}

TEST_F(Doctor, ResetFreesOnlyTheStuckCountersAndClearAllKeepsThemFree) {
    // Another file's word on the parameter must not win.
    write_file("/etc/modprobe.d/site.conf", "options ibpma clear=never\n");
    output_of("modprobe ibpma; rmmod ib_umad");
    const SimDevice device("sim0", "mlx5_core", {{"firmware", kAbsent}});
    const SimPort port = device.port();
    port.advance({{"port_xmit_wait", kTicks}, {"link_downed", 255}, {"symbol_error", 9}});

    const auto fixes = commands();
    ASSERT_THAT(fixes,
                ElementsAre(StartsWith("sudo modprobe ib_umad && sudo ibpma reset"), HasSubstr("clear=all")));
    paste(fixes[0]);
    EXPECT_THAT(by_netlink(port), IsSupersetOf(Counts{{"pma_saturated", 0}, {"port_xmit_wait", UINT32_MAX}}));
    EXPECT_EQ(read_file(port.sysfs() / "counters/symbol_error"), "9\n");

    paste(fixes[1]);
    reboot(device);
    expect_to_pass_32_bits(port, "port_xmit_wait");
}

TEST_F(Doctor, UndoesAParameterThatLetsCountersStick) {
    for (const auto& [parameter, profile, counter, cure] :
         {std::tuple("clear=never", "basic", "port_rcv_data", "clear=traffic"),
          {"wide_errors=0", "mlx5_core", "port_xmit_wait", "wide_errors=1"}}) {
        write_file("/etc/modprobe.d/site.conf", std::string("options ibpma ") + parameter + "\n");
        const SimDevice device("sim0", profile, {{"verbs", 0}});
        reboot(device);
        device.port().advance({{counter, kTicks}});
        const std::string command = commands().at(1);
        ASSERT_THAT(command, HasSubstr(cure));
        paste(command);
        reboot(device);
        expect_to_pass_32_bits(device.port(), counter);
    }
}

TEST_F(Doctor, PrintsNoCommandThatCannotWork) {
    const Module module;
    const SimDevice virtual_function("sim0", "mlx5_core",
                                     {{"part_id", 0x1018}, {"firmware", kRefusing}, {"verbs", 0}});
    const SimDevice sub_function("sim1", "mlx5", {{"parent", kSubFunction}, {"verbs", 0}});
    const SimDevice ethernet("sim2", "mlx5_roce", {{"verbs", 0}}), omni_path("sim3", "hfi1", {{"verbs", 0}});
    for (const SimDevice* device : {&virtual_function, &sub_function, &ethernet, &omni_path})
        device->port().advance({{"link_downed", 300}});
    const nlohmann::json ports = diagnoses();
    ASSERT_EQ(ports.size(), 4U);
    for (const nlohmann::json& port : ports) {
        EXPECT_EQ(port["counters"]["link_downed"]["saturated"], true) << port["device"];
        EXPECT_THAT(port.value("fixes", nlohmann::json::array()), IsEmpty()) << port["device"];
    }
}

TEST_F(Doctor, SaysWhyWaitAndErrorsAreNarrow) {
    const Module module;
    std::list<SimDevice> devices;
    for (const Firmware firmware : {kAbsent, kRefusing, kNarrow, kZeros})
        devices
            .emplace_back("sim" + std::to_string(firmware), "mlx5_core",
                          Counts{{"firmware", firmware}, {"verbs", 0}})
            .port()
            .advance({{"port_xmit_wait", kTicks}});
    std::vector<std::string> origins;
    for (const nlohmann::json& port : diagnoses())
        origins.push_back(port["wait_and_errors"]);
    EXPECT_THAT(origins, testing::Each(StartsWith("narrow counters")));
    EXPECT_THAT(origins, ElementsAre(HasSubstr("has no 64-bit group"), HasSubstr("refuses"),
                                     HasSubstr("stops where they do"), HasSubstr("contradicted")));
}

TEST_F(Doctor, BringsBackCountersThatFailedTheirFirstProbe) {
    const Module module;
    const SimDevice device("sim0", "extended", {{"plugged", 0}, {"verbs", 0}});
    const SimPort port = device.port();
    port.advance({{"symbol_error", 9}});
    port.fault("basic=failure");
    device.plug();
    const std::string command = commands().at(0);
    ASSERT_THAT(command, HasSubstr("reprobe"));

    // Each failure doubles the wait, so after these the module would not ask again for an hour.
    for (int failure = 0; failure < 12; ++failure) {
        const std::uint64_t errors = by_netlink(port).at("pma_query_errors");
        Module::reprobe();
        ASSERT_TRUE(eventually([&] { return by_netlink(port).at("pma_query_errors") > errors; }));
    }
    port.fault("basic=none");
    paste(command);
    ASSERT_TRUE(eventually([&] { return by_netlink(port).at("pma_unprobed") == 0; }));
    EXPECT_EQ(diagnosis()["counters"]["symbol_error"]["value"], 9);
}

TEST_F(Doctor, BringsBackAGroupThatWasRefusedForAWhile) {
    const Module module;
    const SimDevice device("mlx5_0", "mlx5_ib", {{"firmware", kRefusing}});
    device.port().advance({{"port_xmit_wait", kTicks}});
    ASSERT_TRUE(eventually([&] { return by_netlink(device.port()).at("pma_query_errors") == 2; }));
    const std::string command = commands().at(1);
    ASSERT_THAT(command, HasSubstr("reprobe"));

    device.set("firmware", kWide);
    paste(command);
    ASSERT_TRUE(eventually([&] { return by_netlink(device.port()).at("pma_saturated") == 0; }));
    expect_to_pass_32_bits(device.port(), "port_xmit_wait");
}

TEST_F(Doctor, FindsTheLogOfASilentDeviceAndLeavesItAlone) {
    const SimDevice device("sim0", "extended", {{"verbs", 0}});
    device.port().fault("basic=failure extended=failure");
    write_file("/dev/kmsg", "<6>" + diagnosis()["bus_address"].get<std::string>() + ": access denied\n");
    const auto fixes = commands();
    ASSERT_THAT(fixes, ElementsAre(HasSubstr("dmesg"), HasSubstr("--exclude")));
    EXPECT_THAT(paste(fixes[0]), HasSubstr("access denied"));

    const SimDevice other("sim00", "extended", {{"verbs", 0}});
    const std::uint64_t gets = device.port().gets();
    EXPECT_THAT(paste(fixes[1]), AllOf(HasSubstr("sim00/1"), Not(HasSubstr("sim0/1"))));
    EXPECT_EQ(device.port().gets(), gets);
}

TEST_F(Doctor, GivesAContainerItsCounters) {
    const std::string contained = "unshare --net --mount sh -c 'mount -t sysfs none /sys && exec \"$@\"' - ";
    const SimDevice device("sim0", "mlx5_core", {{"verbs", 0}});
    device.port().advance({{"port_rcv_data", kWords}});
    const auto fixes = commands(contained);
    ASSERT_EQ(fixes.size(), 2U);
    for (const std::string& command : fixes)
        paste(command);
    EXPECT_EQ(diagnosis(contained)["counters"]["port_rcv_data"]["value"], kWords);
}

// The real ibpma-rebuild is tested with DKMS. This one only makes the module known to modprobe again.
TEST_F(Doctor, HasAMissingModuleBuiltForTheRunningKernel) {
    const SimDevice device("sim0", "extended", {{"verbs", 0}});
    const std::string release = lines_of(read_file("/proc/sys/kernel/osrelease")).at(0);
    const std::string folder = "/lib/modules/" + release;
    output_of("mount -t tmpfs none " + folder + " && : >" + folder + "/modules.dep");
    EXPECT_THAT(diagnosis()["fixes"][0]["what"], HasSubstr("first install the ibpma-dkms package"));

    write_file(kRebuild, "#!/bin/sh\nexec umount /lib/modules/$1\n");
    std::filesystem::permissions(kRebuild, std::filesystem::perms::owner_all);
    const nlohmann::json fix = diagnosis()["fixes"][0];
    EXPECT_THAT(fix["what"], HasSubstr("has not been built for Linux " + release));
    paste(fix["message"]);
    EXPECT_TRUE(Module::loaded());

    // A module that is there may still be for another ib_core.
    ASSERT_EQ(Module::try_unload(), 0);
    EXPECT_THAT(commands(), ElementsAre("sudo ibpma-rebuild " + release + " && sudo modprobe ibpma"));
}

TEST_F(Doctor, VerifiesABusyAdapterByEveryPathWithoutASetOrAGuid) {
    const Module module;
    const SimDevice device("ibx02005e0000ab0100", "mlx5_core");
    const SimPort port = device.port();
    port.advance({{"port_rcv_data", kWords}, {"symbol_error", 70000}, {"link_downed", 3}});
    port.run({{"port_xmit_data", 1'000'000'000}, {"port_xmit_wait", 1000}});

    const std::string report = output_of(IBPMA_PROGRAM " doctor --verify --timeout 60s");
    EXPECT_THAT(report,
                AllOf(HasSubstr("Linux " + lines_of(read_file("/proc/sys/kernel/osrelease")).at(0)),
                      HasSubstr("firmware 1.0.0"), HasSubstr("wide_errors=Y"),
                      ContainsRegex("symbol_error +65535 +70000 +70000 +65535 +beyond"),
                      ContainsRegex("link_downed +3 +3 +3 +3 +equal"),
                      ContainsRegex("port_xmit_data( +[0-9]+){4} +equal"),
                      HasSubstr("\n21 counters compared, 0 disagreements\n"), Not(HasSubstr("02005e"))));
    EXPECT_EQ(port.sets(), 0U);
}

TEST_F(Doctor, VerifyFailsOnFirmwareWhoseWidthsDisagree) {
    const Module module;
    const SimDevice device("sim0", "mlx5_core", {{"firmware", kZeros}, {"verbs", 0}});
    device.port().advance({{"symbol_error", 9}});
    const Outcome outcome = run(IBPMA_PROGRAM " doctor --verify --timeout 60s");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.out,
                AllOf(HasSubstr("contradicted"), HasSubstr("Not read: mad"), HasSubstr("1 disagreement\n")));
}

} // namespace
} // namespace ibpma::test
