// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "output/totals.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "mad/attributes.hpp"
#include "model/counter_table.hpp"
#include "model/link.hpp"
#include "model/traffic.hpp"
#include "model/words.hpp"
#include "output/cells.hpp"
#include "output/table.hpp"
#include "output/text.hpp"

namespace ibpma::cli {
namespace {

std::string ports_table(const Record& record) {
    const bool with_peers =
        std::ranges::any_of(record.ports, [](const PortRecord& p) { return p.peer.has_value(); });
    std::vector<std::string> headings{"PORT",     "STATE",    ">LINK", ">RX",     ">TX",
                                      ">RX-PKTS", ">TX-PKTS", ">WAIT", ">ERRORS", "SOURCE"};
    if (with_peers)
        headings.emplace_back("PEER");
    Table table(headings);
    for (const PortRecord& port : record.ports) {
        const auto source = best_source(port);
        table.add({port_label(port), or_dash(state_name(port.state)), link_rate_text(port),
                   traffic_cell(port, Traffic::rx_bytes), traffic_cell(port, Traffic::tx_bytes),
                   traffic_cell(port, Traffic::rx_packets), traffic_cell(port, Traffic::tx_packets),
                   wait_cell(port), errors_cell(port), or_dash(source ? to_string(*source) : ""),
                   port.peer ? peer_label(*port.peer) : "-"});
    }
    return table.text();
}

bool listed(const Counter& counter, Listing listing) {
    const PmaCounter* kind = find_pma_counter(counter.name);
    return listing == Listing::all || (listing == Listing::lanes && parse_lane(counter.name)) ||
           !marks_text(counter).empty() || (kind && kind->is_error() && counter.value != 0);
}

std::string legend(const Record& record) {
    constexpr std::array<std::string_view, kMarks.size()> meanings{
        "stuck at its hardware maximum; the true count is at least this (>=)",
        "its last query failed; this is the last value known (?)",
        "it was once stuck; the true count is at least this (>=)"};
    std::string text;
    for (size_t i = 0; i < kMarks.size(); ++i)
        if (std::ranges::any_of(record.ports, [&](const PortRecord& port) {
                return !marked_counters(port, kMarks[i]).empty();
            }))
            text += fmt::format("{}: {}\n", kMarks[i].name, meanings[i]);
    return text;
}

std::string counters_table(const Record& record, Listing listing) {
    Table table({"PORT", "COUNTER", ">VALUE", "SOURCE", "MARK"});
    for (const PortRecord& port : record.ports)
        for (const Counter& counter : port.counters)
            if (listed(counter, listing))
                table.add({port_label(port), counter.name, std::to_string(counter.value),
                           std::string(to_string(counter.source)), marks_text(counter)});
    return table.empty() ? "" : table.text();
}

} // namespace

std::string support_text(const Record& record) {
    std::string text;
    const PortRecord* last = nullptr;
    for (const PortRecord& port : record.ports) {
        if (port.unsupported.empty() ||
            (last && last->device == port.device && last->node_guid == port.node_guid &&
             last->unsupported == port.unsupported))
            continue;
        last = &port;
        const std::string& name = port.remote() ? port.node : port.device;
        const std::string label = printable(name.empty() ? port_label(port) : name);
        std::vector<std::string_view> supported;
        for (const mad::Attribute& attribute : mad::optional_attributes())
            if (std::ranges::any_of(attribute.fields, [&](const mad::Field& f) { return port.find(f.name); }))
                supported.push_back(attribute.name);
        if (!supported.empty())
            text += fmt::format("{} has {}\n", label, join(supported));
        std::map<std::string_view, std::vector<std::string_view>> by_reason;
        for (const Problem& problem : port.unsupported)
            by_reason[problem.message].push_back(problem.what);
        for (const auto& [reason, names] : by_reason)
            text += fmt::format("{} lacks {} ({})\n", label, join(names), reason);
    }
    return text;
}

std::string port_errors_text(const Record& record) {
    constexpr size_t most_named = 3;
    std::string text;
    for (const PortRecord& port : record.ports) {
        std::map<std::string_view, std::vector<std::string>> by_message;
        for (const Problem& problem : port.errors)
            by_message[problem.message].push_back(problem.what);
        for (auto& [message, names] : by_message) {
            if (const size_t count = names.size(); count > most_named) {
                names.resize(most_named);
                names.back() += fmt::format(" and {} more", count - most_named);
            }
            text += printable(fmt::format("{}: {}: {}", port_label(port), join(names), message)) + "\n";
        }
    }
    return text;
}

std::string totals_text(const Record& record, Listing listing) {
    if (record.ports.empty())
        return "";
    std::string text = ports_table(record);
    for (const std::string& part :
         {counters_table(record, listing), legend(record), support_text(record), port_errors_text(record)})
        if (!part.empty())
            text += "\n" + part;
    return text;
}

} // namespace ibpma::cli
