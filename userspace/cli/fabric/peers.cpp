// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/peers.hpp"

#include "fabric/neighbours.hpp"
#include "fabric/remote_node.hpp"
#include "model/link.hpp"
#include "output/text.hpp"

namespace ibpma::cli {
namespace {

/// Names the far end in `near`, even if its counters then cannot be read. Throws Error.
PortRecord read_far_end(PortRecord& near, const Options& options, mad::Wanted wanted) {
    mad::Exchange exchange(mad::open_umad(near.device, near.port), {.timeout = options.timeout});
    const auto ends = ports_at(exchange, {{}, {static_cast<std::uint8_t>(near.port)}});
    near.peer = ends[1];
    if (!near.peer)
        throw Error(std::errc::timed_out, "the far end does not answer subnet management");
    if (!near.peer->lid)
        throw Error(std::errc::no_such_device,
                    peer_label(*near.peer) + " has no LID; is a subnet manager running?");

    RemoteNode node(exchange, {*near.peer->lid}, {.guid = *near.peer->guid}, {{near.peer->port}});
    PortRecord far = std::move(node.read(wanted).ports.front());
    far.peer = ends[0];
    const CounterFilter filter(options.counters);
    std::erase_if(far.counters, [&](const Counter& counter) { return !filter.wants(counter.name); });
    return far;
}

} // namespace

bool add_peers(Record& record, const Options& options, mad::Wanted wanted) {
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
            failed = failed || !far || has_read_errors(*far);
        }
        ports.push_back(std::move(near));
        if (far)
            ports.push_back(std::move(*far));
    }
    const bool found_none = !ports.empty() && ports.size() == record.ports.size();
    record.ports = std::move(ports);
    return !failed && !found_none;
}

} // namespace ibpma::cli
