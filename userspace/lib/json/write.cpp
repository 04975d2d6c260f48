// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Writes straight into text, because a tree of JSON values for a whole fabric is large and slow.
#include <fmt/compile.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "json/json.hpp"
#include "model/words.hpp"

namespace ibpma {
namespace {

class JsonWriter {
public:
    std::string text;

    /// Writes `body` between brackets. Each value ends with a comma, which the closing bracket replaces.
    template <class Body>
    void nest(const char* brackets, Body body) {
        text += brackets[0];
        body();
        if (text.back() == ',')
            text.pop_back();
        text += brackets[1];
        text += ',';
    }

    JsonWriter& key(std::string_view name) {
        value(name);
        text.back() = ':';
        return *this;
    }

    void value(bool flag) { text += flag ? "true," : "false,"; }
    void value(std::uint64_t number) { text.append(fmt::format_int(number).c_str()) += ','; }

    /// A real number always has a point or an exponent, so that a key keeps its type.
    void value(double number) {
        const std::string digits = std::isfinite(number) ? fmt::format(FMT_COMPILE("{}"), number) : "null";
        text.append(digits).append(digits.find_first_of(".en") == std::string::npos ? ".0," : ",");
    }

    void value(std::string_view words) {
        if (std::ranges::all_of(words, [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; }))
            (text += '"').append(words) += '"';
        else
            text += nlohmann::json(words).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
        text += ',';
    }

    void value(const std::vector<Problem>& problems) {
        nest("[]", [&] {
            for (const Problem& problem : problems)
                nest("{}", [&] { members({{"what", problem.what}, {"message", problem.message}}); });
        });
    }

    void value(const std::vector<Figures>& objects) {
        nest("[]", [&] {
            for (const Figures& figures : objects)
                nest("{}", [&] { members(figures); });
        });
    }

    template <class Value>
    void member(std::string_view name, const Value& known) {
        if constexpr (!std::is_same_v<Value, std::monostate>)
            key(name).value(known);
    }

    template <class Value>
    void member(std::string_view name, const std::optional<Value>& maybe) {
        if (maybe)
            member(name, *maybe);
    }

    void members(const Figures& figures) {
        for (const Figure& figure : figures)
            std::visit([&](const auto& known) { member(figure.name, known); }, figure.value);
    }
};

void write_peer(JsonWriter& out, const Peer& peer) {
    if (!peer.node.empty())
        out.member("node", peer.node);
    out.members({{"port", std::uint64_t{peer.port}},
                 {"guid", peer.guid ? guid_text(*peer.guid) : Figure::Value()},
                 {"lid", known(peer.lid)}});
    if (!peer.label.empty())
        out.member("label", peer.label);
}

void write_counter(JsonWriter& out, const Counter& counter, const std::optional<Interval>& interval) {
    out.member("value", counter.value);
    out.member("source", to_string(counter.source));
    out.member("saturated", counter.saturated);
    out.member("stale", counter.stale);
    // Only the module can vouch that a counter is not lossy.
    if (from_module(counter.source) || counter.lossy)
        out.member("lossy", counter.lossy);
    if (interval) {
        out.member("increase", interval->increase(counter));
        out.member("per_second", interval->per_second(counter));
    }
}

void write_reading(JsonWriter& out, const PortRecord& port) {
    const Series& series = port.series;
    const auto microseconds = [](Clock::duration time) {
        return static_cast<std::uint64_t>(time / std::chrono::microseconds(1));
    };
    out.member("series", fmt::format(FMT_COMPILE("{:x}.{:x}.{:x}.{:x}.{:x}.{:x}"), series.device_index,
                                     series.folder_inode, series.folder_birth, series.module_inode,
                                     series.remote_node, series.capabilities));
    out.member("monotonic_us", microseconds(port.taken.time_since_epoch()));
    out.member("duration_us", microseconds(port.taken_width));
}

void write_port(JsonWriter& out, const Report::Row& row, bool with_reading) {
    const PortRecord& port = *row.port;
    out.members(row.port_figures());
    if (!port.label.empty())
        out.member("label", port.label);
    if (port.peer)
        out.key("peer").nest("{}", [&] { write_peer(out, *port.peer); });
    out.members(row.later_figures());
    if (with_reading && !port.counters.empty())
        out.key("reading").nest("{}", [&] { write_reading(out, port); });
    out.key("counters").nest("{}", [&] {
        for (const Counter& counter : port.counters)
            out.key(counter.name).nest("{}", [&] { write_counter(out, counter, row.interval); });
    });
    if (!port.unsupported.empty())
        out.member("unsupported", port.unsupported);
    out.member("errors", port.errors);
}

} // namespace

std::string json_text(const Report& report, const std::string& boot_id) {
    const Record& record = *report.record;
    JsonWriter out;
    out.nest("{}", [&] {
        out.member("version", std::uint64_t{kJsonVersion});
        out.member("time", utc_text(record.time));
        if (!boot_id.empty())
            out.member("boot_id", boot_id);
        if (!record.via.empty())
            out.member("via", record.via);
        out.members(report.extra);
        if (!record.errors.empty())
            out.member("errors", record.errors);
        out.key("ports").nest("[]", [&] {
            for (const Report::Row& row : report.rows)
                out.nest("{}", [&] { write_port(out, row, !boot_id.empty()); });
        });
    });
    out.text.back() = '\n';
    return std::move(out.text);
}

} // namespace ibpma
