// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Decides what to blame, so that one fault gives one finding.
#include "health/check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <unordered_map>

#include "health/link_rules.hpp"
#include "model/pairing.hpp"
#include "model/words.hpp"

namespace ibpma::health {
namespace {

using PortKey = std::pair<std::uint64_t, unsigned>;

std::string owner_label(const PortRecord& port) {
    const std::string label = port_label(port);
    return label.substr(0, label.rfind('/'));
}

std::string first_error(const PortRecord& port) {
    return port.errors.empty() ? "no counter" : port.errors.front().what + ": " + port.errors.front().message;
}

/// Follows each port through the readings. Planes are left out, since their port stands for them.
std::deque<End> trace_ends(std::span<const Record> earlier, const Record& now) {
    std::deque<End> ends(now.ports.size());
    for (size_t place = 0; place < now.ports.size(); ++place)
        ends[place].now = &now.ports[place];
    std::map<std::tuple<std::optional<std::uint64_t>, std::string_view, unsigned>, End*> gone;
    for (auto record = earlier.rbegin(); record != earlier.rend(); ++record) {
        const std::vector<PortRecord>& ports = record->ports;
        std::vector<bool> paired(ports.size());
        const std::vector<const PortRecord*> pairs = counterparts(*record, now);
        for (size_t place = 0; place < pairs.size(); ++place) {
            if (pairs[place]) {
                ends[place].past.push_back(pairs[place]);
                paired[pairs[place] - ports.data()] = true;
            }
        }
        for (const PortRecord& port : ports) {
            if (paired[&port - ports.data()])
                continue;
            End*& end = gone[{port.remote() ? port.guid : std::nullopt, port.device, port.port}];
            end = end ? end : &ends.emplace_back();
            end->past.push_back(&port);
        }
    }
    for (End& end : ends) {
        end.via = now.via;
        if (end.now && end.now->gone) {
            end.past.push_back(end.now);
            end.now = nullptr;
        }
    }
    std::erase_if(ends, [](const End& end) { return end.latest().plane_of.has_value(); });
    return ends;
}

class Judge {
public:
    Judge(std::span<const Record> earlier, const Record& now, const Policy& policy)
        : now_(now), policy_(policy), ends_(trace_ends(earlier, now)) {}

    Verdict verdict() && {
        verdict_.of_fabric = !now_.via.empty() || (!ends_.empty() && ends_.front().latest().remote());
        for (const Problem& problem : policy_.absent)
            add({Kind::missing, Severity::fail, problem.what, {}, {}, problem.message});
        for (const Problem& problem : policy_.doubts)
            add({Kind::blind, Severity::unknown, {}, {}, {}, problem.what + ": " + problem.message});
        if (verdict_.of_fabric)
            judge_fabric();
        else
            judge_host();
        judge_links();
        // A sweep's errors are its holes, which the findings about its nodes and cables describe better.
        const bool explained = std::ranges::any_of(verdict_.findings, [](const Finding& finding) {
            return finding.kind != Kind::slow && finding.kind != Kind::errors &&
                   finding.kind != Kind::congested;
        });
        if (!now_.errors.empty() && !(verdict_.of_fabric && explained))
            add({Kind::blind,
                 Severity::unknown,
                 {},
                 {},
                 {},
                 fmt::format("{}: {}; run: {}", now_.errors.front().what, now_.errors.front().message,
                             verdict_.of_fabric ? "sudo ibpma fabric" : "ibpma doctor")});

        std::ranges::stable_sort(verdict_.findings, [](const Finding& a, const Finding& b) {
            return std::pair(b.severity, a.kind) < std::pair(a.severity, b.kind);
        });
        verdict_.severity = verdict_.findings.empty() ? Severity::ok : verdict_.findings.front().severity;
        return std::move(verdict_);
    }

private:
    /// Whatever has one GUID: a switch, or one port of an adapter.
    struct Node {
        std::vector<End*> ends;
        bool answers = false;
        bool present = false;
        bool accounted = false; // A finding covers its silence.

        const PortRecord& port() const { return ends.front()->latest(); }
        bool is_switch() const { return port().is_switch || ends.size() > 1; }
    };

    void add(Finding finding) { verdict_.findings.push_back(std::move(finding)); }

    void add(const std::optional<Finding>& finding) {
        if (finding)
            add(*finding);
    }

    void judge_host() {
        std::set<std::string> present;
        for (const End& end : ends_)
            if (end.now)
                present.insert({end.now->device, port_label(*end.now)});
        const bool any_active =
            std::ranges::any_of(ends_, [](const End& end) { return end.now && !end.is_down(); });
        std::set<std::string> named;
        for (End& end : ends_) {
            const PortRecord& port = end.latest();
            if (!end.now) {
                // A device that was replaced by another of the same name has gone as a whole, too.
                const bool whole = !present.contains(port.device) || present.contains(port_label(port));
                const std::string label = whole ? port.device : port_label(port);
                if (named.insert(label).second)
                    add({Kind::missing,
                         Severity::fail,
                         label,
                         {},
                         {},
                         fmt::format("the {} has gone{}", whole ? "device" : "port",
                                     port.bus_address.empty() ? "" : " from " + port.bus_address)});
                ++faulty_;
            } else if (end.is_down() && (policy_.ports_named || !any_active || should_be_up(end))) {
                add_down(end);
            } else if (!end.is_down() &&
                       (port.unreadable || (!port.state && (policy_.ports_named || end.best_past())))) {
                add_blind(end, port.unreadable ? first_error(port) : "its state cannot be read");
                ++faulty_;
            } else {
                links_.push_back(&end);
            }
            verdict_.checked += end.now ? 1 : 0;
        }
        if (ends_.empty() && policy_.absent.empty() && policy_.doubts.empty() && now_.errors.empty() &&
            !policy_.expected_count)
            add({Kind::missing, Severity::fail, {}, {}, {}, "this host has no RDMA device"});
    }

    static bool should_be_up(const End& end) {
        return end.best_past() || end.now->peer ||
               (end.now->physical_state == kPhysicalLinkUp && end.now->state != kStateDown);
    }

    void add_blind(const End& end, const std::string& why) {
        add(about(end, Kind::blind, Severity::unknown, why + end.run_inquiry()));
    }

    void add_down(const End& end) {
        add(down_finding(end));
        ++faulty_;
    }

    End* end_at(const Peer* peer) const {
        const auto found = peer && peer->guid ? by_key_.find({*peer->guid, peer->port}) : by_key_.end();
        return found == by_key_.end() ? nullptr : found->second;
    }

    Node* node_beyond(const End& end) {
        const Peer* peer = end.peer();
        const auto found = peer && peer->guid ? nodes_.find(*peer->guid) : nodes_.end();
        return found == nodes_.end() ? nullptr : &found->second;
    }

    void judge_fabric() {
        for (End& end : ends_) {
            const std::uint64_t guid = end.latest().guid.value_or(0);
            by_key_.emplace(PortKey(guid, end.latest().port), &end);
            Node& node = nodes_[guid];
            node.ends.push_back(&end);
            node.answers = node.answers || end.answers();
            node.present = node.present || end.now != nullptr;
        }
        for (End& end : ends_)
            if (End* far = end_at(end.peer()); far && end_at(far->peer()) == &end)
                end.far = far;
        if (most_refuse_counters())
            return;
        judge_silent_nodes();

        std::set<const End*> far_ends;
        for (End& end : ends_) {
            // A link is judged from its first end that answers.
            if (!nodes_[end.latest().guid.value_or(0)].answers || far_ends.contains(&end))
                continue;
            far_ends.insert(end.far);
            verdict_.checked += end.peer() || !end.is_down() ? 1 : 0;
            judge_cable(end);
        }
    }

    /// If most nodes give their state but no counters, the cause is at this host, and the sweep has named it
    /// last.
    bool most_refuse_counters() {
        const size_t refusing = std::ranges::count_if(nodes_, [](const auto& entry) {
            return !entry.second.answers && entry.second.present && entry.second.port().state &&
                   !entry.second.ends.front()->is_down();
        });
        if (2 * refusing <= nodes_.size() || now_.errors.empty())
            return false;
        add({Kind::blind,
             Severity::unknown,
             {},
             {},
             {},
             now_.errors.back().what + ": " + now_.errors.back().message});
        return true;
    }

    static bool is_mute(const End& end) {
        return !end.answers() && (end.now ? !end.is_down() : end.best_past() != nullptr);
    }

    void judge_cable(End& end) {
        const Node* beyond = node_beyond(end);
        const End* down = end.is_down() ? &end : end.far && end.far->is_down() ? end.far : nullptr;
        // If the far port now has another cable, this one was moved, and its new link says so.
        const bool moved_away =
            !end.far && end_at(end.peer()) && end_at(end.peer())->answers() && !end_at(end.peer())->is_down();
        if (blamed_on_node_.contains(&end)) {
            ++faulty_;
        } else if (down && should_be_up(*down) && !moved_away) {
            add_down(*down);
        } else if (const End* mute = is_mute(end)                                      ? &end
                                     : end.far && beyond->answers && is_mute(*end.far) ? end.far
                                                                                       : nullptr) {
            add_blind(*mute, mute->now ? first_error(*mute->now) : "the sweep did not reach this port");
            ++faulty_;
        } else if (end.now && !down && !end.now->peer && !(beyond && beyond->accounted)) {
            add_blind(end, "the link is up, but its far end does not answer");
            ++faulty_;
        } else if (end.now) {
            links_.push_back(&end);
        }
    }

    /// Marks the silent nodes that can be reached only through `start`, and counts them.
    size_t account_for_those_behind(Node& start) {
        std::vector<Node*> found{&start};
        start.accounted = true;
        for (size_t next = 0; next < found.size(); ++next) {
            for (const End* end : found[next]->ends) {
                if (Node* node = node_beyond(*end);
                    node && !node->answers && !node->accounted && ends_facing(*node).empty()) {
                    node->accounted = true;
                    found.push_back(node);
                }
            }
        }
        return found.size() - 1;
    }

    /// The ports of answering nodes whose cables lead, or led, to this one.
    std::vector<End*> ends_facing(const Node& node) {
        std::vector<End*> facing;
        for (const End* end : node.ends)
            if (const Node* beyond = node_beyond(*end); beyond && beyond->answers && end_at(end->peer()))
                facing.push_back(end_at(end->peer()));
        return facing;
    }

    /// Blames the silent nodes that border on the answering part of the fabric, and not those behind them.
    void judge_silent_nodes() {
        size_t cut_off = 0;
        std::vector<Node*> silent_hosts;
        bool routes_broken = std::ranges::any_of(ends_, [&](const End& end) {
            return end.is_down() && end.far && should_be_up(end) && node_beyond(end)->is_switch() &&
                   node_beyond(*end.far)->is_switch();
        });
        for (End& first : ends_) {
            Node& node = nodes_[first.latest().guid.value_or(0)];
            const std::vector<End*> facing =
                node.answers || node.ends.front() != &first ? std::vector<End*>() : ends_facing(node);
            if (facing.empty())
                continue;
            const size_t behind = account_for_those_behind(node);
            const bool all_down = std::ranges::all_of(facing, &End::is_down);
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
        for (const Node* node : silent_hosts) {
            if (routes_broken)
                names.push_back(owner_label(node->port()));
            else
                add(node_finding(*node, Kind::blind, 0));
        }
        const size_t unexplained = std::ranges::count_if(
            nodes_, [](const auto& entry) { return !entry.second.answers && !entry.second.accounted; });
        if (const size_t count = cut_off + names.size() + unexplained; count > 0)
            add({Kind::blind,
                 Severity::unknown,
                 {},
                 {},
                 {},
                 fmt::format("{} cannot be reached{}{}; run: sudo ibpma fabric", counted(count, "node"),
                             cut_off > 0 || routes_broken ? " past what is dead" : "",
                             names.empty() ? "" : ", among them " + join_some(names, 3))});
    }

    Finding node_finding(const Node& node, Kind kind, size_t behind) {
        const PortRecord& port = node.port();
        const Peer* peer = node.is_switch() ? nullptr : node.ends.front()->peer();
        const std::string others =
            behind == 0 ? "" : fmt::format(", and {} behind it cannot be reached", counted(behind, "node"));
        return {kind,
                kind == Kind::missing ? Severity::fail : Severity::unknown,
                node.is_switch() ? owner_label(port) : port_label(port),
                peer ? peer_label(*peer) : "",
                {},
                kind == Kind::missing
                    ? fmt::format("the {} has gone{}", node.is_switch() ? "switch" : "node", others)
                    : first_error(port) + others + node.ends.front()->run_inquiry()};
    }

    /// Chooses the links that --expect COUNTxRATE finds wanting. A host may have other ports beside those.
    std::set<const End*> short_of_expectation() {
        std::set<std::string_view> layers;
        std::vector<const End*> others;
        std::uint64_t found = faulty_ + policy_.absent.size();
        for (const End* end : links_) {
            if (is_active(*end->now) && end->now->rate_bits_per_second >= policy_.expected_rate) {
                ++found;
                layers.insert(end->now->link_layer);
            } else if (!verdict_.of_fabric || !end->is_down()) {
                others.push_back(end);
            }
        }
        // The ports that are most like the good ones are the likeliest to be meant, and equals are blamed
        // alike.
        std::erase_if(others, [&](const End* end) {
            return !layers.empty() && !layers.contains(end->now->link_layer);
        });
        const auto likeness = [](const End* end) {
            return std::pair(!end->is_down(), end->now->rate_bits_per_second);
        };
        std::ranges::stable_sort(others, std::greater(), likeness);
        std::set<const End*> chosen;
        for (size_t place = 0; place < others.size(); ++place) {
            if (found >= *policy_.expected_count &&
                (place == 0 || likeness(others[place]) != likeness(others[place - 1])))
                break;
            chosen.insert(others[place]);
            ++found;
        }
        if (found < *policy_.expected_count && policy_.doubts.empty())
            add({Kind::missing,
                 Severity::fail,
                 {},
                 {},
                 {},
                 fmt::format("{} of the {} expected at {}",
                             counted(found, verdict_.of_fabric ? "link" : "port"), *policy_.expected_count,
                             rate_text(*policy_.expected_rate))});
        return chosen;
    }

    void judge_links() {
        const std::set<const End*> wanting =
            policy_.expected_count ? short_of_expectation() : std::set<const End*>();
        const bool nodes_lost =
            std::ranges::any_of(nodes_, [](const auto& entry) { return !entry.second.answers; });
        for (const End* end : links_) {
            const PortRecord& port = *end->now;
            const bool expected = wanting.contains(end) ||
                                  (policy_.expected_rate && !policy_.expected_count && !end->is_down());
            verdict_.active += is_active(port) ? 1 : 0;
            if (expected && end->is_down()) {
                add(down_finding(*end));
                continue;
            }
            add(slow_finding(*end, expected ? policy_.expected_rate : std::nullopt));
            add(errors_finding(*end, policy_, nodes_lost));
            if (end->is_down())
                continue;
            add(congested_finding(*end));
            add(moved_finding(*end));
            if (auto blind = blind_finding(*end, policy_))
                add(blind);
            else if ((expected && !port.rate_bits_per_second) || (verdict_.of_fabric && !port.state))
                add_blind(*end, "the link's state or rate cannot be read");
            verdict_.unmeasured += lacks_baseline(*end, policy_) ||
                                           (end->far && end->far->now && lacks_baseline(*end->far, policy_))
                                       ? 1
                                       : 0;
        }
    }

    const Record& now_;
    const Policy& policy_;
    std::deque<End> ends_;
    std::map<PortKey, End*> by_key_;
    std::unordered_map<std::uint64_t, Node> nodes_;
    std::set<const End*> blamed_on_node_; // Ends whose link is dead because a whole node is.
    std::vector<const End*> links_;       // One end of each link that is still to be judged.
    size_t faulty_ = 0;                   // Links that already have their finding.
    Verdict verdict_;
};

} // namespace

std::string_view to_string(Severity severity) {
    constexpr std::array<std::string_view, 4> names{"ok", "warn", "unknown", "fail"};
    return names[static_cast<size_t>(severity)];
}

std::string_view to_string(Kind kind) {
    constexpr std::array<std::string_view, 7> names{"missing",   "down",  "slow", "errors",
                                                    "congested", "moved", "blind"};
    return names[static_cast<size_t>(kind)];
}

Figures Verdict::figures() const {
    std::vector<Figures> objects;
    for (const Finding& finding : findings) {
        Figures& object = objects.emplace_back(Figures{{"kind", std::string(to_string(finding.kind))},
                                                       {"severity", std::string(to_string(finding.severity))},
                                                       {"port", finding.port},
                                                       {"peer", finding.peer},
                                                       {"counter", finding.counter},
                                                       {"message", finding.message}});
        std::erase_if(object,
                      [](const Figure& figure) { return std::get<std::string>(figure.value).empty(); });
    }
    return {{"verdict", std::string(to_string(severity))}, {"findings", std::move(objects)}};
}

Verdict judge(std::span<const Record> earlier, const Record& now, const Policy& policy) {
    return Judge(earlier, now, policy).verdict();
}

} // namespace ibpma::health
