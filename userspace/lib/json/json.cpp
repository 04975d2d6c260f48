// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "json/json.hpp"

#include <nlohmann/json.hpp>

#include "model/words.hpp"

namespace ibpma {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kFormatVersion = 1;

Json to_json(const std::vector<Problem>& problems) {
    Json array = Json::array();
    for (const Problem& problem : problems)
        array.push_back({{"what", problem.what}, {"message", problem.message}});
    return array;
}

void add(Json& object, const Figures& figures) {
    for (const Figure& figure : figures)
        std::visit(
            [&](const auto& value) {
                if constexpr (std::is_same_v<decltype(value), const std::vector<Problem>&>)
                    object[figure.name] = to_json(value);
                else if constexpr (!std::is_same_v<decltype(value), const std::monostate&>)
                    object[figure.name] = value;
            },
            figure.value);
}

Json to_json(const Peer& peer) {
    Json object = Json::object();
    if (!peer.node.empty())
        object["node"] = peer.node;
    object["port"] = peer.port;
    if (peer.guid)
        object["guid"] = guid_text(*peer.guid);
    if (peer.lid)
        object["lid"] = *peer.lid;
    return object;
}

Json to_json(const Counter& counter, const std::optional<Interval>& interval) {
    Json object = Json::object();
    object["value"] = counter.value;
    object["source"] = to_string(counter.source);
    object["saturated"] = counter.saturated;
    object["stale"] = counter.stale;
    // Only the module can vouch that a counter is not lossy.
    if (from_module(counter.source) || counter.lossy)
        object["lossy"] = counter.lossy;
    if (interval)
        add(object, {{"increase", known(interval->increase(counter))},
                     {"per_second", known(interval->per_second(counter))}});
    return object;
}

Json to_json(const Report::Row& row) {
    Json object = Json::object();
    add(object, row.port_figures());
    if (row.port->peer)
        object["peer"] = to_json(*row.port->peer);
    add(object, row.later_figures());
    Json counters = Json::object();
    for (const Counter& counter : row.port->counters)
        counters[counter.name] = to_json(counter, row.interval);
    object["counters"] = std::move(counters);
    if (!row.port->unsupported.empty())
        object["unsupported"] = to_json(row.port->unsupported);
    object["errors"] = to_json(row.port->errors);
    return object;
}

std::string dump(const Json& json) {
    return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

} // namespace

std::string json_text(const Report& report) {
    Json head{{"version", kFormatVersion}, {"time", utc_text(report.record->time)}};
    add(head, report.extra);
    if (!report.record->errors.empty())
        head["errors"] = to_json(report.record->errors);

    // Ports are converted one by one, because a whole fabric's tree is many times the size of its text.
    std::string text = dump(head);
    text.back() = ',';
    text += R"("ports":[)";
    for (const Report::Row& row : report.rows) {
        if (&row != &report.rows.front())
            text += ',';
        text += dump(to_json(row));
    }
    text += "]}\n";
    return text;
}

} // namespace ibpma
