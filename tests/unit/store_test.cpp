// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A record as JSON and back, from this release and from earlier ones.
#include <random>

#include "host.hpp"
#include "model/totals.hpp"
#include "output/formats.hpp"
#include "store/earlier.hpp"
#include "store/json.hpp"

namespace ibpma::test {
namespace {

Record stored(const Record& record) {
    return store::parse_record(store::json_text(Report(record)));
}

/// Fills every member of a record. A structured binding stops compiling when its type gains one.
class RandomRecords {
public:
    explicit RandomRecords(unsigned seed) : random_(seed) {}

    Record record() {
        Record made;
        auto& [moment, scope, ports, faults, failed, is_totals, managers, routes] = made;
        managers = maybe(some([&] { return Manager{number(), small(4)}; }));
        routes = maybe(Routes{number(), number()});
        auto& [fabric, via, named, exclude, counters, others, narrowed] = scope;
        others = some([&] { return text(); });
        for (bool* each : {&failed, &is_totals, &fabric, &narrowed})
            *each = flag();
        via = text();
        exclude = text();
        named = some([&] { return text(); });
        counters = some([&] { return text(); });
        ports = some([&] { return port(); });
        faults = some([&] { return fault(); });

        Moment at;
        auto& [time, host, boot_id, booted, monotonic, length] = at;
        monotonic = duration();
        length = duration();
        time = WallClock::time_point(std::chrono::nanoseconds(random_() % 4'000'000'000'000'000'000));
        host = text();
        boot_id = "boot" + text();
        booted = maybe(floor<std::chrono::seconds>(time));
        made.stamp(at);
        return made;
    }

private:
    bool flag() { return random_() % 2 == 0; }
    std::uint64_t number() { return flag() ? random_() >> random_() % 64 : flag() ? 0 : UINT64_MAX; }
    unsigned small(unsigned end = 300) { return static_cast<unsigned>(random_() % end); }
    std::chrono::microseconds duration() { return std::chrono::microseconds(flag() ? 0 : random_() >> 15); }

    template <class T>
    std::optional<T> maybe(T value) {
        return flag() ? std::optional(value) : std::nullopt;
    }

    template <class Make>
    std::vector<std::invoke_result_t<Make>> some(Make make) {
        std::vector<std::invoke_result_t<Make>> items;
        for (unsigned left = small(4); left > 0; --left)
            items.push_back(make());
        return items;
    }

    std::string text() {
        using namespace std::string_literals;
        const std::array pieces{"a"s,    " "s, "\""s, "\\"s,         "\n"s, "\0"s,
                                "\x7f"s, "é"s, "交"s, "\U0001f600"s, "*"s,  "/"s};
        std::string made;
        for (unsigned left = small(4); left > 0; --left)
            made += pieces[small(pieces.size())];
        return made;
    }

    CounterId id() {
        ++ids_;
        return CounterId(flag() ? counter_kinds()[ids_ % counter_kinds().size()].name
                                : text() + std::to_string(ids_));
    }

    Fault fault() {
        Fault made;
        auto& [cause, what, message, subject] = made;
        cause = static_cast<Cause>(small(kCauseNames.size()));
        cause = cause == Cause::unsupported ? Cause::hole : cause;
        what = text();
        message = text();
        subject = {maybe(number()), maybe(small()), maybe(static_cast<std::uint16_t>(small()))};
        return made;
    }

    PortId port_id(bool local) {
        Node owner;
        auto& [name, label, node_guid, is_switch, shared_adapter, description] = owner;
        description = text();
        name = (local ? "mlx" : "") + text();
        label = text();
        node_guid = maybe(number());
        is_switch = !local && flag();
        if (local) {
            auto& [registration, bus_address, plane_of, board_id, firmware, hca_type, read_time, is_virtual] =
                shared_adapter.edit();
            for (std::string* each : {&bus_address, &board_id, &firmware, &hca_type})
                *each = text();
            registration = {number(), number(), number(), number()};
            plane_of = maybe(text());
            read_time = duration();
            is_virtual = flag();
        }
        return {owner, maybe(number()), small(), maybe(static_cast<std::uint16_t>(small(65536)))};
    }

    Link link() {
        Link made;
        auto& [state, physical_state, rate, data_rate, mode, offered, tick, vls, mtu] = made;
        vls = maybe(small());
        mtu = maybe(small());
        state = maybe(small(8));
        physical_state = maybe(small(10));
        rate = maybe(number());
        data_rate = maybe(number());
        mode = {maybe(small(13)), maybe(static_cast<Speed>(small(kSpeeds.size())))};
        offered = {static_cast<std::uint16_t>(small()), static_cast<std::uint16_t>(small())};
        tick = maybe(small());
        return made;
    }

    Block block(Source of, Span ports_time) {
        Block made;
        auto& [source, taken, epoch, values, unread, gauges] = made;
        source = of;
        taken = flag() ? ports_time : Span{duration(), duration()};
        epoch = maybe(number());
        values = some([&] { return Value{id(), number(), flag(), flag(), flag(), flag(), flag(), flag()}; });
        unread = some([&] { return id(); });
        gauges = some([&] {
            return Gauge{id(),
                         std::ldexp(static_cast<double>(random_()) - 1e19, static_cast<int>(small()) - 200)};
        });
        return made;
    }

    Physical physical() {
        Physical made;
        auto& [fec, lanes, advice_code, advice, cable, last_down, pcie, periodic, signal_failure, checks,
               absent, firmware] = made;
        auto& [kind, vendor, part, serial, celsius, rx_dbm, tx_dbm, whole_dbm] = cable;
        for (std::string* each : {&fec, &signal_failure, &advice, &kind, &vendor, &part, &serial,
                                  &last_down.side, &last_down.reason})
            *each = text();
        for (Bounds* each : {&celsius, &rx_dbm, &tx_dbm})
            *each = {maybe(small() / -7.0), maybe(small() / 3.0)};
        lanes = maybe(small());
        advice_code = maybe(small());
        pcie = maybe(PcieLink{text(), small(), small() / 2.0, maybe(small()), maybe(small() / 2.0), flag()});
        periodic = flag();
        whole_dbm = flag();
        checks = some([&] { return CrossCheck{text(), text(), flag()}; });
        absent = some([&] { return Problem{text(), text()}; });
        return made;
    }

    PortRecord port() {
        PortRecord made{port_id(flag())};
        made.taken = {duration(), duration()};
        made.link = link();
        if (flag())
            made.physical = physical();
        made.peer = maybe(port_id(false));
        made.summed_ports = some([&] { return small(); });
        made.faults = some([&] { return fault(); });
        if (flag())
            made.faults.push_back({Cause::unsupported, text(), text()});
        for (std::uint8_t source = 0; !to_string(Source{source}).empty(); ++source)
            if (const Block more = block(Source{source}, made.taken); flag() && !more.empty())
                made.blocks.push_back(more);
        if (!made.remote()) {
            auto& [link_layer, omni_path, netdev, lifespan, module, members, narrow] = made.host.edit();
            members = some([&] {
                return BondMember{text(), flag(), maybe(number()), {{id()->name, number()}}};
            });
            for (const CounterId& counter : some([&] { return id(); }))
                narrow[counter->name] = number();
            link_layer = text();
            omni_path = flag();
            netdev = text();
            lifespan = maybe(std::chrono::milliseconds(small()));
            auto& [resets, query_errors, losses, clears, unprobed, error_source] = module;
            for (auto* each : {&resets, &query_errors, &losses, &clears, &unprobed, &error_source})
                *each = maybe(number());
        }
        return made;
    }

    std::mt19937_64 random_;
    size_t ids_ = 0;
};

TEST(Stored, AnyRecordReadsBackWhole) {
    for (unsigned seed = 0; seed < 300; ++seed) {
        const Record record = RandomRecords(seed).record();
        ASSERT_TRUE(stored(record) == record)
            << "seed " << seed << ":\n"
            << store::json_text(Report(record)) << store::json_text(Report(stored(record)));
    }
}

TEST(Stored, WhatIsWrongIsNamed) {
    const auto refusal = [](const std::string& text) -> std::string {
        try {
            store::parse_record(text);
            return "none";
        } catch (const Error& error) {
            return error.what();
        }
    };
    const std::string start = R"({"version":1,"time":"2026-01-31T12:00:00.005Z","ports":[)";
    EXPECT_EQ(refusal("\xef\xbb\xbf\r\n" + start +
                      R"({"port":1,"guid":null,"later":[{"port":"x"}],"counters":{}}]})"),
              "none");
    EXPECT_EQ(refusal(start + R"({"port":1,"counters":{"a":{"value":1e3}}}]})"),
              "the 'value' of a is not an exact whole number in its range");
    EXPECT_EQ(refusal(start + R"({"port":1,"counters":{"a":{"value":1}}}]})"), "a has no 'source'");
    EXPECT_EQ(refusal(start + R"({"port":1,"counters":{"a":{"source":"mad"}}}]})"), "a has no 'value'");
    EXPECT_EQ(refusal(start + R"({"port":1}]})"), "a port has no 'port' or no 'counters'");
    EXPECT_EQ(refusal(start), "it is cut short, at byte 56");
    EXPECT_EQ(refusal(R"({"version":2,"ports":7})"), "it has version 2, and this release knows only 1");
    EXPECT_EQ(refusal("[]"), "it is not a JSON object, as 'ibpma --json' prints");
}

// Any step that looked each counter up among the others would take minutes here.
TEST(Stored, APortWithVeryManyCountersInAnotherOrderIsComparedAndAddedUp) {
    constexpr std::uint64_t count = 20'000;
    Record before{.ports = {{{.node = Node{.name = "mlx5_0", .adapter = Adapter()}}}}};
    for (std::uint64_t number = 0; number < count; ++number)
        before.ports[0]
            .block(Source::driver_netlink)
            .values.push_back({CounterId("c" + std::to_string(number)), number});
    Record after = moved(before, WallClock::time_point(1s));
    std::ranges::reverse(after.ports[0].blocks[0].values);
    for (Value& value : after.ports[0].blocks[0].values)
        value.number += 2;

    const Report report(before, after);
    EXPECT_EQ(std::ranges::count(report.rows[0].interval->steps(), 2U, &Step::increase), count);
    EXPECT_THAT(cli::csv_writer(CounterFilter())(report), testing::EndsWith(",4,3,2,,,,\n"));
    EXPECT_EQ(narrowed(total(totals_between(stored(before), after).record.ports[0], Group::other).value),
              2 * count);
}

class Upgrade : public Host {
protected:
    /// A port as release 0.2.0 stored it, a second before the next snapshot.
    Record released(const PortRecord& port, std::uint64_t folder_inode, std::uint64_t module_inode) const {
        std::ostringstream text;
        text
            << R"({"version":1,"time":"2026-01-31T12:00:00.005Z","boot_id":")" << port.moment->boot_id
            << R"(","ports":[{"device":"mlx5_0","port":1,"resets":0,"rx_bytes":80,"reading":{"series":"0.)"
            << std::hex << folder_inode << '.' << port.node->adapter->registration.folder_birth << '.'
            << module_inode << R"(.0.0","monotonic_us":1000000,"duration_us":0},"counters":{"port_rcv_data":)"
            << R"({"value":10,"source":"module-sysfs","saturated":false,"stale":false,"lossy":false}},"errors":[]}]})";
        return store::parse_record(text.str());
    }
};

TEST_F(Upgrade, AReadingOfTheLastReleaseKeepsItsSeriesAndItsWordSize) {
    tree.write("../../module/ibpma/first", "");
    add_module({{"port_rcv_data", 15}});
    const Record now = snapshot(2s);
    const PortRecord& port = now.ports.at(0);
    const std::uint64_t folder = port.node->adapter->registration.folder_inode,
                        module = *port.blocks.at(0).epoch;
    const auto step = [&](const Record& earlier) {
        const Step found = intervals(earlier, now).at(0).steps().at(0);
        return found.why ? std::string(to_string(*found.why)) : std::to_string(*found.per_second());
    };
    EXPECT_EQ(step(released(port, folder, module)), "5.000000");
    EXPECT_EQ(step(released(port, folder + 1, module)), "the device was replaced");
    EXPECT_EQ(step(released(port, folder, module + 1)), "its source restarted");
    EXPECT_EQ(traffic_total(released(port, folder, module).ports[0], Traffic::rx_bytes), 80U);
}

TEST_F(Upgrade, AReadingOfTheLastReleaseSaysWhatItCouldNotRead) {
    const Record old = store::parse_record(
        R"({"version":1,"time":"2026-01-31T12:00:00.005Z","ports":[{"device":"a","port":1,"speed":"QDR",)"
        R"("rate_bits_per_second":40,"counters":{},"errors":[{"what":"hw_counters/pma_symbol_error"},{"what":"rate"}]},)"
        R"({"node":"b","port":1,"counters":{"port_rcv_data":{"value":1,"source":"mad"}},"errors":[{"what":"PortCounters"}]}]})");
    EXPECT_THAT(unread_of(old.ports.at(0)), ElementsAre("symbol_error"));
    EXPECT_EQ(old.ports[0].link.data_rate, 32U);
    EXPECT_EQ(unread_of(old.ports.at(1)).size(), kPmaCounters.size() - 1);
}

TEST_F(Upgrade, AcrossABootAHostHasNoRateAndAFabricIsTimedByTheWallClock) {
    tree.write(kCounters, {{"port_rcv_data", 1}});
    Record before = moved(snapshot(), WallClock::time_point(10s));
    tree.write(kCounters, {{"port_rcv_data", 9}});
    Record after = moved(snapshot(), WallClock::time_point(14s));
    EXPECT_EQ(intervals(stored(before), after)[0].per_second("port_rcv_data"), 8);
    before.moment.edit().boot_id = "another";
    before.stamp(before.moment);
    EXPECT_EQ(intervals(stored(before), after)[0].increase("port_rcv_data"), none);
    EXPECT_THAT(store::comparison_notes(before, after), ElementsAre(HasSubstr("this host has restarted")));

    before.ports[0].node = after.ports[0].node = Node{"leaf", {}, 7};
    EXPECT_EQ(intervals(stored(before), after)[0].per_second("port_rcv_data"), 2);
    before.ports[0].node = after.ports[0].node = Node();
    before.ports[0].lid = after.ports[0].lid = 7;
    EXPECT_EQ(intervals(stored(before), after)[0].increase("port_rcv_data"), none)
        << "a LID alone is no identity";
}

} // namespace
} // namespace ibpma::test
