// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/report.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "model/words.hpp"

namespace ibpma {
namespace {

/// Adds a count under its name if it is exact, and as NAME_at_least if it is a lower bound.
void add_count(Figures& figures, const std::string& name, const Count& count) {
    figures.push_back({name, known(count.exact())});
    figures.push_back({name + "_at_least", count.exact() ? Figure::Value() : known(count.value)});
}

Figures rate_figures(const Interval& interval) {
    Figures figures{{"interval_seconds", known(interval.seconds())}};
    for (const Traffic traffic : kTraffic)
        figures.push_back(
            {std::string(to_string(traffic)) + "_per_second", known(interval.per_second(traffic))});
    figures.push_back({"rx_utilization", known(interval.utilization(Traffic::rx_bytes))});
    figures.push_back({"tx_utilization", known(interval.utilization(Traffic::tx_bytes))});
    figures.push_back({"xmit_wait_per_second", known(interval.per_second(kXmitWait))});
    add_count(figures, "new_errors", interval.increase(Group::error));
    if (interval.port().remote())
        figures.push_back({"xmit_wait_share", known(interval.wait_share())});
    else
        for (const Symptom& symptom : kSymptoms)
            add_count(figures, "new_" + std::string(symptom.name), interval.increase(symptom.group));
    return figures;
}

} // namespace

Figure::Value known_text(std::string_view text) {
    return text.empty() ? Figure::Value() : std::string(text);
}

Figure::Value known_guid(std::optional<std::uint64_t> guid) {
    return known_text(guid_text(guid));
}

Figure::Value if_set(bool flag) {
    return flag ? Figure::Value(true) : Figure::Value();
}

Figures Report::Row::port_figures() const {
    const PortRecord& port = *this->port;
    Figures figures;
    figures.reserve(32);
    figures.push_back({port.remote() ? "node" : "device", known_text(port.node->name)});
    figures.push_back({"port", std::uint64_t{port.number}});
    figures.push_back({"state", known_text(state_name(port.link.state))});
    figures.push_back({"link_layer", known_text(port.link_layer())});
    figures.push_back({"rate_bits_per_second", known(port.link.rate)});
    figures.push_back({"guid", known_guid(port.guid)});
    figures.push_back({"node_guid", known_guid(port.node->guid)});
    if (port.remote()) {
        figures.push_back({"lid", known(port.lid)});
    } else {
        figures.push_back({"bus_address", known_text(port.node->adapter->bus_address)});
        figures.push_back({"netdev", known_text(port.host->netdev)});
        figures.push_back({"resets", known(port.host->module.resets)});
        figures.push_back({"query_errors", known(port.host->module.query_errors)});
        figures.push_back({"losses", known(port.host->module.losses)});
        figures.push_back({"clears", known(port.host->module.clears)});
    }
    bool lossy = false;
    for (const Traffic traffic : kTraffic) {
        const Count count = total(port, traffic);
        figures.push_back({std::string(to_string(traffic)), known(count.current())});
        lossy = lossy || (count.at_least && std::ranges::any_of(traffic_terms(port, traffic), &Value::lossy));
    }
    if (!port.remote())
        figures.push_back({"traffic_lossy", if_set(lossy)});
    figures.push_back({"physical_state", known_text(physical_state_name(port.link.physical_state))});
    figures.push_back({"width", known(port.link.mode.width)});
    figures.push_back({"speed", known_text(speed_name(port.link.mode.speed))});
    if (port.remote()) {
        figures.push_back({"switch", if_set(port.node->is_switch)});
    } else {
        for (const Symptom& symptom : kSymptoms)
            add_count(figures, std::string(symptom.name), total(port, symptom.group));
        figures.push_back({"plane_of", port.plane_of() ? *port.plane_of() : Figure::Value()});
        figures.push_back({"gone", if_set(port.gone())});
    }
    return figures;
}

Figures Report::Row::later_figures() const {
    Figures figures = interval ? rate_figures(*interval) : Figures();
    if (!port->summed_ports.empty())
        figures.push_back({"summed_ports", fmt::format("{}", fmt::join(port->summed_ports, " "))});
    figures.insert(figures.end(), extra.begin(), extra.end());
    return figures;
}

Report::Report(const Record& record) : record(&record) {
    rows.reserve(record.ports.size());
    for (const PortRecord& port : record.ports)
        rows.push_back({&port});
}

Report::Report(const Record& before, const Record& after) : record(&after), with_rates(true) {
    for (Interval& interval : intervals(before, after))
        rows.push_back({&interval.port(), std::move(interval)});
}

void Report::keep_rows(const std::vector<bool>& chosen) {
    std::erase_if(rows, [&](const Row& row) { return !chosen[row.port - record->ports.data()]; });
}

void Report::keep_only(const CounterFilter& filter) {
    if (filter.all())
        return;
    Record copy = *record;
    copy.keep_only(filter);
    const Shared<Record> filtered = std::move(copy);
    for (Row& row : rows) {
        row.port = &filtered->ports[row.port - record->ports.data()];
        if (row.interval)
            row.interval->keep_only(filter);
    }
    filtered_ = filtered;
    record = &*filtered_;
}

} // namespace ibpma
