// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "health/memory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "health/histories.hpp"
#include "health/hosts.hpp"
#include "health/link_events.hpp"
#include "health/rises.hpp"
#include "health/rules.hpp"
#include "health/successors.hpp"
#include "model/interval.hpp"
#include "model/names.hpp"
#include "model/words.hpp"

namespace ibpma::health {

using namespace std::chrono_literals;

namespace {

/// A clock that starts in 1970 at some boots would otherwise add decades each time.
constexpr std::chrono::days kLongestStep{400};

/// Firmware, a boot loader and the driver may each take the link down.
constexpr std::uint64_t kMaxDownsOfARestart = 8;
constexpr std::chrono::minutes kLongestRestart{10};

/// Takes from a reading who the port is. A reading that failed knows less than the memory does.
void take_identity(PortRecord& expected, const PortRecord& now) {
    expected.moment = now.moment;
    expected.guid = now.guid ? now.guid : expected.guid;
    expected.lid = now.lid;
    expected.number = now.number;
    if (now.remote()) {
        // An adapter has its factory name until its host names it again, and is that host's all the same.
        const Shared<Node> was = std::exchange(expected.node, now.node);
        if (was != now.node && !now.node->is_switch && host_of(*now.node).empty() && !host_of(*was).empty())
            expected.node.edit().description = host_of(*was);
        return;
    }
    Node node = *now.node;
    node.guid = node.guid ? node.guid : expected.node->guid;
    node.adapter.edit().read_time = {};
    if (node.adapter->board_id.empty())
        node.adapter.edit().board_id = expected.node->adapter->board_id;
    expected.node = std::move(node);
    if (!now.host->link_layer.empty())
        expected.host = HostPort{.link_layer = now.host->link_layer,
                                 .omni_path = now.host->omni_path,
                                 .members = expected.host->members};
}

/// Expects no less of the link, and of each member of its bond, than it has now.
void raise_expectation(PortRecord& expected, const PortRecord& now) {
    Link link{now.link.state, {}, has_sure_rate(now) ? now.link.rate : std::nullopt, {}, now.link.mode};
    if (link.active() ? !expected.link.active() || link.rate > expected.link.rate
                      : link.up() && !expected.link.up())
        expected.link = link;
    // Members may be renamed, so the best bond as a whole is what is expected.
    std::vector<BondMember> members = now.host->members;
    std::erase_if(members, std::not_fn(std::mem_fn(&BondMember::up)));
    for (BondMember& member : members)
        member.counters.clear();
    if (!members.empty() && strength(members) >= strength(expected.host->members))
        expected.host.edit().members = std::move(members);
}

void forgive(KnownPort& known) {
    for (Event& event : known.events)
        event.weight = Event::Weight::forgiven;
}

/// Takes one reading into a Memory.
class Advance {
public:
    Advance(Memory& memory, const Record& now, const Policy& policy)
        : memory_(memory),
          ports_(memory.ports),
          others_(memory.others),
          is_first_(!memory.last),
          now_(now),
          policy_(policy),
          sight_{&now, tick(memory)} {}

    Sight run() && {
        forget();
        PortPointers present;
        for (const PortRecord& port : now_.ports)
            if (port.remote() == now_.scope.fabric && !port.plane_of() && port.number != kAllPorts)
                present.push_back(&port);
        const std::vector<Pair> pairs = successors(memory_.expected(), present, others_);
        if (!present.empty())
            others_ = now_.scope.others;

        note_replacements(pairs);
        ports_.reserve(present.size());
        std::vector<bool> sighted(ports_.size() + pairs.size());
        for (const Pair& pair : pairs) {
            // A reader lists a port as gone for longer than it may be remembered here.
            if (pair.after->gone() && !is_first_)
                continue;
            const size_t index = pair.before ? pair.before_index : add(*pair.after);
            if (pair.after->gone())
                continue;
            sighted[index] = true;
            sight_.ports.emplace_back(index, pair.after);
            loads_.emplace_back();
            if (const ReadTime time = time_of(*pair.after); !pair.before || time.end > ports_[index].seen)
                update(index, *pair.after, pair.change, time);
        }
        note_absences(sighted);
        if (now_.scope.fabric) {
            excuse_drops();
            follow_cables();
        }
        if (any_waits_)
            note_congestion();
        bound_events();
        return std::move(sight_);
    }

private:
    Time tick(Memory& memory) const {
        const Moment& moment = *now_.moment;
        if (memory.last) {
            const auto by_wall = floor<Time>(moment.time - memory.last->time);
            const auto step = floor<Time>(elapsed(*memory.last, moment));
            const bool one_boot = !moment.boot_id.empty() && moment.boot_id == memory.last->boot_id;
            // A run that overlaps another may come in a little late. A time namespace has a clock of its own.
            memory.clock +=
                std::min<Time>(step < -kLongestOverlap && by_wall > 0s ? by_wall : step, kLongestStep);
            for (const KnownPort& known : ports_)
                memory.clock = one_boot ? memory.clock : std::max(memory.clock, known.seen + 1us);
        }
        memory.last = moment;
        return memory.clock;
    }

    ReadTime time_of(const PortRecord& port) const {
        const Moment& moment = *now_.moment;
        if (!port.remote() || !port.taken.known() || moment.monotonic == 0s)
            return {sight_.time, sight_.time + moment.length};
        const Time middle = sight_.time + port.taken.middle - moment.monotonic;
        return {middle - port.taken.length / 2, middle + port.taken.length / 2};
    }

    void forget() {
        for (KnownPort& known : ports_)
            std::erase_if(known.events,
                          [&](const Event& event) { return event.time <= sight_.time - kEventLife; });
        std::erase_if(ports_, [](const KnownPort& known) {
            return known.absent &&
                   (known.port.node->adapter->is_virtual || (!known.was_up() && known.events.empty()));
        });
    }

    void add_event(KnownPort& known, Event::Kind kind, std::string message) const {
        if (!known.port.node->adapter->is_virtual)
            known.events.push_back(
                {kind, std::max(known.seen, sight_.time), now_.moment->time, std::move(message)});
    }

    size_t add(const PortRecord& port) {
        KnownPort& known = ports_.emplace_back();
        known.seen = sight_.time;
        take_identity(known.port, port);
        // The reader saw it go, or its topology has a cable here.
        known.port.peer = port.peer;
        if (port.gone() || port.peer)
            known.port.link.state = kStateInit;
        return ports_.size() - 1;
    }

    /// Makes the cables of each replaced node lead to its successor, so that none of them seems to have
    /// moved.
    void note_replacements(const std::vector<Pair>& pairs) {
        std::map<std::pair<std::optional<std::uint64_t>, unsigned>, PortId> heirs;
        std::set<std::pair<std::optional<std::uint64_t>, std::string>> told;
        for (const Pair& pair : pairs) {
            if (pair.change != Change::replaced || pair.after->gone())
                continue;
            KnownPort& known = ports_[pair.before_index];
            heirs.emplace(std::pair(known.port.guid, known.port.number), *pair.after);
            forgive(known);
            const auto old_guid = known.port.node->guid ? known.port.node->guid : known.port.guid;
            const std::pair node(old_guid, known.port.node->name);
            const bool first = pair.after->link.up() ? told.insert(node).second
                                                     : !pair.after->remote() && !told.contains(node);
            add_event(known, Event::Kind::replaced,
                      fmt::format("a new {} has taken the place of {}{}",
                                  pair.after->node->is_switch ? "switch" : "adapter", node_label(known.port),
                                  old_guid ? " (" + guid_text(*old_guid) + ")" : ""));
            // One port stands for the node. An adapter's may come up only later.
            if (!first && !known.events.empty())
                known.events.back().weight = Event::Weight::at_start;
            known.port.guid.reset();
            known.port.node.edit().guid.reset();
        }
        for (KnownPort& known : ports_)
            if (const auto& peer = known.port.peer; peer && !heirs.empty())
                if (const auto heir = heirs.find({peer->guid, peer->number}); heir != heirs.end())
                    known.port.peer = heir->second;
    }

    void update(size_t index, const PortRecord& now, Change change, ReadTime time) {
        KnownPort& known = ports_[index];
        const bool restarted = change == Change::restarted || change == Change::replaced;
        if (restarted) {
            known.settled = false;
            std::vector<Baseline> baselines = known.counters.list();
            for (Baseline& baseline : baselines)
                baseline.restarted = true;
            known.counters = Baselines(baselines);
        }
        const Time before = known.seen;
        const Counted counted = count_rises(known, now, time, policy_);
        loads_.back() = counted.load;
        any_waits_ = any_waits_ || waits(now.link, counted.load);
        if (now.remote() && (counted.was_cleared || restarted))
            (restarted ? replaced_ : cleared_).insert(index);
        known.seen = time.end;
        known.interval = time.end - before;
        known.settled = known.settled || now.link.up();

        take_identity(known.port, now);
        raise_expectation(known.port, now);
        note_link(known, now, restarted);
        if (change == Change::replaced) {
            known.link = {};
            known.errors = 0;
        } else if (restarted && known.link) {
            restart_link(known, now, sight_.time);
        }
        if (now.physical && !now.node->adapter->is_virtual)
            note_link_health(known, now, sight_.time);
        if (const auto& was = known.port.peer; now.peer && (now.link.up() || (!was && known.was_up()))) {
            if (was && (was->guid != now.peer->guid || was->number != now.peer->number))
                add_event(known, Event::Kind::moved, port_label(now) + " led to " + port_label(*was));
            known.port.peer = now.peer;
        }
    }

    void note_link(KnownPort& known, const PortRecord& now, bool restarted) const {
        const bool was_absent = std::exchange(known.absent, false);
        const bool was_active = !was_absent && known.state >= kStateActive;
        if (now.link.active() && !was_active && (known.state || was_absent))
            add_event(known, Event::Kind::up, "came up at " + mode_text(now.link));
        else if (now.link.active() && was_active && now.link.rate && now.link.rate < known.rate &&
                 has_sure_rate(now))
            add_event(known, Event::Kind::slow,
                      fmt::format("fell to {} from {}", mode_text(now.link), rate_text(*known.rate)));
        else if (now.link.state && !now.link.active() && was_active && !restarted)
            add_event(known, Event::Kind::down,
                      fmt::format("went from ACTIVE to {}", state_name(now.link.state)));
        if (now.link.state || restarted) {
            known.state = now.link.state;
            known.rate = now.link.rate;
        }
    }

    /// When an adapter's functions are bonded, one device takes the place of them all.
    bool has_joined_bond(const PortRecord& lost) const {
        const std::string_view slot = slot_of(lost.node->adapter->bus_address);
        return !slot.empty() && lost.link_layer() == kEthernet &&
               std::ranges::any_of(now_.ports, [&](const PortRecord& port) {
                   return port.host->members.size() > 1 && slot_of(port.node->adapter->bus_address) == slot;
               });
    }

    void note_absences(const std::vector<bool>& sighted) {
        const bool list_failed = std::ranges::count(now_.faults, Cause::unread, &Fault::cause) != 0;
        const auto excludes = exclusion(now_.scope.fabric ? "" : now_.scope.exclude);
        const std::vector<NamePattern> patterns(now_.scope.named.begin(), now_.scope.named.end());
        const auto present = std::ssize(sight_.ports);
        for (size_t index = 0; index < ports_.size(); ++index) {
            KnownPort& known = ports_[index];
            const std::string& name = known.port.node->name;
            const auto fits = [&](const NamePattern& pattern) { return is_called(known.port, pattern); };
            if (sighted[index] || excludes(name) ||
                std::ranges::count(now_.scope.others, known.port.node->adapter->bus_address) != 0 ||
                !(patterns.empty() || std::ranges::any_of(patterns, fits)) ||
                (!known.absent && (list_failed || known.seen > sight_.time)))
                continue;
            if (has_joined_bond(known.port)) {
                known.absent = true;
                known.port.link = {};
                continue;
            }
            sight_.ports.emplace_back(index, nullptr);
            if (!std::exchange(known.absent, true) && (known.was_up() || !now_.scope.fabric))
                add_event(known, Event::Kind::missing, "went missing");
        }
        std::stable_sort(
            sight_.ports.begin() + present, sight_.ports.end(), [&](const auto& a, const auto& b) {
                return natural_less(ports_[a.first].port.node->name, ports_[b.first].port.node->name);
            });
    }

    /// Takes the weight off what a link counted from the time that it last went down.
    void excuse(KnownPort& known) const {
        const Event* up = known.last(Event::Kind::up, sight_.time - 1us);
        const Event* down =
            up || known.state < kStateActive ? known.last(Event::Kind::down, Time::min()) : nullptr;
        const Time from = down ? down->time : sight_.time;
        for (Event& event : known.events) {
            if (event.kind == Event::Kind::errors && event.weight == Event::Weight::full &&
                event.time >= from) {
                event.weight = Event::Weight::at_start;
                event.message = kAtStart;
            }
        }
    }

    /// How often this reading shows that the link has been down.
    std::uint64_t new_downs(const KnownPort& known) const {
        std::uint64_t downs = 0;
        for (auto event = known.events.rbegin(); event != known.events.rend() && event->time >= sight_.time;
             ++event)
            downs = std::max<std::uint64_t>(downs, event->counter == kLinkDowned    ? event->count
                                                   : event->kind == Event::Kind::up ? 1
                                                                                    : 0);
        return downs;
    }

    /// Whether the new downs of an adapter's link may belong to a restart that an earlier reading showed.
    bool is_still_restarting(const KnownPort& adapter, const KnownPort& far) const {
        const auto cleared = adapter.counters.find(kLinkDowned);
        if (!cleared || sight_.time - cleared->since > kLongestRestart)
            return false;
        std::uint64_t excused = 0;
        for (const Event& event : far.events)
            if (event.counter == kLinkDowned && event.weight == Event::Weight::at_start &&
                event.time > cleared->since - kLongestRestart)
                excused += event.count;
        return excused != 0 && excused + new_downs(far) <= kMaxDownsOfARestart;
    }

    /// Switches drop what is sent to a lost node, our own queries too, and that is no cable's fault.
    void excuse_drops() {
        const auto is_lost = [&](const KnownPort& known) {
            return known.absent ? known.was_up() : known.last(Event::Kind::up, sight_.time - 1us) != nullptr;
        };
        if (std::ranges::none_of(ports_, is_lost) &&
            std::ranges::none_of(now_.ports,
                                 [](const PortRecord& port) { return port.peer && port.unreadable(); }))
            return;
        for (KnownPort& known : ports_)
            for (Event& event : known.events)
                if (event.time >= sight_.time &&
                    event.counter == kPmaCounters[IBPMA_RCV_SWITCH_RELAY_ERRORS].name)
                    event.weight = Event::Weight::forgiven;
    }

    void follow_cables() {
        for (KnownPort& known : ports_)
            if (const auto name = policy_.node_names.find(known.port.node->guid.value_or(0));
                known.absent && name != policy_.node_names.end() && name->second != known.port.node->name) {
                Node& node = known.port.node.edit();
                node = {name->second, {}, node.guid, node.is_switch, {}, node.own_name()};
            }
        const Graph graph(memory_.expected());
        for (size_t index = 0; index < ports_.size(); ++index) {
            KnownPort& near = ports_[index];
            const auto far_index = graph.peer(index);
            if (!far_index)
                continue;
            KnownPort& far = ports_[*far_index];
            near.port.peer = static_cast<const PortId&>(far.port);
            if (graph.peer(*far_index) != index) {
                // The cable has moved, and its new link says so.
                if (near.state == kStateDown && !far.absent && far.state > kStateDown) {
                    near.port.peer.reset();
                    near.port.link = {};
                }
                continue;
            }
            // A host that restarts takes its link down and clears the counters at its own end. A manager
            // clears both ends, and both then count a flap.
            const std::uint64_t far_downs = new_downs(far);
            const bool restarted =
                !near.port.node->is_switch && far_downs != 0 &&
                (cleared_.contains(index) ? far_downs <= kMaxDownsOfARestart &&
                                                !(cleared_.contains(*far_index) && new_downs(near) != 0)
                                          : is_still_restarting(near, far));
            if (replaced_.contains(index) || restarted) {
                excuse(near);
                excuse(far);
            }
        }
    }

    void note_congestion() {
        loads_.resize(sight_.ports.size());
        for (auto& [port, event] : trace_congestion(Histories(memory_, sight_), loads_)) {
            KnownPort& known = ports_[sight_.ports[port].first];
            event.time = std::max(known.seen, sight_.time);
            event.date = now_.moment->time;
            known.events.push_back(std::move(event));
        }
    }

    /// The more ports have events, the fewer each may keep.
    void bound_events() {
        const auto eventful =
            std::ranges::count_if(ports_, [](const KnownPort& known) { return !known.events.empty(); });
        const size_t maximum = std::clamp<size_t>(250'000 / (eventful + 1), 16, 256);
        for (KnownPort& known : ports_)
            if (!known.events.empty() && known.events.back().time >= sight_.time)
                known.thin_events(maximum);
    }

    const Memory& memory_;
    std::vector<KnownPort>& ports_;
    std::vector<std::string>& others_;
    const bool is_first_;
    const Record& now_;
    const Policy& policy_;
    Sight sight_;
    std::vector<Load> loads_;  // In the order of the sight.
    std::set<size_t> cleared_; // Remote ports whose traffic fell.
    std::set<size_t> replaced_;
    bool any_waits_ = false;
};

} // namespace

Sight Memory::advance(const Record& now, const Policy& policy) {
    of_fabric = now.scope.fabric;
    return Advance(*this, now, policy).run();
}

void Memory::expect(const Record& roster) {
    for (const Pair& pair : successors(expected(), ports_of(roster.ports))) {
        const bool is_new = !pair.before || pair.change == Change::replaced;
        KnownPort& known = is_new ? ports.emplace_back() : ports[pair.before_index];
        if (is_new) {
            known.seen = clock;
            take_identity(known.port, *pair.after);
        }
        known.port.peer = known.port.peer ? known.port.peer : pair.after->peer;
        raise_expectation(known.port, *pair.after);
    }
}

void Memory::accept(const std::vector<std::string>& names, const Sight& sight) {
    const Graph graph(expected());
    std::vector<const PortRecord*> readings(ports.size());
    for (const auto& [index, port] : sight.ports)
        readings[index] = port;
    // Nothing is known of how a port that was not asked for is now.
    const auto was_asked_for = [&](size_t index) { return readings[index] || ports[index].absent; };
    std::set<size_t> chosen;
    for (const std::string& name : names) {
        const NamePattern pattern(lower_case(trim(name)) == "all" ? "*" : name);
        bool found = false, taken = false;
        for (size_t index = 0; index < ports.size(); ++index) {
            if (!is_called(ports[index].port, pattern))
                continue;
            found = true;
            taken = taken || was_asked_for(index);
            chosen.insert({index, graph.peer(index).value_or(index)});
        }
        if (found && !taken)
            refuse_value("--accept", name,
                         "is not among the ports that were read; put commas between names to accept");
        if (!found && !pattern.fits("all"))
            refuse_value("--accept", name, "is no port, device, node or host that the state knows");
    }

    for (const size_t index : chosen) {
        KnownPort& known = ports[index];
        const PortRecord* now = readings[index];
        const bool had_past = known.was_up() || !known.events.empty();
        forgive(known);
        if (had_past)
            known.events.push_back({Event::Kind::accepted, std::max(known.seen, sight.time),
                                    sight.record->moment->time, "its past was accepted"});
        if (!was_asked_for(index))
            continue;
        known.settled = known.settled && !known.absent && known.state > kStateDown;
        std::vector<Baseline> baselines = known.counters.list();
        for (Baseline& baseline : baselines) {
            baseline.since = known.seen;
            baseline.excused =
                baseline.excused || (now && now->has_values() && !now->find(baseline.id->name));
        }
        known.counters = Baselines(baselines);
        accept_link(known, now, sight.time);
        known.port.link = {};
        if (known.port.host)
            known.port.host.edit().members.clear();
        if (!now || !now->link.up())
            known.port.peer.reset();
        if (now)
            raise_expectation(known.port, *now);
    }
}

} // namespace ibpma::health
