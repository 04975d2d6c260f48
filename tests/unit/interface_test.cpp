// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What a compiled program relies on, and the names of symbols do not show: return types and layouts.
#include <ibpma/ibpma.hpp>

#include "host.hpp"

namespace ibpma::test {
namespace {

template <class Result, class... Members>
constexpr bool all_return(Members...) {
    return (std::is_same_v<Result, std::invoke_result_t<Members, const Port&>> && ...);
}

using Count = std::optional<std::uint64_t>;
using Real = std::optional<double>;

static_assert(all_return<Count>(&Port::rx_bytes, &Port::tx_bytes, &Port::rx_packets, &Port::tx_packets,
                                &Port::rate_bits_per_second, &Port::guid, &Port::resets,
                                &Port::query_errors));
static_assert(all_return<const std::string&>(&Port::device, &Port::link_layer, &Port::bus_address,
                                             &Port::netdev));
static_assert(all_return<unsigned>(&Port::number) && all_return<std::string_view>(&Port::state));
static_assert(all_return<const std::vector<Counter>&>(&Port::counters));
static_assert(all_return<const std::vector<Problem>&>(&Port::errors));
static_assert(requires(Reader reader, const Snapshot snapshot, const Port port, const Rates rate) {
    { reader.ports() } -> std::same_as<std::vector<PortName>>;
    { reader.snapshot() } -> std::same_as<Snapshot>;
    { snapshot.time() } -> std::same_as<std::chrono::system_clock::time_point>;
    { snapshot.ports() } -> std::same_as<std::vector<Port>>;
    { snapshot.port("", 1) } -> std::same_as<std::optional<Port>>;
    { snapshot.errors() } -> std::same_as<const std::vector<Problem>&>;
    { port.counter("") } -> std::same_as<std::optional<Counter>>;
    { rates(snapshot, snapshot) } -> std::same_as<std::vector<Rates>>;
    { rate.increase("") } -> std::same_as<Count>;
    {
        std::array {
            rate.seconds(), rate.per_second(""), rate.rx_bytes_per_second(), rate.tx_bytes_per_second(),
                rate.rx_packets_per_second(), rate.tx_packets_per_second(), rate.rx_utilization(),
                rate.tx_utilization()
        }
        } -> std::same_as<std::array<Real, 8>>;
});

TEST(Interface, LayoutsAreThoseOfSoname0On64BitLinux) {
    EXPECT_THAT((std::array{sizeof(Reader), sizeof(Snapshot), sizeof(Port), sizeof(Rates), sizeof(Error),
                            sizeof(Problem), sizeof(PortName), sizeof(Counter), sizeof(Options)}),
                ElementsAre(8, 16, 16, 40, 24, 64, 40, 48, 128));
    EXPECT_THAT(
        (std::array{offsetof(Counter, name), offsetof(Counter, value), offsetof(Counter, source),
                    offsetof(Counter, saturated), offsetof(Counter, stale), offsetof(Counter, lossy)}),
        ElementsAre(0, 32, 40, 41, 42, 43));
    EXPECT_THAT(
        (std::array{offsetof(Options, ports), offsetof(Options, exclude), offsetof(Options, counters),
                    offsetof(Options, route), offsetof(Options, sysfs_root), offsetof(Options, timeout)}),
        ElementsAre(0, 24, 56, 80, 88, 120));
}

TEST(Interface, EnumeratorsKeepTheirNumbersAndNames) {
    std::string sources;
    for (std::uint8_t number = 0; number < 7; ++number)
        sources.append(to_string(Source{number})).append(" ");
    EXPECT_EQ(sources, "module-netlink module-sysfs counters-ext counters mad driver-netlink driver-sysfs ");
    EXPECT_THAT((std::array{Route::automatic, Route::netlink, Route::sysfs, Route::mad}),
                ElementsAre(Route{0}, Route{1}, Route{2}, Route{3}));
}

} // namespace
} // namespace ibpma::test
