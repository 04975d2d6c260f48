// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Decides what to blame, so that one fault gives one finding.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "health/commands.hpp"
#include "health/rules.hpp"
#include "model/words.hpp"

namespace ibpma::health {
namespace {

using End = PortHistory;

std::string first_error(const PortRecord& port) {
    const std::vector<Fault> errors = port.errors();
    return errors.empty() ? "no counter" : errors.front().text();
}

bool lacks_subnet_manager(const Link& link) {
    return link.physical_state == kPhysicalLinkUp && !link.down();
}

bool should_be_up(const End& end) {
    return end.best_past() || end.now->peer || lacks_subnet_manager(end.now->link);
}

Finding down_finding(const End& end) {
    const Link& link = end.now->link;
    const PortRecord* was = end.best_past();
    const std::string_view physical = physical_state_name(link.physical_state);
    const std::string now =
        lacks_subnet_manager(link)
            ? fmt::format("the link is up but {}; is a subnet manager running?", state_name(link.state))
            : std::string(physical.empty() ? state_name(link.state) : physical);
    return finding_at(end, Kind::down, Severity::fail,
                      was ? "was " + mode_text(was->link) + "; " + now : now);
}

/// Whether a counter that has a limit could not be compared with an earlier value at this end.
bool lacks_baseline(const LinkCase& link, const End* end) {
    return end && end->now && std::ranges::any_of(link.policy.limits, [&](const Limit& limit) {
               const auto earlier = std::ranges::find_if(
                   end->past, [&](const PortRecord* port) { return port->find(limit.counter); });
               return end->now->find(limit.counter) &&
                      (earlier == end->past.end() ||
                       !link.between(**earlier, *end->now).find(limit.counter)->rise().value);
           });
}

class Judge {
public:
    Judge(std::span<const Record> earlier, const Record& now, const Policy& policy)
        : now_(now), policy_(policy), histories_(earlier, now), ends_(histories_.ports) {}

    Verdict verdict() && {
        verdict_.of_fabric = now_.scope.fabric;
        for (const Problem& problem : policy_.doubts)
            add_unknown(problem.what + ": " + problem.message);
        if (verdict_.of_fabric)
            judge_fabric();
        else
            judge_host();
        judge_names();
        judge_links();
        judge_faults();

        std::ranges::stable_sort(verdict_.findings, [](const Finding& a, const Finding& b) {
            return std::pair(b.severity, a.kind) < std::pair(a.severity, b.kind);
        });
        verdict_.severity = verdict_.findings.empty() ? Severity::ok : verdict_.findings.front().severity;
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
    };

    void add(Finding finding) { verdict_.findings.push_back(std::move(finding)); }
    void add_unknown(std::string message) {
        add({.kind = Kind::blind, .severity = Severity::unknown, .message = std::move(message)});
    }
    void add_missing(std::string name, std::string message) {
        add({Kind::missing, Severity::fail, std::move(name), {}, {}, std::move(message)});
    }

    void add_blind(const End& end, const std::string& why) {
        add(finding_at(end, Kind::blind, Severity::unknown, why + run_inquiry(end.latest(), now_.scope.via)));
        ++faulty_;
    }

    void add_down(const End& end) {
        add(down_finding(end));
        ++faulty_;
    }

    bool has_finding(std::initializer_list<Kind> kinds) const {
        return std::ranges::any_of(verdict_.findings, [&](const Finding& found) {
            return std::ranges::count(kinds, found.kind) != 0;
        });
    }

    void judge_names() {
        for (const Fault& fault : now_.faults) {
            // A named port that went between two readings has its finding already.
            if (fault.cause == Cause::not_found || (fault.cause == Cause::gone && gone_.empty())) {
                add_missing(fault.what, fault.message);
                ++faulty_;
            }
        }
    }

    /// Gives the record's own faults a finding, unless those about nodes and cables describe them better.
    void judge_faults() {
        const bool holes_named = has_finding({Kind::missing, Kind::down, Kind::blind});
        const bool moves_named = holes_named || has_finding({Kind::moved});
        std::set<Cause> told{Cause::not_found, Cause::gone};
        for (const Fault& fault : now_.faults) {
            const bool named = fault.cause == Cause::outdated
                                   ? moves_named
                                   : verdict_.of_fabric && fault.cause != Cause::duplicate && holes_named;
            if (!named && told.insert(fault.cause).second)
                add_unknown(fault.text() +
                            "; run: " + (verdict_.of_fabric ? "sudo ibpma fabric" : "ibpma doctor"));
        }
    }

    void judge_host() {
        std::set<std::string> present;
        for (const End& end : ends_)
            if (end.now)
                present.insert({end.now->node->name, port_label(*end.now)});
        const bool any_active =
            std::ranges::any_of(ends_, [](const End& end) { return end.now && !end.inactive(); });
        for (const End& end : ends_) {
            const PortRecord& port = end.latest();
            if (!end.now) {
                // A device that was replaced by another of the same name has gone as a whole, too.
                const bool whole = !present.contains(port.node->name) || present.contains(port_label(port));
                const std::string label = whole ? port.node->name : port_label(port);
                const std::string& address = port.node->adapter->bus_address;
                if (gone_.insert(label).second)
                    add_missing(label, fmt::format("the {} has gone{}", whole ? "device" : "port",
                                                   address.empty() ? "" : " from " + address));
                ++faulty_;
            } else if (end.inactive() && (policy_.ports_named || !any_active || should_be_up(end))) {
                add_down(end);
            } else if (!end.inactive() && (port.unreadable() ||
                                           (!port.link.state && (policy_.ports_named || end.best_past())))) {
                add_blind(end, port.unreadable() ? first_error(port) : "its state cannot be read");
            } else {
                links_.push_back(&end);
            }
            verdict_.checked += end.now ? 1 : 0;
        }
        if (ends_.empty() && policy_.doubts.empty() && now_.faults.empty() && !policy_.expected_count)
            add_missing({}, "this host has no RDMA device");
    }

    size_t index_of(const End& end) const { return &end - ends_.data(); }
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
        // The cause is at this host, so no node is blamed.
        if (const auto fault = std::ranges::find(now_.faults, Cause::partition, &Fault::cause);
            fault != now_.faults.end())
            return add_unknown(fault->text());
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

    static bool is_mute(const End& end) {
        return !end.answers() && (end.now ? !end.inactive() : end.best_past() != nullptr);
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
            ++faulty_;
        else if (down && should_be_up(*down) && !moved_away)
            add_down(*down);
        else if (mute)
            add_blind(*mute, mute->now ? first_error(*mute->now) : "the sweep did not reach this port");
        else if (end.now && !down && !end.now->peer && !(beyond && beyond->accounted))
            add_blind(end, "the link is up, but its far end does not answer");
        else if (end.now)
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

    /// Blames the silent nodes that border on the answering part of the fabric, and not those behind them.
    void judge_silent_nodes() {
        size_t cut_off = 0;
        std::vector<const Vertex*> silent_hosts;
        bool routes_broken = std::ranges::any_of(ends_, [&](const End& end) {
            return end.inactive() && end.far && should_be_up(end) && vertex_of(end).is_switch() &&
                   vertex_of(*end.far).is_switch();
        });
        for (Vertex& node : vertices_) {
            const std::vector<const End*> facing =
                node.answers ? std::vector<const End*>() : ends_facing(node);
            if (facing.empty())
                continue;
            const size_t behind = account_for_those_behind(node);
            const bool all_down = std::ranges::all_of(facing, &End::inactive);
            routes_broken = routes_broken || node.is_switch();
            if (all_down && facing.size() == 1) {
                cut_off += behind; // The one dead cable is the finding.
            } else if (all_down || !node.present) {
                blamed_on_node_.insert(facing.begin(), facing.end());
                add(node_finding(node, Kind::missing, behind));
            } else if (node.is_switch()) {
                add(node_finding(node, Kind::blind, behind));
            } else {
                silent_hosts.push_back(&node);
            }
        }

        // Until the subnet manager reroutes, a dead link also silences the hosts whose routes cross it.
        std::vector<std::string> names;
        for (const Vertex* node : silent_hosts) {
            if (routes_broken)
                names.push_back(node_label(node->port()));
            else
                add(node_finding(*node, Kind::blind, 0));
        }
        const size_t unexplained = std::ranges::count_if(
            vertices_, [](const Vertex& node) { return !node.answers && !node.accounted; });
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

    /// Chooses the links that --expect COUNTxRATE finds wanting. A host may have other ports beside those.
    std::set<const End*> short_of_expectation() {
        std::set<std::string_view> layers;
        std::vector<const End*> others;
        std::uint64_t found = faulty_;
        for (const End* end : links_) {
            if (end->now->link.active() && end->now->link.rate >= policy_.expected_rate) {
                ++found;
                layers.insert(end->now->link_layer());
            } else if (!verdict_.of_fabric || !end->inactive()) {
                others.push_back(end);
            }
        }
        // The user most likely meant ports of the good ones' link layer, the active before the others, and
        // the faster first. Ports that tie are all blamed, since nothing says which of them was meant.
        std::erase_if(others, [&](const End* end) {
            return !layers.empty() && !layers.contains(end->now->link_layer());
        });
        const auto rank = [](const End* end) { return std::pair(!end->inactive(), end->now->link.rate); };
        std::ranges::stable_sort(others, std::greater(), rank);
        std::set<const End*> chosen;
        for (size_t index = 0; index < others.size(); ++index) {
            if (found >= *policy_.expected_count &&
                (index == 0 || rank(others[index]) != rank(others[index - 1])))
                break;
            chosen.insert(others[index]);
            ++found;
        }
        if (found < *policy_.expected_count && policy_.doubts.empty())
            add_missing({}, fmt::format("{} of the {} expected at {}",
                                        counted(found, verdict_.of_fabric ? "link" : "port"),
                                        *policy_.expected_count, rate_text(*policy_.expected_rate)));
        return chosen;
    }

    void judge_links() {
        const std::set<const End*> wanting =
            policy_.expected_count ? short_of_expectation() : std::set<const End*>();
        const bool nodes_lost = !std::ranges::all_of(vertices_, &Vertex::answers);
        for (const End* end : links_) {
            const bool expected = wanting.contains(end) ||
                                  (policy_.expected_rate && !policy_.expected_count && !end->inactive());
            verdict_.active += end->now->link.active() ? 1 : 0;
            if (expected && end->inactive()) {
                add(down_finding(*end));
                continue;
            }
            const LinkCase link{*end, policy_, now_.scope.via,
                                expected ? policy_.expected_rate : std::nullopt, nodes_lost};
#define IBPMA_RULE(name) name##_rule,
            for (const auto rule : {IBPMA_RULES(IBPMA_RULE)})
                if (auto finding = rule(link))
                    add(std::move(*finding));
            if (!end->inactive() && (lacks_baseline(link, end) || lacks_baseline(link, end->far)))
                ++verdict_.unmeasured;
        }
    }

    const Record& now_;
    const Policy& policy_;
    const Histories histories_;
    const std::vector<End>& ends_;
    std::vector<Vertex> vertices_;
    std::set<std::string> gone_;          // The local devices and ports that have gone.
    std::set<const End*> blamed_on_node_; // Ends whose link is dead because a whole node is.
    std::vector<const End*> links_;       // One end of each link that is still to be judged.
    size_t faulty_ = 0;                   // Links that already have their finding.
    Verdict verdict_;
};

} // namespace

Verdict judge(std::span<const Record> earlier, const Record& now, const Policy& policy) {
    return Judge(earlier, now, policy).verdict();
}

} // namespace ibpma::health
