// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The cables against a plan: which to swap, which to move, and which to connect.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "health/hosts.hpp"
#include "health/rewiring.hpp"
#include "health/rules.hpp"
#include "model/words.hpp"

namespace ibpma::health {
namespace {

/// A planned cable, with its ends looked up.
struct Row {
    const PlannedCable* cable;
    std::array<LocatedEnd, 2> ends;
    bool is_dropped = false;
};

class PlanJudge {
public:
    explicit PlanJudge(const FabricCase& fabric)
        : fabric_(fabric),
          ports_(ports_of(fabric.whole.ports, &PortHistory::now)),
          far_(ports_.size()),
          planned_(ports_.size()),
          bad_rows_(fabric.policy.plan->bad_rows) {
        for (size_t port = 0; port < ports_.size(); ++port) {
            const PortRecord* now = ports_[port];
            const auto far =
                now && now->link.up() && now->peer ? fabric.whole.graph.find(*now->peer) : std::nullopt;
            if (far && ports_[*far] && !far_[*far] && !far_[port] && !is_dark(far)) {
                far_[port] = far;
                far_[*far] = port;
            }
        }
    }

    std::vector<Finding> run() && {
        locate_rows();
        distrust_counting();
        drop_repeats();
        judge_rows();
        take_back_lesser_findings();
        std::ranges::stable_sort(bad_rows_, {}, &BadRow::line);
        for (const BadRow& row : bad_rows_)
            findings_.push_back({.kind = Kind::blind,
                                 .severity = Severity::unknown,
                                 .message = fmt::format("{}{}: {}", kBadRow, row.line, row.why)});
        return std::move(findings_);
    }

private:
    /// The cables of one node that cannot be checked.
    struct Unmatched {
        const Row* first;
        size_t side;
        size_t cables = 0;
    };

    bool is_dark(std::optional<size_t> port) const { return port && ports_[*port]->link.down(); }
    std::optional<size_t> far_of(const LocatedEnd& end) const {
        return end.port ? far_[*end.port] : std::nullopt;
    }
    bool is_in_place(const Row& row) const {
        return row.ends[1].port && far_of(row.ends[0]) == row.ends[1].port;
    }
    /// Its link is up, and the far end is silent.
    bool is_dead_end(const LocatedEnd& end) const {
        return end.port && ports_[*end.port]->link.up() && !far_of(end);
    }
    std::string label(size_t port) const { return port_label(*ports_[port]); }
    static std::string node_key(const Row& row, size_t side) {
        return lower_case(row.cable->ends[side].node);
    }

    void locate_rows() {
        const PlanIndex index(ports_);
        rows_.reserve(fabric_.policy.plan->cables.size());
        for (const PlannedCable& cable : fabric_.policy.plan->cables) {
            Row row{&cable,
                    {index.locate(cable.ends[0], cable.counts_adapters),
                     index.locate(cable.ends[1], cable.counts_adapters)}};
            if (const auto* bad = std::ranges::find(row.ends, true, &LocatedEnd::is_bad);
                bad != row.ends.end())
                bad_rows_.push_back({cable.line, bad->why_not});
            else
                rows_.push_back(std::move(row));
        }
    }

    /// If a host has an adapter that no number stands for, and lacks one, it is not numbered as we assumed.
    void distrust_counting() {
        std::set<size_t> named;
        for (const Row& row : rows_)
            for (const LocatedEnd& end : row.ends)
                if (end.port && !end.counted_among.empty())
                    named.insert(*end.port);
        std::set<size_t> doubted; // Each host's first port.
        for (const Row& row : rows_)
            for (const LocatedEnd& end : row.ends)
                if (!end.port && std::ranges::any_of(end.counted_among,
                                                     [&](size_t port) { return !named.contains(port); }))
                    doubted.insert(end.counted_among.front());
        for (Row& row : rows_)
            for (size_t side = 0; side < 2 && !is_in_place(row); ++side)
                if (LocatedEnd& end = row.ends[side];
                    !end.counted_among.empty() && doubted.contains(end.counted_among.front()))
                    end = {.label = row.cable->ends[side].node + " port " + row.cable->ends[side].port,
                           .why_not =
                               "its adapters may not be numbered from mlx5_0 up, so the plan must name them"};
    }

    /// Some formats list each cable from both ends. Of two rows that contradict each other, neither is
    /// believed.
    void drop_repeats() {
        std::vector<Row*> at_port(ports_.size());
        std::unordered_map<std::string, Row*> at_label;
        const auto is_one = [](const LocatedEnd& a, const LocatedEnd& b) {
            return a.port || b.port ? a.port == b.port : lower_case(a.label) == lower_case(b.label);
        };
        for (Row& row : rows_) {
            for (const LocatedEnd& end : row.ends) {
                if (end.is_shared || row.is_dropped)
                    continue;
                Row*& first = end.port ? at_port[*end.port] : at_label[lower_case(end.label)];
                if (!first) {
                    first = &row;
                    continue;
                }
                row.is_dropped = true;
                if (first != &row && std::ranges::is_permutation(first->ends, row.ends, is_one))
                    continue;
                first->is_dropped = true;
                bad_rows_.push_back({row.cable->line, first == &row
                                                          ? "both of its ends are one port"
                                                          : fmt::format("'{}' has a cable on line {} already",
                                                                        end.label, first->cable->line)});
            }
        }
        std::erase_if(rows_, std::mem_fn(&Row::is_dropped));
        for (const Row& row : rows_)
            for (const LocatedEnd& end : row.ends)
                if (end.port)
                    planned_[*end.port] = true;
    }

    /// A job's host may lack a cable, and then no port that is judged has it.
    std::function<bool(const Row&)> scope() const {
        std::set<std::string> hosts;
        for (const std::string& host : fabric_.policy.hosts)
            hosts.insert(host_name(host));
        return [this, hosts, excludes = exclusion(fabric_.record.scope.exclude)](const Row& row) {
            bool chosen = hosts.empty();
            for (size_t side = 0; side < 2; ++side) {
                const auto& port = row.ends[side].port;
                if (excludes(port ? ports_[*port]->node->name : row.ends[side].label) ||
                    (!port && excludes(row.cable->ends[side].node)))
                    return false;
                chosen = chosen || (port && fabric_.judged[*port]) ||
                         hosts.contains(host_name(row.cable->ends[side].node));
            }
            return chosen;
        };
    }

    void judge_rows() {
        const auto is_chosen = scope();
        std::vector<const Row*> wrong, unsure;
        std::vector<CableEnds> ends;
        std::vector<size_t> wanted;
        for (const Row& row : rows_) {
            const auto& [a, b] = row.ends;
            const bool is_wanted = is_chosen(row);
            fabric_.planned.all += is_wanted ? 1 : 0;
            fabric_.planned.in_place += is_wanted && is_in_place(row) ? 1 : 0;
            // A port that leads to a node which the plan does not know may lead to the right one.
            const auto is_evidence = [&](const LocatedEnd& end) {
                const auto far = far_of(end);
                return is_dark(end.port) ||
                       (far && (planned_[*far] || (row.ends[0].port && row.ends[1].port)));
            };
            const auto has_finding = [&](const LocatedEnd& end) {
                return is_dead_end(end) && fabric_.judged[end.port.value()];
            };
            if (is_in_place(row))
                continue;
            if (is_evidence(a) || is_evidence(b)) {
                if (is_wanted)
                    wanted.push_back(wrong.size());
                wrong.push_back(&row);
                ends.push_back({a.port, b.port});
            } else if (is_wanted && !has_finding(a) && !has_finding(b)) {
                unsure.push_back(&row);
            }
        }
        add_work(wrong, remedies_for(ends, ports_, far_), wanted);
        add_unmatched(unsure);
    }

    /// Lists the work in an order that one person can follow.
    void add_work(const std::vector<const Row*>& wrong, std::vector<Remedy> remedies,
                  const std::vector<size_t>& wanted) {
        std::vector<bool> is_done(wrong.size());
        for (const size_t index : order_of_work(remedies, wanted)) {
            Remedy& remedy = remedies[index];
            // In a ring, one plug has to come out before its turn.
            for (const size_t other : remedy.after)
                if (!is_done[other] && other != remedy.swapped_with)
                    remedy.unplugged.push_back(
                        far_of(wrong[other]->ends[remedies[other].staying.value()]).value());
            findings_.push_back(finding_for(*wrong[index], remedy));
            is_done[index] = is_done[remedy.swapped_with.value_or(index)] = true;
        }
    }

    Finding finding_for(const Row& row, const Remedy& remedy) const {
        Finding found{Kind::miswired, Severity::fail};
        if (const auto side = remedy.staying) {
            found.peer = row.ends[*side].label;
            found.port = found.from = label(far_of(row.ends[*side]).value());
            found.to = row.ends[1 - *side].label;
            found.action = remedy.swapped_with ? "swap" : "move";
            found.message = remedy.swapped_with
                                ? fmt::format("swap the cables in {} and {}", found.from, found.to)
                                : fmt::format("move the cable from {} to {}", found.from, found.to);
        } else {
            // A cache may still list an end that has gone, so one that is seen to be dark leads.
            const auto rank = [&](const LocatedEnd& end) {
                return std::tuple(is_dark(end.port), end.port.has_value(),
                                  end.port && ports_[*end.port]->node->is_switch);
            };
            const size_t first = rank(row.ends[1]) > rank(row.ends[0]) ? 1 : 0;
            const LocatedEnd &near = row.ends[first], &far = row.ends[1 - first];
            found.port = found.from = near.label;
            found.peer = found.to = far.label;
            found.action = "connect";
            found.message = fmt::format("connect {} to {}{}", found.from, found.to,
                                        far.port        ? ""
                                        : far.is_shared ? ", which is no one node's name"
                                                        : ", which is not on the fabric");
            if (near.port && is_dark(near.port) && !far_of(far) && !is_dead_end(far)) {
                found.kind = Kind::down;
                found.message = fmt::format(
                    "{}; {}", physical_state_name(ports_[*near.port]->link.physical_state), found.message);
            }
        }
        for (const size_t port : remedy.unplugged)
            found.message +=
                fmt::format("; first take the cable to {} out of {}", label(far_[port].value()), label(port));
        for (const LocatedEnd& end : row.ends)
            if (is_dead_end(end))
                found.message += "; first take the cable to a silent node out of " + end.label;
        found.message += fmt::format(" (line {})", row.cable->line);
        return found;
    }

    /// One finding for each node. A cable with neither end found goes to the node that has more of those.
    void add_unmatched(const std::vector<const Row*>& rows) {
        std::map<std::string, size_t> counts;
        for (const Row* row : rows)
            for (size_t side = 0; side < 2; ++side)
                counts[node_key(*row, side)] += row->ends[side].port ? 0 : 1;
        std::map<std::string, Unmatched, decltype(&natural_less)> nodes(natural_less);
        for (const Row* row : rows) {
            const auto weight = [&](size_t side) {
                return row->ends[side].port ? 0 : counts[node_key(*row, side)];
            };
            const size_t side = weight(1) > weight(0) ? 1 : 0;
            ++nodes.try_emplace(node_key(*row, side), Unmatched{row, side}).first->second.cables;
        }
        for (const auto& [key, node] : nodes) {
            const LocatedEnd &lost = node.first->ends[node.side], &other = node.first->ends[1 - node.side];
            const auto instead = far_of(other);
            findings_.push_back(
                {.kind = Kind::blind,
                 .severity = Severity::unknown,
                 .port = node.first->cable->ends[node.side].node,
                 .message = fmt::format(
                     "{} of the plan cannot be checked (line {}): {}{}", counted(node.cables, "cable"),
                     node.first->cable->line,
                     is_dead_end(other) ? "the node at " + other.label + " does not answer"
                     : lost.port        ? "its link cannot be read"
                                        : lost.why_not,
                     instead ? fmt::format("; {} leads to {}", other.label, label(*instead)) : "")});
        }
    }

    /// One fault is one finding: the plan's says what to do, unless a whole node has gone.
    void take_back_lesser_findings() {
        std::set<std::string> gone;
        for (const Finding& found : fabric_.findings)
            if (found.kind == Kind::missing && found.severity == Severity::fail && found.peer.empty())
                gone.insert(lower_case(short_name(found.port)));
        std::erase_if(findings_, [&](const Finding& found) {
            const std::string_view end = short_name(found.kind == Kind::down ? found.to : found.port);
            const std::string_view name = end.substr(0, end.find('/'));
            return found.kind != Kind::miswired &&
                   (gone.contains(lower_case(name)) || gone.contains(host_name(name)));
        });

        std::unordered_map<std::string, Finding*> touched;
        std::unordered_map<std::string, std::string> to_connect;
        for (Finding& found : findings_) {
            for (const std::string* end : {&found.peer, &found.from, &found.to})
                if (!found.action.empty())
                    touched.emplace(*end, &found);
            if (found.action == "connect")
                to_connect.insert({{found.from, found.to}, {found.to, found.from}});
        }
        std::set<std::string> dark, planned;
        const auto is_lesser = [](const Finding& found) {
            return found.kind == Kind::down || found.kind == Kind::moved || found.kind == Kind::odd ||
                   found.kind == Kind::missing || found.kind == Kind::blind;
        };
        if (std::ranges::none_of(fabric_.findings, is_lesser))
            return;
        for (size_t port = 0; port < ports_.size(); ++port)
            if (planned_[port])
                (is_dark(port) ? dark : planned).insert(label(port));
        std::erase_if(fabric_.findings, [&](const Finding& found) {
            // An adapter's old port may have another cable now, and is then to be connected again.
            if (found.kind == Kind::missing)
                return to_connect.contains(found.peer);
            // The plan's own findings say whose a dead end is.
            if (found.kind == Kind::blind && found.severity == Severity::warn && found.peer.empty())
                return !findings_.empty() && planned.contains(found.port);
            // A cache still lists the adapter that was unplugged, which does not answer.
            if (found.kind == Kind::blind)
                return !found.port.empty() && to_connect.contains(found.peer) &&
                       to_connect[found.peer] == found.port;
            const auto own = touched.find(
                touched.contains(found.port) || found.kind != Kind::moved ? found.port : found.peer);
            if (found.kind == Kind::odd)
                return planned.contains(found.port);
            if (own == touched.end() ||
                !(found.kind == Kind::moved || (found.kind == Kind::down && dark.contains(found.port))))
                return false;
            // It says what the link was, and why it went down.
            if (Finding& ours = *own->second; ours.kind == Kind::down && found.kind == Kind::down)
                ours.message.replace(0, ours.message.find("; connect "), found.message);
            return true;
        });
    }

    const FabricCase& fabric_;
    const PortPointers ports_;
    std::vector<std::optional<size_t>> far_; // Where each port's cable leads now.
    std::vector<bool> planned_;
    std::vector<Row> rows_;
    std::vector<BadRow> bad_rows_;
    std::vector<Finding> findings_;
};

} // namespace

std::vector<Finding> miswired_rule(const FabricCase& fabric) {
    return fabric.policy.plan && !fabric.record.ports.empty() ? PlanJudge(fabric).run()
                                                              : std::vector<Finding>();
}

} // namespace ibpma::health
