// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "exporter/fabric_metrics.hpp"

#include "exporter/port_metrics.hpp"
#include "output/text.hpp"

namespace ibpma::cli {
namespace {

using enum Family::Type;

constexpr std::string_view kFabric = "ibpma_fabric_";
constexpr Family kFabricUp{"up", gauge, "0 if the last sweep could not be made"};
constexpr Family kHoles{"holes", gauge, "Nodes and links that the last sweep could not read in full"};
constexpr Family kSweepDuration{"sweep_duration_seconds", gauge, "How long the last sweep took"};
constexpr Family kSweepTime{"sweep_timestamp_seconds", gauge, "When the last sweep began"};
constexpr Family kPortUp{"port_up", gauge, "0 if the port gave no counter in the last sweep"};
constexpr Family kPortLid{"port_lid", gauge, "The LID at which the port is asked"};

std::string link_labels(const PortRecord& port) {
    std::string labels;
    add_label(labels, "node", port.node);
    add_label(labels, "guid", port.guid ? guid_text(*port.guid) : "");
    add_label(labels, "port", std::to_string(port.port));
    if (port.peer) {
        add_label(labels, "peer_node", port.peer->node);
        add_label(labels, "peer_guid", port.peer->guid ? guid_text(*port.peer->guid) : "");
        add_label(labels, "peer_port", std::to_string(port.peer->port));
    }
    return labels;
}

} // namespace

std::string fabric_metrics(const Record& record, Clock::duration sweep_time) {
    using Seconds = std::chrono::duration<double>;
    const auto wall_minus_steady =
        std::chrono::system_clock::now().time_since_epoch() - Clock::now().time_since_epoch();

    Exposition out;
    out.add(kFabric, kFabricUp, "", 1);
    out.add(kFabric, kHoles, "", record.errors.size());
    out.add_real(kFabric, kSweepDuration, "", Seconds(sweep_time).count());
    out.add_real(kFabric, kSweepTime, "", Seconds(record.time.time_since_epoch()).count());
    for (const PortRecord& port : record.ports) {
        const auto taken =
            std::chrono::round<std::chrono::milliseconds>(port.taken.time_since_epoch() + wall_minus_steady);
        const PortMetrics metrics{out, kFabric, kFabric, port, link_labels(port), taken.count()};
        out.add(kFabric, kPortUp, metrics.labels, port.unreadable ? 0 : 1);
        if (port.lid)
            out.add(kFabric, kPortLid, metrics.labels, *port.lid);
        metrics.add_link();
        metrics.add_counters();
    }
    return std::move(out).text();
}

std::string failed_sweep_metrics() {
    Exposition out;
    out.add(kFabric, kFabricUp, "", 0);
    return std::move(out).text();
}

} // namespace ibpma::cli
