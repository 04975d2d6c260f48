// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A file that is missing, unreadable, odd or blocking costs only its own counter or device.
#include <sys/resource.h>

#include "host.hpp"
#include "output/metrics.hpp"
#include "output/tables.hpp"
#include "support/process.hpp"

namespace ibpma::test {
namespace {

namespace fs = std::filesystem;

using Faults = Host;

size_t open_descriptors() {
    return static_cast<size_t>(std::distance(fs::directory_iterator("/proc/self/fd"), {}));
}

TEST_F(Faults, NoClassFolderIsNoPortsAndNoError) {
    const Record record = snapshot();
    EXPECT_THAT(record.ports, IsEmpty());
    EXPECT_THAT(errors_of(record), IsEmpty());
}

TEST_F(Faults, EveryFileAndFolderIsOptional) {
    fs::create_directories(tree.path("bare/ports/1"));
    fs::create_directories(tree.path("portless"));
    const Record record = snapshot();
    ASSERT_EQ(record.ports.size(), 1U);
    EXPECT_THAT(errors_of(record.ports[0]), IsEmpty());
    EXPECT_FALSE(record.ports[0].unreadable());
    EXPECT_EQ(record.ports[0].link.state, std::nullopt);
    EXPECT_THAT(errors_of(record), ElementsAre(Problem{"portless/ports", "No such file or directory"}));
}

TEST_F(Faults, EachBadFileIsNamedAndTheRestKept) {
    tree.add_stock_port("mlx5_0");
    const std::string port_folder = "mlx5_0/ports/1/";
    const auto replace_with_link = [&](const std::string& file, const char* target) {
        fs::remove(tree.path(port_folder + file));
        fs::create_symlink(target, tree.path(port_folder + file));
    };
    replace_with_link("counters/VL15_dropped", "/proc/self/mem"); // opens, and then fails to read
    replace_with_link("counters/link_downed", "nowhere");
    tree.write(port_folder + "counters/symbol_error", "-1");
    tree.write(port_folder + "counters/port_rcv_errors", "18446744073709551616");
    tree.write(port_folder + "counters/port_xmit_wait", std::string(300, '0'));
    tree.write(port_folder + "rate", "fast");
    fs::create_directory(tree.path("mlx5_0/board_id"));

    const PortRecord read = port();
    EXPECT_THAT(errors_of(read),
                ElementsAre(Problem{"board_id", "Is a directory"},
                            Problem{"counters/symbol_error", "unexpected text '-1'"},
                            Problem{"counters/link_downed", "No such file or directory"},
                            Problem{"counters/port_rcv_errors", "unexpected text '18446744073709551616'"},
                            Problem{"counters/VL15_dropped", "Input/output error"},
                            Problem{"counters/port_xmit_wait", "longer than 255 bytes"},
                            Problem{"rate", "unexpected text 'fast'"}));
    EXPECT_EQ(counters_of(read).size(), 16U);
    EXPECT_EQ(read.link.rate, std::nullopt);
    EXPECT_FALSE(read.unreadable());
}

TEST_F(Faults, AFailingFileIsRetriedAtOnceThenAtDoublingPausesUpToAMinute) {
    std::vector<int> read_at;
    for (int second = 0; second < 190; ++second) {
        const std::string text = "junk at " + std::to_string(second);
        tree.write("mlx5_0/ports/1/counters/symbol_error", text);
        const PortRecord read = port();
        ASSERT_TRUE(read.unreadable());
        if (errors_of(read).at(0).message == "unexpected text '" + text + "'")
            read_at.push_back(second);
    }
    EXPECT_THAT(read_at, ElementsAre(0, 1, 2, 4, 8, 16, 32, 64, 124, 184));
    tree.write(kCounters, {{"symbol_error", 3}});
    EXPECT_EQ(counter(port(60s), "symbol_error").value, 3U);
}

TEST_F(Faults, AFileThatIsReplacedIsReadAnewAndOneThatGoesIsNamed) {
    tree.write(kCounters, {{"symbol_error", 1}, {"link_downed", 1}});
    port();
    tree.write("new", "2");
    fs::rename(tree.path("new"), tree.path("mlx5_0/ports/1/counters/symbol_error"));
    fs::remove(tree.path("mlx5_0/ports/1/counters/link_downed"));
    const PortRecord read = port();
    EXPECT_THAT(counters_of(read), ElementsAre(Counter{"symbol_error", 2, Source::counters}));
    EXPECT_THAT(errors_of(read), ElementsAre(Problem{"counters/link_downed", "No such file or directory"}));
}

TEST_F(Faults, AnExcludedDeviceIsNeverOpened) {
    tree.add_stock_port("mlx5_0");
    tree.add_stock_port("mlx5_12");
    tree.block("mlx5_12/node_guid");
    options.exclude = R"(^MLX5_\d\d$)";
    const Record record = snapshot();
    ASSERT_EQ(record.ports.size(), 1U);
    EXPECT_EQ(record.ports[0].node->name, "mlx5_0");
    EXPECT_EQ(tree.release("mlx5_12/node_guid", ""), 0U);
}

TEST_F(Faults, ABlockedReadCostsItsDeviceAndIsNotRepeatedEvenAfterARename) {
    for (const char* device : {"a", "b", "c", "d"})
        tree.add_stock_port(device);
    for (const char* device : {"a", "b", "c"})
        tree.block(std::string(device) + "/ports/1/counters/port_rcv_data");
    options.timeout = 1s;
    const Problem timed_out{"counters/port_rcv_data", "timed out; the read has not returned"};
    for (int sample = 0; sample < 3; ++sample) {
        const Record record = snapshot();
        for (size_t hung = 0; hung < 3; ++hung) {
            EXPECT_THAT(errors_of(record.ports.at(hung)), ElementsAre(timed_out));
            EXPECT_TRUE(record.ports[hung].unreadable());
        }
        EXPECT_EQ(counters_of(record.ports.at(3)).size(), 21U);
        if (sample == 1)
            fs::rename(tree.path("c"), tree.path("c2"));
    }
    EXPECT_TRUE(collector->has_abandoned_read());
    EXPECT_EQ(tree.release("a/ports/1/counters/port_rcv_data", "5"), 3U);
    tree.release("b/ports/1/counters/port_rcv_data", "5");
    tree.release("c2/ports/1/counters/port_rcv_data", "5");
    ASSERT_TRUE(eventually([&] { return !collector->has_abandoned_read(); }));
    for (const PortRecord& read : snapshot().ports)
        EXPECT_EQ(counter(read, "port_rcv_data").value, read.node->name == "d" ? 0U : 5U);
}

TEST_F(Faults, AReaderCanGoWhileAReadIsBlocked) {
    tree.add_stock_port("mlx5_0");
    tree.block("mlx5_0/ports/1/state");
    const size_t before = open_descriptors();
    options.timeout = 500ms;
    EXPECT_TRUE(port().unreadable());
    collector.reset();
    EXPECT_EQ(tree.release("mlx5_0/ports/1/state", ""), 1U);
    EXPECT_TRUE(eventually([&] { return open_descriptors() == before; }));
}

TEST_F(Faults, DevicesComeAndGoAndLeaveNoDescriptor) {
    tree.add_stock_port("mlx5_0");
    snapshot();
    const size_t before = open_descriptors();
    tree.add_stock_port("mlx5_1");
    tree.add_stock_port("mlx5_0", 2);
    EXPECT_EQ(snapshot().ports.size(), 3U);
    fs::remove_all(tree.path("mlx5_1"));
    fs::remove_all(tree.path("mlx5_0/ports/2"));
    EXPECT_EQ(snapshot().ports.size(), 2U);
    EXPECT_EQ(open_descriptors(), before);
}

TEST_F(Faults, ADeviceThatGoesIsReportedUntilItReturnsOrADayHasPassed) {
    for (const char* device : {"a", "b", "c", "vf"})
        tree.add_stock_port(device);
    fs::create_directory(tree.path("vf/device"));
    fs::create_symlink("../0000:1a:00.0", tree.path("vf/device/physfn"));
    const Record before = snapshot();
    for (const char* device : {"a", "b", "vf"})
        fs::remove_all(tree.path(device));
    const Record after = snapshot();
    EXPECT_THAT(errors_of(after.ports.at(0)), ElementsAre(Problem{"device", "it has gone from this host"}));
    EXPECT_EQ(cli::rate_note(intervals(before, after).at(0)), "the device has gone");
    const std::string page = cli::host_metrics(after, {});
    EXPECT_THAT(page, HasSubstr("ibpma_device_up{device=\"a\"} 0\n"));
    EXPECT_THAT(page, HasSubstr("\nibpma_devices 1\n"));

    const auto listed = [&](Clock::duration later) {
        std::string text;
        for (const PortRecord& read : snapshot(later).ports)
            text += read.node->name + (read.gone() ? "- " : "+ ");
        return text;
    };
    EXPECT_EQ(listed(1s), "a- b- c+ vf- ");
    tree.add_stock_port("b");
    EXPECT_EQ(listed(1min), "a- b+ c+ ");
    EXPECT_EQ(listed(24h), "b+ c+ ");
}

TEST_F(Faults, AReaderNamesADeviceThatHasGoneAmongItsErrors) {
    tree.add_port("mlx5_0");
    Reader reader({.sysfs_root = tree.root()});
    fs::remove_all(tree.path("mlx5_0"));
    const Snapshot after = reader.snapshot();
    EXPECT_THAT(after.ports(), IsEmpty());
    EXPECT_THAT(after.errors(), ElementsAre(Problem{"mlx5_0", "it has gone from this host"}));
}

TEST_F(Faults, ADeviceThatIsRenamedOrComesBackUnderAnotherNameHasNotGone) {
    for (const char* device : {"a", "b", "c"})
        tree.add_port(device);
    plug("c", "0000:1a:00.0", "mlx5_core");
    options.exclude = "hidden";
    snapshot();
    fs::rename(tree.path("a"), tree.path("a2"));
    fs::rename(tree.path("b"), tree.path("hidden"));
    tree.add_port("c2");
    plug("c2", "0000:1a:00.0", "mlx5_core");
    fs::remove_all(tree.path("c"));
    const Record record = snapshot();
    EXPECT_EQ(record.ports.size(), 2U);
    EXPECT_THAT(record.ports, testing::Each(testing::Property(&PortRecord::gone, false)));
}

TEST_F(Faults, ADownPortHasItsPhysicalStateAndNoPlaceholderRate) {
    tree.add_stock_port("mlx5_0");
    tree.write("mlx5_0/ports/1/rate", "100 Gb/sec (2X HDR)");
    const PortRecord up = port();
    EXPECT_EQ(std::pair(up.link.mode.width, up.link.mode.speed),
              std::pair(std::optional(2U), std::optional(Speed::hdr)));
    tree.write("mlx5_0/ports/1/rate", "0 GB/sec");
    EXPECT_THAT(errors_of(port()), IsEmpty());

    tree.write("mlx5_0/ports/1/rate", "10 Gb/sec (4X SDR)");
    tree.write("mlx5_0/ports/1/state", "1: DOWN");
    tree.write("mlx5_0/ports/1/phys_state", "2: Polling");
    const PortRecord down = port();
    EXPECT_EQ(std::tuple(down.link.rate, down.link.data_rate, down.link.mode.width),
              std::tuple(none, none, none));
    tree.write(kCounters, {{"link_downed", 1}});
    const PortRecord still_down = port();
    const Interval interval(&down, still_down);
    EXPECT_EQ(interval.per_second(Traffic::rx_bytes), none);
    EXPECT_EQ(interval.increase("port_rcv_data"), 0U);
    EXPECT_EQ(cli::exact_cell(interval.increase(Group::error)), "1");
    EXPECT_EQ(cli::rate_note(interval), "DOWN (Polling)");
}

TEST_F(Faults, AChosenDeviceThatGoesIsNamed) {
    tree.add_port("mlx5_0");
    options.ports = {"mlx5_0"};
    snapshot();
    fs::remove_all(tree.path("mlx5_0"));
    EXPECT_THAT(errors_of(snapshot()), ElementsAre(Problem{"mlx5_0", "no such device; this host has none"}));
}

TEST_F(Faults, ManyDevicesAreReadWithinHalfOfASmallDescriptorLimit) {
    for (int device = 0; device < 256; ++device)
        tree.add_stock_port("mlx5_" + std::to_string(device));
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    const rlimit small{1024, limit.rlim_max};
    setrlimit(RLIMIT_NOFILE, &small);
    const size_t before = open_descriptors();
    options.timeout = 60s;
    snapshot();
    size_t counters = 0;
    for (const PortRecord& read : snapshot().ports)
        counters += counters_of(read).size();
    EXPECT_EQ(counters, 256U * 21);
    EXPECT_LE(open_descriptors() - before, 512U);
    setrlimit(RLIMIT_NOFILE, &limit);
}

TEST_F(Faults, BadOptionsAreRefusedWithTheirCause) {
    tree.add_port("mlx5_0");
    const std::vector<std::pair<Options, std::string>> cases{
        {{.sysfs_root = tree.root() + "/typo"}, "No such file or directory"},
        {{.sysfs_root = tree.root() + "/class/infiniband"}, "give the folder that holds class/"},
        {{.route = Route::netlink, .sysfs_root = tree.root()}, "only by the sysfs source"},
        {{.exclude = "mlx5_(", .sysfs_root = tree.root()}, "'mlx5_(' is not a regular expression"},
        {{.exclude = std::string(1025, 'x'), .sysfs_root = tree.root()}, "longer than 1024"},
        {{.counters = {" "}, .sysfs_root = tree.root()}, "name is empty"},
        {{.sysfs_root = tree.root(), .timeout = 0ms}, "timeout must be"},
    };
    for (const auto& bad : cases)
        EXPECT_THAT([&] { Reader{bad.first}; }, testing::ThrowsMessage<Error>(HasSubstr(bad.second)));
}

} // namespace
} // namespace ibpma::test
