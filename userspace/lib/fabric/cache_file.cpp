// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Reads the cache that ibnetdiscover writes: a header, the nodes, then the ports, all little-endian.
// libibnetdisc's own loader trusts the port numbers in the file, gives no reason when it fails, and takes
// time that grows with the square of the fabric.
#include "fabric/topology.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <unordered_map>

#include "io/files.hpp"

namespace ibpma::fabric {
namespace {

using mad::NodeInfo;
using mad::PortInfo;
using mad::SubnetData;

constexpr std::uint32_t kMagic = 0x8fe7832b;
constexpr std::uint32_t kVersion = 1;
constexpr size_t kLargestCacheMib = 256; // Several times a subnet that has used every LID.

[[noreturn]] void refuse_cache(const std::string& name, std::string_view reason) {
    throw Error(std::errc::io_error, fmt::format("cannot load the cache {}: {}", name, reason));
}

class CacheParser {
public:
    CacheParser(std::span<const std::uint8_t> bytes, const std::string& name) : rest_(bytes), name_(name) {}

    Topology parse() {
        if (rest_.size() < 4 || number(4) != kMagic)
            refuse_cache(name_, "it is not a file written by 'ibnetdiscover --cache FILE'");
        if (const auto version = number(4); version != kVersion)
            refuse_cache(name_, fmt::format("it has format {}, and only {} is known", version, kVersion));
        const auto node_count = number(4);
        const auto port_count = number(4);
        take(8 + 4); // where discovery began, and how far it went
        if (node_count == 0)
            damaged("it has no node");

        for (std::uint64_t i = 0; i < node_count; ++i)
            read_node();
        for (std::uint64_t i = 0; i < port_count; ++i)
            read_port();
        if (!rest_.empty())
            damaged("it goes on after its last port");
        topology_.from_cache = true;
        return std::move(topology_);
    }

private:
    using PortKey = std::pair<std::uint64_t, unsigned>; // GUID and number

    [[noreturn]] void damaged(std::string_view sign) const {
        refuse_cache(name_, fmt::format("{}; write it again with 'ibnetdiscover --cache FILE'", sign));
    }

    std::span<const std::uint8_t> take(size_t size) {
        if (size > rest_.size())
            damaged("it is cut short");
        const auto taken = rest_.first(size);
        rest_ = rest_.subspan(size);
        return taken;
    }

    std::uint64_t number(size_t size) {
        std::uint64_t value = 0;
        const auto bytes = take(size);
        for (size_t i = size; i-- > 0;)
            value = value << 8 | bytes[i];
        return value;
    }

    SubnetData data() {
        SubnetData copy;
        std::ranges::copy(take(copy.size()), copy.begin());
        return copy;
    }

    PortKey port_key() {
        const auto guid = number(8);
        return {guid, static_cast<unsigned>(number(1))};
    }

    void read_node() {
        const auto switch_lid = static_cast<std::uint16_t>(number(2));
        take(1 + 1 + sizeof(SubnetData)); // LMC, enhanced port 0, SwitchInfo
        const auto guid = number(8);
        take(1 + 1); // the type and the port count, which NodeInfo repeats
        const NodeInfo info = NodeInfo::decode(data());
        if (info.guid != guid || !nodes_.emplace(guid, topology_.nodes.size()).second)
            damaged("a node's GUID is wrong or repeated");
        topology_.nodes.push_back({info, mad::decode_description(data()), {}});
        // A node also lists the ports whose PortInfo never came. Those have no entry of their own.
        auto& ports = topology_.nodes.back().ports;
        ports.resize(number(1));
        for (Topology::Port& port : ports) {
            std::tie(port.guid, port.number) = port_key();
            port.lid = info.is_switch ? switch_lid : 0;
            if (port.number > info.port_count)
                damaged("a port's number is beyond its node's last");
        }
        std::ranges::sort(ports, {}, &Topology::Port::number);
        if (std::ranges::adjacent_find(ports, {}, &Topology::Port::number) != ports.end())
            damaged("a port is repeated");
        for (const Topology::Port& port : ports)
            guids_.emplace(port.guid, topology_.nodes.size() - 1);
    }

    std::optional<Topology::End> find_end(size_t node, const PortKey& key) const {
        const Topology::Node& owner = topology_.nodes[node];
        const Topology::Port* port = owner.port(key.second);
        if (!port || port->guid != key.first)
            return std::nullopt;
        return Topology::End{node, static_cast<size_t>(port - owner.ports.data())};
    }

    Topology::Port& port_at(Topology::End end) { return topology_.nodes[end.node].ports[end.port]; }

    void read_port() {
        const PortKey key = port_key();
        take(1); // the number on the chassis
        const auto lid = static_cast<std::uint16_t>(number(2));
        take(1); // LMC
        const PortInfo info = PortInfo::decode(data());
        const auto owner = nodes_.find(number(8));
        const bool connected = number(1) != 0;
        const PortKey far = port_key();

        const auto near = owner == nodes_.end() ? std::nullopt : find_end(owner->second, key);
        if (!near)
            damaged("a port belongs to no node");
        Topology::Port& port = port_at(*near);
        if (port.link)
            damaged("a port is repeated");
        port.link = mad::LinkState{info};
        if (!topology_.nodes[near->node].info.is_switch)
            port.lid = lid;
        if (const auto far_node = guids_.find(far.first); connected && far_node != guids_.end()) {
            port.peer = find_end(far_node->second, far);
            if (port.peer && !port_at(*port.peer).peer)
                port_at(*port.peer).peer = near;
        }
    }

    std::span<const std::uint8_t> rest_;
    const std::string& name_;
    Topology topology_;
    std::unordered_map<std::uint64_t, size_t> nodes_; // by GUID
    std::unordered_map<std::uint64_t, size_t> guids_; // The node of each port GUID.
};

} // namespace

Topology parse_topology(std::span<const std::uint8_t> cache, const std::string& name) {
    return CacheParser(cache, name).parse();
}

Topology load_topology(const std::string& path) {
    std::string bytes;
    try {
        bytes = io::read_file(path, kLargestCacheMib);
    } catch (const Error& error) {
        refuse_cache(path, error.what());
    }
    return parse_topology({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()}, path);
}

} // namespace ibpma::fabric
