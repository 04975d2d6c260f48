// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Verdicts over whole histories of faults and harmless events, held against a model that knows the truth.
#include <random>

#include "host.hpp"
#include "output/verdict.hpp"
#include "store/checker.hpp"

namespace ibpma::test {
namespace {

using Micros = std::chrono::microseconds;

/// One end of a cable, as its hardware counts.
struct TrueEnd {
    static constexpr std::array kNames{"link_downed", "symbol_error", "port_xmit_packets"};
    std::array<std::uint64_t, 3> held{0, 0, 1000};
    std::array<std::uint64_t, 3> cleared{}; // What the module has seen a manager take away.
    std::array<std::uint64_t, 3> last_read{};
};

/// A host's port, or a fabric's link from a switch to a host.
struct TrueLink {
    std::string name;
    std::uint64_t guid = 0;
    unsigned slot = 0;
    bool required = true;
    bool is_virtual = false;
    bool dead = false;
    bool slow = false;
    bool gone = false;
    bool known_well = false; // The state has seen it at its best.
    std::array<TrueEnd, 2> ends{};
    std::optional<Micros> erred{};    // When it last flapped or broke a limit.
    std::optional<size_t> unread{};   // The counter that shows that, if no reading has since.
    std::optional<Micros> seen_err{}; // When a reading showed that to the state.
};

class World {
public:
    explicit World(unsigned seed) : random_(seed) {
        for (unsigned slot = 0; slot < count_; ++slot)
            links_.push_back({(fabric_ ? "host" : "mlx5_") + std::to_string(slot), ++guids_, slot});
        if (expects_)
            policy.expect(std::to_string(count_) + "x200G");
        if (expects_ && !fabric_)
            links_.push_back({"spare", ++guids_, count_, false});
    }

    unsigned pick(size_t choices) { return random_() % choices; }

    void pass(Micros time) {
        elapsed_ += time;
        monotonic_ += time;
        wall_ += time;
    }

    void fault() {
        TrueLink& link = links_[pick(count_)];
        const unsigned kind = pick(5);
        story +=
            std::string(" ") + std::array{"flap", "errors", "slow", "dead", "gone"}[kind] + ":" + link.name;
        faulted_ = true;
        link.slow = link.slow || kind == 2;
        link.dead = link.dead || kind == 3;
        link.gone = link.gone || kind == 4;
        if (kind > 1)
            return;
        for (TrueEnd& end : link.ends)
            end.held[kind] += kind == 0 ? 1 : 1000 + pick(1000);
        link.erred = elapsed_;
        link.unread = kind;
    }

    void harmless() {
        TrueLink& link = links_[pick(count_)];
        const unsigned kind = pick(8);
        story += std::string(" ") + std::array{"reset",  "reboot",   "rename", "step",
                                               "module", "function", "spare",  "replace"}[kind] +
                 ":" + link.name;
        if (kind == 0)
            reset(link);
        else if (kind == 1)
            reboot(link);
        else if (kind == 2)
            link.name = (fabric_ ? "renamed" : "ibp") + std::to_string(++guids_);
        else if (kind == 3)
            step_clock();
        else if (kind == 4)
            load_or_unload();
        else if (kind == 5 && !fabric_ && std::erase_if(links_, std::mem_fn(&TrueLink::is_virtual)) == 0)
            links_.push_back({"vf", ++guids_, 40 + pick(2), false, true, pick(2) == 0});
        else if (kind == 6 && expects_ && !fabric_)
            change_spare(links_[count_]);
        else if (kind == 7 && !link.dead && !link.gone)
            replace(link);
    }

    void lose_state() {
        story += " lost";
        for (TrueLink& link : links_) {
            link.known_well = false;
            link.seen_err.reset();
            link.unread.reset();
        }
    }

    Record read() const {
        Record record{.scope = {.fabric = fabric_}};
        for (const TrueLink& link : links_)
            fabric_ ? add_cable(record, link) : add_local(record, link);
        record.stamp(Moment{wall_, "host", "boot" + std::to_string(boots_), {}, monotonic_});
        return record;
    }

    /// Says that the state has had a reading.
    void was_read() {
        stepped_ = false;
        for (TrueLink& link : links_) {
            const TrueEnd& end = link.ends[0];
            if (const auto shown = std::exchange(link.unread, {}); shown && link.known_well &&
                                                                   end.held[*shown] != 0 &&
                                                                   end.held[*shown] != end.last_read[*shown])
                link.seen_err = elapsed_;
            for (TrueEnd& each : link.ends)
                each.last_read = each.held;
            link.known_well = link.known_well || !(link.dead || link.gone || link.slow);
        }
    }

    /// What is wrong with the verdict, if anything is.
    std::string lie_in(const health::Verdict& verdict) const {
        if (!faulted_)
            return verdict.severity > health::Severity::warn ? "nothing is wrong" : "";
        for (const TrueLink& link : links_) {
            const bool stands =
                link.required && (link.dead || link.gone || link.slow) && (expects_ || link.known_well);
            if (stands && verdict.severity != health::Severity::fail)
                return link.name + " is broken";
            if (verdict.severity == health::Severity::ok && link.seen_err > elapsed_ - 1h &&
                !stepped_across_boot_)
                return link.name + " had errors within the hour";
            if (verdict.severity == health::Severity::ok && link.known_well &&
                link.erred > elapsed_ - verdict.covered.value())
                return link.name + " had errors within the time that is claimed";
        }
        return {};
    }

    health::Policy policy;
    std::string story;

private:
    void reset(TrueLink& link) {
        for (TrueEnd& end : link.ends) {
            // The module sees the fall, and so keeps what it had read.
            for (size_t counter = 0; counter < end.held.size() && module_; ++counter)
                end.cleared[counter] += end.held[counter];
            end.held = {0, 0, --packets_};
        }
    }

    void reboot(TrueLink& link) {
        if (fabric_) {
            link.ends[1].held = {0, pick(500), --packets_};
            // A count that a reset and this bring back to its last reading would show nothing.
            link.ends[0].held[0] = std::max(link.ends[0].held[0], link.ends[0].last_read[0]) + 1;
            return;
        }
        ++boots_;
        monotonic_ = 30s;
        // Only the wall clock says how long a restart took.
        stepped_across_boot_ = stepped_across_boot_ || stepped_;
        for (TrueLink& each : links_) {
            each.ends[0] = {{pick(2), pick(500), --packets_}};
            each.unread.reset();
        }
    }

    void step_clock() {
        wall_ += std::chrono::hours(pick(100)) - 50h;
        stepped_ = true;
        stepped_across_boot_ = stepped_across_boot_ || monotonic_ < 1min;
    }

    void replace(TrueLink& link) {
        reboot(link);
        link.guid = ++guids_;
        link.slow = false;
        link.seen_err = link.erred = std::nullopt;
        link.unread.reset();
    }

    void load_or_unload() {
        module_ = module_ || fabric_ ? std::nullopt : std::optional(++guids_);
        for (TrueLink& link : links_)
            link.ends[0].cleared = {};
    }

    void change_spare(TrueLink& spare) {
        spare.dead = pick(2) == 0;
        spare.gone = pick(3) == 0;
        spare.ends[0].held[0] += pick(3);
    }

    PortRecord port_of(const TrueLink& link, const TrueEnd& end, PortId id) const {
        PortRecord port{std::move(id)};
        const unsigned width = link.slow || link.name == "spare" ? 2 : 4;
        port.link = link.dead || link.gone ? Link{kStateDown, 2}
                                           : Link{kStateActive,
                                                  kPhysicalLinkUp,
                                                  width * 50'000'000'000,
                                                  width * 50'000'000'000,
                                                  {width, Speed::hdr}};
        Block& block = port.block(fabric_   ? Source::mad
                                  : module_ ? Source::module_netlink
                                            : Source::counters);
        port.taken = block.taken = {monotonic_};
        block.epoch = module_;
        for (size_t counter = 0; counter < end.held.size(); ++counter)
            block.values.push_back(
                {CounterId(TrueEnd::kNames[counter]), end.held[counter] + end.cleared[counter]});
        return port;
    }

    void add_local(Record& record, const TrueLink& link) const {
        if (link.gone)
            return;
        const Adapter adapter{.bus_address = "slot" + std::to_string(link.slot),
                              .is_virtual = link.is_virtual};
        PortRecord& port = record.ports.emplace_back(
            port_of(link, link.ends[0], {Node{link.name, {}, link.guid, false, adapter}, link.guid, 1}));
        HostPort& host = port.host.edit();
        host.link_layer = kInfiniBand;
        for (size_t counter = 0; counter < 2 && module_; ++counter)
            host.narrow[TrueEnd::kNames[counter]] = link.ends[0].held[counter];
    }

    void add_cable(Record& record, const TrueLink& link) const {
        // Two switches stay, so that the fabric is known again whatever becomes of its hosts.
        const std::uint64_t leaf = 1000 + link.slot % 2;
        PortRecord near = port_of(link, link.ends[0],
                                  {Node{"leaf" + std::to_string(leaf), {}, leaf, true}, leaf, link.slot + 1});
        if (!link.dead && !link.gone) {
            PortRecord far =
                port_of(link, link.ends[1], {Node{link.name + " mlx5_0", {}, link.guid}, link.guid, 1});
            near.peer = far;
            far.peer = near;
            record.ports.push_back(far);
        }
        record.ports.push_back(near);
    }

    std::mt19937 random_;
    const bool fabric_ = pick(2) == 0;
    const bool expects_ = pick(2) == 0;
    const unsigned count_ = 2 + pick(4);
    std::vector<TrueLink> links_;
    std::uint64_t guids_ = 0;
    std::optional<std::uint64_t> module_;
    std::uint64_t packets_ = 1000; // After a reset there are fewer than before; nothing else can show it.
    unsigned boots_ = 0;
    bool faulted_ = false;
    bool stepped_ = false; // Since the last reading.
    bool stepped_across_boot_ = false;
    Micros elapsed_{};
    Micros monotonic_ = 100h;
    WallClock::time_point wall_ = WallClock::from_time_t(1769860800);
};

/// Takes some evidence from one port, or from all.
Record degraded(Record record, unsigned way, unsigned place) {
    if (way == 0 || record.ports.empty())
        return {
            .moment = record.moment, .scope = record.scope, .faults = {{Cause::unread, "list", "timed out"}}};
    PortRecord& port = record.ports[place % record.ports.size()];
    if (way == 1 || way == 2)
        port.blocks.clear();
    if (way == 2 || way == 3)
        port.link = {};
    if (way == 2)
        port.faults = {{Cause::unread, "device", "timed out"}};
    if (way == 4 || way == 5)
        port.blocks[0].values[place % 2].*(way == 4 ? &Value::stale : &Value::saturated) = true;
    if (way == 6)
        port.blocks[0].values.erase(port.blocks[0].values.begin() + place % 2);
    return record;
}

/// As `ibpma check` does, this reads again if it must.
health::Verdict check_world(World& world, store::Checker& checker,
                            const std::function<Record(Record)>& filter) {
    for (bool first = true;; first = false) {
        const Record now = filter(world.read());
        health::Verdict verdict = checker.judge(std::array{&now}, world.policy);
        world.was_read();
        if (!first || !verdict.wants_reading)
            return verdict;
        world.pass(1s);
    }
}

void live_through(unsigned seed, const std::string& path) {
    World world(seed);
    store::Checker checker;
    const bool has_faults = seed % 3 != 0;
    const auto whole = [](Record record) { return record; };
    for (int step = 0; step < 14; ++step) {
        world.pass(std::array<Micros, 3>{30s, 10min, 50min}[world.pick(3)]);
        for (unsigned left = step == 0 ? 0 : world.pick(3); left > 0; --left) {
            has_faults&& world.pick(5) == 0 ? world.fault() : world.harmless();
            world.pass(1s);
        }
        if (world.pick(15) == 0) {
            world.lose_state();
            checker = store::Checker();
            std::filesystem::remove(path);
        }
        world.story += " |";

        World with_less = world, on_file = world;
        store::Checker copy = checker;
        const unsigned way = world.pick(7), place = world.pick(100);
        const health::Verdict less = check_world(
            with_less, copy, [&](Record record) { return degraded(std::move(record), way, place); });
        const health::Verdict verdict = check_world(world, checker, whole);
        const std::string text = cli::verdict_text(verdict);
        ASSERT_EQ(world.lie_in(verdict), "") << "seed " << seed << world.story << "\n" << text;
        ASSERT_FALSE(verdict.severity > health::Severity::warn && less.severity == health::Severity::ok)
            << "seed " << seed << ", way " << way << world.story << "\n"
            << text;
        if (path.empty())
            continue;

        // Another run shares the file, with limits of its own.
        store::Checker stored(path);
        health::Policy lenient;
        lenient.limit("link_downed=100/1m");
        const Record now = on_file.read();
        stored.judge(std::array{&now}, lenient);
        ASSERT_EQ(cli::verdict_text(check_world(on_file, stored, whole)), text)
            << "seed " << seed << world.story;
    }
}

TEST(Histories, NoFaultIsOkNoHarmlessEventFailsAndLessEvidenceIsNeverOk) {
    for (unsigned seed = 0; seed < 400 && !HasFailure(); ++seed)
        live_through(seed, "");
}

TEST(Histories, AFileThatIsSharedGivesTheVerdictsOfAMemory) {
    const TempDir folder;
    for (unsigned seed = 0; seed < 30 && !HasFailure(); ++seed)
        live_through(seed, folder.path() / std::to_string(seed));
}

} // namespace
} // namespace ibpma::test
