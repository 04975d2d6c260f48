// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Fails each allocation in turn. This needs the debug kernel's fault injection.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include "support/process.hpp"
#include "vm/hw_counters.hpp"

namespace ibpma::test {
namespace {

using testing::AnyOf;

// Runs the action with this thread's nth allocation failing. False if it made fewer.
bool with_failing_allocation(int nth, const std::function<void()>& action) {
    write_file("/sys/kernel/debug/failslab/ignore-gfp-wait", "N");
    write_file("/sys/kernel/debug/failslab/verbose", "0");
    // Only beneath a module's code: the loader warns of a failure, and 9p never recovers from one.
    write_file("/sys/kernel/debug/failslab/require-start", "0xffffffffa0000000");
    write_file("/sys/kernel/debug/failslab/require-end", "0xffffffffff000000");
    const int fd = open("/proc/thread-self/fail-nth", O_RDWR | O_CLOEXEC);
    const std::string number = std::to_string(nth);
    EXPECT_EQ(pwrite(fd, number.data(), number.size(), 0), number.size());
    try {
        action();
    } catch (const std::system_error&) {
        // The kernel may refuse the whole operation; the callers check what is left.
    }
    char left = 0;
    EXPECT_EQ(pread(fd, &left, 1, 0), 1);
    EXPECT_EQ(pwrite(fd, "0", 1, 0), 1);
    close(fd);
    return left == '0';
}

// The port has all of its driver's files and either all or none of ours, with the right values.
bool check_port(const SimPort& port, const Counts& stock, const Counts& whole) {
    const Counts files = files_as_they_are(port);
    EXPECT_THAT(files, AnyOf(stock, whole));
    return files == whole;
}

class Allocation : public testing::TestWithParam<std::uint64_t> {
protected:
    Allocation() : device_("sim0", "mlx5_core", {{"driver_counters", GetParam()}, {"verbs", 0}}) {
        port_.advance({{"port_rcv_data", kWords}});
        stock_ = files_as_they_are(port_);
        const Module module;
        whole_ = files_as_they_are(port_);
    }

    const SimDevice device_;
    const SimPort port_ = device_.port();
    Counts stock_;
    Counts whole_;
};

TEST_P(Allocation, FailsWhileADeviceRegisters) {
    device_.unplug();
    const Module module;
    int left_as_stock = 0;
    for (int nth = 1; with_failing_allocation(nth, [&] { device_.plug(); }); ++nth) {
        SCOPED_TRACE(nth);
        if (exists(device_.sysfs()))
            left_as_stock += check_port(port_, stock_, whole_) ? 0 : 1;
        device_.unplug();
    }
    EXPECT_GT(left_as_stock, 0);
    EXPECT_TRUE(check_port(port_, stock_, whole_));
    device_.unplug();
}

TEST_P(Allocation, FailsWhileTheModuleLoads) {
    int left_as_stock = 0;
    for (int nth = 1; with_failing_allocation(nth, [] { Module::try_load(); }); ++nth) {
        SCOPED_TRACE(nth);
        if (Module::loaded()) {
            left_as_stock += check_port(port_, stock_, whole_) ? 0 : 1;
            ASSERT_EQ(Module::try_unload(), 0);
        }
        EXPECT_EQ(files_in(port_.sysfs() / "hw_counters") - Names{"lifespan"}, names_of(stock_));
    }
    EXPECT_GT(left_as_stock, 0);
    EXPECT_EQ(Module::try_unload(), 0);
}

INSTANTIATE_TEST_SUITE_P(DriverCounters, Allocation, testing::Values(0, 2));

} // namespace
} // namespace ibpma::test
