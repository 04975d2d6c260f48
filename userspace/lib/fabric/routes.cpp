// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/routes.hpp"

#include <fmt/format.h>
#include <infiniband/umad_sm.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "fabric/paths.hpp"
#include "model/names.hpp"

namespace ibpma::fabric {
namespace {

constexpr unsigned kLidsPerBlock = sizeof(mad::SubnetData);
constexpr mad::Bits kLinearTop{48, 16}; // SwitchInfo

struct Destination {
    unsigned lid;
    size_t port; // The adapter's, in the sweep.
};

/// Where a route ends short of its destination.
struct Break {
    size_t at; // A switch, as one of the graph's nodes.
    std::string verb;
    std::string why;
    unsigned dead_port = 0; // The way out, if that was not active in the sweep.

    auto operator<=>(const Break&) const = default; // NOLINT(modernize-use-nullptr): a hidden 0.
};

/// The adapters that one break cuts off.
struct CutOff {
    size_t count = 0;
    std::vector<std::string> first;
};

class RouteWalker {
public:
    RouteWalker(mad::Exchange& exchange, const LocalPort& local, Record& sweep)
        : exchange_(exchange),
          sweep_(sweep),
          graph_(sweep.ports),
          paths_(directed_paths(sweep, graph_, local)),
          switches_(graph_.nodes().size()) {}

    void run(const Layout& layout, const std::vector<bool>& chosen) && {
        std::map<unsigned, std::vector<Destination>> blocks;
        for (const Layout::Endport& endport : layout.endports) {
            const PortRecord& port = sweep_.ports[endport.first];
            const std::optional<size_t> far = graph_.peer(endport.first);
            if (!chosen[endport.first] || port.node->is_switch || is_aggregation_node(port.node->name) ||
                !far || graph_.peer(*far) != endport.first || !port.peer->node->is_switch ||
                !sweep_.ports[*far].link.active() || !endport.management ||
                !mad::is_unicast(endport.management->lid))
                continue;
            leaves_.insert(graph_.node_of(*far));
            const unsigned count = 1U << endport.management->lid_mask_bits;
            for (unsigned lid = endport.management->lid / count * count, left = count; left-- > 0; ++lid)
                blocks[lid / kLidsPerBlock].push_back({lid, endport.first});
        }
        Routes routes;
        exchange_.stage = {"Following routes", "blocks of LIDs", 0, blocks.size()};
        for (const auto& [block, destinations] : blocks) {
            routes.lids += destinations.size();
            if (const Breaks first = walk_block(block, destinations); !first.empty())
                keep_what_lasts(first, walk_block(block, destinations));
            ++exchange_.stage.done;
        }
        routes.switches =
            std::ranges::count_if(switches_, [](const Switch& each) { return each.top.has_value(); });
        sweep_.routes = routes;
        add_faults();
    }

private:
    using Breaks = std::set<std::pair<Break, size_t>>; // Each with the port that it cuts off.

    struct Switch {
        std::optional<unsigned> top; // It drops any higher LID.
        bool asked = false;          // For the present block.
        std::optional<mad::SubnetData> table;
        size_t walk = 0;        // The last walk that passed it.
        bool is_silent = false; // It is not asked again, since each question would cost a timeout.
    };

    const PortRecord& first_port(size_t node) const { return sweep_.ports[graph_.nodes()[node].front()]; }

    void ask_for_table(size_t node, unsigned block) {
        Switch& asked = switches_[node];
        if (std::exchange(asked.asked, true) || asked.is_silent || !paths_[node])
            return;
        if (!asked.top)
            mad::ask(exchange_, mad::subnet_get(*paths_[node], UMAD_SM_ATTR_SWITCH_INFO),
                     [&asked](const mad::SubnetData& data) { asked.top = mad::get_bits(data, kLinearTop); });
        mad::ask(exchange_, mad::subnet_get(*paths_[node], UMAD_SM_ATTR_LINEAR_FT, block), asked.table);
    }

    /// Unknown if the switch does not say.
    std::optional<bool> is_active_now(size_t node, unsigned number) {
        const auto [known, is_new] = states_.try_emplace({node, number});
        if (is_new && paths_[node]) {
            mad::ask(exchange_, mad::subnet_get(*paths_[node], UMAD_SM_ATTR_PORT_INFO, number),
                     [&active = known->second](const mad::SubnetData& data) {
                         active = mad::PortInfo::decode(data).state >= kStateActive;
                     });
            exchange_.run();
        }
        return known->second;
    }

    /// The tables may be in the middle of a rewrite, and links may have come or gone since the sweep. So a
    /// break must be seen twice, and the links that it rests on are asked again.
    void keep_what_lasts(const Breaks& first, const Breaks& second) {
        states_.clear();
        for (const auto& found : second) {
            const auto& [where, port] = found;
            const size_t far = graph_.peer(port).value_or(port);
            if (!first.contains(found) ||
                is_active_now(graph_.node_of(far), sweep_.ports[far].number) == false)
                continue;
            if (where.dead_port != 0 && is_active_now(where.at, where.dead_port) == true) {
                dead_ends_.insert(fmt::format("{}/{}", node_label(first_port(where.at)), where.dead_port));
                continue;
            }
            if (CutOff& cut_off = broken_[where]; ++cut_off.count <= 3)
                cut_off.first.push_back(port_label(sweep_.ports[port]));
        }
    }

    Breaks walk_block(unsigned block, const std::vector<Destination>& destinations) {
        for (Switch& each : switches_) {
            each.asked = false;
            each.table.reset();
        }
        for (const size_t leaf : leaves_)
            ask_for_table(leaf, block);
        exchange_.run();
        Breaks breaks;
        for (const Destination& destination : destinations) {
            const size_t first_walk = walks_ + 1;
            for (const size_t leaf : leaves_)
                if (auto found = walk(leaf, destination, first_walk))
                    breaks.emplace(std::move(*found), destination.port);
        }
        return breaks;
    }

    /// Stops at a switch that has been passed since `first_walk`, as the rest of the way is known.
    std::optional<Break> walk(size_t at, const Destination& to, size_t first_walk) {
        for (++walks_; switches_[at].walk < first_walk;) {
            Switch& here = switches_[at];
            here.walk = walks_;
            if (!here.asked) {
                ask_for_table(at, to.lid / kLidsPerBlock);
                exchange_.run();
            }
            if (here.top && to.lid > *here.top)
                return Break{at, "loses", "its table ends below that LID"};
            if (!here.top || !here.table) {
                here.is_silent = true;
                return std::nullopt;
            }
            const unsigned number = (*here.table)[to.lid % kLidsPerBlock];
            const std::optional<size_t> exit = graph_.find({{}, first_port(at).guid, number});
            if (!exit)
                return Break{at, "loses", "its table has no way out"};
            const PortRecord& port = sweep_.ports[*exit];
            const std::optional<size_t> far = graph_.peer(*exit);
            if (port.link.state && !port.link.active())
                return Break{at, "loses",
                             fmt::format("its table leads to port {}, which is not active", number), number};
            if (!far || !port.link.state) {
                dead_ends_.insert(port_label(port));
                return std::nullopt;
            }
            const size_t next = graph_.node_of(*far);
            if (next == graph_.node_of(to.port))
                return std::nullopt;
            if (!port.peer->node->is_switch)
                return Break{at, "loses", "its table leads to " + port_label(*port.peer)};
            if (switches_[next].walk == walks_)
                return Break{at, "loops", "its table leads back to " + node_label(*port.peer)};
            at = next;
        }
        return std::nullopt;
    }

    void add_faults() {
        std::map<size_t, std::vector<std::string>> phrases;
        for (const auto& [where, cut_off] : broken_) {
            const size_t more = cut_off.count - cut_off.first.size();
            phrases[where.at].push_back(
                fmt::format("{} what is sent to {}{}: {}", where.verb, join(cut_off.first),
                            more == 0 ? "" : fmt::format(" and {} more", more), where.why));
        }
        for (auto& [at, all] : phrases)
            sweep_.faults.push_back({Cause::route, node_label(first_port(at)),
                                     join_some(std::move(all), 3, "; it ") + "; this is the static path"});
        std::vector<std::string> unknown(dead_ends_.begin(), dead_ends_.end());
        for (size_t node = 0; node < switches_.size(); ++node)
            if (switches_[node].is_silent)
                unknown.push_back(node_label(first_port(node)));
        if (!unknown.empty())
            sweep_.faults.push_back({Cause::incomplete, "routes",
                                     "they cannot be followed past " + join_some(std::move(unknown), 3)});
        sweep_.failed = !sweep_.faults.empty();
    }

    mad::Exchange& exchange_;
    Record& sweep_;
    const Graph graph_;
    const std::vector<std::optional<mad::DirectedPath>> paths_;
    std::vector<Switch> switches_; // By the graph's nodes.
    std::set<size_t> leaves_;
    size_t walks_ = 0;
    std::map<Break, CutOff> broken_;
    std::map<std::pair<size_t, unsigned>, std::optional<bool>> states_;
    std::set<std::string> dead_ends_; // Ports whose state or far end is unknown.
};

} // namespace

void walk_routes(mad::Exchange& exchange, const Layout& layout, const std::vector<bool>& chosen,
                 const LocalPort& local, Record& sweep) {
    RouteWalker(exchange, local, sweep).run(layout, chosen);
}

} // namespace ibpma::fabric
