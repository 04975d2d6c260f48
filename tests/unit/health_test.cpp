// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Judging made-up records: a healthy host or fabric has no finding, and each planted fault gives one.
#include <random>
#include <set>

#include "health/check.hpp"
#include "host.hpp"
#include "json/json.hpp"
#include "model/words.hpp"
#include "output/verdict.hpp"

namespace ibpma::test {
namespace {

using health::Kind;
using health::Severity;
using testing::ThrowsMessage;

void set_mode(PortRecord& port, unsigned width, Speed speed) {
    port.mode = {width, speed};
    port.rate_bits_per_second = port.data_bits_per_second =
        width * kSpeeds[static_cast<size_t>(speed)].megabits_per_lane * 1'000'000;
}

void bring_up(PortRecord& port) {
    port.link_layer = kInfiniBand;
    port.state = kStateActive;
    port.physical_state = kPhysicalLinkUp;
    set_mode(port, 4, Speed::hdr);
    port.offered = {1U << 1 | 1U << 4,
                    1U << static_cast<unsigned>(Speed::edr) | 1U << static_cast<unsigned>(Speed::hdr)};
}

void take_down(PortRecord& port) {
    port.state = kStateDown;
    port.physical_state = 2;
    port.mode = {};
    port.rate_bits_per_second = port.data_bits_per_second = none;
}

Counter& counter_of(PortRecord& port, std::string_view name) {
    return *std::ranges::find(port.counters, name, &Counter::name);
}

PortRecord counting_port(unsigned number, std::uint64_t guid, std::mt19937& random) {
    PortRecord port{.port = number,
                    .guid = guid,
                    .node_guid = guid,
                    .series = {.remote_node = guid},
                    .taken = Clock::time_point(1000h)};
    // Old errors never count.
    for (const PmaCounter& kind : kPmaCounters)
        port.counters.push_back({std::string(kind.name), random() % 10, Source::mad});
    take_down(port);
    return port;
}

Record later(Record record, Clock::duration time) {
    record.time += time;
    for (PortRecord& port : record.ports)
        port.taken += time;
    return record;
}

std::vector<std::string> lines(const health::Verdict& verdict) {
    std::vector<std::string> found;
    found.reserve(verdict.findings.size());
    for (const health::Finding& finding : verdict.findings)
        found.push_back(std::string(to_string(finding.severity)) + " " +
                        std::string(to_string(finding.kind)) + " " + finding.port +
                        (finding.peer.empty() ? "" : " - " + finding.peer) + ": " + finding.message);
    return found;
}

/// Two levels of switches, of a random size. Each switch has a port to spare.
class FatTree {
public:
    explicit FatTree(unsigned seed) : random(seed) {
        const unsigned spines = 2 + random() % 2;
        const unsigned leaves = 2 + random() % 3;
        for (unsigned spine = 0; spine < spines; ++spine)
            add_switch("spine" + std::to_string(spine), leaves + 1);
        for (unsigned leaf = 0; leaf < leaves; ++leaf) {
            const std::string name = "leaf" + std::to_string(leaf);
            add_switch(name, kHostsPerLeaf + spines + 1);
            for (unsigned port = 1; port <= kHostsPerLeaf; ++port) {
                const std::string host = "host" + std::to_string(leaf * kHostsPerLeaf + port) + " mlx5_0";
                now.ports.emplace_back(counting_port(1, ++guids_, random)).node = host;
                connect(name + "/" + std::to_string(port), host + "/1");
            }
            for (unsigned spine = 0; spine < spines; ++spine)
                connect(name + "/" + std::to_string(kHostsPerLeaf + 1 + spine),
                        "spine" + std::to_string(spine) + "/" + std::to_string(leaf + 1));
        }
        std::ranges::shuffle(now.ports, random);
        before = now;
        now = later(now, 5s);
    }

    PortRecord& at(const std::string& label) { return *std::ranges::find(now.ports, label, port_label); }

    void connect(const std::string& a, const std::string& b) {
        for (const auto& [near, far] : {std::pair(&at(a), &at(b)), std::pair(&at(b), &at(a))}) {
            bring_up(*near);
            near->peer = Peer{far->node, far->guid, none, far->port};
        }
    }

    /// One end of a random cable, on a switch.
    PortRecord& any_end() {
        for (;;)
            if (PortRecord& port = now.ports[random() % now.ports.size()]; port.is_switch && port.peer)
                return port;
    }

    void cut(const std::string& label) {
        for (PortRecord* port : {&at(label), &at(peer_label(*at(label).peer))}) {
            take_down(*port);
            ++counter_of(*port, "link_downed").value;
            port->peer = cached ? port->peer : none;
        }
    }

    /// Discovery leaves out a node that it cannot reach, and a sweep from a cache lists it as silent.
    void lose(const std::string& node) {
        if (!cached)
            std::erase_if(now.ports, [&](const PortRecord& port) { return port.node == node; });
        for (PortRecord& port : now.ports) {
            if (port.node == node)
                port = {.node = node,
                        .is_switch = port.is_switch,
                        .port = port.port,
                        .guid = port.guid,
                        .peer = port.peer,
                        .node_guid = port.guid,
                        .errors = {{"ClassPortInfo", "no answer"}},
                        .unreadable = true};
            else if (!cached && port.peer && port.peer->node == node)
                port.peer = none;
        }
    }

    void lose_leaf0_and_its_hosts() {
        for (const char* node : {"leaf0", "host1 mlx5_0", "host2 mlx5_0", "host3 mlx5_0"})
            lose(node);
    }

    health::Verdict verdict() const { return judge({&before, 1}, now, policy); }

    static constexpr unsigned kHostsPerLeaf = 3;
    std::mt19937 random;
    bool cached = random() % 2 == 0;
    Record before;
    Record now;
    health::Policy policy;

private:
    void add_switch(const std::string& name, unsigned ports) {
        ++guids_;
        for (unsigned number = 1; number <= ports; ++number) {
            PortRecord& port = now.ports.emplace_back(counting_port(number, guids_, random));
            port.node = name;
            port.is_switch = true;
            port.bytes_per_wait_tick = 8;
        }
    }

    std::uint64_t guids_ = 0;
};

constexpr unsigned kSeeds = 25;

TEST(FabricVerdict, AHealthyFabricHasNoFindingWhateverItCountedBefore) {
    for (unsigned seed = 0; seed < kSeeds; ++seed) {
        FatTree tree(seed);
        for (PortRecord& port : tree.now.ports)
            counter_of(port, "port_xmit_data").value += tree.random();
        const health::Verdict verdict = tree.verdict();
        const auto ends =
            static_cast<size_t>(std::ranges::count(tree.now.ports, kStateActive, &PortRecord::state));
        ASSERT_THAT(lines(verdict), IsEmpty()) << seed;
        ASSERT_EQ(std::tuple(verdict.checked, verdict.active, verdict.unmeasured),
                  std::tuple(ends / 2, ends / 2, 0U))
            << seed;
    }
}

TEST(FabricVerdict, EachPlantedFaultGivesExactlyOneFindingThatNamesBothEnds) {
    struct Fault {
        Kind kind;
        Severity severity;
        std::function<void(FatTree&, PortRecord& near, PortRecord& far)> plant;
    };
    const std::vector<Fault> faults{
        {Kind::down, Severity::fail,
         [](FatTree& tree, PortRecord& near, const PortRecord& far) {
             const std::string host = far.is_switch ? "" : far.node;
             tree.cut(port_label(near));
             tree.lose(host);
         }},
        {Kind::down, Severity::fail,
         [](FatTree&, PortRecord& near, PortRecord& far) { near.state = far.state = 2; }},
        {Kind::slow, Severity::fail,
         [](FatTree&, PortRecord& near, PortRecord& far) {
             set_mode(near, 4, Speed::edr);
             set_mode(far, 4, Speed::edr);
         }},
        {Kind::errors, Severity::fail,
         [](FatTree&, PortRecord&, PortRecord& far) { counter_of(far, "symbol_error").value += 121; }},
        {Kind::errors, Severity::fail,
         [](FatTree&, PortRecord& near, PortRecord& far) {
             ++counter_of(near, "link_downed").value;
             ++counter_of(far, "link_downed").value;
         }},
        {Kind::errors, Severity::warn,
         [](FatTree&, PortRecord& near, PortRecord&) { counter_of(near, "symbol_error").value += 120; }},
        {Kind::congested, Severity::warn,
         [](FatTree&, PortRecord& near, PortRecord&) {
             counter_of(near, "port_xmit_wait").value += 1'600'000'000;
         }},
        {Kind::blind, Severity::unknown,
         [](FatTree&, PortRecord&, PortRecord& far) { counter_of(far, "link_downed").saturated = true; }},
    };
    for (unsigned seed = 0; seed < kSeeds; ++seed) {
        for (const Fault& fault : faults) {
            FatTree tree(seed);
            PortRecord& near = tree.any_end();
            const std::set ends{port_label(near), peer_label(*near.peer)};
            fault.plant(tree, near, tree.at(peer_label(*near.peer)));
            const health::Verdict verdict = tree.verdict();
            ASSERT_THAT(lines(verdict), testing::SizeIs(1))
                << "seed " << seed << ", fault " << &fault - faults.data();
            const health::Finding& found = verdict.findings[0];
            ASSERT_EQ(std::tuple(found.kind, found.severity, std::set{found.port, found.peer}),
                      std::tuple(fault.kind, fault.severity, ends))
                << lines(verdict)[0];
        }
    }
}

TEST(FabricVerdict, ADeadSwitchIsBlamedAndNotItsCablesOrItsHosts) {
    for (unsigned seed = 0; seed < kSeeds; ++seed) {
        FatTree tree(seed);
        for (const PortRecord& port : tree.before.ports)
            if (port.node == "leaf0" && port.peer && port.port > FatTree::kHostsPerLeaf)
                tree.cut(port_label(port));
        tree.lose_leaf0_and_its_hosts();
        ASSERT_THAT(
            lines(tree.verdict()),
            ElementsAre("fail missing leaf0: the switch has gone, and 3 nodes behind it cannot be reached"))
            << seed;
    }
}

TEST(FabricVerdict, NodesBehindADeadLinkAreOneFindingAfterIt) {
    FatTree tree(1);
    for (const char* spare : {"leaf0/5", "leaf0/6"})
        if (tree.at(spare).peer)
            tree.cut(spare);
    for (PortRecord& port : tree.now.ports)
        port.peer = port.state == kStateActive ? port.peer : none;
    tree.before = later(tree.now, -5s);
    tree.cut("leaf0/4");
    tree.lose_leaf0_and_its_hosts();
    EXPECT_THAT(
        lines(tree.verdict()),
        ElementsAre("fail down spine0/1 - leaf0/4: was 4X HDR; Polling",
                    "unknown blind : 3 nodes cannot be reached past what is dead; run: sudo ibpma fabric"));
}

TEST(FabricVerdict, ASilentNodeIsBlindAndOneThatHasGoneIsMissing) {
    for (const bool cached : {true, false}) {
        FatTree tree(1);
        tree.cached = cached;
        tree.now.via = "mlx5_0/1";
        const std::string guid = guid_text(*tree.at("host2 mlx5_0/1").guid);
        tree.lose("host2 mlx5_0");
        EXPECT_THAT(lines(tree.verdict()),
                    ElementsAre(cached ? "unknown blind host2 mlx5_0/1 - leaf0/2: ClassPortInfo: no answer; "
                                         "run: sudo ibpma query -C mlx5_0/1 " +
                                             guid + " 1"
                                       : "fail missing host2 mlx5_0/1 - leaf0/2: the node has gone"));
    }
}

TEST(FabricVerdict, AFabricThatGivesNoCountersIsOneFinding) {
    FatTree tree(1);
    for (PortRecord& port : tree.now.ports) {
        port.counters.clear();
        port.unreadable = true;
    }
    tree.now.errors = {{"leaf0", "no answer"}, {"partition", "the likely cause"}};
    EXPECT_THAT(lines(tree.verdict()), ElementsAre("unknown blind : partition: the likely cause"));
}

TEST(FabricVerdict, ACableInAnotherPortHasMovedAndIsNotDown) {
    FatTree tree(1);
    tree.cached = false;
    const std::string spare = port_label(*std::ranges::find_if(
        tree.now.ports, [](const PortRecord& port) { return port.node == "leaf1" && !port.peer; }));
    take_down(tree.at("leaf0/1"));
    tree.at("leaf0/1").peer = none;
    tree.connect(spare, "host1 mlx5_0/1");
    EXPECT_THAT(lines(tree.verdict()),
                ElementsAre("warn moved host1 mlx5_0/1 - " + spare + ": host1 mlx5_0/1 led to leaf0/1"));
}

TEST(FabricVerdict, ALinkIsSlowAgainstWhatBothEndsOfferButNotWhatOneDoes) {
    FatTree tree(1);
    for (const char* end : {"leaf0/1", "host1 mlx5_0/1"})
        set_mode(tree.at(end), 4, Speed::edr);
    const auto alone = [&] { return lines(judge({}, tree.now, tree.policy)); };
    EXPECT_THAT(alone(), ElementsAre(testing::EndsWith("4X EDR, where both ends offer HDR")));
    tree.at("host1 mlx5_0/1").offered.speeds = 1U << static_cast<unsigned>(Speed::edr);
    EXPECT_THAT(alone(), IsEmpty());
    tree.policy.expect("hdr");
    EXPECT_THAT(alone(), ElementsAre(testing::EndsWith("100 Gb/s, where 200 Gb/s is expected")));
}

TEST(FabricVerdict, HostsKeepTheirOwnLinksAndThoseBetweenThem) {
    FatTree tree(1);
    const auto kept = [&](const char* list) {
        Record now = tree.now;
        const std::vector<Problem> absent = health::keep_hosts({}, now, health::parse_host_list(list));
        std::set<std::string> labels;
        for (const PortRecord& port : now.ports)
            if (port.node.starts_with("leaf"))
                labels.insert(port_label(port));
        return std::pair(labels, absent);
    };
    EXPECT_THAT(kept("host[1-2]").first, ElementsAre("leaf0/1", "leaf0/2"));
    std::set<std::string> expected{"leaf0/1", "leaf1/1"};
    for (const PortRecord& port : tree.now.ports)
        if (port.peer && port.peer->node.starts_with("spine") &&
            (port.node == "leaf0" || port.node == "leaf1"))
            expected.insert(port_label(port));
    EXPECT_EQ(kept("HOST1.example.org,host4").first, expected);
    EXPECT_THAT(kept("host1,host01").second,
                ElementsAre(Problem{"host01", "no adapter on the fabric has this name"}));
}

class HostVerdict : public testing::Test {
protected:
    HostVerdict() {
        for (unsigned device = 0; device < 3; ++device) {
            PortRecord& port = now.ports.emplace_back(counting_port(1, 0x10 + device, random));
            port.device = "mlx5_" + std::to_string(device);
            bring_up(port);
        }
    }

    /// One run of `check --state`, this much later, through the text of the file.
    std::vector<std::string> run(Clock::duration time = 30s) {
        now = later(now, time);
        std::vector<Record> earlier;
        for (const std::string& line : file) {
            StoredRecord stored = parse_record(line);
            stored.align(now, {"boot"});
            earlier.push_back(stored.record);
        }
        const health::Memory memory = remember(earlier, now, policy, 16);
        std::vector<std::string> next{json_text(Report(memory.roster), "boot")};
        for (const size_t place : memory.kept)
            next.push_back(file[place]);
        next.push_back(json_text(Report(now), "boot"));
        file = next;
        return lines(judge(earlier, now, policy));
    }

    std::vector<std::string> expecting(const char* text) {
        policy.expect(text);
        return lines(judge({}, now, policy));
    }

    std::uint64_t& value(std::string_view name) { return counter_of(now.ports[0], name).value; }

    std::mt19937 random{1};
    Record now{std::chrono::system_clock::from_time_t(1769860800)};
    health::Policy policy;
    std::vector<std::string> file;
};

TEST_F(HostVerdict, ALimitHoldsOverItsWholeWindowHoweverOftenTheCheckRuns) {
    run();
    ++value("symbol_error");
    EXPECT_THAT(run(), ElementsAre("warn errors mlx5_0/1: symbol_error +1 in 30 s"));
    EXPECT_THAT(run(), IsEmpty());
    for (int step = 0; step < 17; ++step) {
        value("symbol_error") += 7;
        ASSERT_THAT(run(2min), ElementsAre(testing::StartsWith("warn")));
    }
    ++value("symbol_error");
    EXPECT_THAT(run(),
                ElementsAre("fail errors mlx5_0/1: symbol_error +121 in 36 min; the limit is 120 in 1 h"));
    EXPECT_LE(file.size(), 18U);
}

TEST_F(HostVerdict, ErrorsAtJustUnderTheLimitNeverFail) {
    for (int step = 0; step < 60; ++step) {
        value("symbol_error") += 10;
        ASSERT_THAT(run(5min), testing::Each(testing::StartsWith("warn"))) << step;
    }
}

TEST_F(HostVerdict, AFlapFailsForAnHourAndAQuietHostKeepsASmallFile) {
    run();
    ++value("link_downed");
    for (int minutes = 0; minutes < 60; minutes += 10)
        ASSERT_THAT(run(10min), ElementsAre(testing::StartsWith("fail errors mlx5_0/1: link_downed +1")))
            << minutes;
    EXPECT_THAT(run(10min), IsEmpty());
    run(1h);
    for (int step = 0; step < 10; ++step)
        run();
    EXPECT_EQ(file.size(), 3U);
}

TEST_F(HostVerdict, OverALongGapOnlyMoreThanTheLimitForEachHourFails) {
    run();
    value("symbol_error") += 1200;
    EXPECT_THAT(run(10h), ElementsAre("warn errors mlx5_0/1: symbol_error +1200 in 10 h"));
    value("symbol_error") += 1201;
    EXPECT_THAT(run(10h), ElementsAre(testing::StartsWith("fail")));
}

TEST_F(HostVerdict, ErrorsOnEitherSideOfAResetAddUp) {
    run();
    value("symbol_error") += 100;
    run();
    value("symbol_error") = 0;
    EXPECT_THAT(run(), IsEmpty());
    value("symbol_error") = 21;
    EXPECT_THAT(
        run(),
        ElementsAre("fail errors mlx5_0/1: symbol_error +121 or more in 90 s; the limit is 120 in 1 h"));
}

TEST_F(HostVerdict, ACounterThatRunsIntoItsMaximumFailsAndIsBlind) {
    value("link_downed") = 250;
    run();
    counter_of(now.ports[0], "link_downed") = {"link_downed", 255, Source::mad, true};
    EXPECT_THAT(run(),
                ElementsAre("fail errors mlx5_0/1: link_downed +5 or more in 30 s; the limit is 0 in 1 h",
                            "unknown blind mlx5_0/1: link_downed stuck at the maximum; run: sudo ibpma reset "
                            "-C mlx5_0 -P 1 0x0000000000000010 1 --counters link_downed"));
}

TEST_F(HostVerdict, APortSeenActiveStaysExpectedAtItsRate) {
    take_down(now.ports[2]);
    EXPECT_THAT(run(), IsEmpty());
    take_down(now.ports[1]);
    set_mode(now.ports[0], 4, Speed::edr);
    run();
    run(48h);
    EXPECT_THAT(run(48h), ElementsAre("fail down mlx5_1/1: was 4X HDR; Polling",
                                      "fail slow mlx5_0/1: 4X EDR, and was 4X HDR"));
    now.ports.erase(now.ports.begin());
    EXPECT_THAT(run(), ElementsAre("fail missing mlx5_0: the device has gone",
                                   "fail down mlx5_1/1: was 4X HDR; Polling", "fail down mlx5_2/1: Polling"));
}

TEST_F(HostVerdict, ARenameIsNoFinding) {
    run();
    std::swap(now.ports[0].device, now.ports[1].device);
    EXPECT_THAT(run(), IsEmpty());
}

TEST_F(HostVerdict, WithNoActivePortEveryPortIsDown) {
    std::ranges::for_each(now.ports, take_down);
    EXPECT_THAT(run(), ElementsAre("fail down mlx5_0/1: Polling", "fail down mlx5_1/1: Polling",
                                   "fail down mlx5_2/1: Polling"));
    EXPECT_THAT(lines(judge({}, {}, policy)), ElementsAre("fail missing : this host has no RDMA device"));
}

TEST_F(HostVerdict, ACountIsMetByTheFastPortsAndIgnoresManagementPortsAndPlanes) {
    now.ports[2].link_layer = kEthernet;
    now.ports[2].rate_bits_per_second = 100'000'000'000;
    now.ports.push_back(now.ports[0]);
    now.ports.back().device = "smi0";
    now.ports.back().plane_of = "mlx5_0/1";
    EXPECT_THAT(expecting("2x200G"), IsEmpty());
    EXPECT_THAT(expecting("3xHDR"), ElementsAre("fail missing : 2 ports of the 3 expected at 200 Gb/s"));
    EXPECT_THAT(expecting("200"), ElementsAre("fail slow mlx5_2/1: 100 Gb/s, where 200 Gb/s is expected"));
    take_down(now.ports[1]);
    EXPECT_THAT(expecting("2x200G"), ElementsAre("fail down mlx5_1/1: Polling"));
    EXPECT_THAT(expecting("1x200G"), IsEmpty());
}

TEST_F(HostVerdict, TheFirstLineFitsIn80BytesAndTextStaysText) {
    for (PortRecord& port : now.ports) {
        port.device.insert(0, "\x1b|交换机交换机交换机交换机交换机交换机交换机交换机交换机");
        set_mode(port, 1, Speed::hdr);
    }
    const health::Verdict verdict = judge({}, now, policy);
    EXPECT_EQ(lines_of(cli::verdict_text(verdict))[0],
              R"(FAIL: \x1b|交换机交换机交换机交换机... slow, and 2 more of 3 ports)");
    EXPECT_EQ(std::ranges::count(cli::nagios_text(verdict), '|'), 1);
}

TEST(HealthWords, RatesAsPeopleTypeThem) {
    for (const char* text :
         {"400G", "400", "400Gb/s", " 400 Gb/sec", "400gbps", "ndr", "NDR400", "8x400G", "8 X ndr"}) {
        health::Policy policy;
        policy.expect(text);
        EXPECT_EQ(
            std::pair(policy.expected_count.value_or(0), policy.expected_rate),
            std::pair(std::uint64_t{text[0] == '8' ? 8U : 0U}, std::optional(std::uint64_t{400'000'000'000})))
            << text;
    }
    health::Policy policy;
    policy.expect("xdr");
    EXPECT_EQ(policy.expected_rate, 800'000'000'000U);
    for (const char* bad : {"", "fast", "0", "0x400G", "8x", "400M", "-400", "nan", "8x8x400"})
        EXPECT_THAT([&] { policy.expect(bad); }, ThrowsMessage<Error>(HasSubstr("is not [COUNTx]RATE")))
            << bad;
}

TEST(HealthWords, ALimitReplacesTheDefaultUnderAnyOfTheCountersNames) {
    health::Policy policy;
    policy.limit("SymbolErrorCounter = 5/h");
    policy.limit("out_of_buffer=0x10/500s");
    EXPECT_EQ(std::pair(policy.limit_of("symbol_error")->count, policy.limit_of("symbol_error")->window),
              std::pair(std::uint64_t{5}, Clock::duration(1h)));
    EXPECT_EQ(policy.limits.size(), 5U);
    for (const char* bad : {"symbol_error", "symbol_error=5", "=5/1h", "symbol_error=-1/1h", "a/1h=5"})
        EXPECT_THAT([&] { policy.limit(bad); }, ThrowsMessage<Error>(HasSubstr("is not COUNTER=N/TIME")))
            << bad;
}

TEST(HealthWords, HostListsAsSlurmWritesThem) {
    EXPECT_THAT(health::parse_host_list("n[08-10],n[8-10] login\r\n"),
                ElementsAre("n08", "n09", "n10", "n8", "n9", "n10", "login"));
    EXPECT_THAT(health::parse_host_list("r[0-1]n[1,3]-ib"),
                testing::UnorderedElementsAre("r0n1-ib", "r0n3-ib", "r1n1-ib", "r1n3-ib"));
    for (const char* bad : {"", ",", "n[1", "n1]", "n[]", "n[3-1]", "n[a]", "n[0-65536]", "a[1-300]b[1-300]",
                            "n[0-18446744073709551615]"})
        EXPECT_THROW(health::parse_host_list(bad), Error) << bad;
}

} // namespace
} // namespace ibpma::test
