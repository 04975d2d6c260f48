// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/fabric.hpp"

#include <endian.h>
#include <fmt/format.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>

#include <algorithm>

#include "fabric/remote_node.hpp"
#include "fabric/sweeper.hpp"
#include "model/link.hpp"
#include "model/words.hpp"

namespace ibpma::fabric {
namespace {

static_assert(kWidestWindow == mad::kWidestWindow);

/// The local port that MADs leave from.
struct LocalPort {
    std::string device;
    unsigned number = 0;
    std::uint16_t lid = 0;
    std::uint16_t sm_lid = 0;
    std::uint8_t sm_service_level = 0;
    std::uint64_t subnet_prefix = 0;
    std::uint64_t guid = 0;

    std::string name() const { return fmt::format("{}/{}", device, number); }
};

std::vector<std::string> device_names() {
    const std::unique_ptr<umad_device_node, decltype(&umad_free_ca_device_list)> list(
        umad_get_ca_device_list(), umad_free_ca_device_list);
    std::vector<std::string> names;
    for (const umad_device_node* node = list.get(); node; node = node->next)
        names.emplace_back(node->ca_name);
    std::ranges::sort(names, natural_less);
    return names;
}

/// Finds an active InfiniBand port of the device. For each port that will not do, adds why to `reasons`.
std::optional<LocalPort> usable_port(const std::string& device, unsigned number,
                                     std::vector<std::string>& reasons) {
    umad_ca_t adapter{};
    if (umad_get_ca(device.c_str(), &adapter) < 0) {
        reasons.push_back(device + " cannot be read");
        return std::nullopt;
    }
    const std::unique_ptr<umad_ca_t, decltype(&umad_release_ca)> owner(&adapter, umad_release_ca);
    const size_t known_reasons = reasons.size();
    for (const umad_port_t* port : adapter.ports) {
        if (!port || (number != 0 && port->portnum != static_cast<int>(number)))
            continue;
        const std::string name = fmt::format("{}/{}", device, port->portnum);
        if (port->link_layer == kEthernet)
            reasons.push_back(name + " is Ethernet");
        else if (port->state != kStateActive)
            reasons.push_back(fmt::format("{} is {}", name, state_name(port->state)));
        else
            return LocalPort{device,
                             static_cast<unsigned>(port->portnum),
                             static_cast<std::uint16_t>(port->base_lid),
                             static_cast<std::uint16_t>(port->sm_lid),
                             static_cast<std::uint8_t>(port->sm_sl),
                             be64toh(port->gid_prefix),
                             be64toh(port->port_guid)};
    }
    if (reasons.size() == known_reasons)
        reasons.push_back(fmt::format("{} has no port {}", device, number));
    return std::nullopt;
}

/// Finds an active InfiniBand port that fits. Throws Error, saying why there is none.
LocalPort choose_local_port(const Connection& options) {
    std::vector<std::string> names = device_names();
    if (names.empty())
        throw Error(std::errc::no_such_device, "this host has no InfiniBand device to send MADs from");
    if (!options.device.empty()) {
        auto found = std::ranges::find(names, options.device);
        if (found == names.end())
            found = std::ranges::find(names, lower_case(options.device), lower_case);
        if (found == names.end())
            throw Error(std::errc::no_such_device,
                        fmt::format("-C: no device '{}'; this host has {}", options.device, join(names)));
        names = {std::string(*found)};
    }
    std::vector<std::string> reasons;
    for (const std::string& name : names)
        if (auto port = usable_port(name, options.port, reasons))
            return *port;
    throw Error(std::errc::network_down, "no active InfiniBand port to send MADs from: " + join(reasons));
}

mad::Exchange open_exchange(const LocalPort& local, const Connection& connection) {
    return {mad::open_umad(local.device, local.number), {connection.timeout, connection.window}};
}

constexpr mad::Bits in_path_record(unsigned offset, unsigned width) {
    return {56 * 8 + offset, width};
}

std::optional<mad::Address> ask_for_path(std::uint64_t guid, const LocalPort& local,
                                         mad::Exchange& exchange) {
    constexpr mad::Bits component_mask{48 * 8, 64};
    constexpr unsigned by_both_gids = 1U << 2 | 1U << 3;
    mad::Packet packet = mad::get_request(UMAD_CLASS_SUBN_ADM, UMAD_SA_ATTR_PATH_REC);
    packet.set(component_mask, by_both_gids);
    packet.set(in_path_record(64, 64), local.subnet_prefix);
    packet.set(in_path_record(128, 64), guid);
    packet.set(in_path_record(192, 64), local.subnet_prefix);
    packet.set(in_path_record(256, 64), local.guid);

    std::optional<mad::Address> found;
    const auto keep = [&](const mad::Reply& reply) {
        if (reply.ok())
            found = {static_cast<std::uint16_t>(reply.packet.get(in_path_record(320, 16))),
                     static_cast<std::uint8_t>(reply.packet.get(in_path_record(428, 4)))};
    };
    exchange.submit({local.sm_lid, local.sm_service_level}, {packet, keep});
    exchange.run();
    return found;
}

/// Finds the LID of a GUID by asking the subnet administrator, or else by discovery. Throws Error.
mad::Address locate(const Target& target, const LocalPort& local, mad::Exchange& exchange) {
    if (target.lid != 0)
        return {target.lid};
    if (target.guid == local.guid)
        return {local.lid};
    if (const auto address = ask_for_path(target.guid, local, exchange))
        return *address;
    // The administrator knows only the GUIDs of ports, and it may not be running.
    std::vector<std::uint16_t> lids;
    for (const Topology::Node& node : discover_topology(exchange).nodes) {
        for (const Topology::Port& port : node.ports) {
            if (port.guid == target.guid && port.lid != 0)
                return {port.lid};
            if (port.guid == target.guid || node.info.guid == target.guid)
                lids.push_back(port.lid);
        }
    }
    const std::string guid = guid_text(target.guid);
    if (lids.empty())
        throw Error(std::errc::no_such_device, fmt::format("no port or node {} is on this fabric", guid));
    if (std::erase(lids, 0); lids.empty())
        throw Error(std::errc::no_such_device, guid + " has no LID; is a subnet manager running?");
    return {lids.front()};
}

/// A RemoteNode with an exchange of its own.
class OpenNode final : public RecordSource {
public:
    explicit OpenNode(const NodeRequest& request)
        : OpenNode(request, choose_local_port(request.connection)) {}

    Record read(const Reading& /*reading*/) override {
        const Selection& selection = request_.selection;
        Record record = request_.sum ? node_.read_sum(selection.wanted) : node_.read(selection.wanted);
        record.keep_only(selection.filter);
        finish(record);
        return record;
    }

    void finish(Record& record) const {
        record.failed = std::ranges::any_of(record.ports, &PortRecord::has_read_errors);
        record.via = via_;
    }

    RemoteNode& node() { return node_; }

private:
    OpenNode(const NodeRequest& request, const LocalPort& local)
        : request_(request),
          via_(local.name()),
          exchange_(open_exchange(local, request.connection)),
          node_(exchange_, locate(request.target, local, exchange_), request.target, request.ports) {}

    NodeRequest request_;
    std::string via_;
    mad::Exchange exchange_;
    RemoteNode node_;
};

/// Reads the far end of a local port. It is named in `near` even if its counters cannot be read. Throws
/// Error.
PortRecord read_far_end(PortRecord& near, const Options& options, Wanted wanted) {
    mad::Exchange exchange(mad::open_umad(near.device, near.port), {.timeout = options.timeout});
    const auto ends = mad::ports_at(exchange, {{}, {static_cast<std::uint8_t>(near.port)}});
    near.peer = ends[1];
    if (!near.peer)
        throw Error(std::errc::timed_out, "the far end does not answer subnet management");
    if (!near.peer->lid)
        throw Error(std::errc::no_such_device,
                    peer_label(*near.peer) + " has no LID; is a subnet manager running?");

    RemoteNode node(exchange, {*near.peer->lid}, {.guid = *near.peer->guid}, {{near.peer->port}});
    Record far = node.read(wanted);
    far.keep_only(CounterFilter(options.counters));
    far.ports.front().peer = ends[0];
    return std::move(far.ports.front());
}

} // namespace

Selection::Selection(std::vector<std::string> words, Wanted wanted)
    : words(std::move(words)), filter(this->words), wanted(wanted) {
    for (const std::string& word : this->words) {
        const CounterFilter one({word});
        if (one.wants_any(Origin::standard))
            continue;
        const bool lanes = one.wants_any(Origin::lane);
        const bool details = one.wants_any(Origin::detail);
        if (!lanes && !details)
            throw Error(std::errc::invalid_argument,
                        fmt::format("--counters: '{}' is not a counter that MADs can read; names are like "
                                    "symbol_error, PortXmitWait or 'vl*_data'",
                                    word));
        this->wanted.lanes |= lanes;
        this->wanted.details |= details;
    }
}

Fabric::Fabric(Connection connection, std::string cache, Wanted wanted)
    : connection_(std::move(connection)), cache_(std::move(cache)), wanted_(wanted) {}

Fabric::~Fabric() = default;

void Fabric::discover() {
    const auto walk = [&] {
        mad::Exchange exchange = open_exchange(choose_local_port(connection_), connection_);
        return discover_topology(exchange);
    };
    sweeper_ =
        std::make_unique<Sweeper>(cache_.empty() ? walk() : load_topology(cache_), wanted_, sweeper_.get());
}

Record Fabric::read(const Reading& reading) {
    if (!sweeper_)
        discover();
    const LocalPort local = choose_local_port(connection_);
    mad::Exchange exchange = open_exchange(local, connection_);
    Record record = sweeper_->sweep(exchange, reading);
    record.via = local.name();
    return record;
}

std::unique_ptr<RecordSource> open_node(const NodeRequest& request) {
    auto open = std::make_unique<OpenNode>(request);
    if (!request.sum)
        open->node().find_peers();
    return open;
}

ResetReport reset_counters(const NodeRequest& request) {
    OpenNode open(request);
    ResetReport report = open.node().reset(request.selection);
    open.finish(report.last);
    return report;
}

void add_peers(Record& record, const Options& options, Wanted wanted) {
    std::vector<PortRecord> ports;
    bool failed = false;
    for (PortRecord& near : record.ports) {
        std::optional<PortRecord> far;
        if (!is_infiniband(near.link_layer) || near.state != kStateActive) {
            near.errors.push_back({"peer", "only an active InfiniBand port has one to ask"});
            failed = failed || !options.ports.empty();
        } else {
            try {
                far = read_far_end(near, options, wanted);
            } catch (const Error& error) {
                near.errors.push_back({"peer", error.what()});
            }
            failed = failed || !far || far->has_read_errors();
        }
        ports.push_back(std::move(near));
        if (far)
            ports.push_back(std::move(*far));
    }
    const bool found_none = !ports.empty() && ports.size() == record.ports.size();
    record.ports = std::move(ports);
    record.failed = record.failed || failed || found_none;
}

} // namespace ibpma::fabric
