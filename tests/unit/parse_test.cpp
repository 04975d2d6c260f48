// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Text from sysfs, bytes from netlink and words from the command line.
#include <gmock/gmock.h>

#include "command.hpp"
#include "host.hpp"
#include "http_server.hpp"
#include "local/probes/hw_counters.hpp"
#include "sysfs/parse.hpp"

namespace ibpma::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;
TEST(SysfsText, CountersAreWholeDecimalNumbers) {
    EXPECT_EQ(sysfs::parse_counter("18446744073709551615\n"), UINT64_MAX);
    EXPECT_EQ(sysfs::parse_counter(" 010\r\n"), 10U);
    for (const char* odd : {"", "-1", "+1", "1 2", "1.0", "0x10", "12abc", "18446744073709551616"})
        EXPECT_EQ(sysfs::parse_counter(odd), none) << odd;
}

TEST(SysfsText, StatesAreKnownByNumberOrName) {
    EXPECT_EQ(sysfs::parse_state("4: ACTIVE ()\n"), 4U);
    EXPECT_EQ(sysfs::parse_state("DOWN"), 1U);
    EXPECT_EQ(sysfs::parse_physical_state("LINK_UP"), 5U);
    EXPECT_EQ(sysfs::parse_physical_state(""), none);
    EXPECT_EQ(sysfs::parse_state("4294967300: ACTIVE"), none);
}

TEST(SysfsText, RatesAreExact) {
    const auto rate = sysfs::parse_rate("2.5 Gb/sec (1X SDR)\n").value();
    EXPECT_EQ(rate.bits_per_second, 2'500'000'000U);
    EXPECT_EQ(rate.mode, (LinkMode{1, Speed::sdr}));
    EXPECT_EQ(sysfs::parse_rate("400 Gb/sec").value().bits_per_second, 400'000'000'000U);
    for (const char* odd : {"100", "-1 Gb/sec", "1.x Gb/sec", "100 Mb/sec", "99999999999 Gb/sec", " Gb/sec"})
        EXPECT_FALSE(sysfs::parse_rate(odd)) << odd;
}

TEST(SysfsText, GuidsComeFromGuidsAndGids) {
    EXPECT_EQ(sysfs::parse_guid("0002:c903:00a1:b2c3\n"), 0x0002c90300a1b2c3U);
    EXPECT_EQ(sysfs::parse_guid("fe80:0000:0000:0000:ffff:0000:0000:0001"), 0xffff000000000001U);
    for (const char* odd : {"0002:c903:00a1", "0002-c903-00a1-b2c3", "0002:c903:00a1:b2cx"})
        EXPECT_EQ(sysfs::parse_guid(odd), none) << odd;
}

TEST(NetlinkBytes, StatisticsKeepTheirOrderAndAll64Bits) {
    const std::string payload = attribute(999, "new") + table(entry("b", bytes_of(UINT64_MAX)) +
                                                              entry("abcd", bytes_of(std::uint64_t{7})));
    const auto statistics = netlink::parse_statistics(payload).value();
    ASSERT_EQ(statistics.size(), 2U);
    EXPECT_EQ(std::pair(statistics[0].name, statistics[0].value),
              std::pair(std::string_view("b"), UINT64_MAX));
    EXPECT_EQ(std::pair(statistics[1].name, statistics[1].value),
              std::pair(std::string_view("abcd"), std::uint64_t{7}));

    for (size_t size = 0; size < payload.size(); ++size) {
        const std::vector<char> cut(payload.data(), payload.data() + size);
        EXPECT_FALSE(netlink::parse_statistics(cut)) << size;
    }
    EXPECT_FALSE(netlink::parse_statistics(table(entry("narrow", bytes_of(7U)))));
}

TEST(NetlinkBytes, ADeviceNeedsItsIndexNameAndASanePortCount) {
    const std::string named =
        attribute(RDMA_NLDEV_ATTR_DEV_INDEX, bytes_of(3U)) + attribute(RDMA_NLDEV_ATTR_DEV_NAME, "mlx5");
    const auto device =
        netlink::parse_device(named + attribute(RDMA_NLDEV_ATTR_PORT_INDEX, bytes_of(2U))).value();
    EXPECT_EQ(std::tuple(device.index, device.name, device.last_port), std::tuple(3U, "mlx5", 2U));
    EXPECT_FALSE(netlink::parse_device(named));
    EXPECT_FALSE(netlink::parse_device(named + attribute(RDMA_NLDEV_ATTR_PORT_INDEX, bytes_of(UINT32_MAX))));
}

TEST(NetlinkBytes, ADatagramSplitsIntoErrorsAndItsEnd) {
    const std::string bytes = bytes_of(nlmsghdr{20, NLMSG_ERROR, 0, 5, 0}) + bytes_of(-EINVAL) +
                              bytes_of(nlmsghdr{20, NLMSG_DONE, 0, 6, 0}) + bytes_of(0) +
                              bytes_of(nlmsghdr{UINT32_MAX, 100, 0, 7, 0});
    netlink::Bytes datagram = bytes;
    const auto error = netlink::take_message(datagram).value();
    EXPECT_EQ(std::tuple(error.sequence, error.error, error.last), std::tuple(5U, EINVAL, false));
    EXPECT_TRUE(netlink::take_message(datagram).value().last);
    EXPECT_FALSE(netlink::take_message(datagram));
}

TEST(NetlinkBytes, AStandardNameBeforeTheModulesEntriesIsTheDrivers) {
    const local::HwLayout layout({"link_downed", "pma_saturated", "symbol_error", "cc_rx_ce_pkts"}, true);
    std::vector<std::pair<std::string, bool>> owners;
    owners.reserve(layout.items.size());
    for (const auto& item : layout.items)
        owners.emplace_back(item.id->name, item.from_module);
    EXPECT_EQ(owners,
              (decltype(owners){{"symbol_error", true}, {"link_downed", false}, {"cc_rx_ce_pkts", false}}));
}

TEST(Words, DurationsAsPeopleTypeThem) {
    const auto parse = [](const char* text) { return parse_duration("-i", text, 10ms, 1h); };
    EXPECT_EQ(parse("500ms"), 500ms);
    EXPECT_EQ(parse("0.01"), 10ms);
    EXPECT_EQ(parse(".5 S"), 500ms);
    EXPECT_EQ(parse("2min"), 120s);
    for (const char* bad : {"", "ms", "1,5", "5 parsecs"})
        EXPECT_THAT([&] { parse(bad); }, ThrowsMessage<Error>(HasSubstr("is not a duration, such as 500ms")));
    for (const char* outside : {"9ms", "0", "-1s", "nan", "inf", "1e30", "5000"})
        EXPECT_THAT([&] { parse(outside); }, ThrowsMessage<Error>(HasSubstr("is not from 0.01 s to 1 h")));
}

TEST(Words, ListenAddresses) {
    const auto parse = [](const char* text) {
        const cli::ListenAddress address = cli::parse_listen_address(text);
        return address.host + "|" + address.port;
    };
    EXPECT_EQ(parse("9000"), "127.0.0.1|9000");
    EXPECT_EQ(parse(":9000"), "|9000");
    EXPECT_EQ(parse("[::1]:0"), "::1|0");
    EXPECT_EQ(parse("localhost:80"), "localhost|80");
    for (const char* bad : {"", "localhost", "::1", "a:65536", "http://a:1", "a:"})
        EXPECT_THAT([&] { parse(bad); }, ThrowsMessage<Error>(HasSubstr("is not ADDR:PORT")));
}

TEST(Words, GzipIsUsedOnlyWhenAccepted) {
    for (const char* yes : {"gzip", "br, GZIP;q=0.5", "deflate , gzip "})
        EXPECT_TRUE(cli::accepts_gzip(yes)) << yes;
    for (const char* no : {"", "identity", "gzip;q=0", "gzip; q=0.000, br", "notgzip"})
        EXPECT_FALSE(cli::accepts_gzip(no)) << no;
}

} // namespace
} // namespace ibpma::test
