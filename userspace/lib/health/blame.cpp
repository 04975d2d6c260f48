// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Decides what to blame, so that one fault gives one finding.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "health/commands.hpp"
#include "health/hosts.hpp"
#include "health/link_events.hpp"
#include "health/rules.hpp"
#include "model/words.hpp"

namespace ibpma::health {
namespace {

using End = PortHistory;
using PortKey = std::pair<std::optional<std::uint64_t>, std::optional<unsigned>>; // As in a Subject.

std::string first_error(const PortRecord& port) {
    const std::vector<Fault> errors = port.errors();
    return errors.empty() ? "no counter" : errors.front().text();
}

bool lacks_subnet_manager(const Link& link) {
    return link.physical_state == kPhysicalLinkUp && !link.down();
}

bool should_be_up(const End& end) {
    return end.known->was_up();
}

bool has_no_signal(const End* end) {
    return end->now && end->now->link.down();
}

Finding down_finding(const End& end) {
    const Link& link = end.now->link;
    const Link* was = end.best();
    const std::string_view physical = physical_state_name(link.physical_state);
    const std::string now =
        lacks_subnet_manager(link)
            ? fmt::format("the link is up but {}; is a subnet manager running?", state_name(link.state))
            : std::string(physical.empty() ? state_name(link.state) : physical);
    return finding_at(end, Kind::down, Severity::fail,
                      (was ? "was " + mode_text(*was) + "; " + now : now) +
                          (link.up() ? "" : cause_of_down(*end.known, *end.now)));
}

class Judge {
public:
    Judge(const Memory& memory, Sight sight, const Policy& policy)
        : memory_(memory),
          whole_(sight),
          now_(*sight.record),
          policy_(policy),
          time_(sight.time),
          faults_(now_.scope.fabric ? narrow_fabric(sight, memory, policy) : now_.faults),
          histories_(memory, sight),
          ends_(histories_.ports),
          demands_(demands_on(histories_, now_.scope, faults_, policy)) {}

    Verdict verdict() && {
        verdict_.of_fabric = now_.scope.fabric;
        verdict_.findings = demands_.findings;
        verdict_.doubts = policy_.doubts;
        verdict_.routes = now_.routes;
        if (verdict_.of_fabric)
            judge_fabric();
        else
            judge_host();
        judge_names();
        judge_links();
        judge_faults();
        judge_limits();
        if (verdict_.of_fabric)
            judge_whole_fabric();
        if (verdict_.active == 0 && !has_doubt_or_fault())
            add_unknown("no active link is left to judge");
        for (const Problem& problem : policy_.doubts)
            add_unknown(problem.what + ": " + problem.message);

        verdict_.conclude();
        for (const End& end : ends_)
            if (end.now)
                verdict_.ports.push_back(end.now);
        verdict_.error_totals.resize(verdict_.of_fabric && policy_.doubts.empty() ? now_.ports.size() : 0);
        for (const auto& [index, port] : whole_.ports)
            if (port && !verdict_.error_totals.empty())
                verdict_.error_totals[port - now_.ports.data()] = memory_.ports[index].errors;
        return std::move(verdict_);
    }

private:
    /// One of the graph's nodes.
    struct Vertex {
        std::vector<const End*> ends;
        bool answers = false;
        bool present = false;
        bool accounted = false; // A finding covers its silence.

        const PortRecord& port() const { return ends.front()->latest(); }
        bool is_switch() const { return port().node->is_switch; }
        /// One that has been retired is not, though an old topology may still have it.
        bool is_lost() const {
            return !answers && std::ranges::any_of(ends, [](const End* end) {
                return should_be_up(*end) || (end->now && !end->now->peer);
            });
        }
    };

    const Demand& demand_on(const End& end) const { return demands_.ports[index_of(end)]; }

    void add(Finding finding, bool required = true) {
        finding.severity = required ? finding.severity : Severity::warn;
        verdict_.findings.push_back(std::move(finding));
    }

    void add_unknown(std::string message) {
        add({.kind = Kind::blind, .severity = Severity::unknown, .message = std::move(message)});
    }

    void add_blind(const End& end, const std::string& why) {
        add(finding_at(end, Kind::blind, Severity::unknown, why + run_inquiry(end.latest(), now_.scope.via)),
            demand_on(end).required);
        unseen_.push_back(&end);
    }

    void add_down(const End& end) { add(down_finding(end), demand_on(end).required); }

    bool has_doubt_or_fault() const {
        return std::ranges::any_of(verdict_.findings,
                                   [](const Finding& found) { return found.severity > Severity::warn; });
    }

    void judge_names() {
        for (const Fault& fault : faults_) {
            const auto is_told = [&](const End* end) {
                return is_called(end->latest(), NamePattern(fault.what));
            };
            if ((fault.cause == Cause::not_found || fault.cause == Cause::gone) &&
                std::ranges::none_of(gone_ends_, is_told))
                add({Kind::missing, Severity::fail, fault.what, {}, {}, fault.message});
            else if (fault.cause == Cause::unnamed)
                add({Kind::blind, Severity::unknown, fault.what, {}, {}, fault.message});
        }
    }

    /// Gives the record's own faults a finding, unless those about nodes and cables describe them better.
    void judge_faults() {
        const bool holes_named = std::ranges::any_of(verdict_.findings, [](const Finding& found) {
            return found.severity > Severity::warn && found.kind != Kind::slow && found.kind != Kind::errors;
        });
        std::set<Cause> told{Cause::not_found, Cause::unnamed,   Cause::gone, Cause::partition,
                             Cause::inactive,  Cause::duplicate, Cause::route};
        for (const Fault& fault : faults_) {
            const bool named = (fault.cause == Cause::hole && retired_.contains(fault.subject.node_guid)) ||
                               (fault.cause == Cause::outdated &&
                                moved_.contains({fault.subject.node_guid, fault.subject.port})) ||
                               (verdict_.of_fabric && fault.cause != Cause::incomplete && holes_named);
            if (!named && told.insert(fault.cause).second)
                add_unknown(fault.text() + (now_.ports.empty() && verdict_.of_fabric ? ""
                                            : verdict_.of_fabric ? "; run: sudo ibpma fabric"
                                                                 : "; run: ibpma doctor"));
        }
    }

    /// A limit that the user gave must not be without effect in silence.
    void judge_limits() {
        std::vector<std::string> idle;
        for (const Limit& limit : policy_.limits) {
            const auto is_limited = [&](const auto& entry) {
                return entry.first->name == limit.counter || entry.first->stands_for == limit.counter;
            };
            const auto has_it = [&](const End& end) {
                return std::ranges::any_of(end.known->counters.numbers(), is_limited);
            };
            if (!limit.is_default && verdict_.covered && std::ranges::none_of(ends_, has_it) &&
                std::ranges::count(idle, limit.counter) == 0)
                idle.push_back(limit.counter);
        }
        if (!idle.empty())
            add({.kind = Kind::blind,
                 .severity = Severity::warn,
                 .message = "no port has " + join_some(idle, 3) + ", so a limit has no effect"});
    }

    void judge_host() {
        std::set<std::string> present;
        for (const End& end : ends_)
            if (end.now)
                present.insert({end.now->node->name, port_label(*end.now)});

        for (const End& end : ends_) {
            const PortRecord& port = end.latest();
            const bool required = demand_on(end).required;
            if (port.node->adapter->is_virtual && !required && !(end.active() && end.answers()))
                continue;
            verdict_.checked += end.now && (required || !port.node->adapter->is_virtual) ? 1 : 0;
            if (!end.now) {
                // A device whose name has passed to another has gone as a whole, too.
                const bool whole = !present.contains(port.node->name) || present.contains(port_label(port));
                const std::string label = whole ? port.node->name : port_label(port);
                const std::string& address = port.node->adapter->bus_address;
                if (required)
                    gone_ends_.push_back(&end);
                if ((should_be_up(end) || end.known->last(Event::Kind::missing, time_ - kWarningLife)) &&
                    gone_.emplace(label, required).second)
                    add({Kind::missing,
                         Severity::fail,
                         label,
                         {},
                         {},
                         fmt::format("the {} has gone{}", whole ? "device" : "port",
                                     address.empty() ? "" : " from " + address)},
                        required);
            } else if (end.inactive()) {
                if (required || should_be_up(end))
                    add_down(end);
            } else if (port.unreadable() || !port.link.state) {
                add_blind(end, port.unreadable() ? first_error(port) : "its state cannot be read");
            } else {
                links_.push_back(&end);
            }
        }
        if (!std::ranges::any_of(ends_, &End::now) && gone_.empty() && faults_.empty() &&
            demands_.findings.empty())
            add({.kind = Kind::missing,
                 .severity = Severity::fail,
                 .message =
                     now_.ports.empty() ? "this host has no RDMA device" : "no physical port was read"});
    }

    size_t index_of(const End& end) const { return histories_.index_of(end); }
    Vertex& vertex_of(const End& end) { return vertices_[histories_.graph.node_of(index_of(end))]; }

    /// The port that the cable leads to, or last led to, even if that port has another cable now.
    const End* end_beyond(const End& end) const {
        const auto peer = histories_.graph.peer(index_of(end));
        return peer ? &ends_[*peer] : nullptr;
    }

    Vertex* vertex_beyond(const End& end) { return end_beyond(end) ? &vertex_of(*end_beyond(end)) : nullptr; }

    void judge_fabric() {
        vertices_.resize(histories_.graph.nodes().size());
        for (const End& end : ends_) {
            Vertex& vertex = vertex_of(end);
            vertex.ends.push_back(&end);
            vertex.answers = vertex.answers || end.answers();
            vertex.present = vertex.present || end.now != nullptr;
        }
        for (const Vertex& node : vertices_)
            if (!node.answers && !node.is_lost() && node.port().node->guid)
                retired_.insert(node.port().node->guid);
        // The cause is at this host, so no node is blamed.
        for (const Fault& fault : faults_)
            if (fault.cause == Cause::partition || fault.cause == Cause::inactive)
                return add_unknown(fault.text());
        judge_silent_nodes();

        std::set<const End*> far_ends;
        for (const End& end : ends_) {
            // A link is judged from its first end that answers.
            if (!vertex_of(end).answers || far_ends.contains(&end))
                continue;
            far_ends.insert(end.far);
            verdict_.checked += end.peer() || !end.inactive() ? 1 : 0;
            judge_cable(end);
        }
    }

    void judge_whole_fabric() {
        std::optional<Histories> wider;
        const Histories& whole =
            whole_.ports.size() == ends_.size() ? histories_ : wider.emplace(memory_, whole_);
        FabricCase fabric{whole,
                          std::vector<bool>(whole.ports.size()),
                          now_,
                          faults_,
                          policy_,
                          time_,
                          verdict_.findings,
                          verdict_.planned};
        // Leaving links out keeps the order of the rest.
        for (size_t index = 0, next = 0; next < ends_.size(); ++index) {
            fabric.judged[index] = whole.ports[index].known == ends_[next].known;
            next += fabric.judged[index] ? 1 : 0;
        }
#define IBPMA_RULE(name, advice) name##_rule,
        for (const auto rule : {IBPMA_FABRIC_RULES(IBPMA_RULE)})
            std::ranges::move(rule(fabric), std::back_inserter(verdict_.findings));
    }

    static bool is_mute(const End& end) {
        return !end.answers() && (end.now ? !end.inactive() : end.best() != nullptr);
    }

    void judge_cable(const End& end) {
        const End* other = end_beyond(end);
        const Vertex* beyond = vertex_beyond(end);
        const End* down = end.inactive() ? &end : end.far && end.far->inactive() ? end.far : nullptr;
        const End* mute = is_mute(end)                                      ? &end
                          : end.far && beyond->answers && is_mute(*end.far) ? end.far
                                                                            : nullptr;
        // If the far port now has another cable, this one was moved, and its new link says so.
        const bool moved_away = !end.far && other && other->answers() && !other->inactive();
        if (blamed_on_node_.contains(&end))
            return;
        if (down && (should_be_up(*down) || demand_on(*down).required) && !moved_away)
            add_down(*down);
        else if (mute)
            add_blind(*mute, mute->now ? first_error(*mute->now) : "the sweep did not reach this port");
        else if (end.now && !down && !end.now->peer && !(beyond && beyond->accounted))
            add_blind(end, "the link is up, but its far end does not answer");
        else if (end.now && !down)
            links_.push_back(&end);
    }

    /// Marks the silent nodes that can be reached only through `start`, and counts them.
    size_t account_for_those_behind(Vertex& start) {
        std::vector<Vertex*> found{&start};
        start.accounted = true;
        for (size_t next = 0; next < found.size(); ++next) {
            for (const End* end : found[next]->ends) {
                if (Vertex* node = vertex_beyond(*end);
                    node && !node->answers && !node->accounted && ends_facing(*node).empty()) {
                    node->accounted = true;
                    found.push_back(node);
                }
            }
        }
        return found.size() - 1;
    }

    /// The ports of answering nodes whose cables lead, or led, to this one.
    std::vector<const End*> ends_facing(const Vertex& node) {
        std::vector<const End*> facing;
        for (const End* end : node.ends)
            if (const Vertex* beyond = vertex_beyond(*end); beyond && beyond->answers)
                facing.push_back(end_beyond(*end));
        return facing;
    }

    bool any_required(const std::vector<const End*>& ends) const {
        return std::ranges::any_of(ends, [&](const End* end) { return demand_on(*end).required; });
    }

    /// A host that has lost the links of several adapters, and has no other, is one finding.
    void judge_dark_hosts() {
        if (std::ranges::all_of(vertices_, &Vertex::answers))
            return;
        std::map<std::string, std::vector<Vertex*>> hosts;
        for (Vertex& node : vertices_)
            if (node.answers || node.is_lost())
                hosts[host_of(*node.port().node)].push_back(&node);
        hosts.erase("");
        for (const auto& [host, adapters] : hosts) {
            std::vector<const End*> facing;
            bool dark = true;
            for (const Vertex* node : adapters) {
                const std::vector<const End*> own = ends_facing(*node);
                dark = dark && !node->answers && (!node->present || std::ranges::all_of(own, has_no_signal));
                facing.insert(facing.end(), own.begin(), own.end());
            }
            if (!dark || facing.size() < 2)
                continue;
            for (Vertex* node : adapters)
                node->accounted = true;
            blamed_on_node_.insert(facing.begin(), facing.end());
            add({Kind::missing,
                 Severity::fail,
                 host,
                 {},
                 {},
                 fmt::format("the host has gone: none of its {} is on the fabric",
                             counted(adapters.size(), "adapter"))},
                any_required(facing));
        }
    }

    /// Blames the silent nodes that border on the answering part of the fabric, and not those behind them.
    void judge_silent_nodes() {
        size_t cut_off = 0;
        std::vector<const Vertex*> silent_hosts;
        bool routes_broken = std::ranges::any_of(ends_, [&](const End& end) {
            return end.inactive() && end.far && should_be_up(end) && vertex_of(end).is_switch() &&
                   vertex_of(*end.far).is_switch();
        });
        judge_dark_hosts();
        for (Vertex& node : vertices_) {
            const std::vector<const End*> facing =
                node.answers || node.accounted ? std::vector<const End*>() : ends_facing(node);
            if (facing.empty())
                continue;
            const size_t behind = account_for_those_behind(node);
            const bool all_down = std::ranges::all_of(facing, &End::inactive);
            routes_broken = routes_broken || node.is_switch();
            if (all_down && (facing.size() == 1 || !std::ranges::all_of(facing, has_no_signal))) {
                cut_off += behind; // The one dead cable is the finding, or the links that are not active.
            } else if (all_down || !node.present) {
                blamed_on_node_.insert(facing.begin(), facing.end());
                add(node_finding(node, Kind::missing, behind), any_required(facing));
            } else if (node.is_switch()) {
                add(node_finding(node, Kind::blind, behind), any_required(facing));
            } else {
                silent_hosts.push_back(&node);
            }
        }

        // Until the subnet manager reroutes, a dead link also silences the hosts whose routes cross it.
        std::vector<std::string> names;
        for (const Vertex* node : silent_hosts) {
            if (routes_broken) {
                names.push_back(node_label(node->port()));
            } else {
                add(node_finding(*node, Kind::blind, 0), any_required(node->ends));
                unseen_.push_back(node->ends.front());
            }
        }
        const size_t unexplained = std::ranges::count_if(
            vertices_, [](const Vertex& node) { return node.is_lost() && !node.accounted; });
        if (const size_t count = cut_off + names.size() + unexplained; count > 0)
            add_unknown(fmt::format("{} cannot be reached{}{}; run: sudo ibpma fabric",
                                    counted(count, "node"),
                                    cut_off > 0 || routes_broken ? " past what is dead" : "",
                                    names.empty() ? "" : ", among them " + join_some(names, 3)));
    }

    Finding node_finding(const Vertex& node, Kind kind, size_t behind) const {
        const PortRecord& port = node.port();
        const std::string others =
            behind == 0 ? "" : fmt::format(", and {} behind it cannot be reached", counted(behind, "node"));
        Finding finding =
            kind == Kind::missing
                ? finding_at(*node.ends.front(), kind, Severity::fail,
                             fmt::format("the {} has gone{}", node.is_switch() ? "switch" : "node", others))
                : finding_at(*node.ends.front(), kind, Severity::unknown,
                             first_error(port) + others + run_inquiry(port, now_.scope.via));
        if (node.is_switch()) {
            finding.port = node_label(port);
            finding.peer.clear();
        }
        return finding;
    }

    LinkCase case_of(const End& end) const {
        return {end, policy_, now_.scope, time_, demand_on(end)};
    }

    void judge_links() {
        std::map<PortKey, const Fault*> outdated;
        for (const Fault& fault : faults_)
            if (fault.cause == Cause::outdated)
                outdated.emplace(PortKey(fault.subject.node_guid, fault.subject.port), &fault);

        std::optional<Time> covered = Time::max();
        for (const End* end : links_) {
            const LinkCase link = case_of(*end);
            const size_t first = verdict_.findings.size();
            for (const auto rule : {IBPMA_RULES(IBPMA_RULE)})
                if (auto finding = rule(link);
                    finding && (link.demand.required || !end->now->node->adapter->is_virtual ||
                                finding->kind == Kind::errors))
                    add(std::move(*finding), link.demand.required);
            if (end->far && !outdated.empty())
                add_move(*end, outdated, first);
            if (!link.demand.required)
                continue;
            verdict_.active += end->active() ? 1 : 0;
            for (const End* side : {end, end->far}) {
                if (!side)
                    continue;
                const auto time = side->answers() ? covered_time(*side, policy_) : std::nullopt;
                verdict_.wants_reading = verdict_.wants_reading || time == Time();
                covered = std::min(covered, time);
            }
        }
        // What a port counted while it could be read still stands.
        for (const End* end : unseen_) {
            if (auto finding = end->now ? errors_rule(case_of(*end)) : std::nullopt)
                add(std::move(*finding), demand_on(*end).required);
            covered = demand_on(*end).required ? std::nullopt : covered;
        }
        verdict_.covered = covered > Time() && verdict_.active != 0 ? covered : std::nullopt;
    }

    /// A cable that is not where the topology has it has moved too. The link's findings begin at `first`.
    void add_move(const End& near, const std::map<PortKey, const Fault*>& outdated, size_t first) {
        for (const End* end : {&near, near.far}) {
            const auto fault = outdated.find({end->latest().node->guid, end->latest().number});
            if (fault == outdated.end())
                continue;
            moved_.insert(fault->first);
            if (std::ranges::count(std::span(verdict_.findings).subspan(first), Kind::moved,
                                   &Finding::kind) == 0)
                add(finding_at(*end, Kind::moved, Severity::warn, fault->second->message));
        }
    }

    const Memory& memory_;
    const Sight whole_; // Before any links are left out.
    const Record& now_;
    const Policy& policy_;
    const Time time_;
    const std::vector<Fault> faults_;
    const Histories histories_;
    const std::vector<End>& ends_;
    const Demands demands_;
    std::vector<Vertex> vertices_;
    std::set<std::pair<std::string, bool>> gone_; // Local devices and ports, and whether they are required.
    std::vector<const End*> gone_ends_;           // The ports of those that are.
    std::set<const End*> blamed_on_node_;         // Ends whose link is dead because a whole node is.
    std::vector<const End*> links_;               // One end of each link that is still to be judged.
    std::vector<const End*> unseen_;              // Ends that could not be read.
    std::set<PortKey> moved_;
    std::set<std::optional<std::uint64_t>> retired_; // By node GUID.
    Verdict verdict_;
};

} // namespace

Verdict judge(const Memory& memory, Sight sight, const Policy& policy) {
    return Judge(memory, std::move(sight), policy).verdict();
}

} // namespace ibpma::health
