// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Judging made-up records: a healthy host or fabric has no finding, and each planted fault gives one.
#include <random>
#include <set>

#include "health/check.hpp"
#include "host.hpp"
#include "model/names.hpp"
#include "model/words.hpp"
#include "output/verdict.hpp"
#include "store/checker.hpp"
#include "store/json.hpp"
#include "store/state.hpp"

namespace ibpma::test {
namespace {

using health::Kind;
using health::Severity;
using testing::ThrowsMessage;

void set_mode(PortRecord& port, unsigned width, Speed speed) {
    port.link.mode = {width, speed};
    port.link.rate = port.link.data_rate =
        width * kSpeeds[static_cast<size_t>(speed)].megabits_per_lane * 1'000'000;
}

void bring_up(PortRecord& port) {
    port.link.state = kStateActive;
    port.link.physical_state = kPhysicalLinkUp;
    set_mode(port, 4, Speed::hdr);
    port.link.offered = {1U << 1 | 1U << 4,
                         1U << static_cast<unsigned>(Speed::edr) | 1U << static_cast<unsigned>(Speed::hdr)};
}

void take_down(PortRecord& port) {
    port.link.state = kStateDown;
    port.link.physical_state = 2;
    port.link.mode = {};
    port.link.rate = port.link.data_rate = none;
}

Value& counter_of(PortRecord& port, std::string_view name) {
    return const_cast<Value&>(*port.find(name));
}

PortRecord counting_port(unsigned number, std::uint64_t guid, std::mt19937& random) {
    PortRecord port{{Node{.guid = guid}, guid, number}};
    port.taken = port.block(Source::mad).taken = {1000h};
    // Old errors never count.
    for (const PmaCounter& kind : kPmaCounters)
        port.blocks[0].values.push_back({CounterId(kind.name), random() % 10});
    take_down(port);
    return port;
}

Record later(const Record& record, Clock::duration time) {
    return moved(record, record.moment->time + time, floor<std::chrono::microseconds>(time));
}

health::Verdict judged(const Record& before, const Record& now, const health::Policy& policy) {
    return store::Checker().judge(std::array{&before, &now}, policy);
}

/// As if the ports had been just the same a moment ago.
health::Verdict judged(const Record& now, const health::Policy& policy) {
    return judged(later(now, -1s), now, policy);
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
                now.ports.emplace_back(counting_port(1, ++guids_, random)).node.edit().name = host;
                connect(name + "/" + std::to_string(port), host + "/1");
            }
            for (unsigned spine = 0; spine < spines; ++spine)
                connect(name + "/" + std::to_string(kHostsPerLeaf + 1 + spine),
                        "spine" + std::to_string(spine) + "/" + std::to_string(leaf + 1));
        }
        std::ranges::shuffle(now.ports, random);
        now.stamp(Moment{.boot_id = "boot", .monotonic = 1000h});
        before = now;
        now = later(now, 5s);
    }

    PortRecord& at(const std::string& label) { return *std::ranges::find(now.ports, label, port_label); }

    void connect(const std::string& a, const std::string& b) {
        for (const auto& [near, far] : {std::pair(&at(a), &at(b)), std::pair(&at(b), &at(a))}) {
            bring_up(*near);
            near->peer = *far;
        }
    }

    void rename(const std::string& from, const std::string& to) {
        for (PortRecord& port : now.ports)
            for (PortId* end : {static_cast<PortId*>(&port), port.peer ? &*port.peer : &port})
                if (end->node->name == from)
                    end->node.edit().name = to;
    }

    /// One end of a random cable, on a switch.
    PortRecord& any_end() {
        for (;;)
            if (PortRecord& port = now.ports[random() % now.ports.size()]; port.node->is_switch && port.peer)
                return port;
    }

    void cut(const std::string& label) {
        for (PortRecord* port : {&at(label), &at(port_label(*at(label).peer))}) {
            take_down(*port);
            ++counter_of(*port, "link_downed").number;
            port->peer = cached ? port->peer : none;
        }
    }

    /// Discovery leaves out a node that it cannot reach, and a sweep from a cache lists it as silent.
    void lose(const std::string& node) {
        if (!cached)
            std::erase_if(now.ports, [&](const PortRecord& port) { return port.node->name == node; });
        for (PortRecord& port : now.ports) {
            if (port.node->name == node)
                port = {PortId(port), port.moment, {},
                        {},           port.peer,   {},
                        {},           {},          {{Cause::unread, "ClassPortInfo", "no answer"}}};
            else if (!cached && port.peer && port.peer->node->name == node)
                port.peer = none;
        }
    }

    void lose_leaf0_and_its_hosts() {
        for (const char* node : {"leaf0", "host1 mlx5_0", "host2 mlx5_0", "host3 mlx5_0"})
            lose(node);
    }

    health::Verdict verdict() const { return judged(before, now, policy); }

    static constexpr unsigned kHostsPerLeaf = 3;
    std::mt19937 random;
    bool cached = random() % 2 == 0;
    Record before;
    Record now{.scope = {.fabric = true}};
    health::Policy policy;

private:
    void add_switch(const std::string& name, unsigned ports) {
        ++guids_;
        for (unsigned number = 1; number <= ports; ++number) {
            PortRecord& port = now.ports.emplace_back(counting_port(number, guids_, random));
            port.node = Node{name, {}, guids_, true};
            port.link.bytes_per_wait_tick = 8;
        }
    }

    std::uint64_t guids_ = 0;
};

constexpr unsigned kSeeds = 25;

TEST(FabricVerdict, AHealthyFabricHasNoFindingWhateverItCountedBefore) {
    for (unsigned seed = 0; seed < kSeeds; ++seed) {
        FatTree tree(seed);
        for (PortRecord& port : tree.now.ports)
            counter_of(port, "port_xmit_data").number += tree.random();
        const health::Verdict verdict = tree.verdict();
        const auto ends =
            static_cast<size_t>(std::ranges::count_if(tree.now.ports, &Link::active, &PortRecord::link));
        ASSERT_THAT(lines(verdict), IsEmpty()) << seed;
        ASSERT_EQ(std::tuple(verdict.checked, verdict.active, verdict.covered),
                  std::tuple(ends / 2, ends / 2, 5s))
            << seed;
    }
}

TEST(FabricVerdict, EachPlantedFaultGivesExactlyOneFindingThatNamesBothEnds) {
    struct Planted {
        Kind kind;
        Severity severity;
        std::function<void(FatTree&, PortRecord& near, PortRecord& far)> plant;
    };
    const std::vector<Planted> faults{
        {Kind::down, Severity::fail,
         [](FatTree& tree, PortRecord& near, const PortRecord& far) {
             const std::string host = far.node->is_switch ? "" : far.node->name;
             tree.cut(port_label(near));
             tree.lose(host);
         }},
        {Kind::down, Severity::fail,
         [](FatTree&, PortRecord& near, PortRecord& far) { near.link.state = far.link.state = 2; }},
        {Kind::slow, Severity::fail,
         [](FatTree&, PortRecord& near, PortRecord& far) {
             set_mode(near, 4, Speed::edr);
             set_mode(far, 4, Speed::edr);
         }},
        {Kind::errors, Severity::fail,
         [](FatTree&, PortRecord&, PortRecord& far) { counter_of(far, "symbol_error").number += 121; }},
        {Kind::errors, Severity::fail,
         [](FatTree&, PortRecord& near, PortRecord& far) {
             ++counter_of(near, "link_downed").number;
             ++counter_of(far, "link_downed").number;
         }},
        {Kind::errors, Severity::warn,
         [](FatTree&, PortRecord& near, PortRecord&) { counter_of(near, "symbol_error").number += 120; }},
        {Kind::congested, Severity::warn,
         [](FatTree&, PortRecord& near, PortRecord&) {
             counter_of(near, "port_xmit_wait").number += 1'600'000'000;
         }},
        {Kind::blind, Severity::unknown,
         [](FatTree&, PortRecord&, PortRecord& far) { counter_of(far, "link_downed").saturated = true; }},
    };
    for (unsigned seed = 0; seed < kSeeds; ++seed) {
        for (const Planted& fault : faults) {
            FatTree tree(seed);
            PortRecord& near = tree.any_end();
            const std::set ends{port_label(near), port_label(*near.peer)};
            fault.plant(tree, near, tree.at(port_label(*near.peer)));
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

TEST(FabricVerdict, AFailAtEitherEndOutranksAWarnAtTheOther) {
    for (const auto& [worse, other] :
         {std::pair("leaf0/1", "host1 mlx5_0/1"), {"host1 mlx5_0/1", "leaf0/1"}}) {
        FatTree tree(1);
        ++counter_of(tree.at(worse), "link_downed").number;
        ++counter_of(tree.at(other), "symbol_error").number;
        EXPECT_THAT(lines(tree.verdict()), ElementsAre(std::string("fail errors ") + worse + " - " + other +
                                                       ": link_downed +1 in 5 s; the limit is 0 in 1 h; at " +
                                                       other + ", symbol_error +1 in 5 s"));
    }
}

TEST(FabricVerdict, ARepeatedGuidIsHiddenNeitherByAWarningNorByAChoiceOfItsHost) {
    FatTree tree(1);
    const std::uint64_t guid = *tree.at("host1 mlx5_0/1").guid;
    tree.now.faults = {{Cause::duplicate, "twin", "two cables", {guid}},
                       {Cause::hole, "leaf0", "no answer", {tree.at("leaf0/3").guid}}};
    tree.at("leaf0/3").faults = {{Cause::unread, "PortCounters", "no answer"}};
    const auto narrowed_to = [&](const char* host) {
        health::Policy policy;
        policy.hosts = {host};
        return lines(judged(tree.now, policy));
    };
    const std::string twin = "fail subnet twin: two cables";
    EXPECT_THAT(narrowed_to("host1"), ElementsAre(twin));
    EXPECT_THAT(narrowed_to("host2"), IsEmpty());
    EXPECT_THAT(narrowed_to("host3"),
                ElementsAre("unknown blind : leaf0: no answer; run: sudo ibpma fabric"));

    tree.now.faults.pop_back();
    tree.connect("leaf0/1", "host2 mlx5_0/1");
    tree.connect("leaf0/2", "host1 mlx5_0/1");
    EXPECT_THAT(lines(tree.verdict()), ElementsAre(twin, HasSubstr("warn moved"), HasSubstr("warn moved")));
}

TEST(FabricVerdict, AStoredSweepGivesTheVerdictOfTheLiveOne) {
    for (unsigned seed = 0; seed < kSeeds; ++seed) {
        FatTree tree(seed);
        counter_of(tree.any_end(), "port_xmit_wait").number += 1'600'000'000;
        set_mode(tree.any_end(), 4, Speed::edr);
        tree.lose("host2 mlx5_0");
        const Record before = store::parse_record(store::json_text(Report(tree.before)));
        const Record now = store::parse_record(store::json_text(Report(tree.now)));
        ASSERT_THAT(lines(tree.verdict()), testing::Not(IsEmpty()));
        ASSERT_EQ(lines(judged(before, now, tree.policy)), lines(tree.verdict())) << seed;
    }
}

TEST(FabricVerdict, ADeadSwitchIsBlamedAndNotItsCablesOrItsHosts) {
    for (unsigned seed = 0; seed < kSeeds; ++seed) {
        FatTree tree(seed);
        for (const PortRecord& port : tree.before.ports)
            if (port.node->name == "leaf0" && port.peer && port.number > FatTree::kHostsPerLeaf)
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
        port.peer = port.link.state == kStateActive ? port.peer : none;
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
        tree.now.scope.via = "mlx5_0/1";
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
        port.blocks.clear();
        port.faults = {{Cause::unread, "ClassPortInfo", "no answer"}};
    }
    tree.now.faults = {{Cause::partition, "partition", "the likely cause"},
                       {Cause::hole, "leaf0", "no answer"}};
    EXPECT_THAT(lines(tree.verdict()), ElementsAre("unknown blind : partition: the likely cause"));
}

TEST(FabricVerdict, ACableInAnotherPortHasMovedAndIsNotDown) {
    FatTree tree(1);
    tree.cached = false;
    const std::string spare = port_label(*std::ranges::find_if(
        tree.now.ports, [](const PortRecord& port) { return port.node->name == "leaf1" && !port.peer; }));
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
    const auto alone = [&] { return lines(judged(tree.now, tree.policy)); };
    EXPECT_THAT(alone(), ElementsAre(testing::EndsWith("4X EDR, where both ends offer HDR")));
    tree.at("host1 mlx5_0/1").link.offered.speeds = 1U << static_cast<unsigned>(Speed::edr);
    EXPECT_THAT(alone(), IsEmpty());
    tree.policy.expect("hdr");
    EXPECT_THAT(alone(), ElementsAre(testing::EndsWith("100 Gb/s, where 200 Gb/s is expected")));
}

TEST(FabricVerdict, HostsKeepTheirOwnLinksAndThoseBetweenThem) {
    FatTree tree(1);
    const auto kept = [&](const char* list) {
        tree.policy.hosts = parse_host_list(list);
        const health::Verdict verdict = tree.verdict();
        std::set<std::string> labels;
        for (const PortRecord* port : verdict.ports)
            if (port->node->name.starts_with("leaf"))
                labels.insert(port_label(*port));
        return std::pair(labels, lines(verdict));
    };
    EXPECT_THAT(kept("host[1-2]").first, ElementsAre("leaf0/1", "leaf0/2"));
    std::set<std::string> expected{"leaf0/1", "leaf1/1"};
    for (const PortRecord& port : tree.now.ports)
        if (port.peer && port.peer->node->name.starts_with("spine") &&
            (port.node->name == "leaf0" || port.node->name == "leaf1"))
            expected.insert(port_label(port));
    EXPECT_EQ(kept("HOST1.example.org,host4").first, expected);
    EXPECT_THAT(kept("host1,host01").second,
                ElementsAre("fail missing host01: no adapter on the fabric has this name"));

    tree.rename("host2 mlx5_0", "10.0.0.2 mlx5_0");
    tree.rename("host3 mlx5_0", "10.0.0.3 mlx5_0");
    EXPECT_THAT(kept("10.0.0.2").first, ElementsAre("leaf0/2"));
    tree.rename("host1 mlx5_0", "MT4129 ConnectX7   Mellanox Technologies");
    tree.before = later(tree.now, -5s);
    EXPECT_THAT(kept("host1,host4").second,
                ElementsAre(testing::StartsWith("unknown blind host1: no adapter on the fabric has this "
                                                "name, but no host's name is on 1 adapter")));
}

TEST(FabricVerdict, AHostThatIsOffIsOneFindingAndOneDeadRailIsACable) {
    for (unsigned seed = 0; seed < kSeeds; ++seed) {
        FatTree tree(seed);
        tree.rename("host4 mlx5_0", "host1 mlx5_1");
        tree.before = later(tree.now, -5s);
        tree.cut("leaf0/1");
        tree.lose("host1 mlx5_0");
        ASSERT_THAT(lines(tree.verdict()),
                    ElementsAre("fail down leaf0/1 - host1 mlx5_0/1: was 4X HDR; Polling"));
        tree.cut("leaf1/1");
        tree.lose("host1 mlx5_1");
        ASSERT_THAT(
            lines(tree.verdict()),
            ElementsAre("fail missing host1: the host has gone: none of its 2 adapters is on the fabric"));
        tree.now.scope.exclude = "^HOST1 ";
        ASSERT_THAT(lines(tree.verdict()), IsEmpty());
    }
}

TEST(FabricVerdict, AHostWhoseLinksWaitForTheManagerHasNotGone) {
    FatTree tree(1);
    tree.cached = true;
    tree.rename("host4 mlx5_0", "host1 mlx5_1");
    tree.before = later(tree.now, -5s);
    for (const char* adapter : {"host1 mlx5_0", "host1 mlx5_1"})
        tree.lose(adapter);
    tree.at("leaf0/1").link.state = tree.at("leaf1/1").link.state = kStateInit;
    EXPECT_THAT(lines(tree.verdict()),
                testing::AllOf(testing::SizeIs(2), testing::Each(HasSubstr("is a subnet manager running?"))));
}

TEST(FabricVerdict, AnAdapterThatIsBackToItsFactoryNameIsStillItsHosts) {
    FatTree tree(1);
    tree.rename("host1 mlx5_0", "MT4129 ConnectX7   Mellanox Technologies");
    ++counter_of(tree.at("leaf0/1"), "link_downed").number;
    tree.policy.hosts = {"host1"};
    EXPECT_THAT(lines(tree.verdict()), ElementsAre(testing::StartsWith("fail errors leaf0/1")));
}

TEST(FabricVerdict, AHostThatRestartsIsNoFlapButAClearedLinkThatFlapsIs) {
    FatTree tree(1);
    for (PortRecord& port : tree.now.ports) {
        counter_of(port, "port_xmit_packets").number = 1000;
        counter_of(port, "link_downed").number = 5;
    }
    tree.before = later(tree.now, -5s);
    const auto set = [&](const char* end, std::uint64_t packets, std::uint64_t downs) {
        counter_of(tree.at(end), "port_xmit_packets").number = packets;
        counter_of(tree.at(end), "link_downed").number = downs;
    };
    set("host1 mlx5_0/1", 3, 0);
    set("leaf0/1", 1003, 6);
    EXPECT_THAT(
        lines(tree.verdict()),
        testing::Contains("warn errors leaf0/1 - host1 mlx5_0/1: link_downed +1 as the link came up"));
    set("leaf0/1", 1003, 14);
    EXPECT_EQ(tree.verdict().severity, Severity::fail);
    set("host1 mlx5_0/1", 3, 1);
    set("leaf0/1", 3, 1);
    EXPECT_EQ(tree.verdict().severity, Severity::fail);
}

TEST(FabricVerdict, TheDownsOfOneRestartMayFallInSeveralSweeps) {
    FatTree tree(1);
    store::Checker checker;
    const auto sweep = [&](Clock::duration time, std::uint64_t downs) {
        tree.now = later(tree.now, time);
        counter_of(tree.at("leaf0/1"), "link_downed").number += downs;
        return checker.judge(std::array{&std::as_const(tree.now)}, tree.policy).severity;
    };
    const auto restart = [&] {
        counter_of(tree.at("host1 mlx5_0/1"), "port_xmit_packets").number = 1000;
        sweep(2h, 0);
        counter_of(tree.at("host1 mlx5_0/1"), "port_xmit_packets").number = 3;
        sweep(15s, 1);
        EXPECT_EQ(sweep(1s, 0), Severity::warn);
    };
    restart();
    EXPECT_EQ(sweep(15s, 1), Severity::warn);
    EXPECT_EQ(sweep(9min, 6), Severity::warn);
    EXPECT_EQ(sweep(15s, 1), Severity::fail) << "the ninth";
    restart();
    EXPECT_EQ(sweep(11min, 1), Severity::fail);
}

TEST(FabricVerdict, AJobsHostThatWasRetiredIsStillMissingAndItsDeadLeafIsNamed) {
    for (const bool cached : {false, true}) {
        FatTree tree(1);
        tree.cached = cached;
        for (unsigned port = 4; tree.at("leaf0/" + std::to_string(port)).peer; ++port)
            tree.cut("leaf0/" + std::to_string(port));
        tree.lose_leaf0_and_its_hosts();
        tree.policy.hosts = {"host1", "host2"};
        EXPECT_THAT(lines(tree.verdict()),
                    ElementsAre(testing::StartsWith("fail missing leaf0: the switch has gone")));

        const TempDir folder;
        store::Checker checker(folder.path() / "state");
        checker.judge(std::array<const Record*, 2>{&tree.before, &tree.now}, {}, {"all"});
        tree.now = later(tree.now, 5s);
        tree.policy.hosts = {"host1", "host4"};
        EXPECT_THAT(lines(checker.judge(std::array{&std::as_const(tree.now)}, tree.policy)),
                    ElementsAre("fail missing host1: no adapter on the fabric has this name"));
    }
}

TEST(FabricVerdict, ANewAdapterOnAnOldCableIsOneWarningAndNoMove) {
    FatTree tree(1);
    PortRecord& adapter = tree.at("host1 mlx5_0/1");
    adapter.guid = adapter.node.edit().guid = 0x99;
    tree.connect("leaf0/1", "host1 mlx5_0/1");
    health::Memory memory;
    memory.advance(tree.before, tree.policy);
    memory.advance(tree.now, tree.policy);
    std::vector<health::Event::Kind> kinds;
    for (const health::KnownPort& known : memory.ports)
        for (const health::Event& event : known.events)
            if (event.kind != health::Event::Kind::errors)
                kinds.push_back(event.kind);
    EXPECT_THAT(kinds, ElementsAre(health::Event::Kind::replaced));
}

TEST(FabricVerdict, ANodeThatHasGoneTakesItsNameFromTheMap) {
    FatTree tree(1);
    tree.cached = false;
    tree.policy.node_names[*tree.at("host1 mlx5_0/1").guid] = "gpu1";
    tree.cut("leaf0/1");
    tree.lose("host1 mlx5_0");
    EXPECT_THAT(lines(tree.verdict()), ElementsAre("fail down leaf0/1 - gpu1/1: was 4X HDR; Polling"));
}

class HostVerdict : public testing::Test {
protected:
    HostVerdict() {
        for (unsigned device = 0; device < 3; ++device) {
            PortRecord& port = now.ports.emplace_back(counting_port(1, 0x10 + device, random));
            port.node = Node{.name = "mlx5_" + std::to_string(device), .adapter = Adapter()};
            port.host = HostPort{std::string(kInfiniBand)};
            bring_up(port);
        }
    }

    /// One run of `check --state`, this much later.
    std::vector<std::string> run(Clock::duration time = 30s, const std::vector<std::string>& accepted = {}) {
        now = later(now, time);
        return lines(last = store::Checker(file).judge(std::array{&std::as_const(now)}, policy, accepted));
    }

    /// The first run, which has to read twice.
    void begin() {
        run();
        EXPECT_THAT(run(), IsEmpty());
    }

    std::vector<std::string> expecting(const std::vector<const char*>& texts) const {
        health::Policy own;
        for (const char* text : texts)
            own.expect(text);
        return lines(judged(now, own));
    }

    void make_ethernet(PortRecord& port, std::uint64_t gigabits) {
        port.host.edit().link_layer = kEthernet;
        port.link.rate = port.link.data_rate = gigabits * 1'000'000'000;
        port.block(Source::netdev).values = {{CounterId(kCarrierDowns), 1}, {CounterId("eth_crc_errors"), 0}};
    }

    void restart() {
        now.moment.edit().boot_id += "'";
        now.stamp(now.moment);
    }

    std::uint64_t& value(std::string_view name) { return counter_of(now.ports[0], name).number; }

    std::mt19937 random{1};
    Record now{Moment{WallClock::from_time_t(1769860800), "host", "boot", {}, 1000h}};
    health::Policy policy;
    health::Verdict last;
    TempDir folder;
    std::string file = folder.path() / "state";
};

TEST_F(HostVerdict, ALimitHoldsOverItsWholeWindowHoweverOftenTheCheckRuns) {
    run();
    ++value("symbol_error");
    EXPECT_THAT(run(), ElementsAre("warn errors mlx5_0/1: symbol_error +1 in 30 s"));
    EXPECT_THAT(run(), ElementsAre("warn errors mlx5_0/1: symbol_error +1 in 30 s"));
    for (int step = 0; step < 17; ++step) {
        value("symbol_error") += 7;
        ASSERT_THAT(run(2min), ElementsAre(testing::StartsWith("warn")));
    }
    ++value("symbol_error");
    EXPECT_THAT(run(),
                ElementsAre("fail errors mlx5_0/1: symbol_error +121 in 36 min; the limit is 120 in 1 h"));
}

TEST_F(HostVerdict, ErrorsAtJustUnderTheLimitNeverFail) {
    begin();
    for (int step = 0; step < 60; ++step) {
        value("symbol_error") += 10;
        ASSERT_THAT(run(5min), testing::Each(testing::StartsWith("warn"))) << step;
    }
}

TEST_F(HostVerdict, AFlapFailsForAnHourWhateverTheWallClockDoes) {
    run();
    ++value("link_downed");
    for (int minutes = 0; minutes < 60; minutes += 10) {
        now = moved(now, now.moment->time + (minutes % 20 == 0 ? 48h : -96h));
        ASSERT_THAT(run(10min), ElementsAre(testing::StartsWith("fail errors mlx5_0/1: link_downed +1")))
            << minutes;
    }
    EXPECT_THAT(run(10min), IsEmpty());
    EXPECT_EQ(cli::verdict_text(last), "OK: 3 ports active, no errors in 1 h\n");
}

TEST_F(HostVerdict, TheFileGrowsWithEventsUpToABoundAndTheyAgeOut) {
    begin();
    const auto size = std::filesystem::file_size(file);
    for (int step = 0; step < 50; ++step)
        run();
    EXPECT_EQ(std::filesystem::file_size(file), size);

    health::Memory memory;
    for (int step = 0; step <= 1000; ++step, value("port_xmit_discards") += 3)
        memory.advance(now = later(now, 1min), policy);
    std::uint64_t sum = 0;
    for (const health::Event& event : memory.ports[0].events)
        sum += event.count;
    EXPECT_EQ(std::pair(memory.ports[0].events.size(), sum), std::pair(256UL, 3000UL));

    const auto events = [&] { return store::State::read_all(file).at(0).ports.at(0).events.size(); };
    run();
    run(30 * 24h - 1s);
    EXPECT_EQ(events(), 1U);
    run(1s);
    EXPECT_EQ(events(), 0U);
}

TEST_F(HostVerdict, EveryLimitOnACounterHoldsAndAnotherRunsLimitsTakeNothingAway) {
    policy.limit("link_downed=1/1h");
    policy.limit("link_downed=2/24h");
    policy.limit("port_xmit_wait=10/24h");
    begin();
    const health::Policy strict = std::exchange(policy, {});
    for (int flap = 0; flap < 3; ++flap) {
        ++value("link_downed");
        value("port_xmit_wait") += 4;
        run(2h);
    }
    EXPECT_THAT(run(2h), IsEmpty());
    policy = strict;
    EXPECT_THAT(run(0s),
                ElementsAre("fail errors mlx5_0/1: link_downed +3 in 6 h, 2 h ago; the limit is 2 in 24 h; "
                            "port_xmit_wait +12 in 6 h, 2 h ago; the limit is 10 in 24 h"));
}

TEST_F(HostVerdict, WhatACounterHoldsAfterAFallIsNewButAfterARestartOnlyWarns) {
    value("link_downed") = 3;
    begin();
    restart();
    for (PortRecord& port : now.ports)
        for (Value& each : port.blocks[0].values)
            each.number = 0;
    value("link_downed") = 2;
    run();
    EXPECT_TRUE(last.wants_reading);
    EXPECT_THAT(run(1s), ElementsAre("warn errors mlx5_0/1: link_downed +2 as the link came up"));
    run(1h);
    value("link_downed") = 1;
    EXPECT_THAT(run(), testing::Contains(
                           "fail errors mlx5_0/1: link_downed +1 or more in 30 s; the limit is 0 in 1 h"));
}

TEST_F(HostVerdict, ErrorsAsALinkFirstComesUpOnlyWarn) {
    take_down(now.ports[0]);
    begin();
    bring_up(now.ports[0]);
    ++value("link_downed");
    EXPECT_THAT(run(), ElementsAre("warn errors mlx5_0/1: link_downed +1 as the link came up"));
    ++value("link_downed");
    EXPECT_THAT(run(), ElementsAre(testing::StartsWith("fail errors")));
}

TEST_F(HostVerdict, AFlapIsSeenAsTheModuleGoesThoughItsTotalWasHigher) {
    now.ports[0].blocks[0].source = Source::module_netlink;
    value("link_downed") = 300;
    now.ports[0].host.edit().narrow["link_downed"] = 2;
    begin();
    now.ports[0].blocks[0].source = Source::counters;
    now.ports[0].host.edit().narrow.clear();
    value("link_downed") = 3;
    EXPECT_THAT(run(),
                testing::Contains("fail errors mlx5_0/1: link_downed +1 in 30 s; the limit is 0 in 1 h"));
}

TEST_F(HostVerdict, AReadingThatOverlapsTheLastMayBeTheOlderOne) {
    value("link_downed") = 4;
    now.moment.edit().length = 10ms;
    begin();
    value("link_downed") = 3;
    EXPECT_THAT(run(5ms), IsEmpty());
    value("link_downed") = 4;
    EXPECT_THAT(run(), IsEmpty());
}

TEST_F(HostVerdict, AReadingFarOlderThanTheStatesLastIsNoEvidence) {
    begin();
    EXPECT_THAT(run(-1h),
                testing::Contains(HasSubstr("unknown blind mlx5_0/1: the state has a reading that is")));
}

TEST_F(HostVerdict, ACounterWithALimitThatWasLeftOutIsBlind) {
    begin();
    now.scope.counters = {"link_downed"};
    EXPECT_THAT(run(), testing::Contains(testing::ContainsRegex(
                           "unknown blind mlx5_0/1: .*symbol_error.* left out by the choice")));
}

TEST_F(HostVerdict, TwoReadingsFromOneCacheAreNoEvidence) {
    now.ports[0].blocks[0].source = Source::module_sysfs;
    now.ports[0].host.edit().lifespan = 1s;
    run();
    EXPECT_THAT(run(1999ms), ElementsAre(testing::StartsWith("unknown blind mlx5_0/1: no earlier count")));
    EXPECT_THAT(run(1ms), IsEmpty());
}

TEST_F(HostVerdict, APortThatCouldNotBeListedHasNotGone) {
    begin();
    now.ports.pop_back();
    now.faults = {{Cause::unread, "class/infiniband", "timed out"}};
    EXPECT_THAT(run(), ElementsAre(testing::StartsWith("unknown blind : class/infiniband: timed out")));
}

TEST_F(HostVerdict, AReadingThatWasNotSavedIsSavedWithTheNext) {
    store::Checker checker(file);
    const auto step = [&] {
        now = later(now, 30s);
        return lines(checker.judge(std::array{&std::as_const(now)}, policy));
    };
    step();
    std::filesystem::rename(file, file + ".aside");
    std::filesystem::create_directory(file);
    value("link_downed") += 1;
    step();
    std::filesystem::remove(file);
    std::filesystem::rename(file + ".aside", file);
    value("link_downed") = 0;
    EXPECT_THAT(step(), testing::Contains(testing::StartsWith("fail errors mlx5_0/1: link_downed +1")));
}

TEST_F(HostVerdict, AStateOfLinesStillExpectsAPortThatOnlyItsRosterHas) {
    Record roster = now;
    for (PortRecord& port : roster.ports)
        port.blocks.clear();
    now.ports.pop_back();
    write_file(file, store::json_text(Report(roster)) + "\n" + store::json_text(Report(now)) + "\n");
    EXPECT_THAT(run(), ElementsAre("fail missing mlx5_2: the device has gone"));
}

TEST_F(HostVerdict, AZeroFromADriverWhoseFirmwareFailedIsNoNewStart) {
    make_ethernet(now.ports[0], 200);
    auto& values = now.ports[0].block(Source::netdev).values;
    values.insert(values.begin(), {CounterId(kPhysicalDowns), 4});
    begin();
    value(kPhysicalDowns) = 0;
    run();
    value(kPhysicalDowns) = 4;
    ++value(kCarrierDowns);
    EXPECT_THAT(run(), ElementsAre("warn errors mlx5_0/1: eth_carrier_downs +1 in 30 s"));
}

TEST_F(HostVerdict, OfTwoDeadPortsTheOneOnTheRailsBoardIsBlamed) {
    for (PortRecord& port : now.ports)
        port.node.edit().adapter.edit().board_id = &port == &now.ports[1] ? "storage" : "rail";
    take_down(now.ports[1]);
    take_down(now.ports[2]);
    EXPECT_THAT(expecting({"2x200G"}), ElementsAre("fail down mlx5_2/1: Polling"));
}

TEST_F(HostVerdict, AcceptingForgetsAPortsPastAndNoOthers) {
    begin();
    ++value("link_downed");
    set_mode(now.ports[1], 4, Speed::edr);
    now.ports.pop_back();
    EXPECT_THAT(run(), testing::SizeIs(3));
    EXPECT_THROW(run(1s, {"mlx5_0", "mlx5_9"}), Error);
    run(1s, {"MLX5_[0,2]"});
    EXPECT_THAT(run(), ElementsAre("fail slow mlx5_1/1: 4X EDR, and was 4X HDR"));
    run(1s, {"all"});
    EXPECT_THAT(run(), IsEmpty());
    take_down(now.ports[1]);
    EXPECT_THAT(run(), ElementsAre("fail down mlx5_1/1: was 4X EDR; Polling"));
}

TEST_F(HostVerdict, AnEthernetPortIsJudgedByItsNetdevAndNeverByItsPma) {
    now.ports[0].host.edit().link_layer = kEthernet;
    EXPECT_THAT(lines(judged(now, policy)),
                ElementsAre(testing::StartsWith(
                    "unknown blind mlx5_0/1: no error counter can be read, since its network")));
    make_ethernet(now.ports[0], 200);
    begin();
    value(kCarrierDowns) += 2;
    EXPECT_THAT(run(), ElementsAre("warn errors mlx5_0/1: eth_carrier_downs +2 in 30 s"));
    ++value(kCarrierDowns);
    EXPECT_THAT(run(),
                ElementsAre("fail errors mlx5_0/1: eth_carrier_downs +3 in 60 s; the limit is 2 in 1 h"));

    auto& values = now.ports[0].block(Source::netdev).values;
    values.insert(values.begin(), {CounterId(kPhysicalDowns), 4});
    run(2h);
    value(kCarrierDowns) += 9;
    EXPECT_THAT(run(), IsEmpty());
    ++value(kPhysicalDowns);
    EXPECT_THAT(run(), ElementsAre("fail errors mlx5_0/1: phy_link_downs +1 in 30 s; the limit is 0 in 1 h"));
}

TEST_F(HostVerdict, AStuckCounterWithNoLimitIsNamedInAWarning) {
    counter_of(now.ports[0], "port_xmit_discards").saturated = true;
    EXPECT_THAT(
        lines(judged(now, policy)),
        ElementsAre(testing::StartsWith("warn blind mlx5_0/1: port_xmit_discards stuck at the maximum")));
}

TEST_F(HostVerdict, HostsThatShareAStateAreJudgedApartAndANewPodIsTheSameHost) {
    begin();
    Record first = now;
    now.ports.pop_back();
    for (PortRecord& port : now.ports)
        port.guid = port.node.edit().guid = *port.guid + 0x100;
    now.stamp(Moment{now.moment->time, "other", "other boot", {}, 5h});
    begin();
    now = first;
    now.moment.edit().host = "pod";
    restart();
    now.ports.pop_back();
    EXPECT_THAT(run(), testing::Contains("fail missing mlx5_2: the device has gone"));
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
    run();
    value("symbol_error") = 21;
    EXPECT_THAT(
        run(),
        ElementsAre("fail errors mlx5_0/1: symbol_error +121 or more in 90 s; the limit is 120 in 1 h"));
}

TEST_F(HostVerdict, ACounterThatRunsIntoItsMaximumFailsAndIsBlind) {
    value("link_downed") = 250;
    run();
    counter_of(now.ports[0], "link_downed") = {CounterId("link_downed"), 255, true};
    EXPECT_THAT(run(),
                ElementsAre("fail errors mlx5_0/1: link_downed +5 or more in 30 s; the limit is 0 in 1 h",
                            "unknown blind mlx5_0/1: link_downed stuck at the maximum; run: sudo ibpma reset "
                            "-C mlx5_0 -P 1 0x0000000000000010 1 --counters link_downed"));
}

TEST_F(HostVerdict, APortSeenActiveStaysExpectedAtItsRate) {
    take_down(now.ports[2]);
    begin();
    take_down(now.ports[1]);
    set_mode(now.ports[0], 4, Speed::edr);
    run();
    run(48h);
    EXPECT_THAT(run(48h), ElementsAre("fail down mlx5_1/1: was 4X HDR; Polling",
                                      "fail slow mlx5_0/1: 4X EDR, and was 4X HDR"));
    now.ports.erase(now.ports.begin());
    EXPECT_THAT(run(), ElementsAre("fail missing mlx5_0: the device has gone",
                                   "fail down mlx5_1/1: was 4X HDR; Polling"));
}

TEST_F(HostVerdict, EachDefaultLimitFailsAtOneOverItsCount) {
    run();
    for (const auto& [name, allowed] : {std::pair("link_downed", 0U),
                                        {"local_link_integrity_errors", 0U},
                                        {"excessive_buffer_overrun_errors", 0U},
                                        {"link_error_recovery", 10U},
                                        {"port_rcv_errors", 1000U},
                                        {"symbol_error", 120U}}) {
        value(name) += allowed + 1;
        EXPECT_THAT(run(), ElementsAre(std::string("fail errors mlx5_0/1: ") + name + " +" +
                                       std::to_string(allowed + 1) + " in 30 s; the limit is " +
                                       std::to_string(allowed) + " in 1 h"));
        run(2h);
    }
}

TEST_F(HostVerdict, AStaleCounterWithALimitIsUnknownAndItsReadingIsNeverComparedWith) {
    run();
    counter_of(now.ports[0], "symbol_error").stale = true;
    EXPECT_THAT(
        run(),
        ElementsAre("unknown blind mlx5_0/1: symbol_error cannot be read; run: ibpma doctor mlx5_0/1"));
    counter_of(now.ports[0], "symbol_error").stale = false;
    value("symbol_error") += 5;
    EXPECT_THAT(run(), ElementsAre("warn errors mlx5_0/1: symbol_error +5 in 60 s"));
}

TEST_F(HostVerdict, ARiseHasItsOwnTime) {
    run();
    run(20min);
    run(20min);
    ++value("link_downed");
    run(1min);
    EXPECT_THAT(run(1min),
                ElementsAre("fail errors mlx5_0/1: link_downed +1 in 60 s, 60 s ago; the limit is 0 in 1 h"));
}

TEST_F(HostVerdict, ASingleLaneIsSlowUnlessItIsAPlaneOfXdr) {
    set_mode(now.ports[0], 1, Speed::xdr);
    set_mode(now.ports[1], 1, Speed::ndr);
    EXPECT_THAT(lines(judged(now, policy)), ElementsAre("fail slow mlx5_1/1: 1X NDR, a single lane"));
}

TEST_F(HostVerdict, AnotherAdapterUnderTheOldNameIsNotComparedWithTheOldOne) {
    run();
    now.ports[0].guid = now.ports[0].node.edit().guid = 0x99;
    value("link_downed") += 3;
    run();
    EXPECT_THAT(run(), ElementsAre("fail missing mlx5_0: the device has gone"));
}

TEST_F(HostVerdict, AfterARestartANewAdapterTakesTheOldOnesPlaceAndItsRate) {
    begin();
    ++value("link_downed");
    run();
    restart();
    now.ports.resize(1);
    now.ports[0].guid = now.ports[0].node.edit().guid = 0x99;
    run(30s, {"mlx5_1", "mlx5_2"});
    EXPECT_THAT(
        run(),
        ElementsAre("warn moved mlx5_0/1: a new adapter has taken the place of mlx5_0 (0x0000000000000010)"));
    set_mode(now.ports[0], 4, Speed::edr);
    EXPECT_THAT(run(1h), ElementsAre("fail slow mlx5_0/1: 4X EDR, and was 4X HDR"));
}

TEST_F(HostVerdict, ANewAdapterThatIsFirstSeenDownStillWarnsAndHidesNoLaterOutage) {
    now.ports.resize(1);
    begin();
    restart();
    now.ports[0].guid = now.ports[0].node.edit().guid = 0x99;
    take_down(now.ports[0]);
    run();
    bring_up(now.ports[0]);
    run();
    EXPECT_THAT(run(), ElementsAre(testing::StartsWith("warn moved mlx5_0/1: a new adapter")));
    take_down(now.ports[0]);
    run();
    bring_up(now.ports[0]);
    EXPECT_THAT(run(), testing::Contains("warn down mlx5_0/1: is back; it went from ACTIVE to DOWN"));
}

TEST_F(HostVerdict, OnlyACountedFlapTakesThePlaceOfIsBack) {
    policy.limit("port_xmit_wait=1000/1h");
    begin();
    const Record earlier = later(now, 1s);
    take_down(now.ports[0]);
    run();
    EXPECT_THAT(lines(store::Checker(file).judge(std::array{&earlier}, policy)),
                ElementsAre("fail down mlx5_0/1: is not active in a later reading that the state has"));
    bring_up(now.ports[0]);
    value("port_xmit_wait") += 5;
    EXPECT_THAT(run(), ElementsAre("warn down mlx5_0/1: is back; it went from ACTIVE to DOWN"));
}

TEST_F(HostVerdict, ANetdevThatIsMadeAnewWarnsOfWhatItHolds) {
    make_ethernet(now.ports[0], 200);
    now.ports[0].block(Source::netdev).epoch = 4;
    begin();
    now.ports[0].block(Source::netdev).epoch = 9;
    value("eth_crc_errors") = 900;
    run();
    EXPECT_THAT(run(), ElementsAre("warn errors mlx5_0/1: eth_crc_errors +900 as the link came up"));
}

TEST_F(HostVerdict, AMemberOfABondThatStartsAgainHidesNoErrorOfAnother) {
    make_ethernet(now.ports[0], 200);
    const auto count = [&](std::uint64_t first, std::uint64_t second) {
        now.ports[0].host.edit().members = {
            {"eth0", true, none, {{"eth_crc_errors", first}, {"eth_carrier_downs", 1}}},
            {"eth1", true, none, {{"eth_crc_errors", second}, {"eth_carrier_downs", 0}}}};
        value("eth_crc_errors") = first + second;
    };
    count(9000, 0);
    begin();
    count(500, 2000);
    run();
    EXPECT_THAT(
        run(),
        ElementsAre("fail errors mlx5_0/1: eth_crc_errors +2000 or more in 30 s; the limit is 1000 in 1 h"));
}

TEST_F(HostVerdict, APortThatWasNotReadCannotBeAccepted) {
    begin();
    now.ports.resize(1);
    now.scope.named = {"mlx5_0"};
    EXPECT_THAT([&] { run(1s, {"mlx5_2"}); },
                ThrowsMessage<Error>(HasSubstr("not among the ports that were read")));
}

TEST_F(HostVerdict, AnExpectationThatFitsNoPortIsSaidAndSlowerPortsThatTieAreListed) {
    EXPECT_THAT(expecting({"eth:400G"}),
                ElementsAre("warn missing : there is no Ethernet port, so --expect has no effect"));
    set_mode(now.ports[1], 2, Speed::hdr);
    set_mode(now.ports[2], 4, Speed::edr);
    EXPECT_THAT(expecting({"2x200G"}), ElementsAre("fail missing : 1 port of the 2 expected at 200 Gb/s; "
                                                   "slower: mlx5_1/1 at 2X HDR, mlx5_2/1 at 4X EDR"));
}

TEST_F(HostVerdict, APatternThatFitsOnlyVirtualFunctionsRequiresThem) {
    for (PortRecord& port : now.ports)
        port.node.edit().adapter.edit().is_virtual = true;
    now.scope.named = {"mlx5_*"};
    policy.ports_named = true;
    EXPECT_EQ(judged(now, policy).active, 3U);
}

TEST_F(HostVerdict, PortsThatNothingTellsApartAreNotPaired) {
    Record earlier = now;
    earlier.ports = {now.ports[0], now.ports[0]};
    EXPECT_EQ(match(earlier, now).front().change, Change::added);
}

TEST_F(HostVerdict, ARenameIsNoFinding) {
    run();
    std::swap(now.ports[0].node, now.ports[1].node);
    EXPECT_THAT(run(), IsEmpty());
}

TEST_F(HostVerdict, WithNoActivePortEveryPortIsDown) {
    std::ranges::for_each(now.ports, take_down);
    EXPECT_THAT(run(), ElementsAre("fail down mlx5_0/1: Polling", "fail down mlx5_1/1: Polling",
                                   "fail down mlx5_2/1: Polling"));
    EXPECT_THAT(lines(judged({}, policy)), ElementsAre("fail missing : this host has no RDMA device"));
}

TEST_F(HostVerdict, ACountIsMetByTheFastPortsAndIgnoresManagementPortsAndPlanes) {
    make_ethernet(now.ports[2], 100);
    now.ports.push_back(now.ports[0]);
    now.ports.back().node = Node{.name = "smi0", .adapter = Adapter{.plane_of = "mlx5_0/1"}};
    EXPECT_THAT(expecting({"2x200G"}), IsEmpty());
    EXPECT_THAT(expecting({"3xHDR"}), ElementsAre("fail missing : 2 ports of the 3 expected at 200 Gb/s"));
    EXPECT_THAT(expecting({"200"}), ElementsAre("fail slow mlx5_2/1: 100 Gb/s, where 200 Gb/s is expected"));
    take_down(now.ports[1]);
    EXPECT_THAT(expecting({"2x200G"}), ElementsAre("fail down mlx5_1/1: Polling"));
    EXPECT_THAT(expecting({"1x200G"}), IsEmpty());
}

TEST_F(HostVerdict, ACountIsOfOneLinkLayerAndOfPhysicalPorts) {
    make_ethernet(now.ports[2], 200);
    EXPECT_THAT(expecting({"ib:2x200G", "eth:1x200G"}), IsEmpty());
    EXPECT_THAT(expecting({"3x200G"}),
                ElementsAre("warn missing : no one link layer has 3 ports at 200G; if that is meant, give "
                            "--expect ib:2x200G --expect eth:1x200G"));
    EXPECT_THAT(expecting({"eth:2x200G"}),
                ElementsAre("fail missing : 1 Ethernet port of the 2 expected at 200 Gb/s"));
    now.ports.push_back(now.ports[0]);
    now.ports.back().node = Node{.name = "mlx5_8", .guid = 8, .adapter = Adapter{.is_virtual = true}};
    now.ports.back().guid = 8;
    take_down(now.ports[1]);
    EXPECT_THAT(expecting({"2x200G"}), ElementsAre("fail down mlx5_1/1: Polling"));
}

TEST_F(HostVerdict, ADeadPortIsBlamedBeforeAHealthySlowerOne) {
    set_mode(now.ports[1], 4, Speed::edr);
    take_down(now.ports[2]);
    EXPECT_THAT(expecting({"2x200G"}), ElementsAre("fail down mlx5_2/1: Polling"));
}

TEST_F(HostVerdict, NoOtherLayerOrSpareKindOfPortStandsInForALostRail) {
    make_ethernet(now.ports[2], 200);
    now.ports.push_back(now.ports[2]);
    now.ports[3].node = Node{.name = "mlx5_3", .guid = 3, .adapter = Adapter()};
    now.ports[3].guid = 3;
    EXPECT_THAT(expecting({"3x200G"}), ElementsAre("fail missing : 2 ports of the 3 expected at 200 Gb/s"));
    take_down(now.ports[1]);
    EXPECT_THAT(expecting({"2x200G"}),
                ElementsAre(testing::StartsWith("warn down : an InfiniBand port is down; put ib: or eth:")));
    make_ethernet(now.ports[2], 100);
    make_ethernet(now.ports[3], 100);
    now.ports[1] = now.ports[0];
    now.ports.erase(now.ports.begin());
    make_ethernet(now.ports[0], 200);
    EXPECT_THAT(
        expecting({"2x200G"}),
        ElementsAre(testing::StartsWith("fail missing : 1 port of the 2 expected at 200 Gb/s; slower: ")));
}

TEST_F(HostVerdict, APortThatItsReaderStillListsAsGoneStaysRetired) {
    begin();
    now.ports[2] = {PortId(now.ports[2]),
                    now.moment,
                    {},
                    {},
                    {},
                    now.ports[2].host,
                    {},
                    {},
                    {{Cause::gone, "mlx5_2", "gone"}}};
    run(30s, {"mlx5_2"});
    for (int month = 0; month < 3; ++month)
        EXPECT_THAT(run(31 * 24h), IsEmpty());
}

TEST_F(HostVerdict, FunctionsThatBecomeABondHaveNotGoneAndAFallOfTheirSumCountsNothing) {
    for (unsigned function = 0; function < 2; ++function) {
        make_ethernet(now.ports[function], 200);
        now.ports[function].node.edit().adapter.edit().bus_address = "0000:18:00." + std::to_string(function);
    }
    value("eth_crc_errors") = 5003;
    begin();
    now.ports.erase(now.ports.begin() + 1);
    now.ports[0].host.edit().members = {{"eth0", true}, {"eth1", true}};
    value("eth_crc_errors") = 5000;
    run();
    EXPECT_THAT(run(), IsEmpty());
}

TEST_F(HostVerdict, ALimitThatNoPortHasACounterForIsSaid) {
    policy.limit("out_of_buffer=0/1h");
    EXPECT_THAT(lines(judged(now, policy)),
                ElementsAre("warn blind : no port has out_of_buffer, so a limit has no effect"));
}

TEST_F(HostVerdict, ANameFromUdevPassesToANewAdapterWithNoRestart) {
    now.ports.resize(1);
    now.ports[0].node.edit().name = "mlx5_an0";
    begin();
    now.ports[0].guid = now.ports[0].node.edit().guid = 0x99;
    run();
    EXPECT_THAT(run(), ElementsAre(testing::StartsWith("warn moved mlx5_an0/1: a new adapter")));
}

TEST_F(HostVerdict, ARateThatIsAllowedOnlyWarnsThoughItWasHigher) {
    policy.expect("3x100G");
    begin();
    set_mode(now.ports[0], 4, Speed::edr);
    EXPECT_THAT(run(), ElementsAre("warn slow mlx5_0/1: 4X EDR, and was 4X HDR"));
}

TEST_F(HostVerdict, TheFirstLineFitsIn80BytesAndTextStaysText) {
    for (PortRecord& port : now.ports) {
        port.node.edit().name.insert(0, "\x1b|交换机交换机交换机交换机交换机交换机交换机交换机交换机");
        set_mode(port, 1, Speed::hdr);
    }
    const health::Verdict verdict = judged(now, policy);
    EXPECT_EQ(lines_of(cli::verdict_text(verdict))[0],
              R"(FAIL: \x1b|交换机交换机交换机交换机交换机交... slow, and 2 more)");
    EXPECT_EQ(std::ranges::count(cli::nagios_text(verdict), '|'), 1);
}

TEST(HealthWords, RatesAsPeopleTypeThem) {
    for (const char* text :
         {"400G", "400", "400Gb/s", " 400 Gb/sec", "400gbps", "ndr", "NDR400", "8x400G", "8 X ndr"}) {
        health::Policy policy;
        policy.expect(text);
        EXPECT_EQ(std::pair(policy.expectations.at(0).count.value_or(0), policy.expectations.at(0).rate),
                  std::pair(std::uint64_t{text[0] == '8' ? 8U : 0U}, std::uint64_t{400'000'000'000}))
            << text;
    }
    health::Policy policy;
    policy.expect("xdr");
    EXPECT_EQ(policy.expectations.at(0).rate, 800'000'000'000U);
    EXPECT_THAT([&] { policy.expect("8"); }, ThrowsMessage<Error>(HasSubstr("write such as 8x400G")));
    EXPECT_THAT(
        [&] { policy.expect("2X HDR"); },
        ThrowsMessage<Error>(HasSubstr("write 2x200G for 2 ports, or 100G for every port on 2 lanes")));
    for (const char* bad : {"", "fast", "0", "0x400G", "8x", "400M", "-400", "nan", "8x8x400", "wifi:400G"})
        EXPECT_THAT([&] { policy.expect(bad); }, ThrowsMessage<Error>(HasSubstr("is not [COUNTx]RATE")))
            << bad;
}

TEST(HealthWords, ALimitReplacesTheDefaultUnderAnyOfTheCountersNames) {
    health::Policy policy;
    policy.limit("SymbolErrorCounter = 5/h");
    policy.limit("out_of_buffer=0x10/500s");
    const auto limits = policy.limits_on(kind_of("symbol_error"));
    ASSERT_EQ(limits.size(), 1U);
    EXPECT_EQ(std::pair(limits[0]->count, limits[0]->window),
              std::pair(std::uint64_t{5}, Clock::duration(1h)));
    EXPECT_EQ(policy.limits.size(), 7U);
    for (const char* bad : {"symbol_error", "symbol_error=5", "=5/1h", "symbol_error=-1/1h", "a/1h=5"})
        EXPECT_THAT([&] { policy.limit(bad); }, ThrowsMessage<Error>(HasSubstr("is not COUNTER=N/TIME")))
            << bad;
}

TEST(HealthWords, HostListsAsSlurmWritesThem) {
    EXPECT_THAT(parse_host_list("n[08-10],n[8-10] login\r\n"),
                ElementsAre("n08", "n09", "n10", "n8", "n9", "n10", "login"));
    EXPECT_THAT(parse_host_list("r[0-1]n[1,3]-ib"),
                testing::UnorderedElementsAre("r0n1-ib", "r0n3-ib", "r1n1-ib", "r1n3-ib"));
    for (const char* bad : {"", ",", "n[1", "n1]", "n[]", "n[3-1]", "n[a]", "n[0-65536]", "a[1-300]b[1-300]",
                            "n[0-18446744073709551615]"})
        EXPECT_THROW(parse_host_list(bad), Error) << bad;
}

} // namespace
} // namespace ibpma::test
