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
/// Less waiting than kWaiting is no finding, but it still leads to one.
constexpr double kTrace = 0.02;
/// The shortest tick that is published. An unknown one is taken to be no longer, which understates its wait.
constexpr double kShortestTickBytes = 8;
/// Bounds the work where full links meet from everywhere.
constexpr size_t kMostSources = 8;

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
        const Trees slow = blame_slow_receivers();
        blame_full_links();
        blame_stuck_ports(slow);
        for (const size_t port : ports_)
            if (is_waiting(port))
                add(port, Role::none, 0, wait_text(port));
        return {std::make_move_iterator(events_.begin()), std::make_move_iterator(events_.end())};
    }

private:
    /// The ports that are held up behind some outputs of switches. Each belongs to the nearest such switch,
    /// which is its root.
    struct Trees {
        std::map<size_t, size_t> root_of;
        std::map<size_t, size_t> links; // For each root, how many of its links wait.
    };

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
        return waited(port) > kTrace || loads_[port].at_least || !loads_[port].ticks_per_second;
    }

    std::vector<size_t> outputs_that(const auto& fit) const {
        std::vector<size_t> outputs;
        std::ranges::copy_if(ports_, std::back_inserter(outputs),
                             [&](size_t port) { return on_switch(port) && fit(port); });
        return outputs;
    }

    Trees follow_upstream(const std::vector<size_t>& outputs) const {
        Trees trees;
        std::vector<std::vector<size_t>> inputs = held_inputs_;
        std::vector<std::pair<size_t, size_t>> queue;
        queue.reserve(outputs.size());
        for (const size_t output : outputs)
            queue.emplace_back(output, node(output));
        for (size_t next = 0; next < queue.size(); ++next) {
            const size_t output = queue[next].first, root = queue[next].second;
            std::erase_if(inputs[node(output)], [&](size_t input) {
                // No route turns back to the node that it came from.
                if (node(input) == node(far(output)))
                    return false;
                trees.links[root] += is_waiting(input) && !is_counted(trees, far(input), root) ? 1 : 0;
                trees.root_of.emplace(input, root);
                if (on_switch(input))
                    queue.emplace_back(input, root);
                return true;
            });
        }
        return trees;
    }

    bool is_counted(const Trees& trees, size_t port, size_t root) const {
        const auto found = trees.root_of.find(port);
        return found != trees.root_of.end() && found->second == root && is_waiting(port);
    }

    /// The output's own link may wait the other way, on another output of its switch.
    size_t links_behind(const Trees& trees, size_t output, size_t root) const {
        const auto links = trees.links.find(root);
        return links == trees.links.end() ? 0
                                          : links->second - (is_counted(trees, far(output), root) ? 1 : 0);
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

    /// The switches on the way are noted even if they hardly wait, so that the way can be found again.
    void add_victims(const Trees& trees, const std::set<size_t>& roots) {
        for (const auto& [port, root] : trees.root_of)
            if (roots.contains(root) && trees.links.at(root) != 0 && (is_waiting(port) || on_switch(port)))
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

    Trees blame_slow_receivers() {
        std::vector<size_t> outputs =
            outputs_that([&](size_t port) { return is_waiting(port) && !leads_to_switch(port); });
        std::ranges::stable_sort(outputs, std::greater(), [&](size_t port) { return waited(port); });
        Trees trees = follow_upstream(outputs);
        std::set<size_t> roots;
        for (const size_t output : outputs) {
            const size_t behind = links_behind(trees, output, node(output));
            add(output, Role::cause, behind,
                fmt::format("{} drains slowly; {}; its switch {}", receiver(output), behind_text(behind),
                            wait_text(output)));
            roots.insert(node(output));
        }
        add_victims(trees, roots);
        return trees;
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
            if (roots_of[output].size() < kMostSources && roots_of[output].insert(root).second &&
                leads_to_switch(output))
                queue.emplace_back(output, root);
        };
        for (const size_t output : outputs)
            if (links_behind(trees, output, node(output)) != 0)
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
            size_t behind = 0;
            for (const size_t root : roots)
                behind += links_behind(trees, output, root);
            add(output, Role::candidate, behind,
                fmt::format("a candidate: the link to {} is full; {}; its switch {}", receiver(output),
                            behind_text(behind), full));
        }
        add_victims(trees, all_roots);
    }

    /// A stuck counter may hide a slow receiver, if some link waits that no other slow receiver explains.
    void blame_stuck_ports(const Trees& slow) {
        const std::vector<size_t> outputs = outputs_that([&](size_t port) {
            return loads_[port].stuck && !is_waiting(port) && !is_full(port) && !leads_to_switch(port);
        });
        const Trees trees = follow_upstream(outputs);
        std::set<size_t> roots;
        for (const auto& [port, root] : trees.root_of)
            if (is_waiting(port) && !slow.root_of.contains(port))
                roots.insert(root);
        for (const size_t output : outputs)
            if (const size_t behind = links_behind(trees, output, node(output));
                behind != 0 && roots.contains(node(output)))
                add(output, Role::candidate, behind,
                    fmt::format(
                        "a candidate: {} may drain slowly; {}; its switch's {} is stuck at the maximum",
                        receiver(output), behind_text(behind), kXmitWait));
        add_victims(trees, roots);
    }

    const Histories& histories_;
    const std::vector<Load>& loads_;
    std::vector<size_t> ports_; // Those that are active, and have a far end.
    // These go by switch. An input is the port at the far end of one of its cables.
    std::vector<std::vector<size_t>> held_inputs_;
    std::map<size_t, size_t> full_inputs_;
    std::map<size_t, std::vector<size_t>> full_outputs_;
    std::map<size_t, bool> only_fills_hosts_;
    std::map<size_t, Event> events_; // By port.
};

} // namespace

std::string behind_text(size_t links) {
    return links == 0 ? "no other link waits behind it"
                      : fmt::format("{} wait{} behind it", counted(links, "link"), links == 1 ? "s" : "");
}

bool waits(const Link& link, const Load& load) {
    return least_wait_share(link, load) > kWaiting;
}

std::vector<std::pair<size_t, Event>> trace_congestion(const Histories& histories,
                                                       const std::vector<Load>& loads) {
    return Tracer(histories, loads).run();
}

} // namespace ibpma::health
