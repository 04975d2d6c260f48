// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "exporter/host_metrics.hpp"

#include <algorithm>
#include <span>

#include "exporter/port_metrics.hpp"
#include "output/text.hpp"

namespace ibpma::cli {
namespace {

using enum Family::Type;

constexpr std::string_view kNode = "node_infiniband_";
constexpr std::string_view kOwn = "ibpma_";

constexpr Family kInfo{"info", gauge, "Always 1; the labels describe the device"};
constexpr Family kLifespan{"lifespan_seconds", gauge, "How long sysfs caches hw_counters, rounded down"};

constexpr Family kPortInfo{"port_info", gauge, "Always 1; the labels say which port this is and its source"};
constexpr Family kResets{"resets_total", counter, "Resets of the port's counters by other programs"};
constexpr Family kQueryErrors{"query_errors_total", counter, "Failed PMA queries of the module"};
constexpr Family kDeviceUp{"device_up", gauge,
                           "0 if a port of the device should have counters and gave none"};
constexpr Family kDeviceErrors{"device_errors", gauge,
                               "Files and requests that failed for the device in this read"};
constexpr Family kDeviceDuration{"device_duration_seconds", gauge, "How long the device took to read"};
constexpr Family kDevices{"devices", gauge, "Devices found"};
constexpr Family kHostErrors{"host_errors", gauge, "Failures in this read that belong to no port"};

constexpr std::array<Family, kTraffic.size()> kTrafficFamilies{{
    {"received_bytes_total", counter, "Bytes received, on any driver; absent while saturated or stale"},
    {"transmitted_bytes_total", counter, "Bytes sent, on any driver; absent while saturated or stale"},
    {"received_packets_total", counter, "Packets received, on any driver; absent while saturated or stale"},
    {"transmitted_packets_total", counter, "Packets sent, on any driver; absent while saturated or stale"},
}};

void add_port(Exposition& out, const std::string& device_label, const PortRecord& port) {
    PortMetrics metrics{out, kNode, kOwn, port, device_label};
    add_label(metrics.labels, "port", std::to_string(port.port));
    metrics.add_link();
    metrics.add_counters();
    if (port.lifespan)
        out.add(kNode, kLifespan, metrics.labels, port.lifespan->count() / 1000);

    for (size_t kind = 0; kind < kTraffic.size(); ++kind)
        if (const auto terms = traffic_terms(port, kTraffic[kind]); terms && terms->current())
            out.add(kOwn, kTrafficFamilies[kind], metrics.labels, terms->total());
    if (port.resets)
        out.add(kOwn, kResets, metrics.labels, *port.resets);
    if (port.query_errors)
        out.add(kOwn, kQueryErrors, metrics.labels, *port.query_errors);

    std::string info = metrics.labels;
    const auto source = best_source(port);
    add_label(info, "guid", port.guid ? guid_text(*port.guid) : "");
    add_label(info, "node_guid", port.node_guid ? guid_text(*port.node_guid) : "");
    add_label(info, "bus_address", port.bus_address);
    add_label(info, "netdev", port.netdev);
    add_label(info, "link_layer", port.link_layer);
    add_label(info, "source", source ? to_string(*source) : "");
    out.add(kOwn, kPortInfo, info, 1);
}

void add_device(Exposition& out, std::span<const PortRecord> ports) {
    const PortRecord& first = ports.front();
    std::string label;
    add_label(label, "device", first.device);

    // A device that timed out has told nothing, and empty labels would start a new series.
    if (first.taken != Clock::time_point()) {
        std::string info;
        add_label(info, "board_id", first.board_id);
        add_label(info, "device", first.device);
        add_label(info, "firmware_version", first.firmware_version);
        add_label(info, "hca_type", first.hca_type);
        out.add(kNode, kInfo, info, 1);
    }

    size_t errors = 0;
    for (const PortRecord& port : ports) {
        add_port(out, label, port);
        errors += port.errors.size();
    }
    out.add(kOwn, kDeviceUp, label, std::ranges::any_of(ports, &PortRecord::unreadable) ? 0 : 1);
    out.add(kOwn, kDeviceErrors, label, errors);
    out.add_real(kOwn, kDeviceDuration, label, std::chrono::duration<double>(first.device_time).count());
}

} // namespace

std::string host_metrics(const Record& record) {
    Exposition out;
    size_t devices = 0;
    for (auto begin = record.ports.begin(); begin != record.ports.end(); ++devices) {
        const auto end = std::find_if(begin, record.ports.end(),
                                      [&](const PortRecord& port) { return port.device != begin->device; });
        add_device(out, {begin, end});
        begin = end;
    }
    out.add(kOwn, kDevices, "", devices);
    out.add(kOwn, kHostErrors, "", record.errors.size());
    return std::move(out).text();
}

} // namespace ibpma::cli
