// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "health/congestion.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "model/interval.hpp"
#include "model/words.hpp"

namespace ibpma::health {
namespace {

constexpr double kWaiting = 0.1;
constexpr double kFull = 0.9;
/// A counter that has filled hides how much more it would have counted, so less is enough.
constexpr double kWaitingUntilStuck = 0.02;
/// The shortest tick that is published. An unknown one is taken to be no longer, which understates its wait.
constexpr double kShortestTickBytes = 8;
/// A switch is searched for this many causes at most, which bounds the work where all of a fabric waits.
constexpr size_t kMaxSources = 8;

double share_of(const Link& link, std::optional<double> bytes_per_second) {
    return link.data_rate ? bytes_per_second.value_or(0) * 8 / static_cast<double>(*link.data_rate) : 0;
}

double least_wait_share(const Link& link, const Load& load) {
    const double ticks = load.ticks_per_second.value_or(0);
    return std::min(1.0, share_of(link, ticks * link.bytes_per_wait_tick.value_or(kShortestTickBytes)));
}

unsigned in_percent(double share) {
    return static_cast<unsigned>(std::lround(std::min(share, 1.0) * 100));
}

class Tracer {
public:
    Tracer(const Histories& histories, const std::vector<Load>& loads)
        : histories_(histories), loads_(loads), held_inputs_(histories.graph.nodes().size()) {
        for (size_t port = 0; port < loads.size(); ++port) {
            if (!end(port).active() || !end(port).far)
                continue;
            ports_.push_back(port);
            if (leads_to_switch(port) && may_be_held(port))
                held_inputs_[node(far(port))].push_back(port);
            if (is_full(port) && leads_to_switch(port))
                ++full_inputs_[node(far(port))];
            if (is_full(port) && on_switch(port))
                full_outputs_[node(port)].push_back(port);
        }
    }

    std::vector<std::pair<size_t, Event>> run() && {
        blame_slow_receivers();
        blame_full_links();
        blame_stuck_ports();
        for (const size_t port : ports_)
            if (is_waiting(port))
                add(port, Role::none, 0,
                    wait_text(port) +
                        (stuck_switches_.contains(node(far(port)))
                             ? ", and stuck counters hide on what; run: sudo ibpma reset --fabric --saturated"
                             : ""));
        return {std::make_move_iterator(events_.begin()), std::make_move_iterator(events_.end())};
    }

private:
    /// The ports that are held up behind some outputs of one switch, which is their root.
    struct Tree {
        std::set<size_t> ports;
        size_t links = 0; // That are seen to wait.
        bool cut_short = false;
    };
    using Trees = std::map<size_t, Tree>; // By root.

    const PortHistory& end(size_t port) const { return histories_.ports[port]; }
    const Link& link(size_t port) const { return end(port).latest().link; }
    size_t far(size_t port) const { return histories_.index_of(*end(port).far); }
    size_t node(size_t port) const { return histories_.graph.node_of(port); }
    bool on_switch(size_t port) const { return end(port).latest().node->is_switch; }
    bool leads_to_switch(size_t port) const { return on_switch(far(port)); }

    double sent(size_t port) const { return share_of(link(port), loads_[port].bytes_per_second); }
    double waited(size_t port) const { return least_wait_share(link(port), loads_[port]); }
    bool is_waiting(size_t port) const { return waits(link(port), loads_[port]); }
    bool is_full(size_t port) const { return sent(port) > kFull && !is_waiting(port); }
    bool may_be_held(size_t port) const {
        return is_waiting(port) || loads_[port].at_least || !loads_[port].ticks_per_second;
    }

    std::vector<size_t> outputs_that(const auto& fit) const {
        std::vector<size_t> outputs;
        std::ranges::copy_if(ports_, std::back_inserter(outputs),
                             [&](size_t port) { return on_switch(port) && fit(port); });
        return outputs;
    }

    /// The roots are searched from in the order of their first outputs.
    Trees follow_upstream(const std::vector<size_t>& outputs) const {
        std::vector<size_t> roots;
        std::map<size_t, std::vector<size_t>> outputs_of;
        for (const size_t output : outputs) {
            if (outputs_of[node(output)].empty())
                roots.push_back(node(output));
            outputs_of[node(output)].push_back(output);
        }
        Trees trees;
        std::vector<size_t> searches(held_inputs_.size());
        for (const size_t root : roots)
            trees[root] = grow(std::move(outputs_of[root]), searches);
        return trees;
    }

    Tree grow(std::vector<size_t> outputs, std::vector<size_t>& searches) const {
        Tree tree;
        const size_t root = node(outputs.front());
        std::map<size_t, std::vector<size_t>> left; // The inputs of each switch that the tree lacks so far.
        for (size_t next = 0; next < outputs.size(); ++next) {
            const size_t output = outputs[next], at = node(output);
            if (!left.contains(at) && !held_inputs_[at].empty() && at != root &&
                searches[at]++ >= kMaxSources) {
                tree.cut_short = true;
                continue;
            }
            std::erase_if(left.try_emplace(at, held_inputs_[at]).first->second, [&](size_t input) {
                // No route turns back to the node that it came from.
                if (node(input) == node(far(output)))
                    return false;
                tree.links += is_waiting(input) && !is_counted(tree, far(input)) ? 1 : 0;
                tree.ports.insert(input);
                if (on_switch(input))
                    outputs.push_back(input);
                return true;
            });
        }
        return tree;
    }

    bool is_counted(const Tree& tree, size_t port) const {
        return tree.ports.contains(port) && is_waiting(port);
    }

    /// The output's own link may wait the other way, on another output of its switch.
    size_t links_behind(const Tree& tree, size_t output) const {
        return tree.links - (is_counted(tree, far(output)) ? 1 : 0);
    }

    static std::string behind_words(size_t links, bool cut_short) {
        return (cut_short && links != 0 ? "at least " : "") + behind_text(links);
    }

    /// A port keeps the gravest part that it is given.
    void add(size_t port, Role role, size_t behind, std::string message) {
        const Event event{.kind = Event::Kind::congested,
                          .message = std::move(message),
                          .counter = std::string(kXmitWait),
                          .count = behind,
                          .role = role,
                          .percent = in_percent(is_full(port) ? sent(port) : waited(port))};
        const auto [known, is_new] = events_.emplace(port, event);
        if (!is_new && role >= Role::candidate && role > known->second.role)
            known->second = event;
    }

    /// The switches on the way are noted even if their wait is unknown, so that the way can be found again.
    void add_victims(const Tree& tree) {
        for (const size_t port : tree.ports)
            if (tree.links != 0 && (is_waiting(port) || on_switch(port)) && !events_.contains(port))
                add(port, Role::victim, 0, wait_text(port) + ", upstream of congestion");
    }

    std::string wait_text(size_t port) const {
        const Load& load = loads_[port];
        if (!load.ticks_per_second || (load.at_least && !is_waiting(port)))
            return "may have waited";
        const char* bound = load.at_least ? "at least " : "";
        if (const auto share = wait_share(link(port), *load.ticks_per_second))
            return fmt::format("waited for {}{:.0f}% of its capacity", bound,
                               load.at_least ? std::floor(*share * 100) : *share * 100);
        return fmt::format("waited for {}{:.0f} ticks a second", bound, std::floor(*load.ticks_per_second));
    }

    std::string receiver(size_t output) const { return node_label(end(output).far->latest()); }

    void blame_slow_receivers() {
        std::vector<size_t> outputs =
            outputs_that([&](size_t port) { return is_waiting(port) && !leads_to_switch(port); });
        std::ranges::stable_sort(outputs, std::greater(), [&](size_t port) { return waited(port); });
        const Trees trees = follow_upstream(outputs);
        for (const size_t output : outputs) {
            const Tree& tree = trees.at(node(output));
            const size_t behind = links_behind(tree, output);
            add(output, Role::cause, behind,
                fmt::format("{} drains slowly; {}; its switch {}", receiver(output),
                            behind_words(behind, tree.cut_short), wait_text(output)));
        }
        for (const auto& [root, tree] : trees) {
            add_victims(tree);
            explained_.insert(tree.ports.begin(), tree.ports.end());
        }
    }

    /// Whether all that fills the switch's inputs goes on, over full links, to fill the links of hosts.
    bool only_fills_hosts(size_t at) {
        if (const auto [known, is_new] = only_fills_hosts_.emplace(at, false); !is_new)
            return known->second;
        // If others wait there, a full input that does not is held back by nothing beyond itself.
        if (std::ranges::any_of(held_inputs_[at], [&](size_t input) { return is_waiting(input); }))
            return false;
        const std::vector<size_t>& outputs = full_outputs_[at];
        return only_fills_hosts_[at] =
                   full_inputs_[at] == outputs.size() && std::ranges::all_of(outputs, [&](size_t output) {
                       return !leads_to_switch(output) || only_fills_hosts(node(far(output)));
                   });
    }

    /// Where many send to one host, a link on the way may fill first, and then nothing waits at the host's
    /// own switch. So full links are followed on. Gives each that was reached, with the roots that it came
    /// from.
    std::map<size_t, std::set<size_t>> follow_full_links(const Trees& trees,
                                                         const std::vector<size_t>& outputs) {
        std::map<size_t, std::set<size_t>> roots_of;
        std::vector<std::pair<size_t, size_t>> queue;
        const auto reach = [&](size_t output, size_t root) {
            if (roots_of[output].size() < kMaxSources && roots_of[output].insert(root).second &&
                leads_to_switch(output))
                queue.emplace_back(output, root);
        };
        for (const size_t output : outputs)
            if (links_behind(trees.at(node(output)), output) != 0)
                reach(output, node(output));
        for (size_t next = 0; next < queue.size(); ++next) { // NOLINT(modernize-loop-convert): it grows.
            const auto [input, root] = queue[next];
            for (const size_t output : full_outputs_[node(far(input))])
                if (node(far(output)) != node(input))
                    reach(output, root);
        }
        return roots_of;
    }

    void blame_full_links() {
        const std::vector<size_t> outputs = outputs_that([&](size_t port) { return is_full(port); });
        const Trees trees = follow_upstream(outputs);
        std::set<size_t> all_roots;
        for (const auto& [output, roots] : follow_full_links(trees, outputs)) {
            all_roots.insert(roots.begin(), roots.end());
            const std::string full = fmt::format("sent at {}% of its capacity", in_percent(sent(output)));
            if (leads_to_switch(output) &&
                (!roots.contains(node(output)) || only_fills_hosts(node(far(output))))) {
                add(output, Role::victim, 0, full + ", on the way from congestion");
                continue;
            }
            const auto [behind, cut_short] = links_behind_all(trees, roots, output);
            add(output, Role::candidate, behind,
                fmt::format("a candidate: the link to {} is full; {}; its switch {}", receiver(output),
                            behind_words(behind, cut_short), full));
        }
        for (const size_t root : all_roots)
            add_victims(trees.at(root));
    }

    /// Counts each link once, though the trees overlap. Ports that share their roots share the work.
    std::pair<size_t, bool> links_behind_all(const Trees& trees, const std::set<size_t>& roots,
                                             size_t output) {
        const auto [known, is_new] = unions_.try_emplace(roots);
        auto& [links, cut_short] = known->second;
        bool has_own = false;
        std::set<size_t> cables;
        for (const size_t root : roots) {
            const Tree& tree = trees.at(root);
            has_own = has_own || is_counted(tree, far(output));
            cut_short = cut_short || tree.cut_short;
            for (auto port = tree.ports.begin(); is_new && port != tree.ports.end(); ++port)
                if (is_waiting(*port))
                    cables.insert(std::min(*port, far(*port)));
        }
        links = is_new ? cables.size() : links;
        return {links - (has_own ? 1 : 0), cut_short};
    }

    bool hides_wait(size_t port) const { return loads_[port].stuck && !is_waiting(port) && !is_full(port); }

    /// A stuck counter may hide a slow receiver, if some link waits that no other slow receiver explains.
    /// Where the waiting may as well go on over a stuck uplink, any host could be the one, so none is named.
    void blame_stuck_ports() {
        std::set<size_t> with_stuck_uplink;
        for (const size_t output : outputs_that([&](size_t port) { return hides_wait(port); })) {
            stuck_switches_.insert(node(output));
            if (leads_to_switch(output))
                with_stuck_uplink.insert(node(output));
        }
        const auto comes_down = [&](size_t input) { return on_switch(input) && is_waiting(input); };
        std::erase_if(with_stuck_uplink,
                      [&](size_t at) { return std::ranges::any_of(held_inputs_[at], comes_down); });
        const std::vector<size_t> outputs = outputs_that([&](size_t port) {
            return hides_wait(port) && !leads_to_switch(port) && !with_stuck_uplink.contains(node(port));
        });
        Trees trees = follow_upstream(outputs);
        std::erase_if(trees, [&](const auto& entry) {
            return std::ranges::none_of(entry.second.ports, [&](size_t port) {
                return is_waiting(port) && !explained_.contains(port);
            });
        });
        for (const size_t output : outputs) {
            const auto tree = trees.find(node(output));
            if (const size_t behind = tree == trees.end() ? 0 : links_behind(tree->second, output))
                add(output, Role::candidate, behind,
                    fmt::format(
                        "a candidate: {} may drain slowly; {}; its switch's {} is stuck at the maximum",
                        receiver(output), behind_words(behind, tree->second.cut_short), kXmitWait));
        }
        for (const auto& [root, tree] : trees)
            add_victims(tree);
    }

    const Histories& histories_;
    const std::vector<Load>& loads_;
    std::vector<size_t> ports_; // Those that are active, and have a far end.
    // These go by switch. An input is the port at the far end of one of its cables.
    std::vector<std::vector<size_t>> held_inputs_;
    std::map<size_t, size_t> full_inputs_;
    std::map<size_t, std::vector<size_t>> full_outputs_;
    std::map<size_t, bool> only_fills_hosts_;
    std::set<size_t> stuck_switches_;
    std::set<size_t> explained_; // Ports that a slow receiver holds up.
    std::map<std::set<size_t>, std::pair<size_t, bool>> unions_;
    std::map<size_t, Event> events_; // By port.
};

} // namespace

std::string behind_text(size_t links) {
    return links == 0 ? "no other link waits behind it"
                      : fmt::format("{} wait{} behind it", counted(links, "link"), links == 1 ? "s" : "");
}

bool waits(const Link& link, const Load& load) {
    return least_wait_share(link, load) > (load.stuck ? kWaitingUntilStuck : kWaiting);
}

std::vector<std::pair<size_t, Event>> trace_congestion(const Histories& histories,
                                                       const std::vector<Load>& loads) {
    return Tracer(histories, loads).run();
}

} // namespace ibpma::health
