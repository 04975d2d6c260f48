// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "output/metrics.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "model/words.hpp"

namespace ibpma::cli {

using enum Family::Type;

namespace {

constexpr Family kState{"state_id", gauge,
                        "1 down, 2 init, 3 armed, 4 active, 5 active with deferred errors"};
constexpr Family kPhysicalState{"physical_state_id", gauge,
                                "1 sleep, 2 polling, 3 disabled, 4 training, 5 up, 6 error recovery, 7 test"};
constexpr Family kRate{"rate_bytes_per_second", gauge, "The link's nominal rate"};
constexpr Family kWidth{"width_lanes", gauge, "The number of lanes that the link runs on"};
constexpr Family kCapacity{"capacity_bytes_per_second", gauge, "The link's data rate, after line coding"};

constexpr Family kSaturated{"saturated", gauge, "Present while a counter is stuck at its hardware maximum"};
constexpr std::array<Family, kMarks.size()> kMarkFamilies{{
    kSaturated,
    {"stale", gauge, "Present while a counter shows the last value known, because its query fails"},
    {"lossy", gauge, "Present once a counter has been stuck, which makes it a lower bound"},
}};

// Each counter keeps a series of its own, because a sum would leap whenever one of its terms wrapped.
constexpr std::array<Family, kSymptoms.size()> kSymptomFamilies{{
    {"loss_events_total", counter, "Signs that the port is losing packets, by the driver's counter"},
    {"congestion_events_total", counter,
     "Signs that congestion control is slowing traffic, by the driver's counter"},
    {"no_buffer_events_total", counter,
     "Signs that an application posts no buffers, by the driver's counter"},
}};

constexpr Family kOther{"other_total", counter, "A PMA counter with no series of its own, in its own unit"};
constexpr Family kDriver{"driver_value", untyped,
                         "A driver's statistic with no series of its own; most are counters"};

constexpr Family kLinkCounter{"link_total", counter,
                              "A counter of a link's signal or of its netdev, in its own unit"};

/// Adds the series that local and remote ports have in common.
struct PortMetrics {
    Exposition& out;
    std::string_view node_prefix; // For the series that node_exporter has.
    std::string_view own_prefix;  // For the other series.
    const PortRecord& port;
    std::string labels;
    std::int64_t timestamp = 0; // The counters' time, or 0.
    bool lean = false;

    void add_link() const;
    void add_counters() const;
    std::string labels_with(std::string_view name, std::string_view value) const;

private:
    void add_counter(const Value& value, Source source) const;
};

std::string PortMetrics::labels_with(std::string_view name, std::string_view value) const {
    std::string more = labels;
    add_label(more, name, value);
    return more;
}

void PortMetrics::add_link() const {
    if (port.link.state)
        out.add(node_prefix, kState, labels, *port.link.state);
    if (port.link.physical_state && !lean)
        out.add(node_prefix, kPhysicalState, labels, *port.link.physical_state);
    if (port.link.rate && !lean)
        out.add(node_prefix, kRate, labels, *port.link.rate / 8);
    if (port.link.mode.width && !lean)
        out.add(own_prefix, kWidth, labels, *port.link.mode.width);
    if (port.link.data_rate)
        out.add(own_prefix, kCapacity, labels, *port.link.data_rate / 8);
}

void PortMetrics::add_counter(const Value& value, Source source) const {
    const CounterKind& kind = value.id.kind();
    const Family family{kind.metric, Family::Type::counter, kind.help};
    const Wide scaled = Wide{value.number} * (kind.unit == Unit::words ? port.word_size() : 1);
    const Symptom* symptom = symptom_of(kind.group);
    // A driver's counter may have the name of a PMA counter, but it does not get that counter's series.
    const bool has_own_series =
        !kind.metric.empty() && from_driver(source) == (kind.origin == Origin::driver);
    if (symptom || !has_own_series)
        out.add(own_prefix,
                symptom               ? kSymptomFamilies[symptom - kSymptoms.data()]
                : is_of_cable(source) ? kLinkCounter
                : from_driver(source) ? kDriver
                                      : kOther,
                labels_with("counter", kind.name), value.number, timestamp);
    if (has_own_series && kind.origin == Origin::lane)
        out.add(own_prefix, family, labels_with(kind.lane.kind, std::to_string(kind.lane.number)), scaled,
                timestamp);
    else if (has_own_series && !(lean && value.saturated))
        out.add(node_prefix, family, labels, scaled, timestamp);
    // counters/ gives such a value only while its file in counters_ext/ is 0.
    if (value.legacy)
        out.add(node_prefix, {kind.legacy_metric, Family::Type::counter, kind.help, ", from counters_ext/"},
                labels, source == Source::counters ? 0 : scaled);
    for (size_t mark = 0; mark < kMarks.size(); ++mark)
        if (value.*kMarks[mark].flag)
            out.add(own_prefix, kMarkFamilies[mark], labels_with("counter", kind.name), 1);
}

void PortMetrics::add_counters() const {
    for (const Block& block : port.blocks)
        for (const Value& value : block.values)
            add_counter(value, block.source);
}

constexpr std::string_view kNode = "node_infiniband_";
constexpr std::string_view kOwn = "ibpma_";

constexpr Family kInfo{"info", gauge, "Always 1; the labels describe the device"};
constexpr Family kLifespan{"lifespan_seconds", gauge, "How long sysfs caches hw_counters, rounded down"};

constexpr Family kPortInfo{"port_info", gauge, "Always 1; the labels say which port this is and its source"};
constexpr Family kResets{"resets_total", counter, "Resets of the port's counters by other programs"};
constexpr Family kQueryErrors{"query_errors_total", counter, "Failed PMA queries of the module"};
constexpr Family kLosses{"losses_total", counter, "Times that a lossy counter may have lost counts"};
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

constexpr std::array<Family, kTraffic.size()> kPlaneFamilies{{
    {"plane_received_bytes_total", counter, "Bytes received on one plane; its port counts them too"},
    {"plane_transmitted_bytes_total", counter, "Bytes sent on one plane; its port counts them too"},
    {"plane_received_packets_total", counter, "Packets received on one plane; its port counts them too"},
    {"plane_transmitted_packets_total", counter, "Packets sent on one plane; its port counts them too"},
}};

// A plane has none of a port's series, so that no sum counts its traffic twice.
void add_plane(Exposition& out, std::string labels, const PortRecord& plane) {
    add_label(labels, "port", std::to_string(plane.number));
    add_label(labels, "plane_of", plane.plane_of().value_or(""));
    for (size_t kind = 0; kind < kTraffic.size(); ++kind)
        if (const auto amount = total(plane, kTraffic[kind]).current())
            out.add(kOwn, kPlaneFamilies[kind], labels, *amount);
}

constexpr Family kCableInfo{"cable_info", gauge, "Always 1; the labels describe the module at this end"};
constexpr Family kCableLimit{"cable_limit", gauge, "One of the module's own alarm limits"};
constexpr Family kLastDown{"last_down_info", gauge, "Always 1; the labels say why the link last went down"};
constexpr Family kPcieLanes{"pcie_lanes", gauge, "The width of the PCIe link that falls furthest short"};
constexpr Family kPcieSpeed{"pcie_transfers_per_second", gauge, "Its speed"};
constexpr Family kPcieBestLanes{"pcie_best_lanes", gauge, "The width that both of its ends offer"};
constexpr Family kPcieBestSpeed{"pcie_best_transfers_per_second", gauge,
                                "The speed that both of its ends offer"};

void add_link_health(Exposition& out, const std::string& port_labels, const PortRecord& port) {
    using Labels = std::initializer_list<std::pair<std::string_view, std::string_view>>;
    const auto add = [&](const Family& family, std::optional<double> value, Labels more = {}) {
        std::string labels = port_labels;
        for (const auto& [name, text] : more)
            add_label(labels, name, text);
        if (value)
            out.add_real(kOwn, family, labels, *value);
    };
    for (const Block& block : port.blocks) {
        for (const auto& [id, level] : block.gauges) {
            if (id->metric.empty())
                continue;
            const Family family{id->metric, gauge, id->help};
            id->lane.kind.empty() ? add(family, level)
                                  : add(family, level, {{id->lane.kind, std::to_string(id->lane.number)}});
        }
    }
    const Physical& physical = *port.physical;
    const CableModule& cable = physical.cable;
    if (!cable.kind.empty() || !cable.serial.empty())
        add(kCableInfo, 1,
            {{"kind", cable.kind}, {"vendor", cable.vendor}, {"part", cable.part}, {"serial", cable.serial}});
    for (const auto& [name, bounds] :
         {std::pair("celsius", cable.celsius), {"rx_dbm", cable.rx_dbm}, {"tx_dbm", cable.tx_dbm}}) {
        add(kCableLimit, bounds.low, {{"of", name}, {"bound", "low"}});
        add(kCableLimit, bounds.high, {{"of", name}, {"bound", "high"}});
    }
    if (physical.last_down != LastDown())
        add(kLastDown, 1, {{"side", physical.last_down.side}, {"reason", physical.last_down.reason}});
    if (const auto& pcie = physical.pcie) {
        add(kPcieLanes, pcie->lanes);
        add(kPcieSpeed, pcie->gt_per_second * 1e9);
        add(kPcieBestLanes, pcie->best_lanes);
        add(kPcieBestSpeed,
            pcie->best_gt_per_second ? std::optional(*pcie->best_gt_per_second * 1e9) : std::nullopt);
    }
}

void add_port(Exposition& out, const std::string& device_label, const PortRecord& port) {
    PortMetrics metrics{out, kNode, kOwn, port, device_label};
    add_label(metrics.labels, "port", std::to_string(port.number));
    metrics.add_link();
    metrics.add_counters();
    add_link_health(out, metrics.labels, port);
    if (port.host->lifespan)
        out.add(kNode, kLifespan, metrics.labels, port.host->lifespan->count() / 1000);

    for (size_t kind = 0; kind < kTraffic.size(); ++kind)
        if (const auto amount = total(port, kTraffic[kind]).current())
            out.add(kOwn, kTrafficFamilies[kind], metrics.labels, *amount);
    if (port.host->module.resets)
        out.add(kOwn, kResets, metrics.labels, *port.host->module.resets);
    if (port.host->module.query_errors)
        out.add(kOwn, kQueryErrors, metrics.labels, *port.host->module.query_errors);
    if (port.host->module.losses)
        out.add(kOwn, kLosses, metrics.labels, *port.host->module.losses);

    std::string info = metrics.labels;

    add_label(info, "guid", guid_text(port.guid));
    add_label(info, "node_guid", guid_text(port.node->guid));
    add_label(info, "bus_address", port.node->adapter->bus_address);
    add_label(info, "netdev", port.host->netdev);
    add_label(info, "link_layer", port.link_layer());
    add_label(info, "source", source_name(port));
    out.add(kOwn, kPortInfo, info, 1);
}

void add_device(Exposition& out, std::span<const PortRecord> ports) {
    const PortRecord& first = ports.front();
    const Adapter& adapter = *first.node->adapter;
    std::string label;
    add_label(label, "device", first.node->name);

    // A device that timed out has given no identity, and empty labels would start a new series.
    if (first.taken.known()) {
        std::string info;
        add_label(info, "board_id", adapter.board_id);
        add_label(info, "device", first.node->name);
        add_label(info, "firmware_version", adapter.firmware);
        add_label(info, "hca_type", adapter.hca_type);
        out.add(kNode, kInfo, info, 1);
    }

    size_t errors = 0;
    for (const PortRecord& port : ports) {
        if (port.plane_of())
            add_plane(out, label, port);
        else if (!port.gone())
            add_port(out, label, port);
        errors += port.errors().size();
    }
    if (!first.has(Cause::not_asked))
        out.add(kOwn, kDeviceUp, label, std::ranges::any_of(ports, &PortRecord::unreadable) ? 0 : 1);
    out.add(kOwn, kDeviceErrors, label, errors);
    out.add_real(kOwn, kDeviceDuration, label, in_seconds(adapter.read_time));
}

constexpr std::string_view kFabric = "ibpma_fabric_";
constexpr Family kFabricUp{"up", gauge, "0 if the last sweep could not be made"};
constexpr Family kHoles{"holes", gauge, "Nodes and links that the last sweep could not read in full"};
constexpr Family kSweepDuration{"sweep_duration_seconds", gauge, "How long the last sweep took"};
constexpr Family kSweepTime{"sweep_timestamp_seconds", gauge, "When the last sweep began"};
constexpr Family kPortUp{"port_up", gauge, "0 if the port gave no counter in the last sweep"};
constexpr Family kWaitTick{
    "wait_tick_bytes", gauge,
    "What the link could have sent in one tick of waiting; absent where that is unknown"};
constexpr Family kFabricInfo{"info", gauge, "Always 1; the label names the local port that sweeps"};
constexpr Family kNodeInfo{"node_info", gauge, "Always 1; 'label' tells apart nodes that have one name"};
constexpr Family kPortLid{"port_lid", gauge, "The LID at which the port is asked"};
constexpr Family kErrorTotal{"errors_total", counter, "Errors of all kinds since the port was first read"};
constexpr Family kStuckPorts{"saturated_ports", gauge, "The number of ports on which a counter is stuck"};

void add_stuck_ports(Exposition& out, const Record& record) {
    std::map<std::string_view, size_t> counts;
    for (const PortRecord& port : record.ports)
        for (const std::string_view name : marked_counters(port, &Value::saturated))
            ++counts[name];
    for (const auto& [name, count] : counts) {
        std::string label;
        add_label(label, "counter", name);
        out.add(kFabric, kStuckPorts, label, count);
    }
}

void add_fabric_names(Exposition& out, const Record& record) {
    std::string labels;
    add_label(labels, "via", record.scope.via);
    out.add(kFabric, kFabricInfo, labels, 1);
    std::set<std::uint64_t> seen;
    for (const PortRecord& port : record.ports) {
        if (!port.guid || !seen.insert(*port.guid).second)
            continue;
        labels.clear();
        add_label(labels, "guid", guid_text(*port.guid));
        add_label(labels, "label", node_label(port));
        out.add(kFabric, kNodeInfo, labels, 1);
    }
}

std::string link_labels(const PortRecord& port) {
    std::string labels;
    add_label(labels, "node", port.node->name);
    add_label(labels, "guid", guid_text(port.guid));
    add_label(labels, "port", std::to_string(port.number));
    if (port.peer) {
        add_label(labels, "peer_node", port.peer->node->name);
        add_label(labels, "peer_guid", guid_text(port.peer->guid));
        add_label(labels, "peer_port", std::to_string(port.peer->number));
    }
    return labels;
}

constexpr Family kVerdict{"verdict", gauge, "1 for the verdict of ibpma check, and 0 for the other three"};
constexpr Family kFinding{"finding", gauge, "Present for each finding of ibpma check"};
constexpr Family kCovered{"covered_seconds", gauge,
                          "The time over which every required port's errors were compared"};

void add_verdict(Exposition& out, std::string_view prefix, const health::Verdict& verdict) {
    using enum health::Severity;
    for (const health::Severity severity : {ok, warn, unknown, fail}) {
        std::string label;
        add_label(label, "verdict", to_string(severity));
        out.add(prefix, kVerdict, label, severity == verdict.severity ? 1 : 0);
    }
    if (verdict.covered)
        out.add_real(prefix, kCovered, "", in_seconds(*verdict.covered));
    // Findings may differ only in their words. The worst comes first, and stands for the rest.
    std::set<std::pair<health::Kind, std::string>> seen;
    for (const health::Finding& finding : verdict.findings) {
        std::string labels, subject;
        add_label(labels, "kind", to_string(finding.kind));
        add_label(labels, "severity", to_string(finding.severity));
        add_label(subject, "port", finding.port);
        add_label(subject, "peer", finding.peer);
        add_label(subject, "counter", finding.counter);
        if (seen.emplace(finding.kind, subject).second)
            out.add(prefix, kFinding, labels.append(",").append(subject), 1);
    }
}

} // namespace

std::string host_metrics(const Record& record, const health::Verdict& verdict) {
    Exposition out;
    size_t devices = 0;
    for (auto begin = record.ports.begin(); begin != record.ports.end();) {
        devices += begin->gone() ? 0 : 1;
        const auto end = std::find_if(begin, record.ports.end(), [&](const PortRecord& port) {
            return port.node->name != begin->node->name;
        });
        add_device(out, {begin, end});
        begin = end;
    }
    out.add(kOwn, kDevices, "", devices);
    out.add(kOwn, kHostErrors, "", record.faults.size());
    add_verdict(out, kOwn, verdict);
    return out.text();
}

FabricMetrics::FabricMetrics(CounterFilter filter, bool lean)
    : filter_(lean ? CounterFilter({"port_rcv_data", "port_xmit_data", "port_xmit_wait"})
                   : std::move(filter)),
      lean_(lean) {}

Exposition FabricMetrics::operator()(Record sweep, const health::Verdict& verdict,
                                     Clock::duration sweep_time) const {
    const auto wall_minus_steady =
        std::chrono::system_clock::now().time_since_epoch() - Clock::now().time_since_epoch();

    Exposition out;
    out.add(kFabric, kFabricUp, "", 1);
    out.add(kFabric, kHoles, "", sweep.faults.size());
    out.add_real(kFabric, kSweepDuration, "", in_seconds(sweep_time));
    out.add_real(kFabric, kSweepTime, "", in_seconds(sweep.moment->time.time_since_epoch()));
    add_verdict(out, kFabric, verdict);
    add_fabric_names(out, sweep);
    add_stuck_ports(out, sweep);
    for (size_t index = 0; index < sweep.ports.size(); ++index) {
        // The page takes over the memory of each port in turn.
        PortRecord port = std::move(sweep.ports[index]);
        const auto taken =
            std::chrono::round<std::chrono::milliseconds>(port.taken.middle + wall_minus_steady);
        const PortMetrics metrics{out, kFabric, kFabric, port, link_labels(port), taken.count(), lean_};
        out.share_labels(metrics.labels);
        out.add(kFabric, kPortUp, metrics.labels, port.unreadable() ? 0 : 1);
        if (port.lid && !lean_)
            out.add(kFabric, kPortLid, metrics.labels, *port.lid);
        if (port.link.bytes_per_wait_tick)
            out.add(kFabric, kWaitTick, metrics.labels, *port.link.bytes_per_wait_tick);
        // A plain sum would fall when one of its terms is reset, and Prometheus would take the others for
        // new.
        if (index < verdict.error_totals.size() && port.has_values() &&
            !port.has_unread([](const CounterKind& kind) { return kind.group == Group::error; }))
            out.add(kFabric, kErrorTotal, metrics.labels, verdict.error_totals[index], metrics.timestamp);
        if (total(port, Group::error).stuck)
            out.add(kFabric, kSaturated, metrics.labels_with("counter", "errors"), 1);
        port.keep_only([&](const CounterKind& kind) { return filter_.wants(kind.name); });
        metrics.add_link();
        metrics.add_counters();
    }
    return out;
}

Exposition fabric_verdict_metrics(const health::Verdict& verdict, bool swept) {
    Exposition out;
    out.add(kFabric, kFabricUp, "", swept ? 1 : 0);
    add_verdict(out, kFabric, verdict);
    return out;
}

} // namespace ibpma::cli
