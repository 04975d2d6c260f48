// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/duplicates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "model/words.hpp"

namespace ibpma::fabric {
namespace {

/// A switch, or a port of an adapter.
struct Holder {
    Topology::End end;
    const Topology::Port* port;
};

class DuplicateFinder {
public:
    DuplicateFinder(const Topology& topology, Layout& layout) : topology_(topology), layout_(layout) {
        for (size_t node = 0; node < topology.nodes.size(); ++node)
            for (size_t port = 0; port < topology.nodes[node].ports.size(); ++port)
                if (const Topology::Port& own = topology.nodes[node].ports[port];
                    !topology.nodes[node].info.is_switch || own.number == 0)
                    holders_.push_back({{node, port}, &own});
    }

    std::vector<Fault> run() && {
        for (const Topology::Twin& twin : topology_.twins)
            add(twin.port, fmt::format("has the GUID of '{}' on {}: {}", twin.description,
                                       port_label(layout_.peer_for(topology_, twin.reached_from)),
                                       guid_text(guid_of(twin.port))));
        find_port_guids();
        find_lids();
        return std::move(faults_);
    }

private:
    std::uint64_t guid_of(Topology::End end) const { return topology_.nodes[end.node].info.guid; }

    std::string label(Topology::End end) const {
        const PortId port = layout_.peer_for(topology_, end);
        return port.node->is_switch ? node_label(port) : port_label(port);
    }

    void add(Topology::End end, std::string message, std::optional<std::uint16_t> lid = {}) {
        faults_.push_back({Cause::duplicate, label(end), std::move(message), {guid_of(end), {}, lid}});
    }

    void add_pair(const Holder& a, const Holder& b, const std::string& address,
                  std::optional<std::uint16_t> lid) {
        // The planes of one port have one GUID and one LID.
        if (a.end.node == b.end.node && a.port->guid == b.port->guid)
            return;
        add(a.end, fmt::format("has {}, as does {}", address, label(b.end)), lid);
        add(b.end, fmt::format("has {}, as does {}", address, label(a.end)), lid);
    }

    void find_port_guids() {
        std::unordered_map<std::uint64_t, const Holder*> first;
        for (const Holder& holder : holders_)
            if (const auto [other, is_new] = first.emplace(holder.port->guid, &holder);
                !is_new && holder.port->guid != 0)
                add_pair(*other->second, holder, "port GUID " + guid_text(holder.port->guid), {});
    }

    /// A port that is not active may still have its LID from another day, or another subnet.
    void find_lids() {
        std::vector<const Holder*> owners(mad::kLastUnicastLid + 1);
        for (const Holder& holder : holders_) {
            const Topology::Port& port = *holder.port;
            if (!mad::is_unicast(port.lid) || !port.link || !is_managed(holder))
                continue;
            const unsigned count = 1U << port.link->info.lid_mask_bits, first = port.lid / count * count;
            bool told = false;
            for (unsigned lid = first; lid < first + count; ++lid) {
                if (owners[lid] && !std::exchange(told, true))
                    add_pair(*owners[lid], holder, fmt::format("LID {}", lid), lid);
                owners[lid] = owners[lid] ? owners[lid] : &holder;
            }
        }
    }

    bool is_managed(const Holder& holder) const {
        const auto is_active = [](const Topology::Port& port) {
            return port.number != 0 && port.link && port.link->info.state >= kStateActive;
        };
        const Topology::Node& node = topology_.nodes[holder.end.node];
        return node.info.is_switch ? std::ranges::any_of(node.ports, is_active) : is_active(*holder.port);
    }

    const Topology& topology_;
    Layout& layout_;
    std::vector<Holder> holders_;
    std::vector<Fault> faults_;
};

} // namespace

std::vector<Fault> duplicates_in(const Topology& topology, Layout& layout) {
    return DuplicateFinder(topology, layout).run();
}

} // namespace ibpma::fabric
